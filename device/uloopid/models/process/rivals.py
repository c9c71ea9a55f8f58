"""The plants that challenge the best one so far. Each differs from it in one thing."""

from uloopid.models.process.fit import Fit
from uloopid.models.process.survey import Survey
from uloopid.models.process.transfer import NO_FRICTION, OF_RATE, OF_U, OF_Y, Transfer

# The trials, in their order. The first two begin every round, and one of the others ends it.
REFINE, ORDER, DEAD_BAND, COULOMB, STICTION, START, AFRESH, ZERO, RECENT = 0, 1, 2, 3, 4, 5, 6, 7, 8

# So much drift makes the predictor follow y, and a step from any start a linear regression.
FIRST_DRIFT = 0.1
# Starts for the dead time: 0, then from a quarter of the pace, doubling.
LED = 0.1
GUESSES = 7


def start_afresh(fit: Fit, survey: Survey, attempt: int) -> None:
    plant = fit.plant
    pace = survey.history.pace
    plant.a2 = plant.b1 = plant.b0 = plant.friction = 0.0
    plant.a1 = 1.0
    plant.a0 = 1.0 / pace
    plant.direction = NO_FRICTION
    fit.has_zero = False
    fit.at_rest = (
        survey.lead > LED * (survey.history.u.high - survey.history.u.low)
        and not survey.history.cut
    )
    plant.dead_time = survey.latency if fit.at_rest and attempt & 6 == 0 else 0.0
    if attempt & 4:
        plant.dead_time = 0.25 * pace * float(1 << (attempt >> 2 & 6 | attempt >> 1 & 1))
    fit.drift = FIRST_DRIFT
    fit.variance = 1.0
    if attempt & 1:
        _add_lag(plant, 0.2 * pace)
        fit.drift = 1.0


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


def _vary_order(fit: Fit, turn: int) -> bool:
    plant = fit.plant
    if plant.a2 == 0.0:
        lag = max(0.5 * plant.dead_time, (0.2 if turn & 3 == 3 else 0.03) * fit.pace + 0.5)
        plant.dead_time = max(plant.dead_time - lag, 0.0)
        _add_lag(plant, lag)
    elif plant.a1 > 0.0:
        _drop_lag(fit)
    else:
        return False
    return True


def _vary_zero(fit: Fit, turn: int) -> bool:
    plant = fit.plant
    if plant.a2 != 0.0 and (turn & 3 == 0 or plant.a1 <= 0.0):
        plant.b1 = 0.0
        fit.has_zero = not fit.has_zero
        return True
    # A second mass is a lag that a zero half cancels. It may be the slower or the quicker one.
    if plant.a2 != 0.0:
        _drop_lag(fit)
    if turn & 1:
        lag = fit.pace * (0.05 if turn & 2 else 0.2)
        _add_lag(plant, lag)
        plant.b1 = 1.5 * lag * plant.b0
    else:
        lag = (30.0 if turn & 4 else 8.0) / max(plant.a0, 0.5 / fit.pace)
        _add_lag(plant, lag)
        plant.b1 = plant.b0 * lag
        plant.b0 *= 2.0
    fit.has_zero = True
    return True


def vary(fit: Fit, survey: Survey, trial: int, turn: int) -> bool:
    """Make the fit the start of this trial. False where the trial has no sense."""
    plant = fit.plant
    history = survey.history
    if trial == ORDER:
        return _vary_order(fit, turn)
    if trial == ZERO:
        return _vary_zero(fit, turn)
    if trial == START:
        fit.at_rest = not fit.at_rest
        return not history.cut
    if trial == AFRESH:
        start_afresh(fit, survey, turn)
        return plant.dead_time < survey.duration
    if trial == RECENT:
        fit.at_rest = False
        return history.count >= 40
    direction = OF_U + trial - DEAD_BAND
    if plant.direction == direction:
        plant.direction = NO_FRICTION
        plant.friction = 0.0
        return True
    plant.direction = direction
    if direction == OF_RATE:
        plant.a0 = 0.0
        plant.friction = 0.8 * survey.drive / survey.ticks
    elif direction == OF_U and turn & 1 and fit.at_rest:
        start_afresh(fit, survey, 2 if plant.a2 == 0.0 else 3)
        plant.direction = direction
        plant.friction = 0.7 * survey.lead
    # Friction shows only where its signal comes to 0.
    signal_low = history.y.low if direction == OF_Y else history.u.low
    signal_high = history.y.high if direction == OF_Y else history.u.high
    margin = (-0.05 if direction == OF_RATE else 0.1) * (signal_high - signal_low)
    return signal_low - margin < 0.0 < signal_high + margin
