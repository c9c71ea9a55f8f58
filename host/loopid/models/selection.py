"""Choose columns by forward orthogonal least squares, and their number by the BIC.

Everything works on R, the triangle of [candidates, y], which has the same inner products as the
rows behind it. So the cost of choosing does not grow with the record.
"""

import math
from collections.abc import Sequence

import numpy as np

from loopid.arguments import Array

_DEPENDENT = 1e-9  # a column this close to the span of the chosen ones adds only rounding
_EXACT = 1e-24  # a squared error this small, relative to y's, is an exact fit
_TIE = 1e-9  # within this, the earlier candidate wins: it is the simpler one
_PATIENCE = 10  # terms added without a better criterion before the search ends


def select_columns(R: Array, rows: int, limit: int, count: int | None = None) -> list[int]:
    """The chosen columns, most useful first. Column 0, the constant, is tried before all others.

    Forward selection can take a column that later ones make needless, so those are then removed.
    The number kept is `count`, or else that of the least BIC, up to `limit`.
    """
    lengths = np.linalg.norm(R, axis=0)
    R = R / np.where(lengths > 0, lengths, 1.0)
    order, errors = _forward(R, [0], max(limit, count or 0), None if count else rows)
    best = int(np.argmin([_bic(error, k + 1, rows) for k, error in enumerate(errors)])) + 1
    chosen = _backward(R, order if count else order[:best], rows, count)
    ranked, _ = _forward(R[:, [*sorted(chosen), -1]], [], len(chosen), None)
    return [sorted(chosen)[i] for i in ranked]


def error_reduction(R: Array, columns: Sequence[int]) -> Array:
    """The share of y'y that each column explains beyond those before it."""
    projections = np.linalg.qr(R[:, [*columns, -1]], mode="r")[:, -1] ** 2
    return projections[: len(columns)] / (projections.sum() or 1.0)


def _bic(error: float, terms: int, rows: int) -> float:
    return rows * math.log(max(error, _EXACT)) + terms * math.log(rows)


def _forward(
    R: Array, forced: Sequence[int], limit: int, rows: int | None
) -> tuple[list[int], list[float]]:
    """Columns in order of their error reduction ratio, and the error left after each.

    Given `rows`, the search also ends once the BIC has stopped improving.
    """
    rest = R.T.copy()  # what the chosen columns leave of each candidate, and of y
    chosen: list[int] = []
    errors: list[float] = []
    scores: list[float] = []
    while len(chosen) < limit:
        energy = np.einsum("ij,ij->i", rest[:-1], rest[:-1])
        usable = energy > _DEPENDENT**2
        if not usable.any():
            break
        ratio = np.where(usable, (rest[:-1] @ rest[-1]) ** 2 / np.where(usable, energy, 1), -1)
        best = int(np.argmax(ratio >= ratio.max() * (1 - _TIE)))
        chosen.append(forced[len(chosen)] if len(chosen) < len(forced) else best)
        direction = rest[chosen[-1]] / math.sqrt(energy[chosen[-1]])
        rest -= np.outer(rest @ direction, direction)
        errors.append(float(rest[-1] @ rest[-1]))
        if rows is not None:
            scores.append(_bic(errors[-1], len(chosen), rows))
            if len(scores) - np.argmin(scores) > _PATIENCE:
                break
    return chosen, errors


def _backward(R: Array, chosen: list[int], rows: int, count: int | None) -> list[int]:
    """Drop the least useful column until `count` are left, or else while the BIC improves."""
    while len(chosen) > (count or 1):
        k = len(chosen)
        T = np.linalg.qr(R[:, [*chosen, -1]], mode="r")
        inverse = np.linalg.inv(T[:k, :k])
        rise = (inverse @ T[:k, k]) ** 2 / np.einsum("ij,ij->i", inverse, inverse)
        error = float(T[k:, k] @ T[k:, k])
        if count is None and _bic(error + rise.min(), k - 1, rows) > _bic(error, k, rows):
            break
        chosen = [column for i, column in enumerate(chosen) if i != np.argmin(rise)]
    return chosen
