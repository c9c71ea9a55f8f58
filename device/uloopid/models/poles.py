"""Where the roots of det(I + P_1 / z + ... + P_order / z^order) lie, with m by m coefficients."""

from uloopid.estimators.factor import HUGE
from uloopid.kernel import matrix, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Matrix, Vector

HALVINGS = 40  # more digits of a radius than any model has


class Poles:
    """Room to work, for polynomials up to `order`."""

    m: int
    P: "Matrix"  # P[i][(k - 1) m + j] is entry (i, j) of P_k
    degree: int = 0
    p: "Vector"  # the determinant's coefficients, after its leading 1
    work: "Vector"
    series: "Vector"
    radius: float = 0.0

    def __init__(self, m: int, order: int) -> None:
        self.m = m
        self.P = matrix(m, m * order)
        self.p = vector(m * order)
        self.work = vector(m * order)
        self.series = vector(m * m * m * order if m > 1 else 0)


def expand(poles: Poles, order: int) -> None:
    """Find p = det P from p' = p trace(G), where P G = P' is solved term by term."""
    m = poles.m
    p = poles.p
    poles.degree = m * order
    if m == 1:
        for k in range(order):
            p[k] = poles.P[0][k]
        return
    G = poles.series
    traces = poles.work
    for power in range(m * order):
        traces[power] = 0.0
        for i in range(m):
            row = poles.P[i]
            for j in range(m):
                value = float(power + 1) * row[power * m + j] if power < order else 0.0
                for lag in range(min(power, order)):
                    for q in range(m):
                        value -= row[lag * m + q] * G[((power - lag - 1) * m + q) * m + j]
                G[(power * m + i) * m + j] = value
            traces[power] += G[(power * m + i) * m + i]
        total = traces[power]
        for k in range(power):
            total += p[k] * traces[power - 1 - k]
        p[power] = total / float(power + 1)


def decays(poles: Poles, factor: float) -> bool:
    """Whether every root, times `factor`, is inside the unit circle, by Schur and Cohn's test."""
    q = poles.work
    power = 1.0
    size = 0.0
    for k in range(poles.degree):
        power = min(power * factor, HUGE)
        q[k] = poles.p[k] * power
        size += abs(q[k])
    if size < 1.0:
        return True
    for last in range(poles.degree - 1, -1, -1):
        reflection = q[last]
        if not abs(reflection) < 1.0:
            return False
        # As a sum and a difference, which keep their digits where the roots are close to 1.
        for k in range((last + 1) >> 1):
            even = 0.5 * (q[k] + q[last - 1 - k]) / (1.0 + reflection)
            odd = 0.5 * (q[k] - q[last - 1 - k]) / (1.0 - reflection)
            q[k] = even + odd
            q[last - 1 - k] = even - odd
    return True


def value_at(poles: Poles, factor: float) -> float:
    """The determinant at z = 1 / factor."""
    value = 0.0
    for k in range(poles.degree - 1, -1, -1):
        value = (value + poles.p[k]) * factor
    return 1.0 + value


def find_radius(poles: Poles, order: int) -> bool:
    """Bisect for the size of the largest root. False if that is 1 or more."""
    expand(poles, order)
    poles.radius, step = 0.0, 0.5
    for _ in range(HALVINGS):
        if not decays(poles, 1.0 / (poles.radius + step)):
            poles.radius += step
        step *= 0.5
    return decays(poles, 1.0)
