"""The plants that challenge the best one so far. Most differ from it in one thing.

Each function makes an estimate the start of a trial. `turn` varies that start from one time to the
next, and the result is the number of passes that it needs to show its worth: 0 if it has no sense.
"""

from uloopid.models.process.estimate import Estimate
from uloopid.models.process.survey import (
    LED,
    Survey,
    seems_switched_on,
    seen_at_rest,
    until_y_moved,
)
from uloopid.models.process.transfer import NO_FRICTION, OF_RATE, OF_U, OF_Y, Transfer

# The trials. The first begins every round, and the rivals follow in this order.
REFINE, ORDER, STEADY, COUNTS, COULOMB, DEAD_BAND, STICTION = 0, 1, 2, 3, 4, 5, 6
START, AFRESH, ZERO, RECENT = 7, 8, 9, 10

NEAR_PASSES = 1
FAR_PASSES = 4
MOST_PASSES = 8
# So much drift makes the predictor follow y, and a step from any start a linear regression.
FIRST_DRIFT = 0.1
# A second mass shows in where y settles, which a predictor that expects drift ignores.
STILL = 0.001
# Friction under this share of u's range may be chance.
SLIGHT = 0.03
# Less drift than this leaves the fit much as none would.
DRIFTING = 2e-5
# Half a history has too few steps to be fitted, with fewer blocks than this in the whole.
HALVABLE = 40


def _add_lag(plant: Transfer, lag: float) -> None:
    """One lag becomes two: the plant over (lag s + 1)."""
    plant.a2 = 1.0
    plant.a1 = plant.a0 + 1.0 / lag
    plant.a0 /= lag
    plant.b0 /= lag


def _drop_lag(estimate: Estimate) -> None:
    """Two lags become one, and the quicker of them dead time."""
    plant = estimate.plant
    plant.dead_time += min(1.0 / plant.a1, 0.5 * estimate.pace)
    plant.a0 /= plant.a1
    plant.b0 /= plant.a1
    plant.a2 = plant.b1 = 0.0
    plant.a1 = 1.0
    estimate.has_zero = False


def start_afresh(estimate: Estimate, survey: Survey, turn: int) -> int:
    """One lag or two, in turn with the dead time that y showed, none, and ever longer ones."""
    plant = estimate.plant
    pace = survey.history.pace
    plant.a2 = plant.b1 = plant.b0 = plant.friction = 0.0
    plant.a1 = 1.0
    plant.a0 = 1.0 / pace
    plant.direction = NO_FRICTION
    estimate.has_zero = estimate.steady = False
    estimate.at_rest = survey.lead > LED * survey.u_range and seen_at_rest(survey)
    estimate.switched_on = turn & 2 == 0 and seems_switched_on(survey)
    estimate.at_rest = estimate.at_rest or estimate.switched_on
    estimate.drift = FIRST_DRIFT
    estimate.variance = 1.0
    latency = until_y_moved(survey) if estimate.switched_on else survey.latency
    plant.dead_time = latency if estimate.at_rest and turn & 6 == 0 else 0.0
    if turn & 4:
        plant.dead_time = 0.25 * pace * float(1 << (turn >> 2 & 2 | turn >> 1 & 1))
    if turn & 1:
        _add_lag(plant, 0.2 * pace)
        estimate.drift = 10.0 * FIRST_DRIFT
    return FAR_PASSES if plant.dead_time < survey.duration else 0


def _vary_order(estimate: Estimate, turn: int) -> int:
    plant = estimate.plant
    if plant.a2 == 0.0:
        lag = max(0.5 * plant.dead_time, (0.2 if turn & 3 == 3 else 0.03) * estimate.pace + 0.5)
        plant.dead_time = max(plant.dead_time - lag, 0.0)
        if turn & 1:
            plant.a0 = max(plant.a0, 0.5 / estimate.pace)
            # A lag taken out of the dead time is no second mass, and leaves the drift as it is.
            estimate.drift *= STILL if lag > plant.dead_time else 1.0
        _add_lag(plant, lag)
        return NEAR_PASSES + 1 + (turn & 1)
    elif plant.a1 > 0.0:
        _drop_lag(estimate)
    else:
        return 0
    return NEAR_PASSES + 1


