"""The plants that challenge the best one so far. Each differs from it in one thing."""

from uloopid.models.process.fit import Fit
from uloopid.models.process.survey import Survey
from uloopid.models.process.transfer import NO_FRICTION, OF_RATE, OF_U, OF_Y, Transfer

# The trials, in their order. The first two begin every round, and one of the others ends it.
REFINE, DRIFT, ORDER, COULOMB, DEAD_BAND, RECENT, ZERO, START, AFRESH = 0, 1, 2, 3, 4, 5, 6, 7, 8

# The load's variance is tried in steps of this factor, between these bounds.
DRIFT_STEP = 16.0
LEAST_DRIFT = 1e-8
MOST_DRIFT = 0.1
# So much drift makes the predictor follow y, and a step from any start a linear regression.
FIRST_DRIFT = 0.01
# Starts for the dead time: 0, then from a quarter of the pace, doubling.
GUESSES = 7


def start_afresh(fit: Fit, survey: Survey, attempt: int) -> None:
    plant = fit.plant
    pace = survey.history.pace
    plant.a2 = plant.b1 = plant.b0 = plant.friction = 0.0
    plant.a1 = 1.0
    plant.a0 = 1.0 / pace
    plant.direction = NO_FRICTION
    plant.dead_time = 0.125 * pace * float((1 << (attempt >> 1)) & ~1)
    fit.has_zero = False
    fit.at_rest = not survey.history.cut
    fit.drift = FIRST_DRIFT
    fit.variance = 1.0
    if attempt & 1:
        _add_lag(plant, 0.5 * pace)


def _add_lag(plant: Transfer, lag: float) -> None:
    """One lag becomes two: the plant over (lag s + 1)."""
    plant.a2 = 1.0
    plant.a1 = plant.a0 + 1.0 / lag
    plant.a0 /= lag
    plant.b0 /= lag


def _drop_lag(fit: Fit) -> None:
    """Two lags become one, and the quicker of them dead time."""
    plant = fit.plant
    plant.dead_time += min(1.0 / plant.a1, 0.5 * fit.pace)
    plant.a0 /= plant.a1
    plant.b0 /= plant.a1
    plant.a2 = plant.b1 = 0.0
    plant.a1 = 1.0
    fit.has_zero = False


def _vary_order(fit: Fit) -> bool:
    plant = fit.plant
    if plant.a2 == 0.0:
        lag = max(0.5 * plant.dead_time, 0.03 * fit.pace + 0.5)
        plant.dead_time = max(plant.dead_time - lag, 0.0)
        _add_lag(plant, lag)
    elif plant.a1 > 0.0:
        _drop_lag(fit)
    else:
        return False
    return True


def _vary_zero(fit: Fit, second_mass: bool) -> bool:
    plant = fit.plant
    if fit.has_zero or (plant.a2 != 0.0 and not (second_mass and plant.a1 > 0.0)):
        plant.b1 = 0.0
        fit.has_zero = not fit.has_zero
        return True
    # A second mass is a slow lag that a zero half cancels.
    if plant.a2 != 0.0:
        _drop_lag(fit)
    plant.a0 = max(plant.a0, 0.5 / fit.pace) * 1.5
    lag = 8.0 / plant.a0
    _add_lag(plant, lag)
    plant.b1 = plant.b0 * lag
    plant.b0 *= 1.5
    fit.has_zero = True
    return True


def vary(fit: Fit, survey: Survey, trial: int, turn: int) -> bool:
    """Make the fit the start of this trial. False where the trial has no sense."""
    plant = fit.plant
    history = survey.history
    if trial == DRIFT:
        fit.drift *= DRIFT_STEP if turn & 1 else 1.0 / DRIFT_STEP
        return LEAST_DRIFT < fit.drift < MOST_DRIFT * DRIFT_STEP
    if trial == ORDER:
        return _vary_order(fit)
    if trial == ZERO:
        return _vary_zero(fit, turn & 1 == 0)
    if trial == START:
        fit.at_rest = not fit.at_rest
        return not history.cut
    if trial == AFRESH:
        start_afresh(fit, survey, turn)
        return plant.dead_time < survey.duration
    if trial == RECENT:
        fit.at_rest = False
        return True
    direction = OF_U
    signal = history.u
    if trial == COULOMB:
        # Where the plant is all but an integrator, y is a position and its rate the speed.
        direction = OF_RATE if plant.a0 * fit.pace < 0.2 * plant.a1 or plant.a0 <= 0.0 else OF_Y
        signal = history.y if direction == OF_Y else signal
    if plant.direction == direction:
        plant.direction = NO_FRICTION
        plant.friction = 0.0
        return True
    plant.direction = direction
    # Friction shows only where the signal comes to 0.
    margin = 0.1 * (signal.high - signal.low)
    return direction == OF_RATE or signal.low - margin < 0.0 < signal.high + margin
