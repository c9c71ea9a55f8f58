"""Which rows to keep from a fit, to judge it on."""

import numpy as np

from loopid.identify.decimation import activity
from loopid.identify.pilot import Pilot
from loopid.identify.record import Record
from loopid.logs.log import Flags, Floats

PARTS = 4
BLOCKS = 24
RESPONSE_SPAN = 8  # time constants
OPENING_ROWS = 3
# Each quarter needs this share of the input's movement to stand as a test of its own.
LEAST_SHARE = 0.08


def _progress(record: Record) -> Floats:
    """How far through its stretch each row is, from 0 to 1; negative for an assumed row."""
    starts = [record.assumed, *record.starts[1:]]
    return np.concatenate(
        [
            (np.arange(rows.start, rows.stop) - start) / max(rows.stop - start, 1)
            for rows, start in zip(record.stretches, starts, strict=True)
        ]
    )


def moves_throughout(record: Record) -> bool:
    """The input keeps moving, unlike in a step test."""
    quarter = np.maximum(_progress(record) * PARTS, 0).astype(int)
    shares = np.bincount(quarter, activity(record), PARTS)
    return bool(shares.min() >= LEAST_SHARE * shares.sum())


def held_out(record: Record, first_look: Pilot) -> list[Flags]:
    """Three sets of rows, each left out in turn. A stretch's start, which fixes its state, stays.

    They are the later quarters of each stretch. A step test would lose its only step that way, so
    there they are short blocks from all through the response; a long flat tail would say nothing.
    """
    progress = _progress(record)
    if moves_throughout(record):
        return [np.floor(progress * PARTS) == k for k in range(1, PARTS)]
    rows = np.arange(len(record))
    last_move = np.maximum.accumulate(rows * (activity(record) > 0))
    span = max(RESPONSE_SPAN * first_look.time_constant, BLOCKS) + max(first_look.delays)
    responding = (
        (last_move > 0) & (rows - last_move < span) & (progress * len(record) > OPENING_ROWS)
    )
    block = rows // max(int(min(span, len(record) - record.assumed) / BLOCKS), 1)
    return [responding & (block % 3 == k) for k in range(3)]
