"""The information matrix as U'DU, with U unit upper triangular, updated without square roots.

A factor of `width` columns is stored row by row: d_i, then U_ij for j = i + 1 .. width - 1.
"""

from uloopid.kernels.layout import ROW, WIDTH, N
from uloopid.kernels.rows import TINY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

# A pivot this far below its column's energy is rounding error. The ratio has no units.
RESOLUTION = 1e-12
# A pivot under this has seen no data: merging empty factors leaves a few times TINY.
EMPTY = 1e-28


def add_row(f: "Floats", k: "Ints", at: int, first: int, w: float) -> float:
    """Rotate the row at hand, from column `first`, into the factor whose pivot `first` is at `at`.

    Gentleman's rotations. For each pivot, with p the old d_i:

        d_i = p + w x_i^2,  s = w x_i / d_i,  c = p / d_i,  w = c w
        U_ij = c U_ij + s x_j,  x_j = x_j - x_i U_ij (the old one)

    Leaves each s in place of its x_i, and returns what is left of the weight.
    """
    end = ROW + k[WIDTH]
    for i in range(ROW + first, ROW + k[N]):
        x = f[i]
        p = f[at]
        if p < TINY:
            p = TINY
        wx = w * x
        news = wx * x
        d = p + news
        s = wx / d
        f[at] = d
        f[i] = s
        at += 1
        if news < p:
            # As corrections, which round least when the row brings little that is new.
            w -= s * wx
            for j in range(i + 1, end):
                u = f[at]
                v = f[j] - x * u
                f[j] = v
                f[at] = u + s * v
                at += 1
        else:
            # As products, since corrections would cancel most of w and U.
            c = p / d
            w *= c
            for j in range(i + 1, end):
                u = f[at]
                v = f[j]
                f[j] = v - x * u
                f[at] = c * u + s * v
                at += 1
    return w


def row_product(f: "Floats", at: int, x: int, count: int, total: float) -> float:
    """total - sum of U_ij x_j, for the `count` entries after the pivot at `at` and after `x`."""
    for j in range(1, count + 1):
        total -= f[at + j] * f[x + j]
    return total
