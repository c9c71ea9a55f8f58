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

    before = dict(zip(record.starts, record.before, strict=True))
    starts = np.cumsum([0, *((part.stop - part.start) // stride for part in parts[:-1])])
    return replace(
        record,
        u=means(record.u),
        y=means(record.y),
        dt=record.dt * stride,
        starts=tuple(starts.tolist()),
        earlier=np.array([before.get(part.start, record.u[part.start]) for part in parts]),
        at_rest=record.at_rest and not parts[0].start,
        weights=None if record.weights is None else means(record.weights),
    )


def block_means(record: Record, stride: int) -> Record:
    """A sample for every `stride` rows, which no more than the longest stretch may hold."""
    parts = [slice(p.start, p.stop - (p.stop - p.start) % stride) for p in record.stretches]
    return _only(record, [part for part in parts if part.stop > part.start], stride)


def decimate(record: Record, factor: int) -> Record:
    """As the device's ARX does: smooth u and y alike, then take each block's first y and mean u."""
    whole = block_means(record, factor)
    # That mean of means is the block's mean, moved on by as much as its rows reach into the next.
    reach = (record.ages % factor / factor)[:, None]
    late = block_means(
        replace(record, u=(record.u - record.u[0]) * (1 - 1 / factor - reach)), factor
    )
    u = whole.u + np.diff(late.u, axis=0, append=late.u[-1:])
    ends = [rows.stop - 1 for rows in whole.stretches]
    u[ends] = whole.u[ends]
    return replace(whole, u=u, weights=None)


def busiest(record: Record, rows: int) -> Record:
    """At most `rows` rows in a few stretches, where the inputs move most."""
    if len(record) <= rows and len(record.starts) <= MOST_STRETCHES:
        return record
    moves = np.concatenate([[0], np.cumsum(activity(record))])

    ranked = sorted(record.stretches, key=lambda part: moves[part.start] - moves[part.stop])
    waiting = sorted(ranked[:MOST_STRETCHES], key=lambda part: part.stop - part.start)
    chosen: list[slice] = []
    for left, part in zip(range(len(waiting), 0, -1), waiting, strict=True):
        if part.stop - part.start > (share := rows // left):
            # A move counts only with a little of the record before it, and much after.
            begins = np.arange(part.start, part.stop - share + 1)
            seen = (
                moves[begins + 3 * share // 4] - moves[begins + share // 20 * (begins > part.start)]
            )
            near_best = np.flatnonzero(seen >= 0.99 * seen.max())
            begin = int(begins[near_best[-1]]) if near_best[0] else part.start
            part = slice(begin, begin + share)
        chosen.append(part)
        rows -= part.stop - part.start
    return _only(record, sorted(chosen, key=lambda part: part.start))
