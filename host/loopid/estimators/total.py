"""Total least squares: the smallest change to both X and y that makes X theta = y exact."""

from collections.abc import Hashable, Sequence
from itertools import product

import numpy as np
import scipy  # its parts load when first used, and `arx` seldom needs one
from numpy.typing import ArrayLike

from loopid.arguments import Array, column, regression, whole_number
from loopid.errors import UndeterminedError
from loopid.estimators.batch import Estimate, column_names
from loopid.estimators.triangle import (
    binary_scale,
    checked_inverse,
    qr_triangle,
    quick_triangle,
    used_rows,
)

# Singular values this close, relative to their size, are equal but for rounding.
_TIE = 1e-10
_NO_SOLUTION = (
    "total least squares has no unique solution: some combination of the noisy regressors varies "
    "no more than the noise"
)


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
        ends_agree = (used[:1] == used[-1:]).nonzero()[1]  # only these need a full scan
        exact = [i for i in ends_agree if (used[:, i] == used[0, i]).all()]
    for index in np.asarray(exact, dtype=object).flat:
        if whole_number("each of exact", index) >= n:
            raise ValueError(f"exact names column {index}, but X has columns 0 to {n - 1}")
        levels[index] = 0.0
    return solve_total(regressors, outputs, w, levels, column_names(regressors)).shaped_like(y)


def solve_total(
    X: Array,
    y: Array,
    weights: Array | None,
    noise: Array,
    names: Sequence[str],
    sources: Sequence[tuple[Hashable, int]] | None = None,
) -> Estimate:
    """QR removes the exact columns, those of noise 0, and an SVD of the rest gives theta.

    Where columns of [X y] are shifted copies of one measurement, and so share its noise, `sources`
    has each column's (measurement, shift in rows). It affects only the standard errors.
    """
    n = X.shape[1]
    if noise.min() < 0 or not noise[n:].all():
        raise ValueError("noise must be above 0 for y, and not negative for the other columns")
    spare = used_rows(y, weights, n) - n

    # From here the exact columns come first, and the rest are in units of their noise.
    order = (noise > 0).argsort(kind="stable")
    exact = len(noise) - int(np.count_nonzero(noise))
    units = np.where(noise > 0, noise, 1.0)
    R = quick_triangle(X, y, weights) / units
    if exact and noise[:exact].any():
        R = qr_triangle(R[:, order])
    scale = binary_scale(R[:, n:], None)
    R *= scale
    root, _ = checked_inverse(R[:n, :n], [names[i] for i in order[:n]])

    slopes, axes, leftover = _noisy_slopes(R[exact:, exact:], root[exact:, exact:])
    fixed = root[:exact, :exact] @ (R[:exact, n:] - R[:exact, exact:n] @ slopes)
    scaled_theta = np.concatenate([fixed, slopes])

    # G = (X'X - s J)^-1 has the noise taken out: s is the leftover and J marks the noisy columns.
    G = root @ _solve(np.eye(n) - leftover * root[exact:].T @ root[exact:], root.T)
    if sources is None:
        spread = _spread_of_independent_rows(G, slopes, axes, leftover)
    else:
        rows = (np.column_stack([X, y]) * (scale / units))[:, order]
        rows = rows if weights is None else rows * np.sqrt(weights)[:, None]
        noisy = [sources[i] for i in order[exact:]]
        spread = _spread_of_shifted_rows(G, scaled_theta, leftover, rows, noisy)
    spread *= np.sqrt(leftover / spare) if spare else np.nan

    undo, ratio = order[:n].argsort(), units[n:] / units[:n, None]
    theta = scaled_theta[undo] * ratio
    return Estimate(theta, spread[undo] * ratio, y - X @ theta)


def _noisy_slopes(R: Array, root: Array) -> tuple[Array, Array, float]:
    """theta = -V12 V22^-1 from the m least singular vectors, V11, and those values' mean square.

    `root` is the inverse of the regressors' part of R.
    """
    n = len(root)
    # Jacobi's SVD keeps small values accurate however the columns' units differ; numpy's does not.
    jacobi = scipy.linalg.lapack.dgejsv
    values, _, vectors, (numerator, denominator, *_), _, _ = jacobi(R, joba=0, jobp=0)
    singular, directions = values * (numerator / denominator), vectors.T
    # The solution exists, and is the only one, when X alone is further from losing rank than [X y].
    reach = singular[n] * (1 + _TIE) * root
    if np.vdot(reach, reach) >= 1 and np.linalg.norm(reach, 2) >= 1:  # the first bounds the second
        tied = singular[n - 1] <= singular[n] * (1 + _TIE)
        if tied or np.linalg.norm(directions[n:, n:], -2) ** 2 < _TIE or len(R) == n + 1:
            raise UndeterminedError(_NO_SOLUTION)
    slopes = -_solve(directions[n:, n:], directions[n:, :n]).T
    return slopes, vectors[:n, :n], float(singular[n:] @ singular[n:] / (len(R) - n))


def _solve(A: Array, B: Array) -> Array:
    """As `np.linalg.solve`, whose checks take far longer than so small a system."""
    *_, solution, is_singular = scipy.linalg.lapack.dgesv(A, B)
    if is_singular:
        raise UndeterminedError(_NO_SOLUTION)
    return solution


def _spread_of_independent_rows(G: Array, slopes: Array, axes: Array, leftover: float) -> Array:
    """Large-sample standard errors at unit noise, with B the slopes and s the leftover.

    cov(theta_k) = (1 + |B_k|^2) (G + s G N G), where N = (I + B B')^-1 on the noisy columns.
    That is V11 V11', with V11 the `axes`.
    """
    n, noisy = len(G), len(slopes)
    extra = ((G[:, n - noisy :] @ axes) ** 2).sum(axis=1)
    lengths = np.hypot.reduce(slopes, initial=1.0)
    return np.sqrt(abs(G.diagonal() + leftover * extra))[:, None] * lengths


def _spread_of_shifted_rows(
    G: Array, theta: Array, leftover: float, rows: Array, sources: Sequence[tuple[Hashable, int]]
) -> Array:
    """Standard errors at unit noise, from how far each measured sample moves theta.

    A change in row t's residual moves theta by G times that row, less its estimated noise. A
    sample enters several residuals, each through one coefficient, and the effects partly cancel.
    The noise left in one row is also correlated with its neighbours' residuals, which adds a term.
    """
    (n, m), noisy = theta.shape, len(sources)
    coefficients = np.concatenate([-theta, np.eye(m)])  # rows @ coefficients are the residuals
    cleaning = np.eye(n + m)
    cleaning[:, -noisy:] -= coefficients @ np.linalg.pinv(coefficients[-noisy:])
    pull = G @ cleaning[:, :n].T  # of each column on theta
    influence, longest = pull @ rows.T, max(shift for _, shift in sources)

    variance, correlation = np.zeros((n, m)), np.zeros((2 * longest + 1, n, m))
    for measurement in dict.fromkeys(name for name, _ in sources):
        taps = [
            (j, shift) for j, (name, shift) in enumerate(sources, -noisy) if name == measurement
        ]
        for (i, first), (j, second) in product(taps, repeat=2):
            correlation[longest + first - second] += np.outer(pull[:, i], coefficients[j])
        for k in range(m):
            effect = np.zeros((n, len(rows) + longest))
            for j, shift in taps:
                effect[:, longest - shift :][:, : len(rows)] += coefficients[j, k] * influence
            variance[:, k] += np.einsum("it,it->i", effect, effect)
    return np.sqrt(np.abs(variance + leftover * (correlation * correlation[::-1]).sum(axis=0)))
