"""The past of u and y in fixed memory: as blocks of ticks, over each of which both are lines.

Neighbours merge where one line describes them both. So blocks are short where the plant bends and
long where it rests: no time scale is needed, and a quiet spell pushes nothing out. Only when every
merge would lose too much does the oldest block go.
"""

from uloopid.kernel import integers, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Integers, Vector

CAPACITY = 80
# So few blocks are quick to fit, and a fit needs about as many.
FEWEST = 16
# The newest blocks are still being written.
OPEN = 2
# A full history gives up this much of y's range, squared, to merge. An emptier one, less.
TOLERANCE = 0.004**2
# A merge fits two numbers fewer, so noise alone loses more variances than this 2% of the time.
NOISE_ALLOWANCE = 8.0
# A reading that flickers by one step loses a third of its square: four times the rounding's.
GRAIN_ALLOWANCE = 4.0
# The plant smooths u, so its detail counts for this share of y's at most.
U_WEIGHT = 0.1
# Half of that, in a block of this many paces: about one time constant.
HALF_SHOWN = 0.4
# A block takes in ticks only once they are an eighth of its length old, and show where they lead.
PATIENCE = 8
# float32 counts this many ticks with digits left for a fraction.
LONGEST = 1 << 20
STALE = -1.0
NEVER = 1e30
# Work is counted in floating-point operations, or in what takes as long.
PRICING_WORK = 65
MERGING_WORK = 45


class Trace:
    """One signal. In block k it is mean[k] + rise[k] times a ramp from -1 to 1."""

    mean: "Vector"
    rise: "Vector"
    noise: float = 0.0  # the variance of one reading
    grain: float = 0.0  # that of rounding, which a steady signal does not average away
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
    cut: bool = False  # the first tick is no longer held
    pace: float = 1.0  # the ticks that y takes to cross its range, at its usual speed

    def __init__(self) -> None:
        self.u = Trace()
        self.y = Trace()
        self.ticks = integers(CAPACITY)
        self.readings = integers(CAPACITY)


class Merger:
    loss: "Vector"  # of merging block k with the next, or STALE
    room: float = 0.0  # for blocks

    def __init__(self) -> None:
        self.loss = vector(CAPACITY)


def joined_rise(share: float, rise: float, next_rise: float, jump: float) -> float:
    """That of the least squares line through two lines, whose means differ by `jump`.

    The second has `share` of their length.
    """
    rest = 1.0 - share
    return rest * rest * rise + share * (share * next_rise + 3.0 * rest * jump)


def _join(trace: Trace, k: int, share: float) -> None:
    mean = trace.mean
    rise = trace.rise
    jump = mean[k + 1] - mean[k]
    rise[k] = joined_rise(share, rise[k], rise[k + 1], jump)
    mean[k] += share * jump


def _loss(trace: Trace, k: int, share: float, samples: float, fill: float) -> float:
    """The mean square that a merge loses beyond noise, in ranges squared."""
    jump = trace.mean[k + 1] - trace.mean[k]
    first = trace.rise[k]
    second = trace.rise[k + 1]
    both = joined_rise(share, first, second, jump)
    rest = 1.0 - share
    lost = rest * first * first + share * second * second - both * both
    lost = lost / 3.0 + rest * share * jump * jump
    lost -= fill * NOISE_ALLOWANCE * trace.noise / samples
    lost -= fill * GRAIN_ALLOWANCE * trace.grain * min(share, rest)
    size = trace.high - trace.low
    return lost / (size * size + 1.0 / NEVER) if lost > 0.0 else 0.0


def _price(history: History, k: int, fill: float) -> float:
    """What merging block k with the next loses, as if it all fell on the shorter one."""
    ticks = history.ticks[k] + history.ticks[k + 1]
    readings = history.readings[k] + history.readings[k + 1]
    if ticks > LONGEST or (history.readings[k] == 0) != (history.readings[k + 1] == 0):
        return NEVER
    length = float(ticks)
    share = float(history.ticks[k + 1]) / length
    # Once room is short, u's detail goes first, as far as the plant is too slow to show it.
    weight = U_WEIGHT * max(length / (length + HALF_SHOWN * history.pace), 1.0 - fill)
    loss = weight * weight * _loss(history.u, k, share, length, fill)
    if readings > 0:
        loss += _loss(history.y, k, share, float(readings), fill)
    return loss / (min(share, 1.0 - share) + 1.0 / LONGEST)


def _move(source: "Vector", target: "Vector", first: int, end: int, by: int) -> None:
    for k in range(first, end):
        target[k] = source[k + by]


def copy_blocks(source: History, target: History, first: int, by: int) -> None:
    """Fill the target, from block `first` to its count, with the source's blocks `by` later."""
    end = target.count
    _move(source.u.mean, target.u.mean, first, end, by)
    _move(source.u.rise, target.u.rise, first, end, by)
    _move(source.y.mean, target.y.mean, first, end, by)
    _move(source.y.rise, target.y.rise, first, end, by)
    for k in range(first, end):
        target.ticks[k] = source.ticks[k + by]
        target.readings[k] = source.readings[k + by]


def remove(history: History, merger: Merger, first: int, blocks: int) -> None:
    history.count -= blocks
    history.cut = history.cut or first == 0
    copy_blocks(history, history, first, blocks)
    _move(merger.loss, merger.loss, first, history.count, blocks)


def merge(history: History, merger: Merger, k: int) -> None:
    """Block k takes in the next."""
    history.ticks[k] += history.ticks[k + 1]
    history.readings[k] += history.readings[k + 1]
    share = float(history.ticks[k + 1]) / float(history.ticks[k])
    _join(history.u, k, share)
    _join(history.y, k, share)
    merger.loss[k] = merger.loss[max(k - 1, 0)] = STALE
    remove(history, merger, k + 1, 1)


def make_room(history: History, merger: Merger) -> int:
    """Merge the pair that loses least, if that is little. Returns the work done."""
    work = MERGING_WORK
    loss = merger.loss
    fill = float(history.count) / merger.room
    least = TOLERANCE * fill * fill if history.count > FEWEST else 0.0
    cheapest = -1
    age = 0
    for k in range(history.count - OPEN - 2, -1, -1):
        age = min(age + history.ticks[k + 1], LONGEST)
        if PATIENCE * age >= history.ticks[k]:
            work += 1
            if loss[k] < 0.0 and work < 4 * PRICING_WORK:
                loss[k] = _price(history, k, fill)
                work += PRICING_WORK
            if 0.0 <= loss[k] < least:
                least = loss[k]
                cheapest = k
                if least == 0.0:
                    break
    if cheapest >= 0:
        merge(history, merger, cheapest)
    elif fill >= 1.0:
        remove(history, merger, 0, 1)
    else:
        return work
    return work + history.count - cheapest
