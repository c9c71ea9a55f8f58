"""Spotting a loop that oscillates by itself: regular swings of the error that do not die away."""

from uloopid.kernels.pid_layout import HIGH, KD, KI, KP, LAST_SETPOINT, LOW, READING
from uloopid.kernels.tuner_layout import (
    ERROR,
    ERROR_SMOOTHING,
    EVENT,
    EXTREME,
    LAST_EXTREME,
    LAST_SIZE,
    LAST_SWING_TICKS,
    OSCILLATING,
    SIDE,
    SWING_BAND,
    SWING_SETPOINT,
    SWING_TICKS,
    SWINGS,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

# In one period a designed loop's swing shrinks tenfold or more.
SUSTAINED = 0.6
# An unstable loop grows until it swings the output by this share of its span. A smaller swing
# may be the load's doing.
DRIVEN = 0.08
MILD_SWINGS = 10
WILD = 0.6
WILD_SWINGS = 5
LONGEST = 100_000_000


def follow_swings(f: "Floats", k: "Ints") -> None:
    error = f[ERROR] + f[ERROR_SMOOTHING] * (f[LAST_SETPOINT] - f[READING] - f[ERROR])
    f[ERROR] = error
    if k[SWING_TICKS] < LONGEST:
        k[SWING_TICKS] += 1
    # From crest to trough, since against a limit the error need not change sign.
    retreat = error - f[EXTREME] if k[SIDE] != 0 else f[EXTREME] - error
    if retreat < 0.0:
        f[EXTREME] = error
    elif retreat > f[SWING_BAND]:
        end_swing(f, k)


def end_swing(f: "Floats", k: "Ints") -> None:
    # Against a limit the halves of a period differ, so a swing is compared with its own side's.
    side = k[SIDE]
    size = abs(f[EXTREME] - f[LAST_EXTREME])
    ticks = k[SWING_TICKS]
    last = k[LAST_SWING_TICKS + side]
    # A swing that the set-point made is no evidence either way.
    if abs(f[LAST_SETPOINT] - f[SWING_SETPOINT]) < 0.25 * size:
        regular = abs(ticks - last) <= (last >> 2) + 2
        sustained = size > SUSTAINED * f[LAST_SIZE + side]
        w = 3.14 / float(ticks)
        drive = size * (abs(f[KP]) + abs(f[KI]) / w + abs(f[KD]) * w)
        drive /= f[HIGH] - f[LOW]
        k[SWINGS] = k[SWINGS] + 1 if regular and sustained and drive > DRIVEN else 0
        if k[SWINGS] >= (WILD_SWINGS if drive > WILD else MILD_SWINGS):
            k[SWINGS] = 0
            k[EVENT] = OSCILLATING
    f[LAST_SIZE + side] = size
    f[LAST_EXTREME] = f[EXTREME]
    f[EXTREME] = f[ERROR]
    f[SWING_SETPOINT] = f[LAST_SETPOINT]
    k[LAST_SWING_TICKS + side] = ticks
    k[SWING_TICKS] = 0
    k[SIDE] = 1 - side
