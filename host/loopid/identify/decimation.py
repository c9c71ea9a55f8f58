"""Thinning a record: to a slower rate, or to the part that says most."""

import numpy as np

from loopid.identify.record import Record, resolution, standardised
from loopid.logs.log import Floats

SAMPLES_PER_TIME_CONSTANT = 20
# Beyond this, float32 and sensor noise defeat the device's estimator, whatever else y holds.
MOST_SAMPLES_PER_TIME_CONSTANT = 150
FEWEST_ROWS = 150
SMALLEST_FACTOR = 4
# Besides noise, decimation may cost this share of y's spread.
DETAIL_LOST = 0.02
MOST_STRETCHES = 12


def decimation_factor(record: Record, time_constant: float) -> int:
    """How many rows should make one sample; 1 unless the record is clearly oversampled."""
    longest = max(rows.stop - rows.start for rows in record.stretches)
    most = min((len(record) - record.assumed) // FEWEST_ROWS, 4 * longest // FEWEST_ROWS)
    factor = min(int(time_constant / SAMPLES_PER_TIME_CONSTANT), most)
    least = min(time_constant / MOST_SAMPLES_PER_TIME_CONSTANT, most)
    while factor // 2 >= least and factor >= SMALLEST_FACTOR and _loses_detail(record, factor):
        factor //= 2
    return factor if factor >= SMALLEST_FACTOR else 1


def _loses_detail(record: Record, factor: int) -> bool:
    """A quick mode or a resonance may ride on a slow response."""
    rows = max(record.stretches, key=lambda rows: rows.stop - rows.start)
    for y in record.y[rows].T:
        smooth = _moving_mean(y[:, None], 2 * (factor // 2) + 1)[:, 0]
        detail = np.var(y[factor // 2 :][: len(smooth)] - smooth)
        noise = np.var(np.diff(y, 2)) / 6 + resolution(y) ** 2 / 12
        if detail > 1.5 * noise + (DETAIL_LOST * y.std()) ** 2:
            return True
    return False


def decimate(record: Record, factor: int) -> Record:
    """As the device does: smooth u and y alike, then take each block's first y and mean u."""
    if factor == 1:
        return record
    inputs, outputs = [], []
    for rows in record.stretches:
        blocks = (rows.stop - rows.start + 1) // factor - 1
        if blocks > 0:
            u = _moving_mean(record.u[rows], factor)[: blocks * factor]
            inputs.append(u.reshape(blocks, factor, -1).mean(axis=1))
            outputs.append(_moving_mean(record.y[rows], factor)[: blocks * factor : factor])
    starts = np.cumsum([0, *map(len, outputs[:-1])]).tolist()
    assumed = max(record.assumed // factor, 1) if record.assumed else 0
    return Record(np.vstack(inputs), np.vstack(outputs), record.dt * factor, tuple(starts), assumed)


def _moving_mean(signals: Floats, width: int) -> Floats:
    sums = np.cumsum(np.vstack([np.zeros(signals.shape[1]), signals - signals[0]]), axis=0)
    return signals[0] + (sums[width:] - sums[:-width]) / width


def activity(record: Record) -> Floats:
    """How much the inputs move on arriving at each row."""
    moves = np.abs(np.diff(standardised(record.u), axis=0, prepend=np.nan)).sum(axis=1)
    moves[list(record.starts)] = 0
    return moves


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
    return record.only(sorted(chosen, key=lambda part: part.start))
