"""A factor whose rows fade by the forgetting factor lambda, and that stays exact over any number.

In float32 a sum of 2^24 equal terms stops growing, and long before that each term has lost digits.
So once many rows are remembered, each sum keeps what rounding took from it, and gives that back
with its next term (Kahan's summation).
"""

from uloopid.estimators.factor import HUGE, Factor, add_row
from uloopid.kernel import vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

MANY = 16384.0  # with this many rows, a plain sum still takes 10 bits of each new term


class Memory:
    forgetting: float
    rows: float = 0.0  # how many are remembered
    factor: Factor
    squares: "Vector"  # of each output's residuals
    is_long: bool = False  # whether MANY rows are remembered
    lost_rows: float = 0.0
    lost: Factor
    lost_squares: "Vector"

    def __init__(self, n: int, outputs: int, columns: int, forgetting: float) -> None:
        """`columns` is how many of the outputs are rotated with the regressors."""
        self.forgetting = float(forgetting)
        self.factor = Factor(n, columns)
        self.squares = vector(outputs)
        self.lost = Factor(n if (1 - forgetting) * MANY < 1 else 0, columns)
        self.lost_squares = vector(outputs)


def add_scaled(
    sums: "Vector", lost: "Vector", first: int, end: int, x: "Vector", scale: float
) -> None:
    """sums += scale x, by Kahan's summation. A sum that would overflow is left as it is."""
    for i in range(first, end):
        term = scale * x[i] - lost[i]
        old = sums[i]
        new = old + term
        if abs(new) < HUGE:
            lost[i] = (new - old) - term
            sums[i] = new


def age(memory: Memory, new_rows: float) -> float:
    """Let a tick pass. Returns what the caller is to multiply D by, which is mostly lambda."""
    lam, rows = memory.forgetting, memory.rows
    if memory.lost.n == 0 or rows < MANY:
        memory.is_long = False
        memory.rows = lam * rows + new_rows
        return lam
    memory.is_long = True
    term = new_rows + (lam - 1.0) * rows - memory.lost_rows
    memory.rows += term
    memory.lost_rows = (memory.rows - rows) - term
    if lam < 1.0:
        add_scaled(memory.factor.d, memory.lost.d, 0, memory.factor.n, memory.factor.d, lam - 1.0)
    return 1.0


def rotate(memory: Memory, x: "Vector", w: float) -> float:
    """As `add_row`. In a long memory its corrections are summed with care."""
    factor, i = memory.factor, 0
    while memory.is_long and i < factor.n and w * x[i] * x[i] < factor.d[i]:
        xi, row = x[i], factor.U[i]
        wx = w * xi
        add_scaled(factor.d, memory.lost.d, i, i + 1, x, wx)
        x[i] = s = wx / factor.d[i]
        w -= s * wx
        for j in range(i + 1, factor.width):
            x[j] -= xi * row[j]
        add_scaled(row, memory.lost.U[i], i + 1, factor.width, x, s)
        i += 1
    return add_row(factor, x, i, w)


def add_square(memory: Memory, output: int, square: float) -> None:
    lam, squares = memory.forgetting, memory.squares
    if memory.is_long:
        memory.lost_squares[output] -= min(HUGE, square)
        add_scaled(squares, memory.lost_squares, output, output + 1, squares, lam - 1.0)
    else:
        squares[output] = min(HUGE, lam * squares[output] + square)
