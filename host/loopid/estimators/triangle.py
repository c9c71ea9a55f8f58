"""Reduce any number of rows to one triangle R, with R'R = X'WX, and judge its rank."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from loopid.arguments import Array
from loopid.errors import UndeterminedError

# Rounding leaves exactly dependent columns with a condition number of 1e14 or more.
MAX_CONDITION = 1e13
# With columns of length 1, X'X has no eigenvalue under its determinant over e. Above this one,
# squaring the condition number leaves R eleven digits.
_SAFE_DETERMINANT = 1e-4
_CACHED_VALUES = 1 << 15


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Runs of rows that fit in the cache, yet are much taller than wide."""
    height = max(_CACHED_VALUES // columns, 8 * columns)
    return [slice(start, min(start + height, rows)) for start in range(0, rows, height)]


def binary_scale(values: Array, axis: int | None = 0) -> Array:
    """Powers of two that bring the largest magnitudes near 1. They change no digit."""
    _, exponent = np.frexp(np.maximum(values.max(axis=axis), -values.min(axis=axis)))
    return np.ldexp(1.0, np.minimum(-exponent, 1000))


def qr_triangle(rows: Array) -> Array:
    """The R of a QR factorisation."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def reduce_blocks(blocks: Iterable[Array]) -> Array:
    """The R of a QR factorisation of all the blocks, stacked, with one block in memory."""
    remaining = iter(blocks)
    R = qr_triangle(next(remaining))
    for block in remaining:
        R = qr_triangle(np.concatenate([R.T, block.T], axis=1).T)
    return R


def triangle(X: Array, y: Array, weights: Array | None) -> Array:
    """The square R of the weighted rows [X y]."""
    width = X.shape[1] + y.shape[1]

    def block(rows: slice) -> Array:
        columns = np.concatenate([X[rows].T, y[rows].T])
        return (columns if weights is None else columns * np.sqrt(weights[rows])).T

    R = np.zeros((width, width))
    R[: len(X)] = reduce_blocks(map(block, row_blocks(len(X), width)))
    return R


def quick_triangle(X: Array, y: Array, weights: Array | None) -> Array:
    """`triangle`, but from X'WX where the columns are far from dependent: several times faster."""
    n = X.shape[1]
    gram = np.empty((n + y.shape[1],) * 2)
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        root = None if weights is None else np.sqrt(weights)[:, None]
        rows, outputs = (X, y) if root is None else (X * root, y * root)
        gram[:n, :n] = rows.T @ rows
        gram[n:, :n] = outputs.T @ rows  # `cholesky` reads only the lower half
        gram[n:, n:] = outputs.T @ outputs
        R, squares = np.linalg.cholesky(gram).T, gram.diagonal()
        if (R.diagonal() ** 2 / squares).prod() > _SAFE_DETERMINANT and squares.min() > 1e-200:
            return R
    return triangle(X, y, weights)


def used_rows(y: Array, weights: Array | None, parameters: int, name: str = "X") -> int:
    """The number of rows that have weight, which must reach the number of parameters."""
    used = len(y) if weights is None else int(np.count_nonzero(weights))
    if used < parameters:
        kind = "rows" if used == len(y) else "rows with weights above 0"
        raise UndeterminedError(
            f"too few rows: {name} has {used} {kind} for {parameters} parameters"
        )
    return used


def checked_inverse(R: Array, names: Sequence[str]) -> tuple[Array, float]:
    """The inverse of a square triangle, and a bound on its condition number, columns scaled."""
    if not R.size:
        return R, 1.0
    scale = binary_scale(R)
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(R * scale)
        bound = len(R) * np.vdot(inverse, inverse) ** 0.5
        if bound < MAX_CONDITION:
            return scale[:, None] * inverse, float(bound)
    _, singular, directions = np.linalg.svd(R * scale)
    if singular[-1] * MAX_CONDITION <= singular[0]:
        share = np.linalg.norm(directions[singular * MAX_CONDITION <= singular[0]], axis=0)
        involved = [name for name, part in zip(names, share, strict=True) if part > 1e-6]
        listed = ", ".join(involved[:8]) + (", ..." if len(involved) > 8 else "")
        fault = "is always zero" if len(involved) == 1 else "are linearly dependent or zero"
        raise UndeterminedError(f"the data do not determine the parameters: {listed} {fault}")
    return scale[:, None] * np.linalg.inv(R * scale), singular[0] / singular[-1]


def norms(values: Array, axis: int) -> Array:
    """Euclidean lengths along an axis of a small array, safe from overflow."""
    return np.hypot.reduce(values, axis=axis, initial=0.0)
