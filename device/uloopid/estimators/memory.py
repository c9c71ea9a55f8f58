"""A factor whose rows fade by the forgetting factor lambda, and that stays exact over any number.

In float32 a sum of 2^24 equal terms stops growing, and long before that each term has lost digits.
So once many rows are remembered, each sum keeps what rounding took from it, and gives that back
with its next term (Kahan's summation).
"""

from uloopid.estimators.factor import HUGE, Factor, add_row, clear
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


def erase(memory: Memory) -> None:
    clear(memory.factor)
    clear(memory.lost)
    memory.rows = memory.lost_rows = 0.0
    for output in range(len(memory.squares)):
        memory.squares[output] = memory.lost_squares[output] = 0.0


def add(sums: "Vector", lost: "Vector", i: int, term: float) -> None:
    """One step of Kahan's summation, unless that would overflow."""
    term -= lost[i]
    old = sums[i]
    new = old + term
    if abs(new) < HUGE:
        lost[i] = (new - old) - term
        sums[i] = new


def forget(memory: Memory, new_rows: float) -> None:
    """D = lambda D."""
    lam, d, rows = memory.forgetting, memory.factor.d, memory.rows
    memory.is_long = memory.lost.n > 0 and rows >= MANY
    if memory.is_long:
        term = new_rows + (lam - 1.0) * rows - memory.lost_rows
        memory.rows += term
        memory.lost_rows = (memory.rows - rows) - term
    else:
        memory.rows = lam * rows + new_rows
    if lam < 1.0:
        for i in range(memory.factor.n):
            if memory.is_long:
                add(d, memory.lost.d, i, (lam - 1.0) * d[i])
            else:
                d[i] *= lam


def rotate(memory: Memory, x: "Vector", w: float) -> float:
    """As `add_row`. In a long memory its corrections are summed with care."""
    factor, i = memory.factor, 0
    while memory.is_long and i < factor.n and w * x[i] * x[i] < factor.d[i]:
        xi = x[i]
        wx = w * xi
        add(factor.d, memory.lost.d, i, wx * xi)
        x[i] = s = wx / factor.d[i]
        w -= s * wx
        row, lost = factor.U[i], memory.lost.U[i]
        for j in range(i + 1, factor.width):
            x[j] -= xi * row[j]
            add(row, lost, j, s * x[j])
        i += 1
    return add_row(factor, x, i, w)


def add_square(memory: Memory, output: int, square: float) -> None:
    lam, squares = memory.forgetting, memory.squares
    if memory.is_long:
        add(squares, memory.lost_squares, output, square + (lam - 1.0) * squares[output])
    else:
        squares[output] = min(HUGE, lam * squares[output] + square)
