"""What every estimator does with a row: take it in, judge it, predict it, count it."""

from uloopid.estimators.factor import HUGE
from uloopid.kernel import matrix, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Buffer, Matrix, Sample, Samples, Signal, Vector

BILLION = 1_000_000_000
SAFE = 1e15  # the root of HUGE


class Counter:
    """In two parts, so that neither outgrows a small int."""

    units: int = 0
    billions: int = 0


class Fit:
    """The row at hand, and the parameters so far."""

    n: int
    outputs: int
    busy: bool = False  # while an update changes the state, so that an interrupted one shows
    accepted: Counter
    rejected: Counter
    weight: float = 1.0
    row: "Vector"  # x, then y for each output
    error: "Vector"  # y - x'theta, before the row was learned
    theta: "Matrix"  # a row for each output

    def __init__(self, n: int, outputs: int) -> None:
        self.n = n
        self.outputs = outputs
        self.accepted = Counter()
        self.rejected = Counter()
        self.row = vector(n + outputs)
        self.error = vector(outputs)
        self.theta = matrix(outputs, n)


def take_row(fit: Fit, x: "Samples", y: "Signal", weight: "Sample") -> bool:
    """Copy a user's row. False for a mistake, or for a bad sample, which is counted."""
    n, width, row = fit.n, fit.n + fit.outputs, fit.row
    if fit.busy or len(x) != n:
        return False
    for i in range(n):
        row[i] = float(x[i])
    fit.weight = float(weight)
    if fit.outputs == 1:
        row[n] = float(y)
    elif len(y) == fit.outputs:
        for i in range(n, width):
            row[i] = float(y[i - n])
    else:
        return False
    w = fit.weight
    if w < 0.0:
        return False
    # Comparing is much cheaper than multiplying, on lists and without an FPU.
    safe = SAFE if w <= 1.0 else 0.0
    is_bad = False
    for i in range(width):
        if not (abs(row[i]) < safe or w * row[i] * row[i] < HUGE):
            is_bad = True
    if is_bad:
        return finish(fit, False)
    fit.busy = True
    return True


def residual(row: "Vector", n: int, output: int, theta: "Vector") -> float:
    """y - x'theta."""
    e = row[n + output]
    for i in range(n):
        e -= row[i] * theta[i]
    return e


def note_errors(fit: Fit) -> None:
    for output in range(fit.outputs):
        fit.error[output] = residual(fit.row, fit.n, output, fit.theta[output])


def finish(fit: Fit, accepted: bool) -> bool:
    counter = fit.accepted if accepted else fit.rejected
    if counter.units < BILLION - 1:
        counter.units += 1
    else:
        counter.units = 0
        counter.billions += 1
    fit.busy = False
    return accepted


def copy_theta(fit: Fit, buffer: "Buffer") -> bool:
    """False where the parameters do not fit the buffer, or are half written."""
    if fit.busy or len(buffer) < fit.n * fit.outputs:
        return False
    for output in range(fit.outputs):
        for i in range(fit.n):
            buffer[output * fit.n + i] = fit.theta[output][i]
    return True
