"""Spotting a loop that oscillates by itself: regular swings of the error that do not die away."""

from uloopid.kernels.pid_layout import LAST_SETPOINT, READING
from uloopid.kernels.tuner_layout import (
    ERROR,
    ERROR_SMOOTHING,
    EVENT,
    LAST_PEAK,
    LAST_SWING_TICKS,
    OSCILLATING,
    PEAK,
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
ENOUGH_SWINGS = 5
LONGEST = 100_000_000


def follow_swings(f: "Floats", k: "Ints") -> None:
    error = f[ERROR] + f[ERROR_SMOOTHING] * (f[LAST_SETPOINT] - f[READING] - f[ERROR])
    f[ERROR] = error
    if k[SWING_TICKS] < LONGEST:
        k[SWING_TICKS] += 1
    if k[SIDE] != 0:
        error = -error
    if error > f[PEAK]:
        f[PEAK] = error
    elif -error > f[SWING_BAND]:
        end_swing(f, k)


def end_swing(f: "Floats", k: "Ints") -> None:
    # Against a limit the halves of a period differ, so a swing is compared with its own side's.
    side = k[SIDE]
    peak = f[PEAK]
    ticks = k[SWING_TICKS]
    last = k[LAST_SWING_TICKS + side]
    # A swing that the set-point made is no evidence either way.
    if abs(f[LAST_SETPOINT] - f[SWING_SETPOINT]) < 0.5 * peak:
        regular = abs(ticks - last) <= (last >> 2) + 2
        k[SWINGS] = k[SWINGS] + 1 if regular and peak > SUSTAINED * f[LAST_PEAK + side] else 0
        if k[SWINGS] >= ENOUGH_SWINGS:
            k[SWINGS] = 0
            k[EVENT] = OSCILLATING
    f[LAST_PEAK + side] = peak
    f[PEAK] = 0.0
    f[SWING_SETPOINT] = f[LAST_SETPOINT]
    k[LAST_SWING_TICKS + side] = ticks
    k[SWING_TICKS] = 0
    k[SIDE] = 1 - side
