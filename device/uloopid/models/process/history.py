"""The past of u and y in fixed memory: as blocks of ticks, over each of which both are lines.

Neighbours merge where one line describes them both. So blocks are short where the plant bends and
long where it rests: no time scale is needed, and a quiet spell pushes nothing out. Only when every
merge would lose too much does the oldest block go.
"""

from uloopid.kernel import integers, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Integers, Vector

CAPACITY = 96
# A fit takes longer the more blocks there are, so a young history has less room for them.
FIRST_ROOM = 40.0
GROWTH_OF_ROOM = 1 / 24
# The newest blocks are still being written.
OPEN = 2
# A full history gives up this much of y's range, squared, to merge. An emptier one, less.
TOLERANCE = 0.004**2
# A merge fits two numbers fewer, so noise alone loses more than this many variances 5% of the time.
NOISE_ALLOWANCE = 8.0
# The plant smooths u, so its detail counts for this share of y's at most.
U_WEIGHT = 0.1
GRAIN_ALLOWANCE = 4.0
# A block takes in only ticks that have had time to show where they lead.
PATIENCE = 8
# float32 counts ticks exactly, with digits left for a fraction.
LONGEST = 1 << 20
UNKNOWN = -1.0
NEVER = 1e30
# In floating-point operations, as all work is counted.
PRICING_WORK = 70
MERGING_WORK = 70


class Trace:
    """One signal. In block k it is mean[k] + rise[k] times a ramp from -1 to 1."""

    mean: "Vector"
    rise: "Vector"
    noise: float = 0.0  # the variance of one reading
    grain: float = 0.0  # the variance that no number of readings averages away
    low: float = 0.0
    high: float = 0.0

    def __init__(self) -> None:
        self.mean = vector(CAPACITY)
        self.rise = vector(CAPACITY)


class History:
    u: Trace
    y: Trace
    ticks: "Integers"
    readings: "Integers"
    count: int = 0
    feedback: float = 0.0  # how u answers y's jitter; 0 if it does not
    room: float = FIRST_ROOM
    cut: bool = False  # the first tick is no longer held
    pace: float = 1.0  # the ticks that y takes to cross its range, at its steepest

    def __init__(self) -> None:
        self.u = Trace()
        self.y = Trace()
        self.ticks = integers(CAPACITY)
        self.readings = integers(CAPACITY)


class Merger:
    loss: "Vector"  # of merging block k with the next
    stalest: int = 0
    news: int = 0  # blocks that would not merge

    def __init__(self) -> None:
        self.loss = vector(CAPACITY)


def joined_rise(share: float, rise: float, next_rise: float, jump: float) -> float:
    """That of the least squares line through two lines, whose means differ by `jump`.

    The second has `share` of their length.
    """
    rest = 1.0 - share
    return rest * rest * rise + share * (share * next_rise + 3.0 * rest * jump)


def _join(trace: Trace, k: int, share: float) -> None:
    jump = trace.mean[k + 1] - trace.mean[k]
    trace.rise[k] = joined_rise(share, trace.rise[k], trace.rise[k + 1], jump)
    trace.mean[k] += share * jump


def _loss(trace: Trace, k: int, share: float, samples: float) -> float:
    """The mean square that a merge loses beyond noise, over the signal's range squared."""
    jump = trace.mean[k + 1] - trace.mean[k]
    first = trace.rise[k]
    second = trace.rise[k + 1]
    both = joined_rise(share, first, second, jump)
    rest = 1.0 - share
    lost = rest * (share * jump * jump + first * first / 3.0)
    lost += (share * second * second - both * both) / 3.0 - NOISE_ALLOWANCE * trace.noise / samples
    lost -= GRAIN_ALLOWANCE * trace.grain * min(share, rest)
    size = trace.high - trace.low
    return lost / (size * size) if lost > 0.0 and size > 0.0 else 0.0


def _price(history: History, k: int) -> float:
    """What merging block k with the next loses, as if it all fell on the shorter one."""
    ticks = history.ticks[k] + history.ticks[k + 1]
    readings = history.readings[k] + history.readings[k + 1]
    if ticks > LONGEST or (history.readings[k] == 0) != (history.readings[k + 1] == 0):
        return NEVER
    length = float(ticks)
    fill = float(history.count) / history.room
    share = float(history.ticks[k + 1]) / length
    # Once room is short, so is u's detail: as far as the plant is too slow to show it.
    weight = max(length / (length + history.pace), 1.0 - fill)
    weight *= U_WEIGHT
    loss = weight * weight * _loss(history.u, k, share, length / fill)
    if readings > 0:
        loss += _loss(history.y, k, share, float(readings) / fill)
    return loss / min(share, 1.0 - share)


def copy_block(source: History, k: int, target: History, to: int) -> None:
    target.u.mean[to] = source.u.mean[k]
    target.u.rise[to] = source.u.rise[k]
    target.y.mean[to] = source.y.mean[k]
    target.y.rise[to] = source.y.rise[k]
    target.ticks[to] = source.ticks[k]
    target.readings[to] = source.readings[k]


def remove(history: History, merger: Merger, first: int, blocks: int) -> None:
    history.count -= blocks
    history.cut = history.cut or first == 0
    for k in range(first, history.count):
        copy_block(history, k + blocks, history, k)
        merger.loss[k] = merger.loss[k + blocks]


def merge(history: History, merger: Merger, k: int) -> None:
    """Block k takes in the next."""
    history.ticks[k] += history.ticks[k + 1]
    history.readings[k] += history.readings[k + 1]
    share = float(history.ticks[k + 1]) / float(history.ticks[k])
    _join(history.u, k, share)
    _join(history.y, k, share)
    merger.loss[k] = merger.loss[max(k - 1, 0)] = UNKNOWN
    remove(history, merger, k + 1, 1)


def make_room(history: History, merger: Merger) -> int:
    """Merge the pair that loses least, if that is little. Returns the work done."""
    work = history.count
    cheapest = -1
    fill = float(history.count) / history.room
    least = TOLERANCE * fill * fill
    age = 0
    for k in range(history.count - OPEN - 2, -1, -1):
        age = min(age + history.ticks[k + 1], LONGEST)
        if PATIENCE * age >= history.ticks[k]:
            if merger.loss[k] < 0.0:
                merger.loss[k] = _price(history, k)
                work += PRICING_WORK
            if merger.loss[k] < least:
                least = merger.loss[k]
                cheapest = k
                if least == 0.0:
                    break
    if cheapest >= 0:
        merge(history, merger, cheapest)
    elif fill >= 1.0:
        remove(history, merger, 0, 1)
    return work + MERGING_WORK
