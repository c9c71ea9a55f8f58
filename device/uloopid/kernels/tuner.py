"""One tick of a self-tuning loop: guard, control, record, watch.

Anything that needs a decision is left in k[EVENT], for the ordinary Python in self_tuning.py.
"""

from uloopid.kernels.oscillation import follow_swings
from uloopid.kernels.output_error import add_recorded, begin, spread
from uloopid.kernels.pid import control, limited, load
from uloopid.kernels.pid_layout import (
    INTEGRAL,
    MISSED,
    MOST_MISSED,
    OUTPUT,
    READING,
    SAFE,
    SETPOINT,
)
from uloopid.kernels.record import append, coarsen, snapshot
from uloopid.kernels.solve import solve
from uloopid.kernels.tuner_layout import (
    BEYOND_LIMITS,
    BLOCK,
    CHANGE,
    CLOSED,
    DITHER,
    DRIVE,
    EVENT,
    LEVEL,
    LEVEL_SMOOTHING,
    MEAN_CHANGE,
    NO_READINGS,
    OPEN,
    PREVIOUS,
    PUSH,
    QUANTUM,
    READINGS,
    RECORDING,
    ROUGHNESS,
    SPIKED,
    STOPPED,
    TICKS,
    U_ORIGIN,
    U_SUM,
    USABLE,
    WATCH,
    Y_HIGH,
    Y_LOW,
    Y_ORIGIN,
    Y_SUM,
)
from uloopid.kernels.watch import note_tick, watch_block

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample

__all__ = ("add_recorded", "begin", "coarsen", "snapshot", "solve", "spread", "step")

NOISE_MEMORY = 128  # ticks
SPIKE = 10.0  # times the usual change


def step(f: "Floats", k: "Ints", g: "Floats", j: "Ints", setpoint: "Sample", y: "Sample") -> bool:
    """Set f[OUTPUT]. True where the tuner has work to do."""
    usable = load(f, k, setpoint, y)
    reading = f[READING]
    beyond = reading > f[Y_HIGH] or reading < f[Y_LOW]
    # An infinity says that the sensor failed, not where the plant is.
    if beyond and abs(reading) < 1e30 and k[DRIVE] != STOPPED:
        k[DRIVE] = STOPPED
        k[EVENT] = BEYOND_LIMITS
    if k[DRIVE] == STOPPED:
        f[OUTPUT] = f[SAFE]
        return k[EVENT] != 0
    if k[MISSED] > MOST_MISSED and not usable:
        k[EVENT] = NO_READINGS
        return True

    if usable:
        usable = screen(f, k)
        if k[DRIVE] == CLOSED:
            control(f, k, max(f[Y_LOW], min(f[Y_HIGH], f[SETPOINT] + f[DITHER])))
            f[OUTPUT] = limited(f, f[OUTPUT] + f[PUSH])
            follow_swings(f, k)
            note_tick(f, k)
        elif k[DRIVE] == OPEN:
            k[MISSED] = 0
            f[OUTPUT] = limited(f, f[INTEGRAL] + f[PUSH])
    if k[READINGS] != 0:
        accumulate(f, k, g, j, usable)
    return k[EVENT] != 0 or k[RECORDING] != 0


def screen(f: "Floats", k: "Ints") -> bool:
    """Follow the sensor's level and noise. False for a spike, which is replaced."""
    y = f[READING]
    if k[READINGS] == 0:
        k[READINGS] = 1
        f[Y_ORIGIN] = y
        f[LEVEL] = y
        f[PREVIOUS] = y
        return True
    change = y - f[PREVIOUS]
    size = abs(change)
    if k[READINGS] <= 8 or size <= SPIKE * f[MEAN_CHANGE] + 3.0 * f[QUANTUM]:
        k[SPIKED] = 0
    elif k[SPIKED] == 0:
        # If the next reading is far off too, the plant is really moving.
        k[SPIKED] = 1
        f[READING] = f[PREVIOUS]
        return False
    f[PREVIOUS] = y
    if k[RECORDING] != 0:
        rate = 1.0 / float(k[READINGS])
        if k[READINGS] < NOISE_MEMORY:
            k[READINGS] += 1
        f[LEVEL] += f[LEVEL_SMOOTHING] * (y - f[LEVEL])
        f[MEAN_CHANGE] += rate * (size - f[MEAN_CHANGE])
        f[ROUGHNESS] += rate * (abs(change - f[CHANGE]) - f[ROUGHNESS])
        f[CHANGE] = change
        if size > 0.0 and (size < f[QUANTUM] or f[QUANTUM] == 0.0):
            f[QUANTUM] = size
    return True


def accumulate(f: "Floats", k: "Ints", g: "Floats", j: "Ints", usable: bool) -> None:
    f[U_SUM] += f[OUTPUT] - f[U_ORIGIN]
    if usable:
        f[Y_SUM] += f[READING] - f[Y_ORIGIN]
        k[USABLE] += 1
    k[TICKS] += 1
    if k[TICKS] < k[BLOCK]:
        return
    ticks = float(k[TICKS])
    count = float(k[USABLE])
    u = f[U_SUM] / ticks
    y = f[Y_SUM] / count if k[USABLE] != 0 else f[PREVIOUS] - f[Y_ORIGIN]
    f[U_SUM] = 0.0
    f[Y_SUM] = 0.0
    k[TICKS] = 0
    k[USABLE] = 0
    if k[RECORDING] != 0:
        append(f, k, u, y, count / ticks)
    elif k[WATCH] != 0:
        watch_block(f, k, g, j, u + f[U_ORIGIN], y, count / ticks)
