"""How large the estimator's errors are, and how far from white."""

from uloopid.estimators.factor import HUGE, TINY
from uloopid.kernel import vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

ROUNDING = 1e-12  # of y squared: the noise that float32 adds to a perfect record
EXACT_FIT = 1e-3  # of the a priori error: the row was fitted exactly, and only rounding is left
FULL_COLOUR = 20.0  # one correlation of 0.22 counts as wholly coloured; 500 white rows give 0.04


class Residuals:
    """Sums that fade as the estimator's rows do, for each output."""

    forgetting: float
    rows: float = 0.0
    squares: "Vector"
    at_lag_1: "Vector"  # each residual times the one before
    at_lag_2: "Vector"
    last: "Vector"
    earlier: "Vector"
    colour: "Vector"  # 0 for white; 1 or more for wholly coloured

    def __init__(self, outputs: int, forgetting: float) -> None:
        self.forgetting = float(forgetting)
        self.squares = vector(outputs)
        self.at_lag_1 = vector(outputs)
        self.at_lag_2 = vector(outputs)
        self.last = vector(outputs)
        self.earlier = vector(outputs)
        self.colour = vector(outputs)


def bounded(total: float) -> float:
    """A fading sum of squares, kept from both ends of float32's range."""
    return TINY if total < TINY else total if total < HUGE else HUGE


def add_residual(sums: Residuals, i: int, before: float, after: float, y: float) -> None:
    """Of output i, from its a priori and a posteriori errors."""
    lam = sums.forgetting
    e = after if EXACT_FIT * abs(before) <= abs(after) else 0.0
    sums.squares[i] = squares = bounded(lam * sums.squares[i] + abs(before * e) + ROUNDING * y * y)
    sums.at_lag_1[i] = first = lam * sums.at_lag_1[i] + e * sums.last[i]
    sums.at_lag_2[i] = second = lam * sums.at_lag_2[i] + e * sums.earlier[i]
    sums.earlier[i] = sums.last[i]
    sums.last[i] = e
    first /= squares
    second /= squares
    sums.colour[i] = FULL_COLOUR * (first * first + second * second)
