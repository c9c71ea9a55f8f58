"""The step that follows a pass: Gauss-Newton for the plant, and matched moments for the drift."""

from uloopid.estimators.factor import TINY, add_row
from uloopid.estimators.solution import solve
from uloopid.kernel import vector
from uloopid.models.process.estimate import (
    A0,
    A1,
    B0,
    B1,
    DEAD_TIME,
    FRICTION,
    PARAMETERS,
    Estimate,
    point_at,
    stiffness,
    variance_along,
)
from uloopid.models.process.likelihood import Pass, misfit, shown
from uloopid.models.process.transfer import OF_RATE, Transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

# A pole that grows less than e^3 times over the whole history has shown no instability.
GROWTH = 3.0
# A pole above this, a tick, is over before the next reading, and has no gradient to come back by.
FASTEST = 4.0
# A bound is a row that outweighs the data by this.
PINNED = 1e6
# A step that leaves less than this share of the squares starts far from the answer.
FAR = 0.6
# No step shrinks a lag by more than this share, and a retreat takes back as much of a step.
MOST = 0.7
# The drift falls slowly, since the predictor is the more forgiving the more there is.
FALL = 16.0
RISE = 3000.0
LEAST_DRIFT = 5e-7
MOST_DRIFT = 10.0
# Errors this many times their variance, or a drift this many times too large, need another pass.
UNMATCHED = 3.0


class Descent:
    step: "Vector"
    left: float = 0.0  # the sum of squares that the whole step should leave
    integrators: int = 0  # after the step
    drift: float = 0.0  # before it
    retreated: bool = False  # from the last step
    stalled: bool = False  # at any time in this trial, so the drift now stays

    def __init__(self) -> None:
        self.step = vector(PARAMETERS)


def _pin(descent: Descent, estimate: Estimate, parameter: int, value: float) -> None:
    """Solve again, for the best step that takes this parameter from `value` to 0."""
    information = estimate.information
    row = estimate.gradient
    point_at(estimate, parameter)
    row[PARAMETERS] = -value
    weight = add_row(information, row, parameter, PINNED * information.d[parameter])
    descent.left += weight * row[PARAMETERS] * row[PARAMETERS]
    solve(information, PARAMETERS, PARAMETERS, descent.step)


def _integrate(
    descent: Descent, estimate: Estimate, parameter: int, value: float, shown: float, mild: float
) -> bool:
    """Pin a term of A that would come to under `shown` variances, or make it `mild`ly unstable."""
    after = value + descent.step[parameter]
    point_at(estimate, parameter)
    if after * after <= shown * variance_along(estimate) or -mild < after < 0.0:
        _pin(descent, estimate, parameter, value)
        descent.integrators += 1
        return True
    return False


def plan(descent: Descent, estimate: Estimate, this: Pass, duration: float) -> float:
    """Find the best step to a plant that is causal, and integrates unless the data show otherwise.

    Returns how far it promises to bring the cost down.
    """
    plant = estimate.plant
    step = descent.step
    descent.left = max(this.squares - this.explained, 1e-3 * this.squares)
    descent.integrators = 0
    for j in range(PARAMETERS):
        step[j] = 0.0
    solve(estimate.information, PARAMETERS, PARAMETERS, step)
    if plant.dead_time + step[DEAD_TIME] < 0.0:
        _pin(descent, estimate, DEAD_TIME, plant.dead_time)
    if plant.friction + step[FRICTION] < 0.0:
        _pin(descent, estimate, FRICTION, plant.friction)
    # Far from the answer, the errors say little of what is significant.
    least = (
        shown(estimate) * descent.left / this.squares if descent.left > FAR * this.squares else 0.0
    )
    rate = GROWTH / duration
    mild = rate * (abs(plant.a1 + step[A1]) + plant.a2 * rate)
    if _integrate(descent, estimate, A0, plant.a0, least, mild) and plant.a2 != 0.0:
        _integrate(descent, estimate, A1, plant.a1, least, rate)
    integrators = (1 if plant.a0 == 0.0 else 0) + (1 if plant.a1 == 0.0 else 0)
    promise = misfit(this, this.squares) - misfit(this, descent.left)
    return promise + shown(estimate) * float(descent.integrators - integrators)


def match_drift(descent: Descent, estimate: Estimate, this: Pass) -> bool:
    """Put down to the load what the noise leaves unexplained. True if that is a large change."""
    descent.drift = estimate.drift
    if descent.stalled:
        return False
    rows = max(this.rows - 3.0, 1.0)
    # A step keeps only part of its promise.
    variance = max(descent.left / rows, min(1.0, 0.5 * this.squares / rows))
    share = max(1.0 - this.noise / (this.rows + TINY), 0.01)
    factor = max((variance - 1.0 + share) / share, 0.0)
    if factor < 1.0:
        # Too much drift also magnifies the noise, which hides half of the excess.
        factor = max(factor * factor, 1.0 / FALL)
    elif descent.left < FAR * this.squares:
        factor = 1.0
    estimate.drift = min(max(estimate.drift * min(factor, RISE), LEAST_DRIFT), MOST_DRIFT)
    return variance > UNMATCHED or (share > 0.5 and UNMATCHED * estimate.drift < descent.drift)


def _move(plant: Transfer, step: "Vector", share: float) -> None:
    plant.b1 += share * step[B1]
    plant.friction = max(plant.friction + share * step[FRICTION], 0.0)
    plant.a1 += share * step[A1]
    plant.a0 += share * step[A0]
    plant.b0 += share * step[B0]
    plant.dead_time = max(plant.dead_time + share * step[DEAD_TIME], 0.0)


def take_step(descent: Descent, estimate: Estimate) -> None:
    """Scaling A and B alike leaves the plant as it is, so only the step across A counts.

    Its part `along` A stands for a change of A's top term, which is held at 1.
    """
    plant = estimate.plant
    step = descent.step
    pace = estimate.pace
    along = plant.a1 * step[A1] / (pace * pace) + plant.a0 * step[A0]
    along /= stiffness(estimate) + TINY
    share = min(1.0, (0.5 * pace + 0.25 * plant.dead_time) / (abs(step[DEAD_TIME]) + TINY))
    if share * along > MOST:
        share = MOST / along
    top = 1.0 - share * along
    step[DEAD_TIME] *= top
    for j in range(PARAMETERS):
        step[j] *= share / top
    # Friction acts through b0, so it is their product that the step is straight in.
    b0 = plant.b0 + step[B0]
    step[FRICTION] *= plant.b0 / b0 if plant.b0 * b0 > 0.0 else 0.0
    if descent.integrators > 0 or plant.direction == OF_RATE:
        step[A0] = -plant.a0
    if descent.integrators > 1:
        step[A1] = -plant.a1
    _move(plant, step, 1.0)
    descent.retreated = False
    excess = (plant.a1 if plant.a2 != 0.0 else plant.a0) / FASTEST
    if excess > 1.0:
        plant.a1 = FASTEST if plant.a2 != 0.0 else 1.0
        plant.a0 /= excess
        plant.b0 /= excess
        plant.b1 /= excess


def retreat(descent: Descent, estimate: Estimate) -> None:
    """Take back most of a step that did not help."""
    _move(estimate.plant, descent.step, -MOST)
    estimate.drift = descent.drift
    descent.retreated = descent.stalled = True
