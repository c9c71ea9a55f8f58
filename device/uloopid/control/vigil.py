"""What a running loop is watched for: a drive that y does not answer, and oscillation.

A lost sensor, a power cut, an open lid and an overload all begin alike: u rises and y does not. So
the first step is one that harms none of them. u goes back to the drive that held the set-point
before, which cannot overheat anything. What y does next tells them apart:

- If it recovers, the trouble is over.
- If it falls as the model says, the sensor is alive, and this is a load.
- If it ignores the change, and has stood still or fallen faster than any u could make it, the
  sensor is lost.
- Otherwise the plant has no power. The loop waits for it at that drive, for a time.
"""

from uloopid.control.feedback import Loop
from uloopid.models.process.transfer import Transfer

ANSWERING, TESTING, WAITING, LOST = 0, 1, 2, 3

# In the loop's own time, 1 / its crossover frequency:
ANSWER_TIME = 3.0  # any plant that the loop controls has answered by then
HOLD_TIME = 20.0  # the holding drive is the mean over this long
SLOWEST_SWING = 12.0  # half a period. A slower one is a load's.

PROGRESS = 0.1  # of what the model expects of y, or later of the error: that much is an answer
RECOVERED = 0.8  # of the error when u was last held back
STRIKES = 2  # recoveries that came to nothing
LEAST_ROOM = 0.025  # of u's range: with less to spare, there is nothing to hold back
SWINGS = 6  # half periods in a row, which noise and a passing load do not make
TONE_TICKS = 32.0  # over which the autocorrelation is taken
DYING = 0.85  # a swing this share of the first, after all of those


class Answer:
    state: int = 0
    hold: float = 0.0  # the drive that held the set-point while y was answering
    way: float = 0.0  # that u has gone from there; 0 while y is where it should be
    ticks: float = 0.0  # of hard drive since y last answered, or in this state
    worst: float = 0.0  # y, at its furthest from the set-point
    load: float = 0.0  # the PID's output, smoothed
    expected: float = 0.0  # the load below which the change of u has had no effect
    impossible: bool = False
    unchanged: float = 0.0  # ticks since the reading last changed
    u: float = 0.0  # then
    strikes: int = 0  # restraints since y last recovered
    furthest: float = 0.0  # the error at the last of them
    least_time: float = 0.0  # that y is given to answer
    longest_wait: float = 0.0


class Swings:
    mean: float = 0.0
    side: float = 1.0
    ticks: float = 0.0  # since the gap changed sides
    length: float = 0.0  # of the last swing
    peak: float = 0.0
    u: float = 0.0  # at that change
    y: float = 0.0
    driven: bool = False  # u has moved since
    first: float = 0.0  # the peak that this run began with
    count: int = 0
    gap: float = 0.0  # the last two
    earlier: float = 0.0
    r0: float = 0.0  # its autocorrelation
    r1: float = 0.0
    r2: float = 0.0
    ignored: float = 0.0  # the size of a swing that feedback has been shown not to cause


def heed(answer: Answer, loop: Loop, plant: Transfer, y: float, clear: float, pace: float) -> None:
    """One tick. y is smoothed, and a change of `clear` in it is not noise."""
    ticks = float(loop.ticks)
    error = loop.setpoint - y
    way = 1.0 if error * plant.b0 > 0.0 else -1.0
    limit = loop.high if way > 0.0 else loop.low
    room = way * (limit - answer.hold)
    progress = (y - answer.worst) * (1.0 if error > 0.0 else -1.0)
    rate = abs(room * slope_gain(plant, pace)) + 1e-30  # of y, under all the drive that is left
    needed = clear + PROGRESS * (rate * answer.ticks if answer.state == ANSWERING else abs(error))
    span = loop.high - loop.low
    if way != answer.way or progress > needed or abs(error) < clear:
        answer.hold += (answer.load - answer.hold) * min(ticks / (HOLD_TIME * pace), 1.0)
        answer.strikes = 0 if abs(error) < RECOVERED * answer.furthest else answer.strikes
        answer.state = ANSWERING
        answer.way = way
        answer.worst = y
        answer.ticks = 0.0
        answer.impossible = False
        return
    if progress < 0.0:
        answer.worst = y
    answer.impossible = answer.impossible or way * (answer.load - answer.hold) > 2.0 * span
    hard = way * (loop.u - answer.hold) > 0.5 * room > LEAST_ROOM * span
    # u has moved since the reading last did. Nothing else is suspect while u is only safe.
    ignored = abs(loop.u - answer.u) > 0.25 * room
    suspect = limit != loop.safe or (ignored and answer.unchanged > pace)
    if answer.state != ANSWERING or (hard and suspect):
        answer.ticks += ticks
    time = max(ANSWER_TIME * pace + 4.0 * clear / rate, answer.least_time)
    if answer.ticks > (answer.longest_wait if answer.state == WAITING else time):
        answer.ticks = 0.0
        if answer.state == WAITING or (ignored and answer.unchanged > time):
            answer.state = LOST
        elif answer.state == TESTING:
            _conclude(answer)
        elif limit != loop.safe:
            answer.strikes += 1
            answer.furthest = abs(error)
            answer.state = TESTING if answer.strikes <= STRIKES else LOST
            answer.expected = answer.load - 0.5 * (loop.u - answer.hold)


