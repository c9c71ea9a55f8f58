"""The drive before there is a model: listen at the safe output, then ramp away from it.

The ramp is the first approach to the set-point. It falls back while y is heading past that, and it
also bounds what the first models may ask for.
"""

from uloopid.control.feedback import Loop, between

LAG = 3.0  # ticks by which y is smoothed, for decisions: that leaves 0.4 of its noise
LISTENING = 6.0  # ticks: enough to gauge the noise
DOUBTING = 50.0  # more of them, to show a drift, where the set-point needs a negative gain
ROOM = 3.0  # clear changes: a set-point that is nearer leaves no room to learn in
# In shares of the distance to the set-point:
PROGRESS = 0.01
SHORT = 0.6  # y fell this short, so it coasts less than was thought
WRONG_WAY = 0.2  # then a drive that has another way tries that
# A steady reading hides the sensor's steps, and a plant near its set-point may be coasting. So it
# listens for longer while the set-point is within this share of the reading.
NEAR = 0.03
CAUTION = 0.33  # the ramp slows to this where the set-point is near, or needs a negative gain
DRIFTING = 4.0  # a drift may quicken this much, as when a plant begins to cool
RETREAT = 4.0  # how much quicker u falls back
# In times that y took to answer, which is all that bounds its coasting without a model:
COASTING = 0.5  # but 1 where it was drifting, with heat or momentum already stored
COASTED = 10.0


class Sensed:
    y: float = 0.0  # smoothed
    lead: float = 0.0  # of the reading over that; 0 for a lone spike
    jumped: bool = False
    clear: float = 0.0  # a change of y that is not noise


class Probe:
    patience: float = 0.0  # in ticks
    ramp: float = 0.0  # ticks from the safe output to a limit
    direction: float = 0.0  # the gain's sign, once the user or the plant has made it sure
    way: float = 0.0  # that u goes from the safe output; 0 while it listens
    toward: float = 0.0  # the way that y is to go
    refused: float = 0.0  # minus how far the drive took y, where that was the wrong way
    gentle: bool = False
    left: float = 0.0  # how far y went from the set-point while it listened
    drift: float = 0.0  # the same, for each tick
    reach: float = 0.0  # the share of the way to the limit
    peak: float = 0.0  # the reach that it is falling back from
    outrun: bool = False  # y came near before the ramp had come to its limit
    complete: bool = False  # or the other way round
    ticks: float = 0.0  # of listening, of the ramp, or of a stall
    window: float = 0.0  # ticks to listen for, beyond the least
    spent: float = 0.0  # ticks' worth of full drive
    retreats: int = 0  # that have ended
    failures: int = 0  # ways that moved nothing
    start: float = 0.0  # y when it began to listen, or to ramp
    mark: float = 0.0  # y when it last answered
    coasting: float = 0.0  # in ticks; 0 until y has answered


def sense(sensed: Sensed, y: float) -> None:
    """A jump counts from its second reading on."""
    jumped = abs(y - sensed.y) > 2.0 * sensed.clear
    if jumped and not sensed.jumped:
        y = sensed.y
    sensed.jumped = jumped
    sensed.y += (y - sensed.y) / (1.0 + LAG)
    sensed.lead = y - sensed.y


def heading(probe: Probe, sensed: Sensed) -> float:
    """Where y would coast to, as far as that is clear of the noise."""
    rate = (sensed.lead - between(sensed.lead, -sensed.clear, sensed.clear)) / LAG
    return sensed.y + sensed.lead + rate * probe.coasting


def listen(probe: Probe, y: float) -> None:
    probe.way = probe.ticks = probe.reach = probe.peak = probe.coasting = 0.0
    probe.start = probe.mark = y


def explore(probe: Probe, loop: Loop, sensed: Sensed) -> float:
    """u for this tick."""
    if probe.way == 0.0:
        _consider(probe, loop, sensed)
        return loop.safe
    distance = probe.toward * (loop.setpoint - probe.start)
    done = probe.toward * (sensed.y - probe.start)
    ahead = probe.toward * (heading(probe, sensed) - probe.start)
    probe.ticks += float(loop.ticks)
    probe.spent += (
        probe.reach * float(loop.ticks) if probe.reach == 1.0 or not probe.outrun else 0.0
    )
    if done > sensed.clear + PROGRESS * distance and probe.coasting == 0.0:
        probe.coasting = probe.ticks * (1.0 if probe.drift > 0.0 else COASTING)
    if ahead >= distance:
        probe.peak = max(probe.peak, probe.reach)
        if probe.coasting > 0.0:
            probe.direction = probe.way * probe.toward
        _climb(probe, -RETREAT)
    elif probe.peak > 0.0:
        # The level that holds y lies between the two, and the step there teaches more than a ramp.
        probe.reach = 0.5 * (probe.reach + probe.peak)
        probe.peak = 0.0
        probe.retreats += 1
        probe.coasting *= SHORT if done < SHORT * distance else 1.0
    elif probe.gentle:
        _climb(probe, CAUTION)
    else:
        _climb(probe, between(1.5 - 2.5 * ahead / (abs(distance) + sensed.clear), CAUTION, 1.0))

    _judge(probe, loop, sensed, done, distance)
    return loop.safe + probe.reach * ((loop.high if probe.way > 0.0 else loop.low) - loop.safe)


