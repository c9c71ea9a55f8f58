"""Extended least squares: fill in the regressors that hold the fit's own past residuals.

Each row needs the residuals of those before it, so this alone cannot be done for all rows at once.
A row's residual is the inner product of two residual vectors: that of y, and that of a column with
1 in this row and 0 in all others. Both can be read from the triangle of a QR factorisation, so no
parameter is solved for, and those that the rows leave open do no harm.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg.lapack import dtpqrt

from loopid.arguments import Array
from loopid.models.terms import Term
from loopid.recursive.evidence import RIDGE
from loopid.recursive.sampling import Indices

WARM_UP = 5  # rows for each parameter, whose residuals are taken as 0
EXACT_FIT = 1e-3  # an a posteriori error under this share of the a priori one is only rounding


def feed_back_residuals(
    X: Array,
    y: Array,
    terms: Sequence[Term],
    times: Indices,
    forgetting: float,
    window: int | None,
) -> Array:
    """Multiply each column of X by its term's factors of e, and return e for each sample.

    Row k is the sample `times[k]`.
    """
    (count, n), m = X.shape, y.shape[1]
    factors = [
        (column, s.channel - m * s.lag)
        for column, term in enumerate(terms)
        for s in term
        if s.signal == "e"
    ]
    if not factors:
        return np.empty((0, m))
    e = [0.0] * (m * (times[-1] + 1))
    rows = np.column_stack([X, y, np.zeros(count)])
    pattern = np.vstack([np.ones(n + m + 1), RIDGE * np.eye(n, n + m + 1)])
    earlier = _Window(n + m + 1, window) if window else _Fading(n + m + 1, forgetting)
    for k, (row, now) in enumerate(zip(rows, (m * times).tolist(), strict=True)):
        for column, back in factors:
            row[column] *= e[now + back]
        new = pattern * row
        new[0, -1] = 1.0
        R = _stack(earlier.triangle(), new)
        *residuals, share = R[n:, -1].dot(R[n:, n:]).tolist()
        if k >= WARM_UP * n and share >= EXACT_FIT:
            e[now : now + m] = residuals
        R[:, -1] = new[0, -1] = 0.0
        earlier.advance(new, R)
    X[:] = rows[:, :n]
    return np.reshape(e, (-1, m))


def _stack(triangle: Array, rows: Array) -> Array:
    """The triangle that stands for both."""
    return dtpqrt(0, 1, triangle, rows)[0]


class _Fading:
    """The earlier rows, under exponential forgetting."""

    def __init__(self, width: int, forgetting: float) -> None:
        self._R = np.zeros((width, width), order="F")
        self._fade = math.sqrt(forgetting)

    def triangle(self) -> Array:
        return self._R

    def advance(self, row: Array, with_row: Array) -> None:
        self._R = self._fade * with_row


class _Window:
    """The earlier rows of a window. None is ever subtracted: the older ones have a triangle for
    each tail of their run, and the newer ones a single triangle that grows.
    """

    def __init__(self, width: int, window: int) -> None:
        self._empty = self._newer = np.zeros((width, width), order="F")
        self._earlier = window - 1
        self._rows: list[Array] = []
        self._tails = [self._empty]

    def triangle(self) -> Array:
        return _stack(self._newer, self._tails[-1])

    def advance(self, row: Array, with_row: Array) -> None:
        self._rows.append(row)
        self._newer = _stack(self._newer, row)
        if len(self._tails) > 1:
            self._tails.pop()
        if len(self._rows) == self._earlier:
            for older in reversed(self._rows):
                self._tails.append(_stack(self._tails[-1], older))
            self._rows, self._newer = [], self._empty
