"""A polynomial in t = (x - origin) / reach, where reach doubles until it spans every x so far.

Unlike RLS this solves for theta itself, not its increment: calibration points that start close
together give wild first estimates, whose rounding errors an increment would never shed.
"""

from uloopid.kernels.block import clear, copy
from uloopid.kernels.factor import add_row
from uloopid.kernels.layout import (
    BUSY,
    FACTOR_AT,
    FORGETTING,
    PARAMETERS_AT,
    REST_AT,
    ROW,
    ROWS,
    WEIGHT,
    N,
)
from uloopid.kernels.polyfit_layout import ORIGIN, REACH, SCALED, SPAN_CENTRE, SPAN_REACH, SQUARES
from uloopid.kernels.rows import HUGE, TINY, bounded, finish, note_errors, read
from uloopid.kernels.solve import solve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample

__all__ = ("read", "update")


def update(f: "Floats", k: "Ints", x: "Sample", y: "Sample", weight: "Sample") -> bool:
    f[ROW] = float(x)
    f[ROW + k[N]] = float(y)
    f[WEIGHT] = float(weight)
    return not (k[BUSY] != 0 or f[WEIGHT] < 0.0) and finish(k, absorb(f, k))


def absorb(f: "Floats", k: "Ints") -> bool:
    n = k[N]
    w = f[WEIGHT]
    energy = f[ROW] * f[ROW] + f[ROW + n] * f[ROW + n] + 1.0
    if not (w + 1.0) * energy < HUGE:
        return False
    if w == 0.0:
        return True
    k[BUSY] = 1
    rest = k[REST_AT]
    theta = k[PARAMETERS_AT]
    if f[ROWS] == 0.0:
        f[rest + ORIGIN] = f[SPAN_CENTRE] if f[SPAN_REACH] > 0.0 else f[ROW]
        f[rest + REACH] = f[SPAN_REACH]
    copy(f, rest + SCALED, f, theta, n)
    t = f[ROW] - f[rest + ORIGIN]
    if t != 0.0:
        if f[rest + REACH] == 0.0:
            f[rest + REACH] = abs(t)
        elif abs(t) > f[rest + REACH]:
            widen(f, k, abs(t))
        t /= f[rest + REACH]
    f[ROW] = 1.0
    for i in range(ROW + 1, ROW + n):
        f[i] = f[i - 1] * t

    note_errors(f, k, 0)
    f[ROWS] = f[FORGETTING] * f[ROWS] + 1.0
    at = k[FACTOR_AT]
    for i in range(n):
        f[at] *= f[FORGETTING]
        at += n + 1 - i
    w = add_row(f, k, k[FACTOR_AT], 0, w)
    f[rest + SQUARES] = bounded(f[FORGETTING] * f[rest + SQUARES] + w * f[ROW + n] * f[ROW + n])
    solve(f, k)
    copy(f, theta, f, rest + SCALED, n)
    expand(f, theta, n, f[rest + ORIGIN], f[rest + REACH])
    return True


def widen(f: "Floats", k: "Ints", distance: float) -> None:
    """Double the reach as often as needed. Powers of two rescale the factor exactly."""
    reach = k[REST_AT] + REACH
    shrink = 1.0
    while f[reach] < distance:
        f[reach] *= 2.0
        shrink *= 0.5
    n = k[N]
    at = k[FACTOR_AT]
    column = 1.0
    for i in range(n):
        theta = k[PARAMETERS_AT] + i
        f[at] *= column * column
        if f[at] > TINY:
            ratio = 1.0
            for j in range(at + 1, at + n - i):
                ratio *= shrink
                f[j] *= ratio
            f[at + n - i] /= column
            f[theta] = f[theta] / column if abs(f[theta]) < HUGE * column else 0.0
        else:
            clear(f, at, n + 1 - i)
            f[theta] = 0.0
        column *= shrink
        at += n + 1 - i


def expand(f: "Floats", at: int, n: int, origin: float, reach: float) -> None:
    """Turn coefficients of t into those of x, in place, by Horner's scheme."""
    if reach > 0.0:
        for first in range(at + n - 2, at - 1, -1):
            for i in range(first, at + n - 1):
                f[i + 1] /= reach
                f[i] -= origin * f[i + 1]
