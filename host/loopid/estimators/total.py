"""Total least squares: the smallest change to both X and y that makes X theta = y exact."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, column, regression, whole_number
from loopid.errors import UndeterminedError
from loopid.estimators.batch import Estimate, column_names
from loopid.estimators.triangle import (
    binary_scale,
    checked_inverse,
    norms,
    qr_triangle,
    triangle,
    used_rows,
)

# Singular values this close, relative to their size, are equal but for rounding.
_TIE = 1e-10


def total_least_squares(
    X: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    exact: Sequence[int] | None = None,
    noise: ArrayLike | None = None,
) -> Estimate:
    """Fit X theta = y where X is measured with noise too.

    `noise` has the noise's standard deviation in each column of X and then of y. Only the ratios
    matter; by default all are equal. `exact` lists the columns of X that have no noise; by default
    these are the constant ones, such as an intercept. Raises UndeterminedError where there is no
    solution, or more than one.

    >>> total_least_squares([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).theta.round(9)
    array([1., 2.])
    """
    regressors, outputs, w = regression(X, y, weights)
    n, m = regressors.shape[1], outputs.shape[1]
    levels = np.ones(n + m) if noise is None else column("noise", noise).copy()
    if len(levels) != n + m:
        raise ValueError(
            f"noise needs {n + m} values, for the columns of X and then y, not {len(levels)}"
        )
    if exact is None:
        used = regressors if w is None else regressors[w > 0]
        exact = [i for i in range(n) if (used[:, i] == used[:1, i]).all()]
    for index in np.ravel(np.asarray(exact, dtype=object)):
        if whole_number("each of exact", index) >= n:
            raise ValueError(f"exact names column {index}, but X has columns 0 to {n - 1}")
        levels[index] = 0.0
    return solve_total(regressors, outputs, w, levels, column_names(regressors)).shaped_like(y)


def solve_total(
    X: Array, y: Array, weights: Array | None, noise: Array, names: Sequence[str]
) -> Estimate:
    """QR removes the exact columns, those of noise 0, and an SVD of the rest gives theta."""
    n = X.shape[1]
    if (noise < 0).any() or (noise[n:] == 0).any():
        raise ValueError("noise must be above 0 for y, and not negative for the other columns")
    spare = used_rows(y, weights, n) - n
    R = triangle(X, y, weights)
    checked_inverse(R[:n, :n], names)

    # From here the exact columns come first, and the rest are in units of their noise.
    order = np.argsort(noise > 0, kind="stable")
    exact = int(np.count_nonzero(noise == 0))
    units = np.where(noise > 0, noise, 1.0)
    R = qr_triangle((R / units)[:, order])
    R *= binary_scale(R[:, n:], None)

    slopes, leftover = _noisy_slopes(R[exact:, exact:], n - exact)
    fixed = np.linalg.solve(R[:exact, :exact], R[:exact, n:] - R[:exact, exact:n] @ slopes)
    spread = _standard_errors(R[:n, :n], slopes, leftover, spare)

    undo, ratio = np.argsort(order[:n]), units[n:] / units[:n, None]
    theta = np.concatenate([fixed, slopes])[undo] * ratio
    return Estimate(theta, spread[undo] * ratio, y - X @ theta)


def _noisy_slopes(R: Array, n: int) -> tuple[Array, float]:
    """theta = -V12 V22^-1 from the m least singular vectors, and their mean squared value."""
    from scipy.linalg.lapack import dgejsv  # slow to import, and `arx` seldom needs it

    # Jacobi's SVD keeps small values accurate however the columns' units differ; numpy's does not.
    values, _, vectors, (numerator, denominator, *_), _, _ = dgejsv(R, joba=0, jobp=0)
    singular, directions = values * (numerator / denominator), vectors.T
    # The solution exists, and is the only one, when X alone is further from losing rank than [X y].
    if n and singular[n] * (1 + _TIE) * np.linalg.norm(np.linalg.inv(R[:n, :n]), 2) >= 1:
        tied = singular[n - 1] <= singular[n] * (1 + _TIE)
        if tied or np.linalg.norm(directions[n:, n:], -2) ** 2 < _TIE or len(R) == n + 1:
            raise UndeterminedError(
                "total least squares has no unique solution: some combination of the noisy "
                "regressors varies no more than the noise"
            )
    slopes = -np.linalg.solve(directions[n:, n:], directions[n:, :n]).T
    return slopes, float(np.mean(singular[n:] ** 2))


def _standard_errors(R: Array, slopes: Array, leftover: float, spare: int) -> Array:
    """The large-sample errors for independent rows, with B the slopes and s the leftover.

    cov(theta_k) = (s / spare) (1 + |B_k|^2) (G + s G N G), where G = (X'X - s J)^-1 removes the
    noise from X'X, J marks the noisy columns, and N = (I + B B')^-1 on those columns.
    """
    n, noisy = len(R), len(slopes)
    root = np.linalg.inv(R)
    tail = root[n - noisy :]
    G = root @ np.linalg.solve(np.eye(n) - leftover * tail.T @ tail, root.T)
    axes, stretch, _ = np.linalg.svd(slopes)
    shrink = 1 / np.hypot(1.0, np.pad(stretch, (0, noisy - len(stretch))))
    extra = np.sum((G[:, n - noisy :] @ axes * shrink) ** 2, axis=1)
    variance = np.abs(np.diag(G) + leftover * extra) * (leftover / spare if spare else np.nan)
    return np.outer(np.sqrt(variance), np.hypot(1.0, norms(slopes, 0)))
