"""Normalised least mean squares: theta += step e x / x'x."""

from uloopid.kernels.layout import ERROR_AT, PARAMETERS_AT, ROW, WEIGHT, N
from uloopid.kernels.rows import HUGE, TINY, begin, finish, load_row, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample, Samples, Signal

__all__ = ("read", "update")

STEP = 1


def update(f: "Floats", k: "Ints", x: "Samples", y: "Signal", weight: "Sample") -> bool:
    if not (load_row(f, k, x, y, weight) and begin(f, k)):
        return False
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
            return finish(k, False)
        theta = k[PARAMETERS_AT] - ROW
        for i in range(ROW, ROW + n):
            f[theta + i] += gain * f[i]
    return finish(k, True)
