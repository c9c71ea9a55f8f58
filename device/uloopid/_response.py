"""What a linear model says of its plant: the static gain and the dominant time constant."""

from math import log

from uloopid import _backend
from uloopid.kernels.layout import OUTPUTS, PARAMETERS_AT, N
from uloopid.kernels.model_layout import INPUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.models.arx import ARX

INFINITY = float("inf")
# Enough for a repeated root, which the iteration approaches only linearly.
MOST_ROUNDS = 100


def gain(model: "ARX") -> "Any":
    """The solution of A(1) gain = B(1)."""
    m, r = model._k[OUTPUTS], model._k[INPUTS]
    if m == r == 1:
        a, b = 1 + sum(model.a), sum(model.b)
        return b / a if a else INFINITY if b > 0 else -INFINITY if b else 0.0

    from uloopid.estimators.rls import RLS

    # The estimator solves the m equations, with nothing inverted.
    solver = RLS(m, outputs=r)
    a, b = model.a, model.b
    for i in range(m):
        left = [(i == j) + sum(matrix[i][j] for matrix in a) for j in range(m)]
        right = [sum(matrix[i][j] for matrix in b) for j in range(r)]
        solver.update(left, right if r > 1 else right[0])
    columns = solver.theta if r > 1 else [solver.theta]
    return [[column[i] for column in columns] for i in range(m)]


def time_constant(model: "ARX") -> float:
    model._check()
    m = model._k[OUTPUTS]
    kernels = _backend.kernels("stability")
    work = _backend.floats((m * m + 2) * m * model.na + 1)
    kernels.determinant(model._f, model._k[PARAMETERS_AT], model._k[N], m, model.na, work)
    radius = max([0.0] + [abs(root) for root in roots(list(work[: m * model.na + 1]))])
    if not radius < 1:
        return INFINITY
    return -model.decimate / log(radius) if radius else 0.0


def roots(polynomial: "list[float]") -> "list[complex]":
    """Of z^n + p1 z^(n-1) + ... + pn, given as [1, p1, ..., pn], by Durand and Kerner's method."""
    degree = len(polynomial) - 1
    while polynomial[degree] == 0:
        degree -= 1
    found = [complex(0.4, 0.9) ** i for i in range(1, degree + 1)]
    for _ in range(MOST_ROUNDS):
        moved = 0.0
        for i in range(degree):
            z = found[i]
            value = spread = complex(1)
            for j in range(degree):
                value = value * z + polynomial[j + 1]
                if j != i:
                    spread *= z - found[j]
            if spread:
                found[i] = z - value / spread
                moved = max(moved, abs(found[i] - z))
        if moved < 1e-6:
            break
    return found
