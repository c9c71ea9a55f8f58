"""From a loop's ticks to a model's samples: refusal, the prefilter and decimation."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loopid.arguments import Array
from loopid.models.recurrence import run_recurrence

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

SETTLING = 6  # time constants, after which the filter has forgotten how it started
BRIDGED = 0.25  # a gap up to this share of the filter's time constant barely moves its output


class Samples(NamedTuple):
    """One row for each block of ticks. `signals` has the columns of the ticks."""

    signals: Array
    opening: Array
    """The signals on the block's first tick."""
    tick: Indices
    """The block's last tick."""
    usable: Mask
    """The last tick was good, and the filter and all the lags hold real data."""


def sample(
    ticks: Array, good: Mask, inputs: int, lags: int, decimate: int, prefilter: float
) -> Samples:
    """The samples of `ticks`, which has the inputs' columns and then the outputs'."""
    index = np.arange(len(ticks))
    last_good = np.maximum.accumulate(np.where(good, index[:, None], 0))
    mended = np.take_along_axis(ticks, last_good, axis=0)
    accepted = np.all(good, axis=1)
    skipped = lags + math.ceil(SETTLING * prefilter / decimate)

    parts = [Samples(ticks[:0], ticks[:0], index[:0], accepted[:0])]
    for start, stop in _stretches(accepted, int(BRIDGED * prefilter)):
        count = (stop - start) // decimate
        if count <= skipped:
            continue
        filtered = _low_pass(mended[start : start + count * decimate], prefilter)
        blocks = filtered.reshape(count, decimate, -1)
        signals = np.hstack([blocks[:, :, :inputs].mean(axis=1), blocks[:, 0, inputs:]])
        tick = index[start + decimate - 1 : stop : decimate]
        usable = accepted[tick] & (index[:count] >= skipped)
        parts.append(Samples(signals, blocks[:, 0], tick, usable))
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _stretches(accepted: Mask, bridged: int) -> Iterator[tuple[int, int]]:
    """The spans of ticks that start and end well, with no gap longer than `bridged`."""
    good = np.flatnonzero(accepted)
    if len(good):
        gaps = np.flatnonzero(np.diff(good) > bridged + 1)
        starts, ends = good[np.append(0, gaps + 1)], good[np.append(gaps, -1)]
        yield from zip(starts.tolist(), (ends + 1).tolist(), strict=True)


def _low_pass(values: Array, time_constant: float) -> Array:
    """Two stages of s += (x - s) / (1 + time_constant), starting at rest on the first row."""
    if not time_constant:
        return values
    gain = 1 / (1 + time_constant)
    return values[0] + gain * faded(gain * faded(values - values[0], 1 - gain), 1 - gain)


def faded(values: Array, forgetting: float) -> Array:
    """s = forgetting s + x, down each column, from 0."""
    return run_recurrence(np.full((1, 1, 1), -forgetting), values.T[..., None])[..., 0].T
