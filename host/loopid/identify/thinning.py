"""Thinning a record: to a slower rate, or to the part that says most."""

from dataclasses import replace

import numpy as np

from loopid.identify.record import Record, activity
from loopid.logs.log import Floats

# Each stretch costs as much to fit as a thousand rows do.
MOST_STRETCHES = 8


def _only(record: Record, parts: list[slice], stride: int = 1) -> Record:
    """A record whose stretches are these rows, in means of `stride`."""

    def means(signal: Floats) -> Floats:
        blocks = [signal[part].reshape(-1, stride, *signal.shape[1:]) for part in parts]
        return np.concatenate(blocks).mean(axis=1)

    starts = np.cumsum([0, *((part.stop - part.start) // stride for part in parts[:-1])])
    return replace(
        record,
        u=means(record.u),
        y=means(record.y),
        dt=record.dt * stride,
        starts=tuple(starts.tolist()),
        before=None if parts[0].start else record.before,
        weights=None if record.weights is None else means(record.weights),
    )


def block_means(record: Record, stride: int) -> Record:
    """A sample for every `stride` rows, which no more than the longest stretch may hold."""
    parts = [slice(p.start, p.stop - (p.stop - p.start) % stride) for p in record.stretches]
    return _only(record, [part for part in parts if part.stop > part.start], stride)


def busiest(record: Record, rows: int) -> Record:
    """At most `rows` rows in a few stretches, where the inputs move most."""
    if len(record) <= rows and len(record.starts) <= MOST_STRETCHES:
        return record
    moves = np.concatenate([[0], np.cumsum(activity(record))])

    def merit(part: slice) -> tuple[bool, int]:
        return bool(moves[part.stop] > moves[part.start]), part.stop - part.start

    chosen: list[slice] = []
    for part in sorted(record.stretches, key=merit, reverse=True)[:MOST_STRETCHES]:
        if part.stop - part.start > rows:
            if chosen:
                continue
            # A move counts only with a little of the record before it, and much after.
            begins = np.arange(part.start, part.stop - rows + 1)
            seen = moves[begins + 3 * rows // 4] - moves[begins + rows // 20 * (begins > 0)]
            near_best = np.flatnonzero(seen >= 0.99 * seen.max())
            begin = int(begins[near_best[-1]]) if near_best[0] else part.start
            part = slice(begin, begin + rows)
        chosen.append(part)
        rows -= part.stop - part.start
    return _only(record, sorted(chosen, key=lambda part: part.start))
