"""One tick of a feedback loop, for both controllers. Time is in ticks.

`take` vets the reading, and sets u itself unless the mode is then AUTOMATIC. In that mode the
controller sets u, by `regulate`, `control` or `drive`.
"""

from uloopid.kernel import kernel, reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Sample

# The modes: what decides u on this tick.
AUTOMATIC = 0
MANUAL = 1
HELD = 2  # a number is missing, and u stays
OFF = 3  # from here on, u is the safe output
BLIND = 4  # it has been missing for too long
BEYOND = 5  # the reading is beyond y_limits
TRIPPED = 6  # several were, and it has stopped for good

OPEN = 1e30  # a limit that is not there
LARGEST = 1e15  # beyond any real signal, and its square still fits float32
FAR = 8388608.0  # float32 holds every count up to twice this. Larger ones need a nearer origin.
MOST_MISSED = 25  # ticks for which u is held
TRIP_READINGS = 3  # a sensor's glitch is one reading, or two around a reset
AIM_MARGIN = 0.05  # of the span of y_limits: room for noise and overshoot
MOST_TURNS = 64.0  # an unwrapped angle then still resolves 1e-5 of a turn in float32
FILTER_RATIO = 10.0  # how much quicker the derivative's filter is than the derivative time
FADE_TICKS = 20  # a ramp to the actuator, yet short beside a well-sampled plant's response


class Law:
    """u = kp e + I + kd v + feed-forward + bump, with I += ki e and v the filtered slope of e.

    `bump` hides the jump that new gains or a return from manual would make. It is kept apart from
    I, where it would be windup.
    """

    kp: float = 0.0
    ki: float = 0.0
    kd: float = 0.0
    lag: float = 0.0  # the time constant of each of the derivative's two low-pass stages
    weight: float = 1.0  # the share of kp that a set-point change sees
    changed: bool = False  # the gains or the limits, since the last tick
    running: bool = False  # the next four are from an earlier tick
    setpoint: float = 0.0
    error: float = 0.0
    feedforward: float = 0.0
    demand: float = 0.0  # u before the limits
    overridden: bool = False  # something else has set u since
    integral: float = 0.0
    carry: float = 0.0
    rough_slope: float = 0.0
    slope: float = 0.0
    bump: float = 0.0
    bump_error: float = 0.0  # the least error since the bump began
    fading: int = 0  # ticks in which the bump must go


class Loop:
    """The settings and signals of a loop."""

    low: float = 0.0
    high: float = 0.0
    safe: float = 0.0
    rest: float = 0.0  # where the integral starts
    y_low: float = 0.0
    y_high: float = 0.0
    margin: float = -1.0  # how far inside y_limits it aims; negative until a reading sets it
    wrap: float = 0.0  # one turn, or 0
    in_manual: bool = False
    manual: float = 0.0

    mode: int = AUTOMATIC
    u: float = 0.0  # as applied
    ticks: int = 1  # since the last call
    fresh: bool = False  # y is this tick's, and may be learned from
    started: bool = False  # there has been a reading
    y: float = 0.0  # the last usable reading, unwrapped, from the origin
    setpoint: float = 0.0  # on y's scale, inside y_limits, and the short way round
    feedforward: float = 0.0  # the user's
    shift: float = 0.0  # how far the origin has moved, for whoever remembers a y to take and clear

    # Left by Python for the next tick.
    prepared: bool = False
    off: bool = False
    far: bool = False  # the origin is not 0
    skipped: int = 0
    pending_shift: float = 0.0

    reading: float = 0.0
    request: float = 0.0  # the set-point as given
    change: float = 0.0  # of y, for each tick since the reading before
    age: int = 0  # ticks since the last usable reading
    gap: int = 1  # ticks between the last two
    span: float = 1.0  # ticks that this reading stands for
    missed: int = 0  # ticks without the numbers that the mode needs
    strikes: int = 0  # readings in a row beyond y_limits
    law: Law

    def __init__(self) -> None:
        self.law = Law()


@kernel
def take(loop: Loop, setpoint: "Sample", y: "Sample", feedforward: "Sample", ticks: int) -> bool:
    """Take this tick's numbers, and choose the mode. False if Python must prepare them first."""
    prepared = loop.prepared
    loop.prepared = False
    loop.request = reading(setpoint)
    loop.reading = reading(y)
    loop.feedforward = float(feedforward)
    if not prepared and (loop.far or abs(loop.reading) >= FAR or ticks < 1):
        return False
    loop.ticks = ticks + max(loop.skipped, 0)
    loop.skipped = 0
    loop.age = min(loop.age + loop.ticks, 1 << 29)
    if loop.pending_shift != 0.0:
        move_origin(loop, loop.pending_shift)
        loop.pending_shift = 0.0
    if on_arc(loop):
        middle = 0.5 * (loop.y_low + loop.y_high)
        loop.request = nearest(loop, loop.request, middle)
        loop.reading = nearest(loop, loop.reading, middle)
    # An infinity says that the sensor failed, not where the plant is.
    beyond = (loop.reading > loop.y_high or loop.reading < loop.y_low) and abs(loop.reading) < OPEN
    loop.fresh = abs(loop.reading) < LARGEST and not beyond
    if loop.fresh:
        accept(loop)
    loop.mode = choose_mode(loop, beyond, prepared and loop.off)
    if loop.mode == AUTOMATIC:
        aim(loop)
    elif loop.mode == MANUAL:
        drive(loop, loop.manual)
    elif loop.mode == OFF:
        restart(loop, loop.rest)
        drive(loop, loop.safe)
        loop.law.fading = FADE_TICKS
    else:
        loop.u = limited(loop, loop.u if loop.mode == HELD else loop.safe)
    return True