def _judge(probe: Probe, loop: Loop, sensed: Sensed, done: float, distance: float) -> None:
    """End a ramp that moves nothing, or that takes y the wrong way beyond what its drift would."""
    both_ways = loop.low < loop.safe < loop.high
    unknown = probe.direction == 0.0
    ticks = probe.ticks
    if probe.left < 0.9 * sensed.clear:
        probe.drift = 0.0  # it was noise, of which little was known then
    allowed = 2.0 * sensed.clear + DRIFTING * probe.drift * ticks
    wrong = unknown and -done > allowed + (WRONG_WAY * distance if both_ways else 0.0)
    patience = probe.patience * (1.0 if both_ways else 2.0)
    if probe.spent + 1.0 > patience or (wrong and both_ways):
        probe.failures += 1 if both_ways and unknown else 2
        probe.spent = 0.0
        listen(probe, sensed.y)
    elif wrong:
        # The first time, it may have been a drift too slow to have shown yet.
        probe.direction = -probe.way * probe.toward if probe.refused != 0.0 else 0.0
        probe.refused = -done * probe.toward
        listen(probe, sensed.y)
        probe.ticks = -COASTED * ticks
    elif probe.reach == 0.0 and done > distance:
        listen(probe, sensed.y)


def _consider(probe: Probe, loop: Loop, sensed: Sensed) -> None:
    """Start a ramp, if the set-point is somewhere that y will not go by itself."""
    y = sensed.y
    if probe.ticks <= 0.0:
        probe.start = y
    probe.ticks += float(loop.ticks)
    ticks = probe.ticks
    error = loop.setpoint - y
    toward = 1.0 if error > 0.0 else -1.0
    left = toward * (probe.start - y)
    leaving = left > sensed.clear
    near = abs(error) < NEAR * abs(y) or abs(error) < ROOM * sensed.clear
    unlikely = probe.direction == 0.0 and loop.safe == (loop.high if error > 0.0 else loop.low)
    wait = probe.patience if near else 0.0 if leaving else probe.window
    if unlikely:
        wait = max(wait, DOUBTING)
    if ticks < LISTENING + wait or abs(error) <= 0.5 * sensed.clear:
        return
    if abs(probe.refused) < sensed.clear:
        probe.refused = 0.0  # it was noise, of which little was known then
    if toward * probe.refused > 0.0 and not leaving:
        return
    listen(probe, y)
    if left < -sensed.clear:
        probe.window = min(2.0 * probe.window + LISTENING, probe.patience)
        return
    sign = probe.direction if probe.direction != 0.0 else -1.0 if probe.failures > 0 else 1.0
    way = sign * toward
    if loop.safe == (loop.high if way > 0.0 else loop.low):
        way = -way if probe.direction == 0.0 else 0.0
    probe.way = way
    probe.toward = toward
    probe.left = left
    probe.drift = left / ticks
    probe.gentle = (leaving and ticks > 2.0 * LISTENING) or way * toward * sign < 0.0


def stalls(probe: Probe, loop: Loop, sensed: Sensed) -> bool:
    """Whether full drive has brought y no nearer for too long. It needs no model."""
    error = loop.setpoint - sensed.y
    progress = (sensed.y - probe.mark) * (1.0 if error > 0.0 else -1.0)
    answered = progress > sensed.clear + PROGRESS * abs(error)
    idle = loop.u == loop.safe or loop.low < loop.u < loop.high
    probe.spent = (
        0.0 if answered else max(probe.spent + float(-loop.ticks if idle else loop.ticks), 0.0)
    )
    if answered or idle or progress < 0.0:
        probe.mark = sensed.y
    return probe.spent > 2.0 * probe.patience


def bound(probe: Probe, loop: Loop, u: float, astray: float) -> float:
    """A first model's u, as far as the ramp has gone. The ramp goes on while more is asked for.

    It falls back while u is on the side `astray`, where it pushes y past the set-point.
    """
    low = loop.safe + probe.reach * (loop.low - loop.safe)
    high = loop.safe + probe.reach * (loop.high - loop.safe)
    if astray * (loop.u - loop.safe) > 0.0:
        side = loop.high if astray > 0.0 else loop.low
        used = (loop.u - loop.safe) / (side - loop.safe)
        most = loop.u - (side - loop.safe) * min(used, RETREAT / probe.ramp)
        u = between(u, loop.low + loop.high - side, most)
        if used > 0.5 * probe.reach:
            _climb(probe, -RETREAT)
    elif low > max(u, loop.low) or high < min(u, loop.high):
        _climb(probe, 1.0)
    return min(max(u, low), high)


def _climb(probe: Probe, pace: float) -> None:
    probe.reach = between(probe.reach + pace / probe.ramp, 0.0, 1.0)
    probe.outrun = probe.outrun or (pace < 0.0 and not probe.complete)
    probe.complete = probe.complete or (probe.reach == 1.0 and not probe.outrun)
