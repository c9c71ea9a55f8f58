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
from loopid.estimators.factors import merge_factors, rows_at_once, running_factors, scaled_columns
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


def window_factors(columns: Array, n: int, window: int) -> Iterator[Array]:
    """The factor of the window that ends at each row, in batches that share one buffer."""
    width, rows = columns.shape
    if window >= rows:
        return prefix_factors(columns, n, forgetting=1.0)
    batch = rows_at_once(n, width - n)
    return (_short_windows if window <= batch else _long_windows)(columns, n, window, batch)


def _short_windows(columns: Array, n: int, window: int, batch: int) -> Iterator[Array]:
    """Batches of factors, each for several whole blocks side by side."""
    width, rows = columns.shape
    blocks = min(batch // window, -(-rows // window))
    buffers = np.zeros((2, n + 1, width, blocks, window))
    for start in range(0, rows, blocks * window):
        stop = start + blocks * window
        entering = _padded(columns, start, stop).reshape(width, blocks, window)
        leaving = _padded(columns, start - window, stop - window).reshape(width, blocks, window)
        factors = _slide(entering, leaving, buffers)
        yield factors.reshape(n + 1, width, -1)[..., : rows - start]


def _long_windows(columns: Array, n: int, window: int, batch: int) -> Iterator[Array]:
    """Batches of factors, each for one piece of a block, so that memory is bounded.

    Every block is cut alike. The pieces between one that enters and the one that leaves are in all
    of the batch's windows, and go first as a single triangle.
    """
    width, rows = columns.shape
    pieces = -(-window // batch)
    edges = [window * k // pieces for k in range(pieces * -(-rows // window) + 1)]
    between = np.zeros((pieces, width, width))
    buffers = np.zeros((2, n + 1, width, batch))
    for k, (start, stop) in enumerate(pairwise(edges)):
        if start >= rows:
            return
        between[k % pieces] = 0.0
        shared = qr_triangle(between.reshape(-1, width))
        *_, shared_factors = prefix_factors(shared.T, n, forgetting=1.0)
        entering = _padded(columns, start, stop)
        between[k % pieces, : stop - start] = qr_triangle(entering.T)
        leaving = _padded(columns, start - window, stop - window)
        factors = _slide(entering, leaving, buffers[..., : stop - start], shared_factors[..., -1])
        yield factors[..., : rows - start]


def _slide(entering: Array, leaving: Array, buffers: Array, shared: Array | None = None) -> Array:
    """For each t, the factor of `shared`, of `entering` up to t, and of `leaving` after t."""
    factors, others = buffers
    running_factors(entering, factors, shared)
    backwards = np.zeros_like(leaving)
    backwards[..., 1:] = leaving[..., :0:-1]
    running_factors(backwards, others)
    merge_factors(factors, others[..., ::-1].copy())
    return factors


def _padded(columns: Array, start: int, stop: int) -> Array:
    """A copy of rows start to stop, with zeros, which have no effect, outside the record."""
    part = np.zeros((len(columns), stop - start))
    inside = columns[:, max(start, 0) : max(stop, 0)]
    part[:, max(-start, 0) :][:, : inside.shape[1]] = inside
    return part