def choose_mode(loop: Loop, beyond: bool, off: bool) -> int:
    if loop.mode == TRIPPED:
        return TRIPPED
    if off:
        return OFF
    if beyond:
        # Past a limit that the set-point is beyond too, the loop has only overshot its aim.
        sent = loop.request >= loop.y_high
        if loop.reading < loop.y_low:
            sent = loop.request <= loop.y_low
        if loop.in_manual or not sent:
            loop.strikes += 1
        return TRIPPED if loop.strikes >= TRIP_READINGS else BEYOND
    if loop.in_manual:
        complete = loop.fresh or (loop.y_low <= -OPEN and loop.y_high >= OPEN)
    else:
        complete = loop.fresh and abs(loop.request) + abs(loop.feedforward) < LARGEST
    loop.missed = 0 if complete else min(loop.missed + loop.ticks, MOST_MISSED + 1)
    if loop.missed > MOST_MISSED:
        return BLIND
    if loop.in_manual and loop.strikes == 0:
        return MANUAL
    return AUTOMATIC if complete and not loop.in_manual else HELD


def accept(loop: Loop) -> None:
    """Make the reading y, and measure the time and the change since the last."""
    y = loop.reading
    if loop.started and circular(loop):
        y = nearest(loop, y, loop.y)
        if abs(y - loop.reading) > MOST_TURNS * loop.wrap:
            move_origin(loop, y - loop.reading)
            y = loop.reading
    loop.change = (y - loop.y) / float(loop.age) if loop.started else 0.0
    # A slow sensor's gaps count in full. One error says little of a rare long stall, or an outage.
    loop.span = float(min(loop.age, max(MOST_MISSED + 1, 2 * loop.gap)))
    if not loop.started or loop.mode == BLIND or loop.strikes != 0:
        loop.span = 1.0
    loop.gap = loop.age
    loop.age = 0
    loop.strikes = 0
    loop.started = True
    loop.y = y
    if loop.margin < 0.0:
        room = loop.y_high - loop.y_low
        if room > LARGEST:
            room = min(loop.y_high - y, y - loop.y_low)
        loop.margin = AIM_MARGIN * room


def aim(loop: Loop) -> None:
    setpoint = loop.request
    if circular(loop):
        setpoint = nearest(loop, setpoint, loop.y)
    elif setpoint >= loop.y_high:
        setpoint = loop.y_high - loop.margin
    elif setpoint <= loop.y_low:
        setpoint = loop.y_low + loop.margin
    loop.setpoint = setpoint


def on_arc(loop: Loop) -> bool:
    """Whether y_limits forbid a part of the circle, so that there is only one way round."""
    return loop.y_high - loop.y_low < loop.wrap


def circular(loop: Loop) -> bool:
    return loop.wrap > 0.0 and not on_arc(loop)


def nearest(loop: Loop, angle: float, to: float) -> float:
    """`angle`, moved by whole turns to within half a turn of `to`."""
    turns = (to - angle) / loop.wrap
    if not abs(turns) < 1e9:
        return angle
    return angle + loop.wrap * float(int(turns + (0.5 if turns > 0.0 else -0.5)))


def move_origin(loop: Loop, by: float) -> None:
    loop.y -= by
    loop.setpoint -= by
    loop.law.setpoint -= by
    loop.shift += by


def limited(loop: Loop, u: float) -> float:
    if u > loop.high:
        return loop.high
    if u >= loop.low:
        return u
    return loop.low if u < loop.low else loop.safe


def between(x: float, a: float, b: float) -> float:
    return min(max(x, min(a, b)), max(a, b))


@kernel
def start_from(loop: Loop, u: "Sample") -> None:
    loop.law.integral = float(u)
    restart(loop, limited(loop, loop.law.integral))
    loop.started = False
    loop.missed = 0
    loop.strikes = 0


def restart(loop: Loop, integral: float) -> None:
    """Make the law forget its past: its next u is `integral` plus the other terms."""
    law = loop.law
    law.integral = integral
    law.carry = 0.0
    law.rough_slope = 0.0
    law.slope = 0.0
    law.bump = 0.0
    law.fading = 0
    law.running = False
    law.overridden = False


