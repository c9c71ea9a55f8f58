"""Ticks into blocks: the sensor's noise, its spikes, and the readings that it misses."""

from uloopid.models.process.history import (
    CAPACITY,
    GROWTH_OF_ROOM,
    LONGEST,
    UNKNOWN,
    History,
    Merger,
    Trace,
    make_room,
    merge,
)

# Readings over which the noise is averaged.
NOISE_MEMORY = 256
# A second difference has six times the variance of a reading.
SECOND_DIFFERENCE = 6.0
# Beyond four standard deviations a bend is the signal's, and counts only as far as that.
OUTLYING = 16.0
# A lone reading eight standard deviations from both of its neighbours is a spike.
SPIKE = 64.0
# Rounding to steps of 1 has this variance.
ROUNDING = 1 / 12
COARSEST = 0.03**2
FED_BACK = 0.4
READING_WORK = 70


class Gauge:
    """What is known of one signal's jitter."""

    last: float = 0.0
    change: float = 0.0
    bend: float = 0.0
    reach: float = 0.0  # the largest range so far
    step: float = 0.0  # the least change seen, squared: the sensor's resolution at most


class Recorder:
    history: History
    merger: Merger
    u: Gauge
    y: Gauge
    together: float = 0.0  # the covariance of their jitters
    seen: int = 0  # readings, up to NOISE_MEMORY
    silence: int = 0  # ticks since the last one
    interval: int = 0  # between the last two
    usual: int = 0  # the shorter of the last two intervals

    def __init__(self) -> None:
        self.history = History()
        self.merger = Merger()
        self.u = Gauge()
        self.y = Gauge()


def _measure(gauge: Gauge, trace: Trace, value: float, seen: int) -> None:
    """Follow the signal's range, and its noise as shown by second differences."""
    if seen == 1:
        gauge.last = trace.low = trace.high = value
    trace.low = min(trace.low, value)
    trace.high = max(trace.high, value)
    change = value - gauge.last
    square = change * change
    if square > 0.0 and (square < gauge.step or gauge.step == 0.0):
        gauge.step = square
    bend = change - gauge.change
    variance = bend * bend / SECOND_DIFFERENCE
    if seen > 3 and variance > OUTLYING * trace.noise + gauge.step:
        variance = OUTLYING * trace.noise + gauge.step
        bend = 0.0
    gauge.bend = bend
    trace.noise += (variance - trace.noise) / float(seen)
    gauge.reach = max(gauge.reach, trace.high - trace.low)
    trace.grain = ROUNDING * min(gauge.step, COARSEST * gauge.reach * gauge.reach)
    gauge.last = value
    gauge.change = change


def _vet(recorder: Recorder, k: int) -> None:
    """Judge the reading that starts block k by its neighbours, and draw the line up to it."""
    history = recorder.history
    y = history.y.mean
    before = y[k - 1] - y[k]
    after = y[k + 1] - y[k]
    across = after - before
    noise = history.y.noise + ROUNDING * recorder.y.step
    if recorder.seen > 3 and before * after > SPIKE * noise + 4.0 * across * across:
        y[k] = 0.5 * (y[k - 1] + y[k + 1])
    if history.readings[k] > 0:
        recorder.seen = min(recorder.seen + 1, NOISE_MEMORY)
        _measure(recorder.y, history.y, y[k], recorder.seen)
        _measure(recorder.u, history.u, history.u.mean[k], recorder.seen)
        together = recorder.u.bend * recorder.y.bend / SECOND_DIFFERENCE
        recorder.together += (together - recorder.together) / float(recorder.seen)
        together = recorder.together
        if (
            together * together > FED_BACK * history.u.noise * history.y.noise
            and recorder.seen > 32
        ):
            history.feedback = together / history.y.noise
        elif history.y.noise > history.y.grain:
            history.feedback = 0.0
        history.u.grain = history.feedback * history.feedback * history.y.grain
    ticks = float(history.ticks[k - 1])
    history.y.rise[k - 1] = (y[k] - y[k - 1]) * (0.5 - 0.5 / ticks)
    y[k - 1] += history.y.rise[k - 1]


def _append(recorder: Recorder, u: float, y: float, ticks: int) -> None:
    history = recorder.history
    k = history.count
    history.count += 1
    history.u.mean[k] = u
    history.y.mean[k] = y
    history.u.rise[k] = history.y.rise[k] = 0.0
    history.ticks[k] = ticks
    history.readings[k] = 0
    recorder.merger.loss[k] = UNKNOWN


def _settle(recorder: Recorder) -> int:
    """Finish what a new block lets be finished. Returns the work done."""
    history = recorder.history
    merger = recorder.merger
    count = history.count
    if count > 2:
        _vet(recorder, count - 2)
    history.room = min(history.room + GROWTH_OF_ROOM, CAPACITY - 1.0)
    # Prices go stale as the range and the noise change.
    merger.stalest = merger.stalest + 1 if merger.stalest < CAPACITY - 1 else 0
    merger.loss[merger.stalest] = UNKNOWN
    work = make_room(history, merger)
    if history.count == count:
        merger.news += 1
    elif merger.stalest & 1:
        # One merge only keeps up. A second lets a history shrink as it ages.
        work += make_room(history, merger)
    return work + READING_WORK


def record_reading(recorder: Recorder, u: float, y: float) -> int:
    """One tick. Returns the work done."""
    recorder.usual = min(recorder.interval, recorder.silence)
    recorder.interval = recorder.silence
    recorder.silence = 0
    history = recorder.history
    _append(recorder, u, y, 1)
    # The first reading has no neighbour before it to vouch for it.
    history.readings[history.count - 1] = 1 if history.count > 1 else 0
    return _settle(recorder)


def record_silence(recorder: Recorder, u: float, ticks: int) -> int:
    """Ticks without a reading. Returns the work done.

    A gap such as the sensor usually leaves is bridged by a line. In a longer one y is unknown.
    """
    history = recorder.history
    last = history.count - 1
    if last < 0:
        return 0
    ticks = min(ticks, LONGEST)
    recorder.silence = min(recorder.silence + ticks, LONGEST)
    _append(recorder, u, history.y.mean[last], ticks)
    if recorder.silence > 2 * recorder.usual + 2:
        return _settle(recorder)
    merge(history, recorder.merger, last)
    return READING_WORK
