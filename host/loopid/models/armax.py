"""ARMAX: ARX with coloured noise, e[t] + c1 e[t-1] + ..., by extended least squares."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from loopid.arguments import whole_number
from loopid.models.extended import MAX_ITERATIONS, solve_extended
from loopid.models.linear import LinearModel
from loopid.models.structure import LinearRegression


def armax(
    u: ArrayLike | None,
    y: ArrayLike,
    na: int,
    nb: int,
    nc: int,
    delay: int | Sequence[int] = 1,
    offset: bool = True,
    weights: ArrayLike | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> LinearModel:
    """Fit an ARMAX model, or an ARMA model where u is None and nb is 0.

    The arguments are those of `arx`. The noise polynomial `c` is always stable. `converged` tells
    whether the residuals stopped changing, and `iterations` how many passes were made. Rows of
    weight 0 are left out, and the past errors restart from zero after them.
    """
    max_iterations = whole_number("max_iterations", max_iterations, minimum=1)
    rows = LinearRegression(u, y, (na, nb, nc), delay, offset, weights)
    with rows.advising():
        fit = solve_extended(rows.X, rows.y, rows.weights, rows.nc, rows.names, max_iterations)
    return rows.model(*fit)
