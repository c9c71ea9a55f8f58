"""The Gauss-Newton step that follows a pass."""

from uloopid.estimators.factor import TINY, add_row, solve
from uloopid.kernel import vector
from uloopid.models.process.fit import (
    A0,
    A1,
    DEAD_TIME,
    FRICTION,
    PARAMETERS,
    Fit,
    move,
    variance_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

# What a parameter must add to twice the log-likelihood. Chance adds as much once in 2,000 tries.
EARNED = 12.0
# A pole that grows less than e^3 times over the whole history has shown no instability.
GROWTH = 3.0
# A pole above this, a tick, is over before the next reading.
FASTEST = 4.0
PINNED = 1e6


class Descent:
    step: "Vector"
    share: float = 1.0  # of the step, as taken
    gain: float = 0.0  # the fall in the sum of squares that the whole step promises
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
    descent.gain -= weight * row[PARAMETERS] * row[PARAMETERS]
    solve(fit.information, PARAMETERS, PARAMETERS, descent.step)


def plan(descent: Descent, fit: Fit, explained: float, duration: float) -> None:
    """The best step to a plant that is causal, and integrates unless the data show otherwise."""
    plant = fit.plant
    step = descent.step
    descent.gain = explained
    descent.integrators = 0
    for j in range(PARAMETERS):
        step[j] = 0.0
    solve(fit.information, PARAMETERS, PARAMETERS, step)
    if plant.dead_time + step[DEAD_TIME] < 0.0:
        _pin(descent, fit, DEAD_TIME, plant.dead_time)
    rate = GROWTH / duration
    a1 = plant.a1 + step[A1]
    a0 = plant.a0 + step[A0]
    if a0 * a0 < EARNED * variance_of(fit, A0) or -rate * (abs(a1) + plant.a2 * rate) < a0 < 0.0:
        _pin(descent, fit, A0, plant.a0)
        descent.integrators = 1
        a1 = plant.a1 + step[A1]
        if plant.a2 != 0.0 and (a1 * a1 < EARNED * variance_of(fit, A1) or -rate < a1 < 0.0):
            _pin(descent, fit, A1, plant.a1)
            descent.integrators = 2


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
    step[FRICTION] /= share
    descent.share = 1.0
    move(plant, step, 1.0)
    if descent.integrators > 0:
        plant.a0 = 0.0
    if descent.integrators > 1:
        plant.a1 = 0.0


def retreat(descent: Descent, fit: Fit) -> None:
    """Take back most of a step that did not help."""
    move(fit.plant, descent.step, -0.7 * descent.share)
    descent.share *= 0.3
