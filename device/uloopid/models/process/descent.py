"""The Gauss-Newton step that follows a pass."""

from uloopid.estimators.factor import TINY, add_row
from uloopid.estimators.solution import solve
from uloopid.kernel import vector
from uloopid.models.process.fit import (
    A0,
    A1,
    B0,
    DEAD_TIME,
    FRICTION,
    PARAMETERS,
    Fit,
    is_free,
    move,
    variance_of,
)
from uloopid.models.process.history import NEVER
from uloopid.models.process.predictor import Predictor, finish, log
from uloopid.models.process.survey import Survey

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

# What a parameter must add to twice the log-likelihood. Chance adds as much once in 2,000 tries.
EARNED = 12.0
# A pole that grows less than e^3 times over the whole history has shown no instability.
GROWTH = 3.0
# A pole above this, a tick, is over before the next reading.
FASTEST = 4.0
SHOWN = 4.0
NEAR = 0.5
PRICE = 0.25
NOISE_ROWS = 2.0
FALL = 16.0
RISE = 3000.0
LEAST_DRIFT = 5e-7
MOST_DRIFT = 10.0
DRIFT_PROMISE = 6.0
CAUTION = 0.5
PINNED = 1e6


class Descent:
    step: "Vector"
    share: float = 1.0  # of the step, as taken
    left: float = 0.0  # the sum of squares that the whole step should leave
    stalled: bool = False
    drift: float = 0.0  # before it
    integrators: int = 0  # after the step

    def __init__(self) -> None:
        self.step = vector(PARAMETERS)


def _pin(descent: Descent, fit: Fit, parameter: int, value: float) -> None:
    """Solve again, for the best step that takes this parameter from `value` to 0."""
    weight = PINNED * fit.information.d[parameter]
    row = fit.gradient
    for j in range(PARAMETERS):
        row[j] = 1.0 if j == parameter else 0.0
    row[PARAMETERS] = -value
    weight = add_row(fit.information, row, parameter, weight)
    descent.left += weight * row[PARAMETERS] * row[PARAMETERS]
    solve(fit.information, PARAMETERS, PARAMETERS, descent.step)


def score(fit: Fit, predictor: Predictor, survey: Survey) -> None:
    """Give the fit what its pass has found."""
    plant = fit.plant
    rows = float(predictor.rows)
    squares = predictor.squares + 1e-6
    # On a plant not quite of our form any parameter helps a little, the more the more rows.
    price = max(EARNED, PRICE * rows)
    fit.cost = rows * log(squares) + predictor.logarithm + log(predictor.product)
    spare = rows - (0.0 if fit.at_rest else 2.0)
    for j in range(PARAMETERS):
        if is_free(fit, j):
            fit.cost += price
            spare -= 1.0
    fit.cost += 0.0 if fit.at_rest else EARNED
    fit.cost += (SHOWN if plant.a0 != 0.0 else 0.0) + (SHOWN if plant.a1 != 0.0 else 0.0)
    if plant.b0 * survey.history.feedback > 0.0:
        fit.cost = NEVER
    fit.variance = (squares + NOISE_ROWS * min(1.0, 10.0 * squares / rows)) / max(spare, 1.0)
    fit.converged = False
    shift = fit.information.U[DEAD_TIME][PARAMETERS]
    evidence = shift * shift * fit.information.d[DEAD_TIME]
    fit.feedback = plant.dead_time + shift < -0.5 and evidence > squares - predictor.explained
    finish(predictor, survey.history, fit)
    fit.time = survey.now


