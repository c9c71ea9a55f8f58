"""Weighted least squares on all rows at once: minimise sum w (y - x'theta)^2."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, like_y, regression
from loopid.estimators import compensated
from loopid.estimators.compensated import Pair
from loopid.estimators.triangle import (
    binary_scale,
    checked_inverse,
    norms,
    row_blocks,
    triangle,
    used_rows,
)

_MAX_REFINEMENTS = 10
# Refinement stops at this relative error, so a coefficient 1e-9 of the rest keeps its digits.
_REFINED = 1e-25


@dataclass(frozen=True, eq=False)
class Estimate:
    """A batch fit. Each array has a last axis of outputs where y had one."""

    theta: Array
    """(n,): the parameters."""
    stderr: Array
    """(n,): their standard errors; NaN where no row is left over to measure the noise."""
    residuals: Array = field(repr=False)
    """(rows,): y - X theta, unweighted."""

    def shaped_like(self, y: ArrayLike) -> "Estimate":
        return Estimate(like_y(self.theta, y), like_y(self.stderr, y), like_y(self.residuals, y))


def least_squares(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The theta that minimises sum w (y - X theta)^2, to the last digits of float64.

    X is (rows, n) and y is (rows,) or (rows, m). A weight of 0 leaves its row out. Raises
    UndeterminedError where the rows are too few or the columns are dependent.

    >>> least_squares([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).theta
    array([1., 2.])
    """
    regressors, outputs, w = regression(X, y, weights)
    spare = used_rows(outputs, w, regressors.shape[1]) - regressors.shape[1]
    (theta, _), root, residuals = solve_refined(
        (regressors, np.broadcast_to(0.0, regressors.shape)), outputs, w, column_names(regressors)
    )
    stderr = np.outer(norms(root, 1), noise_level(residuals, w, spare))
    return Estimate(theta, stderr, residuals).shaped_like(y)


def column_names(X: Array) -> list[str]:
    return [f"X[:, {i}]" for i in range(X.shape[1])]


def noise_level(residuals: Array, weights: Array | None, spare_rows: float) -> Array:
    """Each output's noise at weight 1: sqrt(sum w e^2 / degrees of freedom)."""
    if spare_rows <= 0:
        return np.full(residuals.shape[1], np.nan)
    weighted = np.asfortranarray(
        residuals if weights is None else residuals * np.sqrt(weights)[:, None]
    )
    scale = binary_scale(weighted)
    return np.linalg.norm(weighted * scale, axis=0) / scale / np.sqrt(spare_rows)


def solve(X: Array, y: Array, weights: Array | None, names: Sequence[str]) -> Estimate:
    """Least squares by QR alone, for measured signals, whose noise dwarfs its rounding errors."""
    return solve_with_root(X, y, weights, names)[0]


def solve_with_root(
    X: Array, y: Array, weights: Array | None, names: Sequence[str]
) -> tuple[Estimate, Array]:
    """The result of `solve`, and R^-1, which makes the weighted columns orthonormal."""
    n = X.shape[1]
    spare = used_rows(y, weights, n) - n
    R = triangle(X, y, weights)
    root, _ = checked_inverse(R[:n, :n], names)
    theta = np.linalg.solve(R[:n, :n], R[:n, n:])
    residuals = y - X @ theta
    stderr = np.outer(norms(root, 1), noise_level(residuals, weights, spare))
    return Estimate(theta, stderr, residuals), root


def solve_refined(
    X: Pair, y: Array, weights: Array | None, names: Sequence[str]
) -> tuple[Pair, Array, Array]:
    """theta in double length, a root S of its covariance at unit noise (S S'), and the residuals.

    QR gives a first theta. Each round adds (R'R)^-1 X'W(y - X theta), with the gradient in double
    length, and so multiplies the error by about eps times the condition number.
    """
    n = X[0].shape[1]
    R = triangle(X[0], y, weights)
    weight_scale = 1.0 if weights is None else float(binary_scale(weights, None))
    w = None if weights is None else weights * weight_scale
    scale = binary_scale(R * np.sqrt(weight_scale))
    R *= scale * np.sqrt(weight_scale)
    root, condition = checked_inverse(R[:n, :n], names)

    first = np.linalg.solve(R[:n, :n], R[:n, n:])
    theta = first, np.zeros_like(first)
    for _ in range(_MAX_REFINEMENTS):
        gradient, residuals = _gradient(X, y, w, scale, theta)
        step = root @ (root.T @ gradient)
        theta = compensated.add(theta, (step, np.zeros_like(step)))
        left = norms(step, 0) * condition * np.finfo(float).eps
        if (left <= _REFINED * norms(theta[0], 0)).all():
            break

    units = scale[:n, None] / scale[n:]
    return (
        (theta[0] * units, theta[1] * units),
        root * (scale[:n, None] * np.sqrt(weight_scale)),
        residuals / scale[n:] - X[0] @ (step * units),
    )


def _gradient(
    X: Pair, y: Array, weights: Array | None, scale: Array, theta: Pair
) -> tuple[Array, Array]:
    """X'W(y - X theta) and y - X theta for the scaled columns, worked out in double length."""
    n, m = theta[0].shape
    minus_theta = -theta[0][:, :, None], -theta[1][:, :, None]
    gradient = np.zeros((n, m)), np.zeros((n, m))
    residuals = np.empty((m, len(y)))
    for rows in row_blocks(len(y), 2 * n * m):
        high, low = (
            np.multiply(part[rows].T, scale[:n, None], order="C")[:, None, :] for part in X
        )
        target = y[rows].T * scale[n:, None]
        fitted = compensated.total(compensated.multiply((high, low), minus_theta), axis=0)
        error = compensated.add(fitted, (target, np.zeros(1)))
        residuals[:, rows] = error[0]
        if weights is not None:
            error = compensated.multiply(error, (weights[rows], np.zeros(1)))
        part = compensated.total(compensated.multiply((high, low), error), axis=2)
        gradient = compensated.add(gradient, part)
    return gradient[0], residuals.T
