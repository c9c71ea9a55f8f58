"""Normalised least mean squares: theta += step e x / x'x."""

from uloopid.kernels.layout import BUSY, ERROR_AT, PARAMETERS_AT, ROW, WEIGHT, N
from uloopid.kernels.rows import HUGE, TINY, finish, load_row, note_errors, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample, Samples, Signal

__all__ = ("read", "update")

STEP = 1


def update(f: "Floats", k: "Ints", x: "Samples", y: "Signal", weight: "Sample") -> bool:
    return load_row(f, k, x, y, weight) and finish(k, absorb(f, k))


def absorb(f: "Floats", k: "Ints") -> bool:
    k[BUSY] = 1
    note_errors(f, k, 0)
    n = k[N]
    energy = 0.0
    for i in range(ROW, ROW + n):
        v = f[i]
        energy += v * v
    if energy > 0.0:
        # A weight above 1 would overshoot.
        step = f[STEP] * f[WEIGHT] if f[WEIGHT] < 1.0 else f[STEP]
        gain = step * f[k[ERROR_AT]] / (energy + TINY)
        if not abs(gain) * (1.0 + energy) < 1e7 * HUGE:
            return False
        theta = k[PARAMETERS_AT] - ROW
        for i in range(ROW, ROW + n):
            f[theta + i] += gain * f[i]
    return True
