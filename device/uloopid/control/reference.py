"""The reference model: a copy of the plant that is steered to the set-point within the limits.

Its drive is fed forward, and the PID acts only on the gap between its y and the plant's. It is
given what is left of u after the PID and the limits, so the PID's output estimates the load.

y is measured from `anchor`, and the drive v from that which holds y there.
"""

from uloopid.control.feedback import Loop
from uloopid.control.nyquist import sqrt
from uloopid.kernel import vector
from uloopid.models.process.outlook import look_ahead
from uloopid.models.process.selection import Search
from uloopid.models.process.transfer import (
    LOAD,
    OF_RATE,
    OF_U,
    Span,
    Transfer,
    Y,
    Z,
    advance,
    copy_transfer,
    discretise,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

SAMPLES = 16  # of y over the dead time; a power of 2
PRESSING = 0.3  # a position that has stuck gets all of its friction at 10 deviations of error
# Friction and nonlinearity explain less than the first, and the margins do not cover the second.
LEAST_BOOST, MOST_BOOST = 1.5, 4.0
TRIFLE = 0.02  # of u's range
BRAKING = 0.7  # the share of the drive's room that it counts on, for a model that is not exact


class Reference:
    plant: Transfer
    anchor: float = 0.0
    boost: float = 1.0  # by which the plant's gain has been raised over the fit's
    x: "Vector"  # the state, before the dead time
    y: float = 0.0  # after it
    gap: float = 0.0  # from the plant's
    v: float = 0.0
    rate: float = 0.0  # of x's y
    still: float = 1.0  # a y that is lost in the noise
    owed: float = 0.0  # the part of the set-point's steps that it has yet to aim at
    horizon: float = 1.0  # the ticks in which it means to correct its course
    past: "Vector"
    newest: int = 0
    age: float = 0.0  # of the newest sample, in ticks
    span: Span
    ahead: "Vector"

    def __init__(self) -> None:
        self.plant = Transfer()
        self.x = vector(LOAD + 1)
        self.past = vector(SAMPLES)
        self.span = Span()
        self.ahead = vector(LOAD + 1)


def rest_at(reference: Reference, y: float) -> None:
    reference.anchor = y
    reference.x[Y] = reference.x[Z] = reference.y = reference.v = reference.rate = 0.0
    reference.owed = 0.0
    for i in range(SAMPLES):
        reference.past[i] = 0.0


def shift(reference: Reference, by: float) -> None:
    reference.x[Y] += by
    reference.y += by
    for i in range(SAMPLES):
        reference.past[i] += by


def move_anchor(reference: Reference, to: float) -> float:
    """Returns how much more drive holds y there."""
    plant = reference.plant
    by = to - reference.anchor
    reference.anchor = to
    reference.owed += by
    shift(reference, -by)
    more = plant.a0 * by / plant.b0
    reference.x[Z] += plant.b1 * more
    reference.v -= more
    return more


def seat(reference: Reference, search: Search) -> float:
    """Take the model's latest plant and its state. Returns the drive that would hold y here."""
    plant = reference.plant
    x = reference.x
    copy_transfer(search.published.plant, plant)
    look_ahead(search, reference.span, x, plant.dead_time)
    reference.anchor = x[Y]
    look_ahead(search, reference.span, x, 0.0)
    hold = (plant.a0 * reference.anchor - x[LOAD]) / plant.b0
    x[Y] -= reference.anchor
    x[Z] += plant.b1 * hold
    x[LOAD] = reference.y = reference.age = reference.owed = 0.0
    reference.rate = x[Z]
    reference.newest = 0
    fall = x[Y] * _stride(plant) / max(plant.dead_time, 1e-3)
    for i in range(SAMPLES):
        reference.past[-i & (SAMPLES - 1)] = x[Y] - fall * float(i)
    return hold


def _stride(plant: Transfer) -> float:
    return float(1 + int(plant.dead_time / (SAMPLES - 2.0)))


def follow(reference: Reference, ticks: float) -> None:
    """Move on under the drive v."""
    plant = reference.plant
    x = reference.x
    span = reference.span
    before = x[Y]
    discretise(plant, span, ticks)
    span.mean = reference.v
    span.rise = 0.0
    advance(span, x, plant.b1, plant.b0)
    reference.rate = (x[Y] - before) / ticks

    past = reference.past
    stride = _stride(plant)
    reference.age = min(reference.age + ticks, SAMPLES * stride)
    while reference.age >= stride:
        reference.age -= stride
        reference.newest = (reference.newest + 1) & (SAMPLES - 1)
        past[reference.newest] = x[Y] - reference.rate * reference.age
    back = max(plant.dead_time - reference.age, 0.0) / stride
    whole = int(back)
    later = past[(reference.newest - whole) & (SAMPLES - 1)]
    earlier = past[(reference.newest - whole - 1) & (SAMPLES - 1)]
    reference.y = later + (back - float(whole)) * (earlier - later)


def steer(reference: Reference, slope: float, least: float, most: float) -> float:
    """The v that takes y to the anchor, which rises at `slope`. v can range from least to most.

    It is the steady v that makes y + lead dy/dt right at the horizon. The lead is the time that
    y takes to stop under the drive's braking, so that it arrives without overshoot.
    """
    plant = reference.plant
    span = reference.span
    ahead = reference.ahead
    horizon = reference.horizon
    # Cancelling a zero in the right half plane would be unstable: it is left to act.
    b1 = plant.b1 if plant.b1 * plant.b0 > 0.0 else 0.0
    # A plant quicker than the horizon would get a bare step, and might ring where it is not known.
    easing = horizon * horizon * abs(plant.a0) / (horizon * abs(plant.a0) + abs(plant.a1) + 1e-30)
    reference.owed *= easing / (easing + 1.0)
    if 4.0 * plant.a2 * plant.a0 > plant.a1 * plant.a1:
        # A horizon of much over a radian of its ringing would see the drive's effect reversed.
        horizon = min(horizon, 1.0 / sqrt(plant.a0))
    lead = 0.0
    if horizon < 1.5:
        horizon = 1e3  # the ringing is too quick to steer, so it aims at the steady state
    elif plant.a2 != 0.0:
        speed = reference.rate - slope
        room = max(most if speed * plant.b0 < 0.0 else -least, 0.0)
        fast = 0.5 * plant.a1 + sqrt(0.25 * plant.a1 * plant.a1 - plant.a0)
        lead = abs(speed) / (2.0 * BRAKING * room * abs(plant.b0) + abs(fast * speed) + 1e-30)
        lead = max(lead + horizon - b1 / plant.b0, 0.0)
    discretise(plant, span, horizon)
    span.rise = span.mean = 0.0
    ahead[Y] = reference.x[Y]
    ahead[Z] = reference.x[Z]
    advance(span, ahead, b1, plant.b0)
    miss = (
        slope * (plant.dead_time + min(horizon, reference.horizon) + lead + easing) - reference.owed
    )
    miss += -ahead[Y] - lead * ahead[Z]
    span.mean = 1.0
    ahead[Y] = ahead[Z] = 0.0
    advance(span, ahead, b1, plant.b0)
    return miss / (ahead[Y] + lead * (ahead[Z] + b1))


def friction(reference: Reference, u: float) -> float:
    """The part of u that moves nothing. It fades out as the model comes to rest."""
    plant = reference.plant
    if plant.direction == OF_U:
        return min(max(u, -plant.friction), plant.friction)
    motion = reference.anchor + (reference.x[Y] if abs(reference.anchor) < reference.still else 0.0)
    if plant.direction == OF_RATE:
        motion = reference.rate * reference.horizon + PRESSING * reference.gap
    motion = motion if plant.b0 > 0.0 else -motion
    return plant.friction * motion / max(abs(motion), reference.still)


def allow_for(reference: Reference, loop: Loop, hold: float) -> None:
    """Raise the plant's gain, for as long as much less drive holds y than it says.

    That may be only a load, but a step that is fed forward too weakly is merely slower.
    """
    plant = reference.plant
    expected = (plant.a0 * reference.anchor - plant.load) / plant.b0 - loop.rest
    expected *= reference.boost
    boost = min(expected / (hold - loop.rest + 1e-20), MOST_BOOST)
    if boost < LEAST_BOOST or plant.a0 <= 0.0 or abs(expected) < TRIFLE * (loop.high - loop.low):
        boost = 1.0
    by = boost / reference.boost
    reference.boost = boost
    plant.load += (1.0 - by) * plant.b0 * loop.rest
    plant.b0 *= by
    plant.b1 *= by
