"""The triangular factor of a growing set of rows, after every row, with no loop over the rows.

Arrays keep time on their last axis. `rows` is (n + m, ..., T): the columns [X y]. `factors` is
(n + 1, n + m, ..., T): n rows [R z], where R theta = z, then a row that holds the length of each
output's residual. A factor's rows stand in for all the rows behind it.
"""

import numpy as np

from loopid.arguments import Array
from loopid.estimators.triangle import binary_scale

# Keeps an empty pivot from dividing by zero. The columns are scaled to at most 1.
EMPTY_PIVOT = 1e-280
_FACTOR_VALUES = 1 << 20


def rows_at_once(n: int, m: int) -> int:
    """How many factors to hold: enough to hide numpy's overhead, few enough to stay cached."""
    return max(min(_FACTOR_VALUES // ((n + 1) * (n + m)), 4096), 2 * n, 64)


def scaled_columns(X: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    """The weighted columns [X y] as (n + m, rows), safe to square, and the scale each was given."""
    columns = np.empty((X.shape[1] + y.shape[1], len(y)))
    np.concatenate([X.T, y.T], out=columns)
    if weights is not None:
        columns *= np.sqrt(weights)
    scale = binary_scale(columns, axis=1)
    columns *= scale[:, None]
    return columns, scale


def running_factors(rows: Array, factors: Array) -> None:
    """Fill `factors` with the factor of rows 0 to t, for each t. Overwrites `rows`.

    These are Givens rotations, taken a pivot at a time. Rotating x into row i of R gives

        R_ii[t]^2 = sum x_i^2,    R_ij[t] = sum x_i x_j / R_ii[t],

    with sums up to t, and hands x_j' = (R_ii[t-1] x_j - x_i R_ij[t-1]) / R_ii[t] to the next pivot.
    Each pivot sees only what the earlier ones left, so the condition number is never squared.
    Entries below the diagonal are not written.
    """
    n = len(factors) - 1
    for i in range(n):
        x, later, R = rows[i], rows[i + 1 :], factors[i, i:]
        np.multiply(x, rows[i:], out=R)
        R[0, ..., 0] += EMPTY_PIVOT
        np.cumsum(R, axis=-1, out=R)
        pivot = np.sqrt(R[0], out=R[0])
        reciprocal = 1.0 / pivot
        R[1:] *= reciprocal

        later[..., 0] *= np.sqrt(EMPTY_PIVOT) * reciprocal[..., 0]  # R is empty before row 0
        later[..., 1:] *= pivot[..., :-1] * reciprocal[..., 1:]
        later[..., 1:] -= (x * reciprocal)[..., 1:] * R[1:, ..., :-1]
    np.sqrt(np.cumsum(rows[n:] ** 2, axis=-1), out=factors[n, n:])


def merge_factors(factors: Array, others: Array) -> None:
    """Add the rows behind `others` to `factors`, by Householder reflections. Overwrites both."""
    n = len(factors) - 1
    for i in range(n):
        pivot, R = factors[i, i], factors[i, i + 1 :]
        below, later = others[: i + 1, i], others[: i + 1, i + 1 :]
        length = np.sqrt(pivot**2 + np.einsum("k...,k...->...", below, below))
        head = pivot + length
        reflected = np.einsum("k...,kj...->j...", below, later)
        reflected += head * R
        reflected /= head * length
        for k in range(i + 1):
            later[k] -= below[k] * reflected
        np.subtract(head * reflected, R, out=R)
        pivot[...] = length
    factors[n, n:] = np.sqrt(factors[n, n:] ** 2 + (others[:, n:] ** 2).sum(axis=0))
