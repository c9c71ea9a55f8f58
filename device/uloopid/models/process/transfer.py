"""The plant that a ProcessModel learns, and its motion over a span of any length.

    (a2 s^2 + a1 s + a0) y = (b1 s + b0) v(t - dead_time) + load,  v = u - friction * direction

Time is in ticks. Over a span, every signal is a line: its mean, plus its `rise` times a ramp from
-1 to 1. Solving the equation for lines is Galerkin's method of degree 1 (Radau IIA). It is of third
order, needs no exponential, and lands on the steady state however long the span is.
"""

from uloopid.estimators.factor import TINY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

# A state: y's mean over the last span, then y, z = a2 dy/dt - b1 v and the load at its end.
MEAN, Y, Z, LOAD = 0, 1, 2, 3

# What `direction` is the sign of.
NO_FRICTION, OF_Y, OF_U, OF_RATE = 0, 1, 2, 3

THIRD = 1 / 3


class Transfer:
    """a2 is 1; or, with one lag, a2 is 0 and a1 is 1."""

    a2: float = 0.0
    a1: float = 1.0
    a0: float = 0.0
    b1: float = 0.0
    b0: float = 0.0
    dead_time: float = 0.0
    friction: float = 0.0
    direction: int = 0
    load: float = 0.0


class Span:
    """A plant's equation, solved for one length of time."""

    half: float = 0.5  # of that length
    a2: float = 0.0
    a0: float = 0.0
    # y's change, as a line, is this 2 by 2 map of the line that drives it.
    k00: float = 0.0
    k01: float = 0.0
    k10: float = 0.0
    k11: float = 0.0
    # The input that `advance` applies, as a line.
    mean: float = 0.0
    rise: float = 0.0


def copy_transfer(source: Transfer, target: Transfer) -> None:
    target.a2 = source.a2
    target.a1 = source.a1
    target.a0 = source.a0
    target.b1 = source.b1
    target.b0 = source.b0
    target.dead_time = source.dead_time
    target.friction = source.friction
    target.direction = source.direction
    target.load = source.load


def discretise(plant: Transfer, span: Span, ticks: float) -> None:
    """With J the integral of a line, the map is (a2 / J + a1 + a0 J) ^ -1, by Cramer's rule."""
    span.half = half = 0.5 * ticks
    span.a2 = plant.a2
    span.a0 = plant.a0
    mass = 0.5 * plant.a2 / half
    spring = plant.a0 * half
    m00 = mass + plant.a1 + spring
    m01 = mass - THIRD * spring
    m10 = -3.0 * m01
    m11 = m00 + 2.0 * m01
    scale = 1.0 / (m00 * m11 - m01 * m10 + TINY)
    span.k00 = scale * m11
    span.k01 = -scale * m01
    span.k10 = -scale * m10
    span.k11 = scale * m00


def advance(span: Span, x: "Vector", b1: float, b0: float) -> None:
    """Move the state x over the span, driven by (b1 s + b0) times the span's input."""
    force = span.half * (b0 * span.mean + x[LOAD] - span.a0 * x[Y])
    tilt = span.half * THIRD * b0 * span.rise
    kick = b1 * span.mean
    kick_rise = b1 * span.rise
    drive = x[Z] + kick + force - tilt
    drive_rise = kick_rise + force + tilt
    change = span.k00 * drive + span.k01 * drive_rise
    rise = span.k10 * drive + span.k11 * drive_rise
    x[MEAN] = x[Y] + change
    x[Y] = x[MEAN] + rise
    x[Z] = span.a2 * (rise + rise - change) / span.half - kick - kick_rise


def slowest_pole(plant: Transfer) -> float:
    """Its rate of decay. An integrator is no lag, so that is left out."""
    if not (plant.a2 and plant.a0):
        return (plant.a1 if plant.a2 else plant.a0) or float("inf")
    half = plant.a1 / 2
    spread = half * half - plant.a0
    if spread <= 0:
        return half
    return plant.a0 / (half + spread**0.5) if half >= 0 else half - spread**0.5
