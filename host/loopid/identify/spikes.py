"""Sensor glitches: a thermometer's -127, a dropped digit, a counter read as it rolls over."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loopid.identify.decimation import activity
from loopid.identify.record import Record

WINDOW = 5
# A glitch stands out from its neighbours by this share of the signal's whole range, and by this
# many times what all but the rarest rows do.
RANGE_SHARE, UNUSUAL, RAREST = 0.5, 8, 0.04


def without_spikes(record: Record) -> tuple[Record, int]:
    """The record with each glitch in y replaced by the median around it, and their number."""
    medians = np.vstack([_medians(record.y[rows]) for rows in record.stretches])
    jumps = np.abs(record.y - medians)
    usual = np.quantile(jumps, 1 - RAREST, axis=0)
    spikes = jumps > np.maximum(RANGE_SHARE * np.ptp(medians, axis=0), UNUSUAL * usual)
    # A current that peaks whenever the input steps is the plant's own doing.
    moves = activity(record) > 0
    just_moved = np.convolve(moves, np.ones(WINDOW))[: len(record)] > 0
    if spikes.any() and just_moved.mean() < 0.5 < just_moved[spikes.any(axis=1)].mean():
        return record, 0
    return replace(record, y=np.where(spikes, medians, record.y)), int(spikes.sum())


def _medians(y: np.ndarray) -> np.ndarray:
    padded = np.pad(y, [(WINDOW // 2, WINDOW // 2), (0, 0)], "reflect")
    return np.sort(sliding_window_view(padded, WINDOW, axis=0))[..., WINDOW // 2]
