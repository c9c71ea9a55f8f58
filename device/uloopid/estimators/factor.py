"""The information matrix X'WX as U'DU, with U unit upper triangular and D diagonal.

Rows are rotated in without square roots (Gentleman, 1973), and nothing is ever inverted. Where the
outputs are rotated with the regressors, they make further columns z of U, and U theta = z.
"""

from uloopid.kernel import triangle, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Triangle, Vector

# A sum of terms this large stops growing in float32 before it can overflow.
HUGE = 1e30
# Clear of float32's denormals, and safe to divide by.
TINY = 1e-30
# A pivot under this has seen no data: merging empty factors leaves a few times TINY.
EMPTY = 1e-28
# A pivot this far below its column's energy is rounding error. The ratio has no units.
RESOLUTION = 1e-12
INFINITY = float("inf")


class Factor:
    """The factor of n regressors, with `outputs` further columns."""

    n: int
    width: int
    d: "Vector"
    U: "Triangle"
    floor: "Vector"  # for each column, the pivot under which there is only rounding error

    def __init__(self, n: int, outputs: int = 0) -> None:
        self.n = n
        self.width = n + outputs
        self.d = vector(n)
        self.U = triangle(n, n + outputs)
        self.floor = vector(n)


def clear(factor: Factor) -> None:
    for i in range(factor.n):
        factor.d[i] = factor.floor[i] = 0.0
        row = factor.U[i]
        for j in range(i + 1, factor.width):
            row[j] = 0.0


def copy(source: Factor, target: Factor) -> None:
    """Onto a factor of the same size."""
    for i in range(source.n):
        target.d[i] = source.d[i]
        target.floor[i] = source.floor[i]
        theirs, ours = source.U[i], target.U[i]
        for j in range(i + 1, source.width):
            ours[j] = theirs[j]


def add_row(factor: Factor, x: "Vector", first: int, w: float) -> float:
    """Rotate in the row x, which is zero before column `first`, with the weight w.

    For each pivot, with p the old d_i:

        d_i = p + w x_i^2,  s = w x_i / d_i,  c = p / d_i,  w = c w
        U_ij = c U_ij + s x_j,  x_j = x_j - x_i U_ij (the old one)

    Leaves each s in place of its x_i, and each output's a priori residual e in place of the
    output. Returns what is left of w: the sum of squared residuals has grown by w e^2.
    """
    width = factor.width
    d = factor.d
    for i in range(first, factor.n):
        row = factor.U[i]
        xi = x[i]
        p = TINY if d[i] < TINY else d[i]
        wx = w * xi
        news = wx * xi
        d[i] = pivot = p + news
        x[i] = s = wx / pivot
        if news < p:
            # As corrections, which round least when the row brings little that is new.
            w -= s * wx
            for j in range(i + 1, width):
                u = row[j]
                x[j] = v = x[j] - xi * u
                row[j] = u + s * v
        else:
            # As products, since corrections would cancel most of w and U.
            c = p / pivot
            w *= c
            for j in range(i + 1, width):
                u = row[j]
                v = x[j]
                x[j] = v - xi * u
                row[j] = c * u + s * v
    return w


def back_substitute(factor: Factor, m: int, x: "Vector") -> None:
    """Replace x by the solution v of U v = x, on the first m columns."""
    for i in range(m - 1, -1, -1):
        row = factor.U[i]
        v = x[i]
        for j in range(m - 1, i, -1):
            v -= row[j] * x[j]
        x[i] = v
