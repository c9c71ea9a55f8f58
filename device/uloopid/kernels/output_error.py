"""Least squares on the free-run error of m y'' + y' + a y = b u(t - delay) + c.

With F = 1 / (m s^2 + s + a), the output is linear in four terms: b F u(t - delay), and three that
span c and the unknown initial state. Three more columns, the output's derivatives in the delay, a
and m, make the same regression a Gauss-Newton step. Sensor noise is in no column, so it biases
nothing, however slow the plant.
"""

from uloopid.kernels.block import clear
from uloopid.kernels.factor import add_row
from uloopid.kernels.layout import ROW, WIDTH, N
from uloopid.kernels.tuner_layout import (
    A_FREE,
    COLUMNS,
    DELAY_FREE,
    END,
    FACTOR,
    FIRST,
    FRACTION,
    FREE,
    LAST_OUTPUT,
    LINEAR,
    LINEAR_COLUMNS,
    M_FREE,
    MEASURED,
    NEXT,
    OF_INPUT,
    OF_ONE,
    OF_OUTPUT,
    SNAPSHOT,
    SOLUTION,
    SPREAD,
    SQUARES,
    STEP_GAIN,
    WEIGHTS,
    WHOLE,
    A,
    M,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints


def begin(g: "Floats", j: "Ints", columns: int) -> None:
    j[N] = columns
    j[WIDTH] = columns + 1
    j[NEXT] = 0
    clear(g, SOLUTION, SPREAD - SOLUTION)
    clear(g, OF_INPUT, LINEAR - OF_INPUT)


def advance(g: "Floats", at: int, drive: float) -> float:
    """One trapezoidal step of F, whose states are x and 2 m x'. Returns the change in x."""
    change = (g[at + 1] - g[A] * g[at] + drive) * g[STEP_GAIN]
    g[at] += change
    g[at + 1] = 4.0 * g[M] * change - g[at + 1]
    return change


def add_block(g: "Floats", j: "Ints", u: float, y: float, weight: float) -> None:
    """Add the block whose mean output is y; u is the input WHOLE + 1 blocks before it."""
    change = advance(g, OF_INPUT, u)
    advance(g, OF_ONE, 1.0)
    g[ROW] = 1.0
    g[ROW + 1] = g[OF_ONE]
    g[ROW + 2] = g[OF_ONE + 1]
    g[ROW + 3] = g[OF_INPUT] - g[FRACTION] * change
    n = j[N]
    if n == COLUMNS:
        add_sensitivities(g, j, change, y, weight)
    if weight > 0.0:
        g[ROW + n] = y
        left = add_row(g, j, FACTOR, 0, weight)
        g[SQUARES] += left * g[ROW + n] * g[ROW + n]
        g[WEIGHTS] += 1.0


def add_sensitivities(g: "Floats", j: "Ints", change: float, y: float, weight: float) -> None:
    """-s F u, -F y and -s^2 F y. The first one's coefficient is b times the step in the delay."""
    if j[MEASURED] == 0:
        y = 0.0
        for i in range(LINEAR_COLUMNS):
            y += g[LINEAR + i] * g[ROW + i]
    elif weight == 0.0 and j[NEXT] > j[FIRST]:
        y = g[LAST_OUTPUT]
    advance(g, OF_OUTPUT, 0.5 * (y + g[LAST_OUTPUT]))
    g[LAST_OUTPUT] = y
    free = j[FREE]
    g[ROW + 4] = -change if (free & DELAY_FREE) != 0 else 0.0
    g[ROW + 5] = -g[OF_OUTPUT] if (free & A_FREE) != 0 else 0.0
    g[ROW + 6] = 0.0
    if (free & M_FREE) != 0:
        m = g[M]
        g[ROW + 6] = (0.5 * g[OF_OUTPUT + 1] / m + g[A] * g[OF_OUTPUT] - y) / m


def spread(g: "Floats", column: int) -> None:
    """Set g[SPREAD] to this column's parameter's variance, for rows of unit variance.

    That is the sum of q_i^2 / d_i, where q is the column's row of U's inverse.
    """
    clear(g, ROW, COLUMNS)
    g[ROW + column] = 1.0
    total = 0.0
    at = FACTOR
    for i in range(COLUMNS):
        q = g[ROW + i]
        total += q * q / max(g[at], 1e-30)
        for later in range(1, COLUMNS - i):
            g[ROW + i + later] -= q * g[at + later]
        at += COLUMNS + 1 - i
    g[SPREAD] = total


def add_recorded(g: "Floats", j: "Ints", count: int) -> bool:
    """Add up to `count` more blocks of the snapshot. False once there are none left."""
    for _ in range(min(count, j[END] - j[NEXT])):
        row = j[NEXT]
        at = SNAPSHOT + 3 * row
        u = g[SNAPSHOT + 3 * max(row - 1 - j[WHOLE], 0)]
        add_block(g, j, u, g[at + 1], g[at + 2] if row >= j[FIRST] else 0.0)
        j[NEXT] = row + 1
    return j[NEXT] < j[END]
