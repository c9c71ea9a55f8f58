"""What every estimator does with a row: take it in, judge it, count it."""

from uloopid.kernels.layout import (
    BUSY,
    COUNT,
    ERROR_AT,
    OUTPUTS,
    PARAMETERS_AT,
    REJECTED,
    ROW,
    WEIGHT,
    N,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Buffer, Floats, Ints, Sample, Samples, Signal

# A sum of terms this large stops growing in float32 before it can overflow.
HUGE = 1e30
LOWEST = -HUGE
# Clear of float32's denormals, and safe to divide by.
TINY = 1e-30


def bounded(total: float) -> float:
    """A decaying sum of squares, kept from both ends of float32's range."""
    if total < TINY:
        return TINY
    return total if total < HUGE else HUGE


def load_signal(f: "Floats", at: int, count: int, signal: "Signal") -> bool:
    """Copy a user's number, or sequence of `count` numbers. False for a wrong length."""
    if count == 1:
        f[at] = float(signal)
        return True
    if len(signal) != count:
        return False
    for i in range(count):
        f[at + i] = float(signal[i])
    return True


def load_row(f: "Floats", k: "Ints", x: "Samples", y: "Signal", weight: "Sample") -> bool:
    """Copy a user's row. False for a mistake, or for a bad sample, which is counted."""
    n = k[N]
    outputs = k[OUTPUTS]
    if k[BUSY] or len(x) != n:
        return False
    for i in range(n):
        f[ROW + i] = float(x[i])
    f[WEIGHT] = float(weight)
    w = f[WEIGHT]
    if outputs == 1:
        f[ROW + n] = float(y)
    elif not load_signal(f, ROW + n, outputs, y):
        return False
    if w < 0.0:
        return False
    # Comparing is much cheaper than multiplying, on lists and without an FPU.
    safe = 1e15 if w <= 1.0 else -1e15
    for i in range(ROW, ROW + n + outputs):
        v = f[i]
        if not ((v > -1e15 and v < safe) or w * v * v < HUGE):
            return finish(k, False)
    return True


def residual(f: "Floats", row: int, n: int, output: int, p: "Floats", theta: int) -> float:
    """y - x'theta, for the row at `row` in `f` and the parameters at `theta` in `p`."""
    e = f[row + n + output]
    theta += output * n - row
    for i in range(row, row + n):
        e -= f[i] * p[theta + i]
    return e


def note_errors(f: "Floats", k: "Ints", first: int) -> None:
    """Keep the a priori errors of the row at hand, from output `first` on."""
    for output in range(first, k[OUTPUTS]):
        f[k[ERROR_AT] + output] = residual(f, ROW, k[N], output, f, k[PARAMETERS_AT])


def finish(k: "Ints", accepted: bool) -> bool:
    """Count the update, in two parts so that no counter outgrows a small int."""
    counter = COUNT if accepted else REJECTED
    if k[counter] < 999_999_999:
        k[counter] += 1
    else:
        k[counter] = 0
        k[counter + 1] += 1
    k[BUSY] = 0
    return accepted


def read(f: "Floats", k: "Ints", buffer: "Buffer") -> bool:
    """Copy the parameters out. False where they do not fit or are half written."""
    count = k[N] * k[OUTPUTS]
    if k[BUSY] != 0 or len(buffer) < count:
        return False
    at = k[PARAMETERS_AT]
    for i in range(count):
        buffer[i] = f[at + i]
    return True
