"""A plant as fitted to a history, and how sure that is."""

from uloopid.estimators.factor import TINY, Factor
from uloopid.kernel import vector
from uloopid.models.process.transfer import LOAD, Transfer, copy_transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

# The parameters, as columns of the information matrix. Those that most plants lack come first.
B1, FRICTION, A1, A0, B0, DEAD_TIME = 0, 1, 2, 3, 4, 5
PARAMETERS = 6


class Fit:
    plant: Transfer
    has_zero: bool = False
    at_rest: bool = True  # when the history began
    drift: float = 0.01  # the load's variance after `pace` ticks, in y's ranges squared
    pace: float = 1.0  # the history's: 1 / pace is the frequency that it knows best
    information: Factor
    variance: float = 1.0  # of the prediction errors, over what the noise alone would give
    cost: float = 0.0  # twice the negative log-likelihood, and the price of the parameters
    doubt: float = 1.0  # the response's variance over its size squared, at its worst
    converged: bool = False
    feedback: bool = False  # y moves with u, not after it
    bias: float = 0.0  # of a0: how much of the load went with y
    side: float = 0.0  # the sign that y kept, or 0 if it had both
    state: "Vector"  # as the history ended
    time: int = 0  # when that was
    gradient: "Vector"  # of whatever `variance_along` is asked about

    def __init__(self) -> None:
        self.plant = Transfer()
        self.information = Factor(PARAMETERS, 1)
        self.state = vector(LOAD + 1)
        self.gradient = vector(PARAMETERS + 1)


def copy_fit(source: Fit, target: Fit) -> None:
    copy_transfer(source.plant, target.plant)
    target.has_zero = source.has_zero
    target.at_rest = source.at_rest
    target.drift = source.drift
    target.pace = source.pace
    target.variance = source.variance
    target.cost = source.cost
    target.doubt = source.doubt
    target.converged = source.converged
    target.feedback = source.feedback
    target.bias = source.bias
    target.side = source.side
    target.time = source.time
    for i in range(LOAD + 1):
        target.state[i] = source.state[i]
    for i in range(PARAMETERS):
        target.information.d[i] = source.information.d[i]
        for j in range(i + 1, PARAMETERS):
            target.information.U[i][j] = source.information.U[i][j]


def is_free(fit: Fit, parameter: int) -> bool:
    if parameter == B1:
        return fit.has_zero
    if parameter == FRICTION:
        return fit.plant.direction != 0
    return parameter != A1 or fit.plant.a2 != 0.0


def move(plant: Transfer, step: "Vector", share: float) -> None:
    plant.b1 += share * step[B1]
    plant.friction = max(plant.friction + share * step[FRICTION], 0.0)
    plant.a1 += share * step[A1]
    plant.a0 += share * step[A0]
    plant.b0 += share * step[B0]
    plant.dead_time = max(plant.dead_time + share * step[DEAD_TIME], 0.0)


def variance_along(fit: Fit) -> float:
    """g' (U'DU)^-1 g for the fit's gradient g, which becomes (U'D)^-1 g."""
    g = fit.gradient
    total = 0.0
    for i in range(PARAMETERS):
        w = g[i] if is_free(fit, i) else 0.0
        row = fit.information.U[i]
        for j in range(i + 1, PARAMETERS):
            g[j] -= row[j] * w
        g[i] = w / (fit.information.d[i] + TINY)
        total += g[i] * w
    return total * fit.variance


def variance_of(fit: Fit, parameter: int) -> float:
    for i in range(PARAMETERS):
        fit.gradient[i] = 1.0 if i == parameter else 0.0
    return variance_along(fit)


def doubt(fit: Fit, w: float) -> float:
    """The variance of the frequency response at w radians a tick, over its size squared.

    log G = log B - log A - j w dead_time. Its real part is the gain, its imaginary part the phase.
    """
    plant = fit.plant
    g = fit.gradient
    a_real = plant.a0 - plant.a2 * w * w
    a_imaginary = plant.a1 * w
    size = a_real * a_real + a_imaginary * a_imaginary + TINY
    a_real /= size
    a_imaginary /= size
    size = plant.b0 * plant.b0 + plant.b1 * w * plant.b1 * w + TINY
    b_real = plant.b0 / size
    b_imaginary = plant.b1 * w / size
    total = 0.0
    for phase in range(2):
        g[B1] = w * b_imaginary
        g[FRICTION] = 0.0
        g[A1] = -w * a_imaginary
        g[A0] = -a_real
        g[B0] = b_real
        g[DEAD_TIME] = -w * float(phase)
        total += variance_along(fit)
        # A quarter turn brings the imaginary parts round.
        size = a_real
        a_real = -a_imaginary
        a_imaginary = size
        size = b_real
        b_real = -b_imaginary
        b_imaginary = size
    return total
