"""u = kp e + I - kd v, with e = setpoint - y, I += ki e, and v the filtered slope of y.

A set-point weight is a step in I when the set-point moves. That equals kp (weight setpoint - y),
but needs no large terms that cancel.
"""

from uloopid.kernels.pid_layout import (
    CARRY,
    HIGH,
    INTEGRAL,
    KD,
    KI,
    KICK,
    KP,
    LAST_READING,
    LAST_SETPOINT,
    LOW,
    MISSED,
    MOST_MISSED,
    OUTPUT,
    READING,
    ROUGH_SLOPE,
    SAFE,
    SETPOINT,
    SLOPE,
    SMOOTHING,
    STARTED,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample

__all__ = ("step",)

# Beyond any real signal, and its square still fits float32.
LARGEST = 1e15


def step(f: "Floats", k: "Ints", setpoint: "Sample", y: "Sample") -> None:
    if load(f, k, setpoint, y):
        control(f, k, f[SETPOINT])


def load(f: "Floats", k: "Ints", setpoint: "Sample", y: "Sample") -> bool:
    """Take this tick's numbers. False, with the output held or made safe, for NaN and the like."""
    f[SETPOINT] = float(setpoint)
    f[READING] = float(y)
    if abs(f[SETPOINT]) < LARGEST and abs(f[READING]) < LARGEST:
        return True
    if k[MISSED] <= MOST_MISSED:
        k[MISSED] += 1
    if k[MISSED] > MOST_MISSED:
        f[OUTPUT] = f[SAFE]
    return False


def limited(f: "Floats", u: float) -> float:
    if u > f[HIGH]:
        return f[HIGH]
    if u >= f[LOW]:
        return u
    return f[LOW] if u < f[LOW] else f[SAFE]


def control(f: "Floats", k: "Ints", setpoint: float) -> None:
    y = f[READING]
    if k[STARTED] == 0:
        k[STARTED] = 1
        f[LAST_SETPOINT] = y
        f[LAST_READING] = y
        f[ROUGH_SLOPE] = 0.0
        f[SLOPE] = 0.0
        f[CARRY] = 0.0
    change = y - f[LAST_READING]
    if k[MISSED] != 0:
        change /= float(k[MISSED] + 1)
        k[MISSED] = 0
    f[LAST_READING] = y
    rough = f[ROUGH_SLOPE] + f[SMOOTHING] * (change - f[ROUGH_SLOPE])
    slope = f[SLOPE] + f[SMOOTHING] * (rough - f[SLOPE])
    f[ROUGH_SLOPE] = rough
    f[SLOPE] = slope

    integral = f[INTEGRAL]
    if setpoint != f[LAST_SETPOINT]:
        integral -= f[KICK] * (setpoint - f[LAST_SETPOINT])
        f[LAST_SETPOINT] = setpoint
    error = setpoint - y
    u = f[KP] * error + integral - f[KD] * slope

    # Anti-windup: the integral may carry the output up to a limit, and no further.
    rise = f[KI] * error
    rise = min(max(rise, min(f[LOW] - u, 0.0)), max(f[HIGH] - u, 0.0))
    f[OUTPUT] = limited(f, u + rise)

    # Kahan's sum: on a slow plant one tick's rise is below the integral's last digit.
    rise -= f[CARRY]
    total = integral + rise
    f[CARRY] = (total - integral) - rise
    f[INTEGRAL] = total