def drive(loop: Loop, u: float) -> None:
    """Set u without the law, which will later carry on from it with no bump."""
    loop.u = limited(loop, u)
    loop.law.overridden = True
    loop.law.fading = 0
    if loop.fresh:
        differentiate(loop, 0.0)


@kernel
def step(loop: Loop, setpoint: "Sample", y: "Sample", feedforward: "Sample", ticks: int) -> bool:
    """A whole tick of the plain PID. False as for `take`."""
    taken = take(loop, setpoint, y, feedforward, ticks)
    if taken and loop.mode == AUTOMATIC:
        regulate(loop)
    return taken


@kernel
def regulate(loop: Loop) -> None:
    """The plain PID.

    A set-point weight is a step in I when the set-point moves. That equals kp (weight setpoint - y)
    but needs no large terms that cancel.
    """
    law = loop.law
    if law.weight < 1.0 and not law.overridden:
        moved = loop.setpoint - (law.setpoint if law.running else loop.y)
        law.integral -= law.kp * (1.0 - law.weight) * moved
    control(loop, loop.setpoint, 0.0, 0.0)


def control(loop: Loop, reference: float, slope: float, feedforward: float) -> None:
    """Set u so that y follows `reference`, which has just risen at `slope` a tick.

    The user's feed-forward is added to `feedforward`.
    """
    law = loop.law
    if law.changed and law.running and not law.overridden:
        if law.ki != 0.0:
            law.integral = limited(loop, law.integral + law.feedforward) - law.feedforward
        hide_jump(loop, limited(loop, law.demand))
    differentiate(loop, slope)
    law.setpoint = loop.setpoint
    law.error = reference - loop.y
    law.feedforward = feedforward + loop.feedforward
    rise = law.ki * law.error * loop.span
    if law.overridden:
        rise = 0.0
        take_over(loop)
    elif law.bump != 0.0:
        rise = shrink_bump(law, rise)
    law.changed = False
    law.running = True

    # Anti-windup: the integral may carry the output up to a limit, and no further.
    u = terms(law) + law.bump
    rise = min(max(rise, min(loop.low - u, 0.0)), max(loop.high - u, 0.0))
    law.demand = u + rise
    loop.u = limited(loop, law.demand)
    integrate(law, rise)


def integrate(law: Law, rise: float) -> None:
    """Kahan's sum: on a slow plant one tick's rise is below the integral's last digit."""
    rise -= law.carry
    total = law.integral + rise
    law.carry = (total - law.integral) - rise
    law.integral = total


def terms(law: Law) -> float:
    return law.kp * law.error + law.integral + law.kd * law.slope + law.feedforward


def differentiate(loop: Loop, slope: float) -> None:
    law = loop.law
    if law.changed:
        law.lag = filter_time(law.kp, law.ki, law.kd)
    smoothing = loop.span / (loop.span + law.lag)
    law.rough_slope += smoothing * (slope - loop.change - law.rough_slope)
    law.slope += smoothing * (law.rough_slope - law.slope)


def filter_time(kp: float, ki: float, kd: float) -> float:
    """The time constant of each stage of the derivative's filter.

    The derivative time is kd / kp, or the root of kd / ki if that is less: where kp is small, as
    for a resonant plant, the derivative takes over from the integral.
    """
    if kd == 0.0 or (kp == 0.0 and ki == 0.0):
        return 0.0
    time = min(abs(kd / kp), LARGEST) if kp != 0.0 else LARGEST
    if ki != 0.0:
        square = abs(kd / ki)
        while time * time > 1.000001 * square:  # Newton's method, from above
            time = 0.5 * (time + square / time)
    return time / FILTER_RATIO


def take_over(loop: Loop) -> None:
    """Carry on from the u that something else has set."""
    law = loop.law
    law.overridden = False
    if law.ki != 0.0 and law.fading == 0:
        # The integral moves towards that u, but only as far as the other terms leave to explain.
        needed = law.integral + loop.u - terms(law)
        law.integral = between(needed, law.integral, loop.u - law.feedforward)
    hide_jump(loop, loop.u)


def hide_jump(loop: Loop, u: float) -> None:
    """Set the least bump with which the law gives `u`."""
    law = loop.law
    law.bump = 0.0 if limited(loop, terms(law)) == u else u - terms(law)
    law.bump_error = law.error
    if law.ki == 0.0:
        law.fading = FADE_TICKS


def shrink_bump(law: Law, rise: float) -> float:
    """The bump goes with the error that caused it. Returns what it leaves of the integral's rise.

    After "off", or with no integral to remove that error, it fades with time instead.
    """
    if law.fading != 0:
        if not law.changed:
            law.bump -= law.bump / float(law.fading)
            law.fading -= 1
        return rise
    error = between(law.error, 0.0, law.bump_error)
    if error != law.bump_error:
        law.bump *= error / law.bump_error
        law.bump_error = error
    spent = between(rise, 0.0, -law.bump)
    law.bump += spent
    return rise - spent
