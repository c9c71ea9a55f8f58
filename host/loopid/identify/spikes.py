"""Sensor glitches: a dropped digit, a missed reading, a counter read as it rolls over."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loopid.identify.record import Record, activity, resolution
from loopid.logs.log import Floats

WINDOW = 5
# A glitch stands out from its neighbours by this share of the signal's whole range, and by this
# many times what all but the rarest rows do.
RANGE_SHARE, UNUSUAL, RAREST = 0.1, 8, 0.04
# It is also this many times the sensor's step, and the signal's own change across the window.
CLEAR_OF = 3
HABIT = 3  # spikes, before their timing can say anything


def without_spikes(record: Record) -> tuple[Record, int]:
    """The record with each glitch in y replaced by the median around it, and their number."""
    medians = np.vstack(
        [np.sort(_windows(record.y[rows]))[..., WINDOW // 2] for rows in record.stretches]
    )
    changes = np.vstack([np.ptp(_windows(medians[rows]), axis=-1) for rows in record.stretches])
    jumps = np.abs(record.y - medians)
    usual = np.quantile(jumps, 1 - RAREST, axis=0)
    spikes = jumps > np.maximum(RANGE_SHARE * np.ptp(medians, axis=0), UNUSUAL * usual)
    spikes &= jumps > CLEAR_OF * np.maximum(changes, [resolution(y) for y in record.y.T])
    # A current that peaks whenever the input steps is the plant's own doing.
    just_moved = np.convolve(activity(record) > 0, np.ones(WINDOW))[: len(record)] > 0
    if spikes.sum() >= HABIT and just_moved.mean() < 0.5 < just_moved[spikes.any(axis=1)].mean():
        return record, 0
    return replace(record, y=np.where(spikes, medians, record.y)), int(spikes.sum())


def _windows(y: Floats) -> Floats:
    return sliding_window_view(np.pad(y, [(WINDOW // 2,) * 2, (0, 0)], "reflect"), WINDOW, axis=0)
