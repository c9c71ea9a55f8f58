"""Fit y = c0 + c1 x + ... + cd x^d, in a variable where the powers are well apart."""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import (
    Array,
    column,
    finite_array,
    like_y,
    positive_number,
    row_weights,
    same_rows,
    table,
    whole_number,
)
from loopid.errors import UndeterminedError
from loopid.estimators import compensated
from loopid.estimators.batch import Estimate, noise_level, solve_refined
from loopid.estimators.compensated import Pair
from loopid.estimators.triangle import binary_scale, norms, qr_triangle, row_blocks, used_rows

MAX_DEGREE = 30  # beyond it, float64 cannot tell the powers apart on any points


@dataclass(frozen=True, eq=False)
class PolynomialFit(Estimate):
    """`theta` has the coefficients from the lowest power up. Call the fit to evaluate it."""

    _centre: float = field(repr=False)
    _scale: float = field(repr=False)
    _local: Array = field(repr=False)

    @property
    def coefficients(self) -> Array:
        return self.theta

    def predict(self, x: ArrayLike) -> Array:
        """The value at x, accurate even where the terms of `coefficients` would cancel."""
        local = (finite_array("x", x) - self._centre) * self._scale
        points = local if self._local.ndim == 1 else local[..., None]
        return np.polynomial.polynomial.polyval(points, self._local, tensor=False)

    __call__ = predict


def polyfit(
    x: ArrayLike, y: ArrayLike, degree: int, weights: ArrayLike | None = None, ridge: float = 0.0
) -> PolynomialFit:
    """The polynomial that minimises sum w (y - p(x))^2 + ridge (c1^2 + ... + cd^2).

    y is (rows,) or (rows, m). With a ridge there may be fewer points than coefficients.

    >>> fit = polyfit([0, 1, 2, 3], [1, 2, 5, 10], degree=2)
    >>> fit.coefficients.round(12) + 0.0, float(fit(4))
    (array([1., 0., 1.]), 17.0)
    """
    points, outputs = column("x", x), table("y", y)
    same_rows("x", points, "y", outputs)
    w = row_weights(weights, outputs)
    degree = whole_number("degree", degree, maximum=MAX_DEGREE)
    ridge = 0.0 if ridge == 0 else positive_number("ridge", ridge)
    used = used_rows(outputs, w, 1 if ridge else degree + 1, "x")
    kept = points if w is None else points[w > 0]
    if not ridge and (distinct := len(np.unique(kept))) <= degree:
        raise UndeterminedError(f"x has {distinct} distinct values, too few for degree {degree}")

    # t = (x - centre) scale is exact in double length, since the scale is a power of two.
    centre = float(kept.min() / 2 + kept.max() / 2)
    scale = float(binary_scale(kept - centre, None))
    high, low = compensated.two_sum(points, -centre)
    powers = _powers((high * scale, low * scale), degree + 1)
    exact_change = _change_of_basis(centre, scale, degree + 1)
    change = _rounded(exact_change)

    rows = _with_penalty(powers, outputs, w, change[1:], ridge) if ridge else (powers, outputs, w)
    local, root, residuals = solve_refined(*rows, [f"x^{k}" for k in range(degree + 1)])
    residuals, fitted = residuals[: len(points)], degree + 1.0
    if ridge:
        # The hat matrix is H = A A', so the residuals have rows - tr(2H - H^2) degrees of freedom.
        A = powers[0] @ root if w is None else powers[0] @ root * np.sqrt(w)[:, None]
        overlap = A.T @ A
        fitted, root = 2 * np.trace(overlap) - np.sum(overlap**2), root @ qr_triangle(A).T
    stderr = np.outer(norms(change @ root, 1), noise_level(residuals, w, used - fitted))

    as_fractions = np.frompyfunc(Fraction, 1, 1)
    theta = _rounded(exact_change @ (as_fractions(local[0]) + as_fractions(local[1])))
    shaped = [like_y(values, y) for values in (theta, stderr, residuals, local[0])]
    return PolynomialFit(shaped[0], shaped[1], shaped[2], centre, scale, shaped[3])


def _powers(t: Pair, count: int) -> Pair:
    """1, t, t^2, ... as (rows, count), in double length: rounding them would cost digits."""
    high, low = np.ones((count, len(t[0]))), np.zeros((count, len(t[0])))
    for rows in row_blocks(len(t[0]), 4):
        for k in range(1, count):
            product = compensated.multiply(
                (high[k - 1, rows], low[k - 1, rows]), (t[0][rows], t[1][rows])
            )
            high[k, rows], low[k, rows] = compensated.two_sum(*product)
    return high.T, low.T


def _change_of_basis(centre: float, scale: float, count: int) -> np.ndarray:
    """Exact fractions: column k has the coefficients in x of ((x - centre) scale)^k."""
    change = np.zeros((count, count), dtype=object)
    for k in range(count):
        for j in range(k + 1):
            change[j, k] = math.comb(k, j) * Fraction(-centre) ** (k - j) * Fraction(scale) ** k
    return change


def _rounded(fractions: np.ndarray) -> Array:
    try:
        return fractions.astype(float)
    except OverflowError:
        raise ValueError("the coefficients overflow float64: rescale x") from None


def _with_penalty(
    powers: Pair, y: Array, weights: Array | None, penalised: Array, ridge: float
) -> tuple[Pair, Array, Array]:
    """The rows, and one more for each penalised coefficient that asks it to be zero."""
    extra = len(penalised)
    return (
        (np.concatenate([powers[0], penalised]), np.pad(powers[1], ((0, extra), (0, 0)))),
        np.pad(y, ((0, extra), (0, 0))),
        np.pad(np.ones(len(y)) if weights is None else weights, (0, extra), constant_values=ridge),
    )