def _conclude(answer: Answer) -> None:
    """A real load is the same under less drive. One that only stands for no answer falls with u."""
    if answer.impossible:
        answer.state = LOST
    elif answer.way * (answer.load - answer.expected) > 0.0:
        answer.state = ANSWERING
        answer.hold = answer.load
        answer.strikes -= 1
    else:
        answer.state = WAITING


def slope_gain(plant: Transfer, pace: float) -> float:
    """How fast a unit of drive moves y, at about the loop's pace."""
    b1 = plant.b1 if plant.b1 * plant.b0 > 0.0 else 0.0
    return (plant.b0 + b1 / pace) / (abs(plant.a1) + plant.a2 / pace + abs(plant.a0) * pace)


def is_suspect(answer: Answer, pace: float) -> bool:
    return answer.state != ANSWERING or answer.impossible or answer.ticks > ANSWER_TIME * pace * 0.5


def restrain(answer: Answer, u: float) -> float:
    if answer.state != ANSWERING and answer.way * (u - answer.hold) > 0.0:
        return answer.hold
    return u


def is_tone(swings: Swings) -> bool:
    """Whether the gap is mostly one quick sine wave, for which r2 = 2 r1^2 - 1. Noise is 1 off."""
    r1 = swings.r1 / (swings.r0 + 1e-37)
    return r1 < 0.9 and abs(swings.r2 / (swings.r0 + 1e-37) + 1.0 - 2.0 * r1 * r1) < 0.3


def oscillates(swings: Swings, loop: Loop, gap: float, clear: float, pace: float) -> bool:
    """True at the end of each run of swings that has not died away."""
    # Against a limit, a swing may lie wholly on one side of the set-point.
    swings.mean += (gap - swings.mean) / (1.0 + ANSWER_TIME * pace)
    gap -= swings.mean
    swings.r0 += (gap * gap - swings.r0) / TONE_TICKS
    swings.r1 += (gap * swings.gap - swings.r1) / TONE_TICKS
    swings.r2 += (gap * swings.earlier - swings.r2) / TONE_TICKS
    swings.earlier = swings.gap
    swings.gap = gap
    swings.ticks += 1.0
    swings.driven = swings.driven or loop.u != swings.u
    swings.peak = max(swings.peak, abs(gap))
    if swings.ticks > SLOWEST_SWING * pace:
        swings.count = 0
    if gap * swings.side > -max(clear, swings.ignored):
        return False
    # The loop does not oscillate where u or y stands still.
    moving = swings.driven and abs(loop.y - swings.y) > 0.5 * clear
    swings.count = swings.count + 1 if moving else 0
    swings.u = loop.u
    swings.driven = False
    swings.y = loop.y
    lasting = swings.count > SWINGS and swings.peak > DYING * swings.first
    if swings.count == 2 or swings.count > SWINGS:
        swings.first = swings.peak
        swings.count = 2
    swings.side = -swings.side
    swings.length = swings.ticks
    swings.ticks = swings.peak = 0.0
    return lasting
