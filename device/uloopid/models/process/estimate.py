"""A plant as fitted to a history, and how sure that is."""

from uloopid.estimators.factor import TINY, Factor
from uloopid.kernel import vector
from uloopid.models.process.transfer import LOAD, NO_FRICTION, OF_RATE, Transfer, copy_transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

# The parameters, as columns of the information matrix. Those that most plants lack come first.
B1, FRICTION, A1, A0, B0, DEAD_TIME = 0, 1, 2, 3, 4, 5
PARAMETERS = 6


class Estimate:
    plant: Transfer
    has_zero: bool = False
    at_rest: bool = False  # when the history began
    switched_on: bool = False  # u was 0 until then, and not as it begins
    counted: bool = False  # y is a count of pulses in each tick, so its errors cancel in a sum
    steady: bool = False  # the load does not wander, so all drift is what the form leaves out
    drift: float = 0.0  # the variance that the load gives y in `pace` ticks, in ranges squared
    pace: float = 0.0  # the history's; 1 / pace is the frequency that it knows best
    information: Factor
    variance: float = 0.0  # of the prediction errors, over what the filter expects
    spare: float = 0.0  # rows, beyond those that the parameters take up
    cost: float = 0.0  # twice the negative log-likelihood, and the price of the parameters
    doubt: float = 0.0  # the response's variance over its size squared, where it matters
    bias: float = 0.0  # of a0: how much of the load went with y
    converged: bool = False
    side: float = 0.0  # the sign that y kept, or 0 if it had both
    state: "Vector"  # as the history ended
    time: int = 0  # when that was
    gradient: "Vector"  # of whatever `variance_along` is asked about

    def __init__(self) -> None:
        self.plant = Transfer()
        self.information = Factor(PARAMETERS, 1)
        self.state = vector(LOAD + 1)
        self.gradient = vector(PARAMETERS + 1)


def copy_estimate(source: Estimate, target: Estimate) -> None:
    copy_transfer(source.plant, target.plant)
    target.has_zero = source.has_zero
    target.at_rest = source.at_rest
    target.switched_on = source.switched_on
    target.counted = source.counted
    target.steady = source.steady
    target.drift = source.drift
    target.pace = source.pace
    target.variance = source.variance
    target.spare = source.spare
    target.cost = source.cost
    target.doubt = source.doubt
    target.bias = source.bias
    target.converged = source.converged
    target.side = source.side
    target.time = source.time
    for i in range(LOAD + 1):
        target.state[i] = source.state[i]
    for i in range(PARAMETERS):
        target.information.d[i] = source.information.d[i]
        for j in range(i + 1, PARAMETERS):
            target.information.U[i][j] = source.information.U[i][j]


def is_free(estimate: Estimate, parameter: int) -> bool:
    plant = estimate.plant
    if parameter == B1:
        return estimate.has_zero
    if parameter == FRICTION:
        return plant.direction != NO_FRICTION
    if parameter == A1:
        return plant.a2 != 0.0
    # What sticks wherever it stops is a position, which integrates.
    return parameter != A0 or plant.direction != OF_RATE


def stiffness(estimate: Estimate) -> float:
    """A's size squared at the history's pace: that of the load that moves y by 1 there."""
    plant = estimate.plant
    w2 = 1.0 / (estimate.pace * estimate.pace)
    return plant.a0 * plant.a0 + w2 * (plant.a1 * plant.a1 + plant.a2 * w2)


def variance_along(estimate: Estimate) -> float:
    """That of g'parameters, for the gradient g: g'(U'DU)^-1 g, by forward substitution."""
    g = estimate.gradient
    total = 0.0
    for i in range(PARAMETERS):
        if is_free(estimate, i):
            row = estimate.information.U[i]
            for j in range(i + 1, PARAMETERS):
                g[j] -= row[j] * g[i]
            total += g[i] * (g[i] / (estimate.information.d[i] + TINY))
    return total * estimate.variance


def point_at(estimate: Estimate, parameter: int) -> None:
    """Make the gradient that of one parameter."""
    for i in range(PARAMETERS):
        estimate.gradient[i] = 1.0 if i == parameter else 0.0


def doubt(estimate: Estimate, w: float) -> float:
    """The variance of the frequency response at w radians a tick, over its size squared.

    log G = log B - log A - j w dead_time. Its real part is the gain, its imaginary part the phase.
    """
    plant = estimate.plant
    g = estimate.gradient
    a_real = plant.a0 - plant.a2 * w * w
    a_imaginary = plant.a1 * w
    a_size = a_real * a_real + a_imaginary * a_imaginary + TINY
    b_imaginary = plant.b1 * w
    b_size = plant.b0 * plant.b0 + b_imaginary * b_imaginary + TINY
    total = 0.0
    for phase in range(2):
        g[B1] = w * (plant.b0 if phase else b_imaginary) / b_size
        g[FRICTION] = 0.0
        g[A1] = -w * (a_real if phase else a_imaginary) / a_size
        g[A0] = (a_imaginary if phase else -a_real) / a_size
        g[B0] = (-b_imaginary if phase else plant.b0) / b_size
        g[DEAD_TIME] = -w if phase else 0.0
        total += variance_along(estimate)
    return total
