"""ARX: y[t] + a1 y[t-1] + ... = b1 u[t-delay] + ... + offset + e[t], by one linear fit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, finite_array
from loopid.estimators.batch import solve
from loopid.estimators.total import solve_total
from loopid.models.linear import LinearModel
from loopid.models.signals import Sample
from loopid.models.structure import LinearRegression


def arx(
    u: ArrayLike | None,
    y: ArrayLike,
    na: int,
    nb: int = 0,
    delay: int | Sequence[int] = 1,
    offset: bool = True,
    weights: ArrayLike | None = None,
    method: str = "ls",
    noise: tuple[ArrayLike, ArrayLike] | None = None,
) -> LinearModel:
    """Fit an ARX model, or an AR model where u is None.

    u is (rows,) or (rows, r), y is (rows,) or (rows, m), and `delay` may be one for each input.
    weights[t] multiplies the squared error of y[t]; 0 leaves that equation out.

    `method="tls"` uses total least squares, for signals measured with white noise. `noise` is then
    (u's, y's) standard deviation, each a number or one for each column; only the ratios matter.
    By default u is exact, as a command is, and the outputs are equally noisy.

    >>> print(arx([1, 0, 0, 1, 0], [0, 2, 1, 0.5, 2.25], na=1, nb=1, offset=False))
    y[t] = 0.5 y[t-1] + 2 u[t-1] + e[t]
    """
    if method not in ("ls", "tls"):
        raise ValueError(f"method must be 'ls' or 'tls', not {method!r}")
    if noise is not None and method != "tls":
        raise ValueError("noise applies only to method='tls'")
    rows = LinearRegression(u, y, (na, nb, 0), delay, offset, weights)
    with rows.advising():
        if method == "ls":
            return rows.model(solve(rows.X, rows.y, rows.weights, rows.names))
        levels = _column_noise(rows, (0.0, 1.0) if noise is None else noise)
        columns = [*rows.samples, *(Sample("y", i, 0) for i in range(rows.m))]
        sources = [(("1", 0), 0)] * rows.offset + [((s.signal, s.channel), s.lag) for s in columns]
        return rows.model(solve_total(rows.X, rows.y, rows.weights, levels, rows.names, sources))


def _column_noise(rows: LinearRegression, noise: tuple[ArrayLike, ArrayLike]) -> Array:
    """The noise in each column of [X y], from that in each signal."""
    try:
        of_u, of_y = (finite_array("noise", level) for level in noise)
        levels = {"u": np.broadcast_to(of_u, rows.r), "y": np.broadcast_to(of_y, rows.m)}
    except (TypeError, ValueError):
        raise ValueError(
            "noise must be (u's, y's) standard deviation, each a number or one for each column"
        ) from None
    regressors = [levels[sample.signal][sample.channel] for sample in rows.samples]
    return np.concatenate([np.zeros(int(rows.offset)), regressors, levels["y"]])
