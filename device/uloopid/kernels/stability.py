"""The stability of I + P_1 z + ... + P_order z^order, with m by m coefficients.

Entry (i, j) of P_k is g[at + i stride + (k - 1) m + j]. `work` holds (m m + 2) m order + 1 floats.
"""

from uloopid.kernels.block import copy
from uloopid.kernels.layout import BUSY, OUTPUTS, PARAMETERS_AT, N
from uloopid.kernels.model_layout import HOLDING, PAIRS_AT, STATUS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

__all__ = ("determinant", "keep_stable")


def determinant(g: "Floats", at: int, stride: int, m: int, order: int, work: "Floats") -> None:
    """Leave the coefficients of p = det P(z), from the constant 1 up, at the start of `work`.

    p' = p trace(G), where G solves P G = P' term by term, so nothing is inverted.
    """
    work[0] = 1.0
    if m == 1:
        copy(g, at, work, 1, order)
        return
    degree = m * order
    traces = degree + 1
    series = traces + degree
    for power in range(degree):
        trace = 0.0
        for i in range(m):
            row = at + i * stride
            for j in range(m):
                value = float(power + 1) * g[row + power * m + j] if power < order else 0.0
                for lag in range(min(power, order)):
                    earlier = series + (power - lag - 1) * m * m + j
                    for q in range(m):
                        value -= g[row + lag * m + q] * work[earlier + q * m]
                work[series + (power * m + i) * m + j] = value
                if i == j:
                    trace += value
        work[traces + power] = trace
        total = 0.0
        for i in range(power + 1):
            total += work[i] * work[traces + power - i]
        work[power + 1] = total / float(power + 1)


def stable(p: "Floats", degree: int) -> bool:
    """Schur and Cohn's test, which uses `p` up: every reflection coefficient is inside (-1, 1)."""
    for last in range(degree, 0, -1):
        reflection = p[last]
        if not abs(reflection) < 1.0:
            return False
        scale = (1.0 - reflection) * (1.0 + reflection)
        for i in range(1, (last >> 1) + 1):
            low = p[i]
            high = p[last - i]
            p[i] = (low - reflection * high) / scale
            p[last - i] = (high - reflection * low) / scale
    return True


def keep_stable(g: "Floats", c: "Ints", first: int, order: int, work: "Floats", kept: int) -> None:
    """Where the noise polynomial just published is unstable, put back the last stable one.

    It starts at parameter `first` of each output; the last stable one is at `kept` in `g`.
    """
    if c[STATUS] == HOLDING:
        return
    c[BUSY] = 1
    n = c[N]
    m = c[OUTPUTS]
    at = c[PARAMETERS_AT]
    determinant(g, at + first, n, m, order, work)
    safe = stable(work, m * order)
    for output in range(m):
        for i in range(output * n + first, output * n + first + m * order):
            if safe:
                g[kept] = g[at + i]
            else:
                g[at + i] = g[kept]
                g[c[c[PAIRS_AT] + 2 * i]] = g[kept]
            kept += 1
    c[BUSY] = 0
