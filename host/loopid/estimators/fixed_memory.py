"""Least squares on a sliding window: after row t, fit exactly rows t - window + 1 to t.

No row is ever subtracted, so an outlier leaves no trace. Time is cut into blocks of one window.
The window at row t is the start of t's block, whose factors run forwards, merged with the end of
the block before, whose factors run backwards.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, regression, whole_number
from loopid.estimators.factors import Batch, Runs, merge_factors, rows_at_once, scaled_columns
from loopid.estimators.rls import prefix_factors
from loopid.estimators.trajectory import Trajectory, follow
from loopid.estimators.triangle import qr_triangle, used_rows


def fixed_memory(
    X: ArrayLike, y: ArrayLike, window: int, weights: ArrayLike | None = None
) -> Trajectory:
    """The exact least squares estimate from the last `window` rows, after every row.

    X is (rows, n) and y is (rows,) or (rows, m). Until the window fills, all rows so far count.
    `theta` is NaN until the rows determine it. Parameters that a later window does not excite
    keep their last value, and `determined` is False there.

    >>> fixed_memory([1, 1, 1, 1], [2, 4, 6, 8], window=2).theta.round(9).ravel()
    array([2., 3., 5., 7.])
    """
    regressors, outputs, w = regression(X, y, weights)
    n = regressors.shape[1]
    used_rows(outputs, w, n)
    window = whole_number("window", window, minimum=n)
    columns, scale = scaled_columns(regressors, outputs, w)
    return follow(window_factors(columns, n, window), regressors, outputs, scale).shaped_like(y)


def window_factors(columns: Array, n: int, window: int) -> Iterator[Batch]:
    """The factor of the window that ends at each row, in batches that share one buffer."""
    width, rows = columns.shape
    if window >= rows:
        return prefix_factors(columns, n, forgetting=1.0)
    batch = rows_at_once(n, width - n)
    return (_short_windows if window <= batch else _long_windows)(columns, n, window, batch)


def _short_windows(columns: Array, n: int, window: int, batch: int) -> Iterator[Batch]:
    """Batches of factors, each for several whole blocks side by side."""
    rows = columns.shape[1]
    blocks = min(batch // window, -(-rows // window))
    slide = _Slide(columns, n, window, window, blocks)
    for start in range(0, rows, blocks * window):
        yield slide(start, start + blocks * window)


def _long_windows(columns: Array, n: int, window: int, batch: int) -> Iterator[Batch]:
    """Batches of factors, each for one piece of a block, so that memory is bounded.

    Every block is cut alike. The pieces between one that enters and the one that leaves are in all
    of the batch's windows, and go first as a single triangle.
    """
    width, rows = columns.shape
    pieces = -(-window // batch)
    edges = [window * k // pieces for k in range(pieces * -(-rows // window) + 1)]
    between = np.zeros((pieces, width, width))
    slide = _Slide(columns, n, window, -(-window // pieces))
    for k, (start, stop) in enumerate(pairwise(edges)):
        if start >= rows:
            return
        between[k % pieces] = 0.0
        *_, shared = prefix_factors(qr_triangle(between.reshape(-1, width)).T, n, forgetting=1.0)
        entering = qr_triangle(columns[:, start:stop].T)
        between[k % pieces, : len(entering)] = entering
        yield slide(start, stop, shared.in_order()[..., -1])


class _Slide:
    """For each row, the factor of its piece so far and of the rest of the piece that leaves."""

    def __init__(self, columns: Array, n: int, window: int, length: int, pieces: int = 1) -> None:
        self._columns, self._window = columns, window
        self._entering, self._leaving = (Runs(n, len(columns), length, pieces) for _ in range(2))

    def __call__(self, start: int, stop: int, shared: Array | None = None) -> Batch:
        columns, window = self._columns, self._window
        entering, leaving = self._entering, self._leaving
        merge_factors(
            entering.up_to(entering.rows(columns, start, stop), shared),
            leaving.after(leaving.rows(columns, start - window, stop - window)),
        )
        return entering.batch(min(stop, columns.shape[1]) - start)
