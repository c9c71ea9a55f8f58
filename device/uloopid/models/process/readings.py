"""Ticks into blocks: the sensor's noise, its spikes, and the readings that it misses."""

from uloopid.models.process.history import (
    CAPACITY,
    LONGEST,
    STALE,
    History,
    Merger,
    Trace,
    make_room,
    merge,
)

# A fit takes longer the more blocks there are. So a history starts with room for few, and gains it
# no faster than keeps a pass to a few percent of the ticks so far.
FIRST_ROOM = 40.0
ROOM_A_TICK = 1 / 24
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
# Steps of over 3% of the range are a pulse counter's, whose rounding does average away.
COARSEST = 0.03**2
# Squared correlations of u's jitter with y's. A PID's is above the first, and a PI's the second.
FED_BACK = 0.12
ECHO = 0.6
# Successive bends of white noise have a correlation of -2/3, and those of a curve nearly 1.
SMOOTH = 0.5
# Chance gives about 2 over the number of readings.
BEYOND_CHANCE = 24.0
# u jumps when it moves by this share of its range. About eight jumps are remembered.
JUMP = 0.1
JUMP_FADE = 7 / 8
READING_WORK = 80


class Gauge:
    """What is known of one signal's jitter."""

    last: float = 0.0
    change: float = 0.0
    noise: float = 0.0
    step: float = 0.0  # the least change seen, squared: the sensor's resolution at most
    reach: float = 0.0  # the widest range seen


class Recorder:
    history: History
    merger: Merger
    u: Gauge
    y: Gauge
    seen: int = 0  # readings, up to NOISE_MEMORY
    bend: float = 0.0  # y's last
    smoothness: float = 0.0  # positive if y's bends are correlated by more than SMOOTH
    together: float = 0.0  # the covariance of u's jitter with y's
    feedback: float = 0.0  # how u answers y's jitter; 0 if it does not
    jumps: float = 0.0  # the sum of the squares of u's jumps
    leaps: float = 0.0  # and of each times y's bend on the same tick
    silence: int = 0  # ticks since the last reading
    interval: int = 0  # between the last two
    usual: int = 0  # the shorter of the last two intervals
    stalest: int = 0  # of the merges' prices
    news: int = 0  # blocks that would not merge

    def __init__(self) -> None:
        self.history = History()
        self.merger = Merger()
        self.u = Gauge()
        self.y = Gauge()


def restart_recorder(recorder: Recorder) -> None:
    recorder.history.count = recorder.seen = recorder.silence = recorder.interval = 0
    recorder.history.cut = False
    recorder.history.pace = 1.0
    recorder.history.y.noise = recorder.y.step = recorder.jumps = recorder.leaps = 0.0
    recorder.bend = 0.0
    recorder.merger.room = FIRST_ROOM
    recorder.feedback = recorder.history.u.noise = recorder.history.u.grain = 0.0


def _measure(gauge: Gauge, trace: Trace, value: float, seen: int) -> float:
    """Follow the signal's range and noise. Returns its second difference, if that is noise."""
    if seen == 1:
        gauge.last = trace.low = trace.high = value
        gauge.change = gauge.step = gauge.reach = gauge.noise = 0.0
    trace.low = min(trace.low, value)
    trace.high = max(trace.high, value)
    change = value - gauge.last
    bend = change - gauge.change if seen > 2 else 0.0
    gauge.last = value
    gauge.change = change
    if change != 0.0 and (change * change < gauge.step or gauge.step == 0.0):
        gauge.step = change * change
    gauge.reach = max(gauge.reach, trace.high - trace.low)
    trace.grain = ROUNDING * min(gauge.step, COARSEST * gauge.reach * gauge.reach)
    variance = bend * bend * (1 / SECOND_DIFFERENCE)
    most = OUTLYING * gauge.noise + gauge.step
    gauge.noise += (min(variance, most) - gauge.noise) / float(seen)
    return bend if variance <= most else 0.0


