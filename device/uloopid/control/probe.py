"""The drive before there is a model: listen at the safe output, then ramp away from it.

The ramp is the first approach to the set-point. It falls back while y is heading past that, and it
also bounds what the first models may ask for.
"""

from uloopid.control.feedback import Loop, between

LAG = 3.0  # ticks by which y is smoothed, for decisions: that leaves 0.4 of its noise
LISTENING = 8.0  # ticks: enough to gauge the noise
# In deviations of one reading:
CLEAR = 3.0  # and so 8 of a smoothed y
ROOM = 8.0  # a set-point that is nearer leaves no room to learn in
# In shares of the distance to the set-point:
PROGRESS = 0.01
SHORT = 0.6
WRONG_WAY = 0.2  # then it tries the other way
# A steady reading hides the sensor's steps, and a plant near its set-point may be coasting. So it
# listens for longer while the set-point is within this share of the reading.
NEAR = 0.03
# The ramp slows to this as y comes near, and where it would need a negative gain.
CAUTION = 0.33
RETREAT = 4.0  # how much quicker u falls in a dip
# Without a model, all that bounds y's coasting is the time that it took to answer.
COASTING = 0.5


class Probe:
    patience: float = 0.0  # in ticks
    ramp: float = 0.0  # ticks from the safe output to a limit
    direction: float = 0.0  # the gain's sign, where the user has given it
    way: float = 0.0  # that u goes from the safe output; 0 while it listens
    toward: float = 0.0  # the way that y is to go
    reach: float = 0.0  # the share of the way to the limit
    peak: float = 0.0  # the reach that it is falling back from
    outrun: bool = False
    complete: bool = False  # the ramp came to its limit before y came near
    ticks: float = 0.0  # of listening, or since y last answered
    failures: int = 0  # ways that moved nothing
    start: float = 0.0  # y when it began to listen, or to ramp
    mark: float = 0.0  # y when it last answered
    coasting: float = 0.0  # in ticks; 0 until y has answered
    drifting: bool = False  # y was moving at the safe output


def listen(probe: Probe, y: float) -> None:
    probe.way = probe.ticks = probe.reach = probe.peak = probe.coasting = 0.0
    probe.start = probe.mark = y


def explore(probe: Probe, loop: Loop, y: float, noise: float) -> float:
    """u for this tick. y is smoothed, and `noise` is the deviation of one reading."""
    if probe.way == 0.0 and probe.ticks == 0.0:
        listen(probe, y)
    probe.ticks += float(loop.ticks)
    if probe.way == 0.0:
        _consider(probe, loop, y, noise)
        return loop.safe
    clear = CLEAR * noise
    distance = probe.toward * (loop.setpoint - probe.start)
    ahead = probe.toward * (heading(probe, loop, y, noise) - probe.start)
    progress = probe.toward * (y - probe.mark)
    if progress > clear + PROGRESS * abs(distance):
        probe.coasting = probe.coasting if probe.coasting > 0.0 else COASTING * probe.ticks
        probe.mark = y
        probe.ticks = 0.0
    elif progress < 0.0:
        probe.mark = y

    if ahead >= distance:
        probe.peak = max(probe.peak, probe.reach)
        probe.ticks = 0.0
        _climb(probe, -RETREAT)
    elif probe.peak > 0.0:
        # The level that holds y lies between the two, and the step there teaches more than a ramp.
        probe.reach = 0.5 * (probe.reach + probe.peak)
        probe.peak = 0.0
        if probe.toward * (loop.y - probe.start) < SHORT * distance:
            probe.coasting *= SHORT
    elif probe.toward != probe.way and probe.direction == 0.0:
        _climb(probe, CAUTION)
    else:
        _climb(probe, between(1.0 - 2.0 * ahead / (abs(distance) + clear), CAUTION, 1.0))
    if probe.reach == 0.0 and probe.toward * (loop.setpoint - y) < 0.0:
        listen(probe, y)

    both_ways = loop.low < loop.safe < loop.high
    reversible = both_ways and probe.direction == 0.0 and probe.coasting == 0.0
    wrong = not probe.drifting and -ahead > WRONG_WAY * distance + 2.0 * clear
    if probe.ticks > probe.patience * (1.0 if both_ways else 2.0) or (reversible and wrong):
        probe.failures += 1 if reversible else 2
        listen(probe, y)
    limit = loop.high if probe.way > 0.0 else loop.low
    return loop.safe + probe.reach * (limit - loop.safe)


def bound(probe: Probe, loop: Loop, u: float, astray: float) -> float:
    """A first model's u, as far as the ramp has gone. The ramp goes on while more is asked for.

    It falls back while u is on the side `astray`, where it pushes y past the set-point.
    """
    low = loop.safe + probe.reach * (loop.low - loop.safe)
    high = loop.safe + probe.reach * (loop.high - loop.safe)
    if astray * (loop.u - loop.safe) > 0.0:
        side = loop.high if astray > 0.0 else loop.low
        probe.reach = min(probe.reach, (loop.u - loop.safe) / (side - loop.safe))
        _climb(probe, -RETREAT)
    elif low > max(u, loop.low) or high < min(u, loop.high):
        _climb(probe, 1.0)
    return min(max(u, low), high)


def _climb(probe: Probe, pace: float) -> None:
    probe.reach = between(probe.reach + pace / probe.ramp, 0.0, 1.0)
    probe.outrun = probe.outrun or (pace < 0.0 and not probe.complete)
    probe.complete = probe.complete or (probe.reach == 1.0 and not probe.outrun)


def heading(probe: Probe, loop: Loop, y: float, noise: float) -> float:
    """Where y would coast to, as far as that is clear of the noise."""
    lag = loop.y - y
    return loop.y + (lag - between(lag, -CLEAR * noise, CLEAR * noise)) / LAG * probe.coasting


def _consider(probe: Probe, loop: Loop, y: float, noise: float) -> None:
    """Start a ramp, if the set-point is somewhere that y will not go by itself."""
    error = loop.setpoint - y
    moved = y - probe.start
    drifting = abs(moved) > CLEAR * noise
    if probe.ticks < LISTENING or abs(error) <= ROOM * noise:
        return
    if abs(error) < NEAR * abs(y) and probe.ticks < probe.patience:
        return
    listen(probe, y)
    if drifting and moved * error > 0.0:
        return
    probe.drifting = drifting
    probe.toward = 1.0 if error > 0.0 else -1.0
    way = -probe.toward if probe.direction < 0.0 or probe.failures > 0 else probe.toward
    if loop.safe == (loop.high if way > 0.0 else loop.low):
        way = -way if probe.direction == 0.0 else 0.0
    probe.way = way


def stalls(probe: Probe, loop: Loop, y: float, noise: float) -> bool:
    """Under the user's own gains: whether full drive has brought y no nearer for too long."""
    error = loop.setpoint - y
    progress = (y - probe.mark) * (1.0 if error > 0.0 else -1.0)
    probe.ticks += float(loop.ticks)
    full = loop.u != loop.safe and not loop.low < loop.u < loop.high
    if not full or progress > CLEAR * noise + PROGRESS * abs(error):
        listen(probe, y)
    elif progress < 0.0:
        probe.mark = y
    return probe.ticks > 2.0 * probe.patience
