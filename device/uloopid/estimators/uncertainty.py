"""Standard errors, worked out when asked for. They assume white residuals."""

from uloopid.estimators.factor import INFINITY, Factor
from uloopid.estimators.fit import residual
from uloopid.estimators.solution import variance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.estimators.fixed_memory import Window
    from uloopid.estimators.memory import Memory

    Rows = list[list[float]]


def identity(n: int) -> "Rows":
    return [[float(i == j) for j in range(n)] for i in range(n)]


def of_memory(memory: "Memory", combinations: "Rows | None" = None) -> "Rows":
    combinations = combinations or identity(memory.factor.n)
    squares, lam = memory.squares, memory.forgetting
    return standard_errors(memory.factor, combinations, squares, memory.rows, lam)


def of_window(window: "Window") -> "Rows":
    fit, rows = window.fit, 0
    squares = [0.0] * fit.outputs
    for row in window.ring:
        rows += row[-1] > 0
        for output, theta in enumerate(fit.theta):
            squares[output] += row[-1] * residual(row, fit.n, output, theta) ** 2
    return standard_errors(window.factor, identity(fit.n), squares, rows, 1.0)


def standard_errors(
    factor: Factor, combinations: "Rows", squares: "Any", rows: float, lam: float
) -> "Rows":
    """Of each q'theta in `combinations`, for each output's sum of squared residuals."""
    # Forgetting weighs rows unequally though they are equally noisy: sum lam^2k over sum lam^k.
    share = (2 - rows * (1 - lam)) / (1 + lam)
    freedom = rows - share * factor.n
    if not freedom > 0.5:
        return [[INFINITY] * len(combinations) for _ in squares]
    spreads = []
    for q in combinations:
        size = max(abs(value) for value in q)  # scaled, so that its square cannot overflow
        spreads.append(size * variance(factor, [v / size for v in q]) ** 0.5 if size else INFINITY)
    sigmas = [(share * total / freedom) ** 0.5 for total in squares]
    return [[s if s == INFINITY else s * sigma for s in spreads] for sigma in sigmas]