def _vary_zero(estimate: Estimate, turn: int) -> int:
    """A second mass is a lag that a zero half cancels. It may be the quicker or the slower one."""
    plant = estimate.plant
    if plant.direction == OF_RATE:
        return 0
    if plant.a2 != 0.0:
        if turn & 3 == 0 or plant.a1 <= 0.0:
            plant.b1 = 0.0
            estimate.has_zero = not estimate.has_zero
            return NEAR_PASSES + 1
        _drop_lag(estimate)
    lag = estimate.pace * (0.05 if turn & 2 else 0.2)
    if turn & 1 == 0:
        lag = (30.0 if turn & 4 else 8.0) / max(plant.a0, 0.5 / estimate.pace)
    _add_lag(plant, lag)
    plant.b1 = plant.b0 * lag * (1.5 if turn & 1 else 1.0)
    plant.b0 *= 1.0 if turn & 1 else 2.0
    estimate.has_zero = True
    estimate.drift *= STILL
    return FAR_PASSES


def _vary_friction(estimate: Estimate, survey: Survey, direction: int, turn: int) -> int:
    plant = estimate.plant
    if plant.direction == direction:
        # A history that cannot show friction does not show that there is none.
        slight = plant.friction < SLIGHT * survey.u_range
        plant.direction = NO_FRICTION
        plant.friction = 0.0
        return NEAR_PASSES if slight else 0
    # Friction shows only where its signal comes near 0; a position's drive must take both signs.
    low = survey.history.y.low if direction == OF_Y else survey.history.u.low
    size = survey.y_range if direction == OF_Y else survey.u_range
    if abs(low / size + 0.5) > (0.45 if direction == OF_RATE else 0.6):
        return 0
    passes = NEAR_PASSES if plant.friction == 0.0 else FAR_PASSES
    lingers = plant.dead_time > 0.05 * estimate.pace
    if direction == OF_RATE:
        if plant.a2 == 0.0:
            _vary_order(estimate, 3)
        plant.a0 = plant.b1 = 0.0
        plant.a1 = 2.0 / estimate.pace
        plant.dead_time = min(plant.dead_time, 0.05 * estimate.pace)
        estimate.has_zero = False
        # A position is stuck most of the time, with u just short of moving it.
        plant.friction = 0.8 * survey.drive / survey.ticks
        passes = FAR_PASSES
    elif direction == OF_U and turn & 1 and estimate.at_rest and lingers:
        # A ramp's way through a dead band passes for dead time.
        passes = start_afresh(estimate, survey, 2 if plant.a2 == 0.0 else 3)
        plant.friction = 0.7 * survey.lead
    plant.direction = direction
    return passes


def vary(estimate: Estimate, survey: Survey, trial: int, turn: int) -> int:
    if trial == ORDER:
        return _vary_order(estimate, turn)
    if trial == STEADY:
        estimate.steady = not estimate.steady
        # Under feedback a load that is taken for steady biases the fit, and the cost cannot tell.
        return NEAR_PASSES + 1 if estimate.drift > DRIFTING and survey.feedback == 0.0 else 0
    if trial == COUNTS:
        estimate.counted = not estimate.counted
        # A counter leaves smaller errors than its jitter would suggest.
        return NEAR_PASSES if (estimate.variance < 1.0) == estimate.counted else 0
    if trial <= STICTION:
        return _vary_friction(estimate, survey, OF_Y + trial - COULOMB, turn)
    if trial == START:
        if not estimate.switched_on and turn & 1 == 0 and seems_switched_on(survey):
            return start_afresh(estimate, survey, 1)
        estimate.at_rest = not estimate.at_rest
        estimate.switched_on = False
        return 0 if survey.history.cut else NEAR_PASSES
    if trial == AFRESH:
        return start_afresh(estimate, survey, turn)
    if trial == ZERO:
        return _vary_zero(estimate, turn)
    estimate.at_rest = False
    return MOST_PASSES if survey.history.count >= HALVABLE else 0