def _listen(recorder: Recorder, u: float, y: float) -> None:
    history = recorder.history
    recorder.seen = seen = min(recorder.seen + 1, NOISE_MEMORY)
    rate = recorder.y.change
    bend = _measure(recorder.y, history.y, y, seen)
    both = bend * _measure(recorder.u, history.u, u, seen)
    smoothness = bend * (recorder.bend - SMOOTH * bend)
    recorder.smoothness += (smoothness - recorder.smoothness) / float(seen)
    recorder.bend = bend
    jump = recorder.u.change
    if abs(jump) > JUMP * recorder.u.reach and recorder.interval == 0:
        recorder.jumps = JUMP_FADE * recorder.jumps + jump * jump
        recorder.leaps = JUMP_FADE * recorder.leaps + jump * (recorder.y.change - rate)
    together = recorder.together
    recorder.together = together + (both * (1 / SECOND_DIFFERENCE) - together) / float(seen)
    history.y.noise = noise = recorder.y.noise
    slope = together / noise if noise > 0.0 else 0.0
    explained = slope * together
    if recorder.smoothness > 0.0:
        # Bends that keep their sign are the signal's own, and their slope is no controller's.
        recorder.feedback = history.u.noise = history.u.grain = 0.0
    elif explained * float(seen) > max(FED_BACK * float(seen), BEYOND_CHANCE) * recorder.u.noise:
        recorder.feedback = slope
        # u's jitter is noise only if it is an echo of y's.
        echo = slope * slope if explained > ECHO * recorder.u.noise else 0.0
        history.u.noise = echo * noise
        history.u.grain = echo * history.y.grain
    elif noise > history.y.grain:
        # Only a reading that jitters can show that nothing answers it.
        recorder.feedback = history.u.noise = history.u.grain = 0.0


def _vet(recorder: Recorder, k: int) -> None:
    """Judge the reading that starts block k by its neighbours, and draw the line up to it."""
    history = recorder.history
    y = history.y.mean
    before = y[k - 1] - y[k]
    after = y[k + 1] - y[k]
    across = after - before
    noise = history.y.noise + ROUNDING * recorder.y.step
    if before * after > SPIKE * noise + 4.0 * across * across:
        y[k] += 0.5 * (before + after)
    if k == 1 and not history.cut:
        # The first reading has no neighbour before it to vouch for it.
        y[0] = y[1]
    if history.readings[k] > 0:
        _listen(recorder, history.u.mean[k], y[k])
    rise = (y[k] - y[k - 1]) * (0.5 - 0.5 / float(history.ticks[k - 1]))
    history.y.rise[k - 1] = rise
    y[k - 1] += rise


def record(recorder: Recorder, u: float, y: float, ticks: int, read: bool) -> int:
    """A tick with its reading, or some without. Returns the work done.

    A gap such as the sensor usually leaves is bridged by a line. In a longer one y is unknown.
    """
    history = recorder.history
    merger = recorder.merger
    k = history.count
    if read:
        recorder.usual = min(recorder.interval, recorder.silence)
        recorder.interval = recorder.silence
        recorder.silence = 0
    elif k == 0:
        return 0
    else:
        ticks = min(ticks, LONGEST)
        recorder.silence = min(recorder.silence + ticks, LONGEST)
        y = history.y.mean[k - 1]
    history.count = k + 1
    history.u.mean[k] = u
    history.y.mean[k] = y
    history.u.rise[k] = history.y.rise[k] = 0.0
    history.ticks[k] = ticks
    history.readings[k] = 1 if read and k > 0 else 0
    merger.loss[k] = STALE
    if not read and recorder.silence <= 2 * recorder.usual + 2:
        merge(history, merger, k - 1)
        return READING_WORK

    if k > 1:
        _vet(recorder, k - 1)
    merger.room = min(merger.room + ROOM_A_TICK, CAPACITY - 1.0)
    # Prices go stale as the range and the noise change.
    recorder.stalest = recorder.stalest + 1 if recorder.stalest < k else 0
    merger.loss[recorder.stalest] = STALE
    work = READING_WORK + make_room(history, merger)
    if history.count > k:
        recorder.news += 1
    elif recorder.stalest & 1 and work < 3 * READING_WORK:
        # One merge only keeps up. A second lets a history shrink as it ages.
        work += make_room(history, merger)
    return work
