"""Parameters from a factor that carries the outputs as its last columns, z: U theta = z."""

from uloopid.kernels.block import clear
from uloopid.kernels.factor import EMPTY, RESOLUTION, row_product
from uloopid.kernels.layout import FACTOR_AT, FLOOR_AT, PARAMETERS_AT, WIDTH, N
from uloopid.kernels.rows import HUGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints


def solve(f: "Floats", k: "Ints") -> None:
    """Back-substitute. A parameter that the rows do not determine keeps its last value."""
    n = k[N]
    width = k[WIDTH]
    floors = k[FLOOR_AT]

    # RESOLUTION times the diagonal of U'DU, the sum over i <= j of d_i U_ij^2.
    clear(f, floors, n)
    at = k[FACTOR_AT]
    for i in range(n):
        d = RESOLUTION * f[at]
        f[floors + i] += d
        for j in range(1, n - i):
            u = f[at + j]
            f[floors + i + j] += d * u * u
        at += width - i

    for i in range(n - 1, -1, -1):
        at -= width - i
        d = f[at]
        if d > EMPTY and d > f[floors + i]:
            theta = k[PARAMETERS_AT] + i
            for z in range(at + n - i, at + width - i):
                value = row_product(f, at, theta, n - 1 - i, f[z])
                if abs(value) < HUGE:
                    f[theta] = value
                theta += n
