"""Whether an estimate is good enough to be called the plant, and if not, why."""

from uloopid.estimators.factor import TINY
from uloopid.models.process.estimate import Estimate, doubt
from uloopid.models.process.survey import Survey
from uloopid.models.process.transfer import OF_RATE, Transfer

SOUND, NO_DRIVE, NO_ANSWER, UNSETTLED, OPEN_GAIN, VAGUE = 0, 1, 2, 3, 4, 5

# At three standard deviations, the sign is sure.
ANSWERED = 0.3**2
# A sound estimate is three standard deviations short of being 20% wrong. Over few moves of y the
# deviation is itself unsure, and must be smaller.
D0 = 0.03
D1 = 0.005
D2 = 0.07
# A load that went with y is the gain's error in disguise, or chance: it counts for a quarter.
BIAS = 0.25**2
# A response is over after this many time constants.
SETTLING = 3.0
SHARP = 0.01**2
SPARE = 8.0
# An integrator is a lag too slow to show. It must have had this many times the rest to show in,
# and lags of ten ticks may have gone unseen.
PERSISTENCE = 20.0
UNSEEN_LAG = 10.0
# A plant that cannot rest is known only from y going there and back, in ranges.
THERE_AND_BACK = 2.0
# An instability this many times quicker than y ever moved could not have been held.
WILD = 8.0
# Errors of ten times their variance mean that the drift has yet to catch up with them.
UNEXPLAINED = 10.0
# Plants closer than this are the same to a controller.
SAME = 0.08**2


def judge(estimate: Estimate, survey: Survey) -> int:
    """Sets the estimate's doubt, too."""
    plant = estimate.plant
    w = 1.0 / estimate.pace
    moves = survey.travel / survey.y_range
    estimate.doubt = min(doubt(estimate, w), doubt(estimate, 3.0 * w))
    wild = WILD * w
    if not estimate.doubt < ANSWERED or plant.a1 < -wild or _a(plant, plant.a0, wild) < 0.0:
        return NO_ANSWER
    if plant.a0 > 0.0 and plant.a1 > 0.0:
        pole = plant.a0 / plant.a1
        bias = estimate.bias / (plant.a0 - estimate.bias + TINY)
        both = doubt(estimate, 0.0) + doubt(estimate, min(pole, w))
        estimate.doubt = max(0.5 * both, BIAS * bias * bias)
        if (
            survey.duration * pole < (SETTLING if estimate.doubt > SHARP else 1.0)
            or survey.duration * w < 1.5
        ):
            return OPEN_GAIN
    elif plant.direction == OF_RATE and moves > 1.2:
        pass
    elif moves < THERE_AND_BACK and not (estimate.at_rest and plant.a0 == 0.0):
        return OPEN_GAIN
    elif plant.a0 == 0.0:
        lag = plant.a2 / max(plant.a1, 4.0 * w)
        if survey.duration < PERSISTENCE * (lag + plant.dead_time + UNSEEN_LAG):
            return OPEN_GAIN
    if not estimate.converged or estimate.variance > UNEXPLAINED:
        return UNSETTLED
    limit = min(D0 + D1 * moves, D2)
    if survey.feedback != 0.0 and moves < 1.5 and survey.duration * w < 6.0:
        limit = 0.01
    return SOUND if estimate.doubt < limit * limit and estimate.spare >= SPARE else VAGUE


def _a(plant: Transfer, a0: float, s: float) -> float:
    return a0 + s * (plant.a1 + s * plant.a2)


def _inverse(plant: Transfer, a0: float, s: float) -> float:
    """1 / G at a real s, where it weighs the step response by exp(-s t)."""
    return _a(plant, a0, s) * (1.0 + s * plant.dead_time) / (plant.b0 + s * plant.b1 + TINY)


def differ(estimate: Estimate, other: Estimate) -> bool:
    """By more than matters, and than three standard deviations; quickly or slowly."""
    plant = estimate.plant
    least = max(SAME, 9.0 * (estimate.doubt + other.doubt))
    s = 1.0 / estimate.pace
    for _ in range(2):
        gap = _inverse(plant, plant.a0, s) - _inverse(other.plant, other.plant.a0, s)
        size = _inverse(plant, abs(plant.a0), s)
        if gap * gap > least * size * size:
            return True
        s *= 0.1
    return False
