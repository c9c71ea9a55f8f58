"""Standard errors, worked out when asked for. They assume white residuals.

The variance of v'theta is sigma^2 sum of q_i^2 / d_i, where U'q = v.
"""

from uloopid.kernels.layout import (
    FACTOR_AT,
    FLOOR_AT,
    FORGETTING,
    OUTPUTS,
    PARAMETERS_AT,
    REST_AT,
    ROWS,
    WIDTH,
    N,
)
from uloopid.kernels.model_layout import NOISE, PAIRS_AT, SUMS, SUMS_AT, THETA_AT
from uloopid.kernels.window_layout import RING_AT, WINDOW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid._learner import Learner
    from uloopid._model import Model

INFINITY = float("inf")


def of_rls(est: "Learner") -> "Any":
    f, k = est._f, est._k
    squares = [f[at] for at in range(k[REST_AT] + k[N], len(f), k[N] + 1)]
    return _errors(est, _identity(k[N]), squares, f[ROWS], f[FORGETTING])


def of_window(est: "Learner") -> "Any":
    f, k = est._f, est._k
    n = k[N]
    squares = [0.0] * k[OUTPUTS]
    rows = 0
    for at in range(k[RING_AT] + 1, len(f), k[WIDTH] + 1):
        rows += f[at - 1] > 0
        for output in range(len(squares)):
            theta = k[PARAMETERS_AT] + output * n
            e = f[at + n + output] - sum(f[at + i] * f[theta + i] for i in range(n))
            squares[output] += f[at - 1] * e * e
    return _errors(est, _identity(n), squares, rows, 1.0)


def of_model(model: "Model") -> "Any":
    g, c = model._f, model._k
    combinations = []
    for pair in range(c[PAIRS_AT], c[PAIRS_AT] + 2 * c[N], 2):
        columns = range(c[THETA_AT], c[THETA_AT] + c[N])
        combinations.append([float((i == c[pair]) - (i == c[pair + 1])) for i in columns])
    squares = [g[c[SUMS_AT] + SUMS * i + NOISE] * g[ROWS] for i in range(c[OUTPUTS])]
    windowed = len(model._ek) > WINDOW
    return _errors(model, combinations, squares, g[ROWS], 1.0 if windowed else g[FORGETTING])


def _identity(n: int) -> "list[list[float]]":
    return [[float(i == j) for j in range(n)] for i in range(n)]


def _errors(
    learner: "Learner", combinations: "list[list[float]]", squares: "Any", rows: float, lam: float
) -> "Any":
    learner._check()
    # Forgetting weighs rows unequally though they are equally noisy: sum lam^2k over sum lam^k.
    share = (2 - rows * (1 - lam)) / (1 + lam)
    freedom = rows - share * learner._k[N]
    if not freedom > 0.5:
        return learner._by_output([[INFINITY] * len(combinations) for _ in squares])
    spreads = [_spread(learner, v) for v in combinations]
    sigmas = [(share * total / freedom) ** 0.5 for total in squares]
    return learner._by_output(
        [[s if s == INFINITY else s * sigma for s in spreads] for sigma in sigmas]
    )


def _spread(learner: "Learner", q: "list[float]") -> float:
    """The standard error of q'theta where sigma is 1; infinite where the rows leave it open."""
    f, k = learner._f, learner._k
    size = max(abs(value) for value in q)
    if not size:
        return INFINITY
    q = [value / size for value in q]
    total = 0.0
    at = k[FACTOR_AT]
    for i in range(k[N]):
        if q[i]:
            if not f[at] > max(1e-28, 2 * f[k[FLOOR_AT] + i]):
                return INFINITY
            total += q[i] * q[i] / f[at]
            for j in range(i + 1, k[N]):
                q[j] -= q[i] * f[at + j - i]
        at += k[WIDTH] - i
    return size * total**0.5
