"""The drive before there is a model: listen at the safe output, then ramp away from it.

The ramp is the first approach to the set-point. It also bounds what the first models may ask for.
"""

from uloopid.control.feedback import Loop, between

LAG = 3.0  # ticks by which y is smoothed, for decisions: that leaves 0.4 of its noise
CLEAR = 3.0  # deviations of one reading, and so 8 of a smoothed y
LISTENING = 8.0  # ticks: enough to gauge the noise
ROOM = 8.0  # a set-point within this many deviations of the noise leaves no room to learn in
# A steady reading hides the sensor's steps, and a plant near its set-point may be coasting. So it
# listens for longer while the set-point is within this share of the reading.
NEAR = 0.03
# The ramp slows by this much once y has moved, and where it would need a negative gain.
CAUTION = 0.33
RETREAT = 4.0  # how much quicker u falls back, while y is heading past the set-point
# Without a model, all that bounds y's coasting is the time that it took to answer.
COASTING = 0.5
WRONG_WAY = 0.2  # of the distance to the set-point: then it tries the other way


class Probe:
    patience: float = 0.0  # in ticks
    ramp: float = 0.0  # ticks from the safe output to a limit
    direction: float = 0.0  # the gain's sign, where the user has given it
    way: float = 0.0  # that u is going from the safe output; 0 while it listens
    reach: float = 0.0  # the share of the way to a limit that u may go
    ticks: float = 0.0  # of listening, or of this ramp
    failures: int = 0  # ways that moved nothing
    start: float = 0.0  # y when that began
    nearest: float = 0.0  # to the set-point that y has come
    coasting: float = 0.0  # in ticks; 0 until y has answered
    drifting: bool = False  # y was moving at the safe output


def listen(probe: Probe, y: float) -> None:
    probe.way = probe.ticks = probe.reach = probe.coasting = 0.0
    probe.start = probe.nearest = y


def bound(probe: Probe, loop: Loop, u: float) -> float:
    """u, as far as the ramp has gone. The ramp goes on while more is asked for."""
    low = loop.safe + probe.reach * (loop.low - loop.safe)
    high = loop.safe + probe.reach * (loop.high - loop.safe)
    if u < low < loop.safe or u > high > loop.safe or probe.reach == 0.0:
        probe.reach = min(probe.reach + 1.0 / probe.ramp, 1.0)
    return min(max(u, low), high)


def explore(probe: Probe, loop: Loop, y: float, noise: float) -> float:
    """u for this tick. y is smoothed, and `noise` is the deviation of one reading."""
    if probe.ticks == 0.0 and probe.way == 0.0:
        listen(probe, y)
    probe.ticks += float(loop.ticks)
    if probe.way == 0.0:
        _consider(probe, loop, y, noise)
        return loop.safe
    distance = loop.setpoint - probe.start
    toward = 1.0 if distance > 0.0 else -1.0
    moved = abs(y - probe.start) > CLEAR * noise
    if toward * (y - probe.nearest) > CLEAR * noise + 0.01 * abs(distance):
        probe.nearest = y
        probe.coasting = probe.coasting if probe.coasting > 0.0 else COASTING * probe.ticks
        probe.ticks = 0.0
    lag = loop.y - y
    rate = (lag - between(lag, -CLEAR * noise, CLEAR * noise)) / LAG
    heading = toward * (loop.y - probe.start + rate * probe.coasting)
    both_ways = loop.low < loop.safe < loop.high
    reversible = both_ways and probe.direction == 0.0
    step = 1.0 / probe.ramp
    if (moved and not probe.drifting) or (distance * probe.way < 0.0 and probe.direction == 0.0):
        step *= CAUTION
    if heading >= abs(distance):
        step = -RETREAT / probe.ramp
        probe.ticks = 0.0
    probe.reach = min(probe.reach + step, 1.0)
    if probe.ticks > probe.patience * (1.0 if both_ways else 2.0) or (
        reversible
        and not probe.drifting
        and -heading > WRONG_WAY * abs(distance) + 2.0 * CLEAR * noise
    ):
        probe.failures += 1 if reversible else 2
        probe.reach = 0.0
    if probe.reach <= 0.0:
        listen(probe, y)
    return loop.safe + probe.reach * ((loop.high if probe.way > 0.0 else loop.low) - loop.safe)


def _consider(probe: Probe, loop: Loop, y: float, noise: float) -> None:
    """Start a ramp, if the set-point is somewhere that y will not go by itself."""
    error = loop.setpoint - y
    moved = y - probe.start
    drifting = abs(moved) > CLEAR * noise
    if probe.ticks < LISTENING or abs(error) <= ROOM * noise:
        return
    if abs(error) < NEAR * abs(y) and probe.ticks < probe.patience:
        return
    if drifting and moved * error > 0.0:
        listen(probe, y)
        return
    way = 1.0 if error * (probe.direction + 0.5) > 0.0 else -1.0
    if probe.failures > 0:
        way = -way
    if loop.safe == (loop.high if way > 0.0 else loop.low):
        way = -way if probe.direction == 0.0 else 0.0
    if way != 0.0:
        probe.drifting = drifting
        listen(probe, y)
        probe.way = way


def stalls(probe: Probe, loop: Loop, y: float, noise: float) -> bool:
    """Under the user's own gains: whether full drive has brought y no nearer for too long."""
    error = loop.setpoint - y
    progress = (y - probe.start) * (1.0 if error > 0.0 else -1.0)
    probe.ticks += float(loop.ticks)
    if (
        loop.low < loop.u < loop.high
        or loop.u == loop.safe
        or progress > CLEAR * noise + 0.01 * abs(error)
    ):
        listen(probe, y)
    elif progress < 0.0:
        probe.start = y
    return probe.ticks > 2.0 * probe.patience
