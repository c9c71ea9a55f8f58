"""The triangular factor of a growing set of rows, after every row, with no loop over the rows.

Arrays keep time on their last axis. `rows` is (n + m, ..., T): the columns [X y]. `factors` is
(n + 1, n + m, ..., T): n rows [R z], where R theta = z, then a row that holds the length of each
output's residual.
"""

import numpy as np

from loopid.arguments import Array
from loopid.estimators.triangle import binary_scale

# Keeps an empty pivot from dividing by zero. The columns are scaled to at most 1.
EMPTY_PIVOT = 1e-280
_FACTOR_VALUES = 1 << 20
_RUN = 16
_ONES = np.triu(np.ones((_RUN, _RUN)))


def rows_at_once(n: int, m: int) -> int:
    """How many factors to hold: enough to hide numpy's overhead, few enough to stay cached."""
    return max(min(_FACTOR_VALUES // ((n + 1) * (n + m)), 8192), 64)


def scaled_columns(X: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    """The weighted columns [X y] as (n + m, rows), safe to square, and the scale each was given."""
    columns = np.empty((X.shape[1] + y.shape[1], len(y)))
    np.concatenate([X.T, y.T], out=columns)
    if weights is not None:
        columns *= np.sqrt(weights)
    scale = binary_scale(columns, axis=1)
    columns *= scale[:, None]
    return columns, scale


def running_factors(rows: Array, factors: Array, start: Array | None = None) -> None:
    """Fill `factors` with the factor of `start` and rows 0 to t, for each t. Overwrites `rows`.

    These are Givens rotations, taken a pivot at a time. Rotating x into row i of R gives

        R_ii[t]^2 = sum x_i^2,    R_ij[t] = sum x_i x_j / R_ii[t],

    with sums up to t, and hands x_j' = (R_ii[t-1] x_j - x_i R_ij[t-1]) / R_ii[t] to the next pivot.
    Each pivot sees only what the earlier ones left, so the condition number is never squared.
    Entries below the diagonal are not written.
    """
    n = len(factors) - 1
    start = np.zeros(factors.shape[:-1]) if start is None else start
    scratch = np.empty_like(rows)
    for i in range(n):
        x, later, R = rows[i], rows[i + 1 :], factors[i, i:]
        products = np.multiply(x, rows[i:], out=scratch[i:])
        first_pivot, first_row = np.sqrt(start[i, i] ** 2 + EMPTY_PIVOT), start[i, i + 1 :]
        products[0, ..., 0] += first_pivot**2
        products[1:, ..., 0] += first_pivot * first_row
        _running_sums(products, R)
        pivot = np.sqrt(R[0], out=R[0])
        reciprocal = 1.0 / pivot
        R[1:] *= reciprocal

        sine = x * reciprocal
        later[..., 0] = (
            later[..., 0] * (first_pivot * reciprocal[..., 0]) - sine[..., 0] * first_row
        )
        later[..., 1:] *= pivot[..., :-1] * reciprocal[..., 1:]
        later[..., 1:] -= np.multiply(sine[..., 1:], R[1:, ..., :-1], out=scratch[i + 1 :, ..., 1:])
    squares = rows[n:] ** 2
    squares[..., 0] += start[n, n:] ** 2
    _running_sums(squares, factors[n, n:])
    np.sqrt(factors[n, n:], out=factors[n, n:])


def _running_sums(terms: Array, out: Array) -> None:
    """`cumsum` along the last axis. Overwrites `terms`.

    numpy adds one value at a time. A product with a triangle of ones sums short runs several times
    faster, once each run's first term carries the total before it.
    """
    whole = terms.shape[-1] - terms.shape[-1] % _RUN
    if whole < _RUN**2:
        np.cumsum(terms, axis=-1, out=out)
        return
    shape = (*terms.shape[:-1], -1, _RUN)
    runs = terms[..., :whole].reshape(shape)
    runs[..., 1:, 0] += np.cumsum(runs[..., :-1, :] @ _ONES[0], axis=-1)
    np.matmul(runs, _ONES, out=out[..., :whole].reshape(shape))
    if whole < terms.shape[-1]:
        terms[..., whole - 1] = out[..., whole - 1]
        np.cumsum(terms[..., whole - 1 :], axis=-1, out=out[..., whole - 1 :])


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
