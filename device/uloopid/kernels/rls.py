"""Recursive least squares: minimise the sum of lambda^(t - s) w_s (y_s - x_s'theta)^2.

The factor gives the gain, U gain = s, and theta moves by gain times the a priori error. Solving
for this increment keeps rounding errors from building up. At REST_AT are Kahan's carry for each
parameter and then the sum of squared residuals, output after output.
"""

from uloopid.kernels.factor import RESOLUTION, add_row
from uloopid.kernels.layout import (
    BUSY,
    ERROR_AT,
    FACTOR_AT,
    FLOOR_AT,
    FORGETTING,
    OUTPUTS,
    PARAMETERS_AT,
    REST_AT,
    ROW,
    ROWS,
    WEIGHT,
    N,
)
from uloopid.kernels.rows import HUGE, LOWEST, finish, load_row, note_errors, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample, Samples, Signal



def update(f: "Floats", k: "Ints", x: "Samples", y: "Signal", weight: "Sample") -> bool:
    return load_row(f, k, x, y, weight) and finish(k, absorb(f, k))


def absorb(f: "Floats", k: "Ints") -> bool:
    """Learn from the row at hand, and leave its weighted a posteriori errors in place of y."""
    k[BUSY] = 1
    n = k[N]
    end = ROW + n
    outputs = k[OUTPUTS]
    errors = k[ERROR_AT]
    lam = f[FORGETTING]
    w = f[WEIGHT]
    f[ROWS] = lam * f[ROWS] + 1.0 if w > 0.0 else lam * f[ROWS]

    # Forget, down to a floor that stands in for P0 and keeps the gain finite without excitation.
    # The first output's error comes from the same pass: on lists, loops and calls cost the most.
    at = k[FACTOR_AT]
    column = k[FLOOR_AT]
    theta = k[PARAMETERS_AT]
    scale = RESOLUTION * w
    e = f[end]
    for i in range(ROW, end):
        x = f[i]
        floor = f[column]
        # A column that is exactly zero keeps its floor, or rounding errors would pass for data.
        if x:
            e -= x * f[theta]
            floor = lam * floor + scale * x * x
            f[column] = floor
        d = lam * f[at]
        f[at] = d if d > floor else floor
        theta += 1
        column += 1
        at += end - i
    f[errors] = e
    if outputs > 1:
        note_errors(f, k, 1)

    w = add_row(f, k, k[FACTOR_AT], 0, w)
    if not w >= 0.0:
        # Columns some thirty decades apart have overflowed the factor: keep theta alone.
        for i in range(k[FLOOR_AT], at):
            f[i] = 0.0
        return False

    for i in range(end - 2, ROW - 1, -1):
        gain = f[i]
        at -= 1
        for j in range(end - 1, i, -1):
            at -= 1
            gain -= f[at] * f[j]
        f[i] = gain

    theta = k[PARAMETERS_AT]
    carry = k[REST_AT]
    for output in range(outputs):
        e = f[errors + output]
        for i in range(ROW, end):
            step = f[i] * e - f[carry]
            old = f[theta]
            new = old + step
            if new < HUGE and new > LOWEST:
                f[carry] = (new - old) - step
                f[theta] = new
            theta += 1
            carry += 1
        after = w * e
        f[end + output] = after
        squares = lam * f[carry] + after * e
        f[carry] = squares if squares < HUGE else HUGE
        carry += 1
    return True
