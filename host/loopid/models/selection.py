"""Choose columns by forward orthogonal least squares, and their number by the BIC.

Everything works on R, the triangle of [candidates, y], which has the same inner products as the
rows behind it. So the cost of choosing does not grow with the record.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.estimators.triangle import qr_triangle

_DEPENDENT = 1e-9  # a column this close to the span of the chosen ones adds only rounding
_EXACT = 1e-24  # a squared error this small, relative to y's, is an exact fit
_TIE = 1e-9  # within this, the earlier candidate wins: it is the simpler one
_PATIENCE = 10  # terms added without a better criterion before the search ends


class Selection(NamedTuple):
    columns: list[int]
    """Those chosen, the most useful first."""
    bic: float
    path: list[int]
    """The forward search, in order: each start of it is a smaller model."""


def select_columns(
    R: Array, candidates: int, fixed: Sequence[int], rows: int, limit: int, count: int | None
) -> Selection:
    """Choose among the first `candidates` columns, to go with the `fixed` ones.

    The number chosen is `count`, or else that of the least BIC, up to `limit`. Column 0, the
    constant, is tried first, so that the others are judged by how they vary. Forward selection can
    take a column that later ones make needless, so those are then removed.
    """
    R = R[:, [*range(candidates), *fixed, -1]]
    lengths = np.linalg.norm(R, axis=0)
    R = R / np.where(lengths > 0, lengths, 1.0)
    kept = list(range(candidates, candidates + len(fixed)))
    # With a count, one more is taken, in case the constant is not wanted.
    steps = len(kept) + (count + 1 if count else limit)
    order, scores = _forward(R, [*kept, 0], steps, rows, patient=bool(count))
    kept, first = [i for i in order if i in kept], order.index(0)
    path = order[first:] if count else order[first : first + int(np.argmin(scores[first:])) + 1]
    chosen, bic = _backward(R, kept, path, rows, count)
    chosen = sorted(chosen)
    ranked, _ = _forward(R[:, [*chosen, -1]], [], len(chosen), rows, patient=True)
    return Selection([chosen[i] for i in ranked], bic, path)


def error_reduction(R: Array, columns: Sequence[int]) -> Array:
    """The share of y'y that each column explains beyond those before it."""
    projections = qr_triangle(R[:, [*columns, -1]])[:, -1] ** 2
    return projections[: len(columns)] / (projections.sum() or 1.0)


def _bic(error: float, terms: int, rows: int) -> float:
    return rows * math.log(max(error, _EXACT)) + terms * math.log(rows)


def _forward(
    R: Array, forced: Sequence[int], limit: int, rows: int, patient: bool
) -> tuple[list[int], list[float]]:
    """Columns in order of their error reduction ratio, and the BIC after each."""
    rest = R.T.copy()  # what the chosen columns leave of each candidate, and of y
    waiting = list(forced)
    chosen: list[int] = []
    scores: list[float] = []
    while len(chosen) < limit:
        energy = np.einsum("ij,ij->i", rest[:-1], rest[:-1])
        usable = energy > _DEPENDENT**2
        waiting = [i for i in waiting if usable[i]]
        if waiting:
            best = waiting.pop(0)
        elif usable.any() and (patient or len(scores) - scores.index(min(scores)) <= _PATIENCE):
            ratio = np.where(usable, (rest[:-1] @ rest[-1]) ** 2 / np.where(usable, energy, 1), -1)
            best = int(np.argmax(ratio >= ratio.max() * (1 - _TIE)))
        else:
            break
        direction = rest[best] / math.sqrt(energy[best])
        rest -= (rest @ direction)[:, None] * direction
        chosen.append(best)
        scores.append(_bic(float(rest[-1] @ rest[-1]), len(chosen), rows))
    return chosen, scores


def _backward(
    R: Array, kept: list[int], chosen: list[int], rows: int, count: int | None
) -> tuple[list[int], float]:
    """Drop the least useful column until `count` are left, or else while the BIC improves."""
    while True:
        k = len(kept) + len(chosen)
        T = qr_triangle(R[:, [*chosen, *kept, -1]])
        inverse = np.linalg.inv(T[:k, :k])[: len(chosen)]
        rise = (inverse @ T[:k, k]) ** 2 / np.einsum("ij,ij->i", inverse, inverse)
        error, weakest = float(T[k:, k] @ T[k:, k]), int(np.argmin(rise))
        bic = _bic(error, k, rows)
        needed = count is None and _bic(error + rise[weakest], k - 1, rows) > bic
        if needed or len(chosen) <= (count or 1):
            return chosen, bic
        chosen = chosen[:weakest] + chosen[weakest + 1 :]
