"""What a factor says of the parameters: their least squares values, and their variance."""

from uloopid.estimators.factor import EMPTY, HUGE, INFINITY, RESOLUTION, Factor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector


def find_floors(factor: Factor) -> None:
    """RESOLUTION times each column's energy, which is the sum over i <= j of d_i U_ij^2."""
    floor = factor.floor
    for i in range(factor.n):
        floor[i] = 0.0
    for i in range(factor.n):
        row = factor.U[i]
        d = RESOLUTION * factor.d[i]
        floor[i] += d
        for j in range(i + 1, factor.n):
            floor[j] += d * row[j] * row[j]


def solve(factor: Factor, m: int, z: int, theta: "Vector") -> None:
    """The least squares fit of column z to the first m columns.

    A parameter whose pivot is under its floor is left open by the rows, and keeps its value.
    """
    for i in range(m - 1, -1, -1):
        if factor.d[i] > EMPTY and factor.d[i] > factor.floor[i]:
            row = factor.U[i]
            value = row[z]
            for j in range(i + 1, m):
                value -= row[j] * theta[j]
            if abs(value) < HUGE:
                theta[i] = value


def variance(factor: Factor, q: "Vector") -> float:
    """Of q'theta, where the noise has variance 1: the sum of v_i^2 / d_i, with U'v = q.

    Infinite where the rows leave q'theta open. Leaves v in place of q.
    """
    total = 0.0
    for i in range(factor.n):
        v = q[i]
        if v:
            if not factor.d[i] > max(EMPTY, 2.0 * factor.floor[i]):
                return INFINITY
            total += v * v / factor.d[i]
            row = factor.U[i]
            for j in range(i + 1, factor.n):
                q[j] -= v * row[j]
    return total
