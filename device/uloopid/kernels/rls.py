"""Recursive least squares: minimise the sum of lambda^(t - s) w_s (y_s - x_s'theta)^2.

The factor gives the gain, U gain = s, and theta moves by gain times the a priori error. Solving
for this increment keeps rounding errors from building up. At REST_AT are Kahan's carry for each
parameter, then the sum of squared residuals for each output.
"""

from uloopid.kernels.factor import RESOLUTION, add_row, row_product
from uloopid.kernels.layout import (
    ENERGY_AT,
    ERROR_AT,
    FACTOR_AT,
    FORGETTING,
    OUTPUTS,
    PARAMETERS_AT,
    REST_AT,
    ROW,
    WEIGHT,
    N,
)
from uloopid.kernels.rows import HUGE, begin, bounded, finish, load_row, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample, Samples, Signal

__all__ = ("read", "update")


def update(f: "Floats", k: "Ints", x: "Samples", y: "Signal", weight: "Sample") -> bool:
    return load_row(f, k, x, y, weight) and absorb(f, k)


def absorb(f: "Floats", k: "Ints") -> bool:
    """Learn from the row at hand, and leave its weighted a posteriori errors in place of y."""
    if not begin(f, k):
        return False
    n = k[N]
    lam = f[FORGETTING]
    w = f[WEIGHT]

    # Forget, down to a floor that stands in for P0 and keeps the gain finite without excitation.
    at = k[FACTOR_AT]
    energies = k[ENERGY_AT]
    for i in range(n):
        x = f[ROW + i]
        energy = f[energies + i]
        # A column that is exactly zero keeps its scale, or rounding errors would pass for data.
        if x != 0.0:
            energy = lam * energy + w * x * x
            f[energies + i] = energy
        d = lam * f[at]
        floor = RESOLUTION * energy
        f[at] = d if d > floor else floor
        at += n - i

    w = add_row(f, k, k[FACTOR_AT], 0, w)

    size = w
    for later in range(n):
        at -= later + 1
        i = ROW + n - 1 - later
        gain = row_product(f, at, i, later, f[i])
        f[i] = gain
        size = size + gain if gain > 0.0 else size - gain

    errors = k[ERROR_AT]
    outputs = k[OUTPUTS]
    for output in range(outputs):
        if not size * abs(f[errors + output]) < 1e7 * HUGE:
            # Columns some thirty decades apart have overflowed the factor: keep theta alone.
            for i in range(at, k[REST_AT]):
                f[i] = 0.0
            return finish(k, False)

    theta = k[PARAMETERS_AT]
    carries = k[REST_AT] - theta
    squares = k[REST_AT] + n * outputs
    for output in range(outputs):
        e = f[errors + output]
        for i in range(ROW, ROW + n):
            step = f[i] * e - f[theta + carries]
            old = f[theta]
            new = old + step
            f[theta + carries] = (new - old) - step
            f[theta] = new
            theta += 1
        after = w * e
        f[ROW + n + output] = after
        f[squares + output] = bounded(lam * f[squares + output] + after * e)
    return finish(k, True)