def plan(descent: Descent, fit: Fit, predictor: Predictor, duration: float) -> float:
    """Find the best step to a plant that is causal, and integrates unless the data show otherwise.

    Returns how far it promises to bring the cost down.
    """
    plant = fit.plant
    step = descent.step
    rows = float(predictor.rows)
    squares = predictor.squares + 1e-6
    descent.left = max(squares - predictor.explained, 1e-3 * squares)
    descent.integrators = 0
    for j in range(PARAMETERS):
        step[j] = 0.0
    solve(fit.information, PARAMETERS, PARAMETERS, step)
    if plant.dead_time + step[DEAD_TIME] < 0.0:
        _pin(descent, fit, DEAD_TIME, plant.dead_time)
    if plant.friction + step[FRICTION] < 0.0:
        _pin(descent, fit, FRICTION, plant.friction)
    rate = GROWTH / duration
    # Far from the answer, the errors say little of what is significant.
    shown = SHOWN * descent.left / squares if descent.left > NEAR * squares else 0.0
    a1 = plant.a1 + step[A1]
    a0 = plant.a0 + step[A0]
    if a0 * a0 < shown * variance_of(fit, A0) or -rate * (abs(a1) + plant.a2 * rate) < a0 < 0.0:
        _pin(descent, fit, A0, plant.a0)
        descent.integrators = 1
        a1 = plant.a1 + step[A1]
        if plant.a2 != 0.0 and (a1 * a1 < shown * variance_of(fit, A1) or -rate < a1 < 0.0):
            _pin(descent, fit, A1, plant.a1)
            descent.integrators = 2
    promise = rows * log(squares / descent.left)
    promise += SHOWN * float(descent.integrators)
    promise -= (SHOWN if plant.a0 == 0.0 else 0.0) + (SHOWN if plant.a1 == 0.0 else 0.0)

    # What the noise leaves unexplained is put down to the load.
    variance = descent.left / max(rows - 3.0, 1.0)
    variance = min(max(variance, min(1.0, CAUTION * squares / max(rows - 3.0, 1.0))), 1e9)
    share = max(1.0 - predictor.noise_share / rows, 0.01)
    factor = max((variance - 1.0 + share) / share, 0.0)
    factor = min(max(factor * min(factor, 1.0), 1.0 / FALL), RISE)
    descent.drift = fit.drift
    if descent.stalled:
        return promise
    fit.drift = min(max(fit.drift * factor, LEAST_DRIFT), MOST_DRIFT)
    if variance > 3.0 or (share > 0.5 and fit.drift < 0.3 * descent.drift):
        promise += DRIFT_PROMISE
    return promise


def take_step(descent: Descent, fit: Fit) -> None:
    """Scaling A and B alike leaves the plant as it is, so only the step across A counts.

    That part is what is kept within bounds: a step along A stands for a change of its top term.
    """
    plant = fit.plant
    step = descent.step
    w = 1.0 / fit.pace
    along = plant.a1 * step[A1] * w * w + plant.a0 * step[A0]
    along /= plant.a0 * plant.a0 + w * w * (plant.a1 * plant.a1 + plant.a2 * w * w)
    reach = 0.5 * fit.pace + 0.25 * plant.dead_time
    limit = min(1.0, reach / (abs(step[DEAD_TIME]) + TINY))
    if along > 0.7:
        limit = min(limit, 0.7 / along)
    share = 1.0 / (1.0 - limit * along)
    if descent.integrators > 0:
        step[A0] = -plant.a0 / (share * limit)
    if descent.integrators > 1:
        step[A1] = -plant.a1 / (share * limit)
    for j in range(PARAMETERS):
        step[j] *= limit * share
    step[DEAD_TIME] /= share
    # Friction acts through b0, so it is their product that the step is straight in.
    b0 = plant.b0 + step[B0]
    step[FRICTION] *= plant.b0 / b0 if plant.b0 * b0 > 0.0 else 0.0
    descent.share = 1.0
    move(plant, step, 1.0)
    quickest = plant.a1 if plant.a2 != 0.0 else plant.a0
    if quickest > FASTEST:
        quickest = FASTEST / quickest
        plant.a1 = FASTEST if plant.a2 != 0.0 else 1.0
        plant.a0 *= quickest
        plant.b0 *= quickest
        plant.b1 *= quickest
    if descent.integrators > 0:
        plant.a0 = 0.0
    if descent.integrators > 1:
        plant.a1 = 0.0


def retreat(descent: Descent, fit: Fit) -> None:
    """Take back most of a step that did not help."""
    move(fit.plant, descent.step, -0.7 * descent.share)
    descent.share *= 0.3
    fit.drift = descent.drift
    descent.stalled = True
