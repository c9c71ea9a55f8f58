"""Whether an estimate is good enough to be called the plant, and if not, why."""

from uloopid.estimators.factor import TINY
from uloopid.models.process.estimate import Estimate, doubt
from uloopid.models.process.survey import Survey, seems_switched_on
from uloopid.models.process.transfer import OF_RATE, Transfer

SOUND, NO_DRIVE, NO_ANSWER, UNSETTLED, OPEN_GAIN, VAGUE, INSTANT = 0, 1, 2, 3, 4, 5, 6

# At three standard deviations, the sign is sure.
ANSWERED = 0.3**2
# Where y has gone less than this share of its range, the range is its noise.
MOVED = 0.3
# A sound estimate is three standard deviations short of being 20% wrong. Over few moves of y the
# deviation is itself unsure, and must be smaller.
FIRST_DEVIATION = 0.04
DEVIATION_A_MOVE = 0.005
MOST_DEVIATION = 0.07
# One move of y cannot tell the gain from a load that drifted with it, unless it is fitted this
# sharply, or is followed by a rest of this many paces.
SHARP = 0.01
ONE_MOVE = 1.5
LONG_REST = 6.0
# With fewer rows to spare than this, the errors' variance may be a third of the truth.
SPARE = 8.0
# A load that went with y is the gain's error in disguise, or chance: it counts for a quarter.
BIAS = 0.25**2
# A response is over after this many time constants; a sharp fit foresees its end after one.
SETTLING = 3.0
# Whatever the fit says, y is still on its way until it has moved for this many paces.
LEVELLED = 1.5
# An integrator is a lag too slow to show. It must have had this many times the rest to show in,
# and lags of ten ticks may have gone unseen.
PERSISTENCE = 20.0
UNSEEN_LAG = 10.0
# A plant that cannot rest is known only from y going there and back, in ranges.
THERE_AND_BACK = 2.0
# An instability this many times quicker than y ever moved could not have been held.
WILD = 8.0
# Nor can any loop hold, with a margin, one whose pole times its dead time is over this (Astrom).
HOLDABLE = 0.326
# Errors of ten times their variance mean that the drift has yet to catch up with them.
UNEXPLAINED = 10.0
# An instability lets a load explain any move, so it may need only a tenth of the range a pace.
ADRIFT = 0.1**2
# A lag of about a tick stands in for whatever the model cannot follow, unless it leaves
# next to nothing to put down to drift.
QUICKEST = 0.8
CALM = 1e-5
# No lag moves y by this share of its range on the very tick that u jumps.
LEAP = 0.25
# Plants closer than this are the same to a controller.
SAME = 0.08**2


def _is_open(estimate: Estimate, survey: Survey, moves: float) -> bool:
    """Too little has been seen to say where y ends up."""
    plant = estimate.plant
    if moves < ONE_MOVE and not estimate.switched_on and seems_switched_on(survey):
        # The one move may answer a step that this estimate does not know of.
        return True
    paces = survey.duration / estimate.pace
    if plant.a0 > 0.0 and plant.a1 > 0.0:
        lags = SETTLING if estimate.doubt > SHARP * SHARP else 1.0
        return survey.duration * plant.a0 < lags * plant.a1 or paces < LEVELLED
    if plant.direction == OF_RATE and moves > ONE_MOVE:
        return False
    if plant.a0 != 0.0:
        return moves < THERE_AND_BACK
    lag = plant.a2 / max(plant.a1, 4.0 / estimate.pace)
    hasty = survey.duration < PERSISTENCE * (lag + plant.dead_time + UNSEEN_LAG)
    return hasty or (moves < THERE_AND_BACK and not estimate.at_rest)


def judge(estimate: Estimate, survey: Survey) -> int:
    """Sets the estimate's doubt, too."""
    plant = estimate.plant
    w = 1.0 / estimate.pace
    estimate.doubt = min(doubt(estimate, w), doubt(estimate, 3.0 * w))
    wild = min(WILD * w, HOLDABLE / (plant.dead_time + TINY))
    if not estimate.doubt < ANSWERED or plant.a1 < -wild or _a(plant, plant.a0, wild) < 0.0:
        return NO_ANSWER
    if plant.a0 > 0.0 and plant.a1 > 0.0:
        bias = estimate.bias / (plant.a0 - estimate.bias + TINY)
        both = doubt(estimate, 0.0) + doubt(estimate, min(plant.a0 / plant.a1, w))
        estimate.doubt = max(0.5 * both, BIAS * bias * bias)
    moves = survey.travel / survey.y_range
    if _is_open(estimate, survey, moves):
        return OPEN_GAIN
    adrift = plant.a0 < 0.0 and estimate.drift > ADRIFT
    if not estimate.converged or estimate.variance > UNEXPLAINED or adrift:
        return UNSETTLED
    pole = plant.a0 / plant.a1 if plant.a0 > 0.0 and plant.a1 > plant.a2 else 0.0
    pole = plant.a1 if plant.a0 == 0.0 and estimate.has_zero else pole
    leap = survey.u_range * (survey.feedthrough if plant.b0 > 0.0 else -survey.feedthrough)
    if leap > LEAP * survey.y_range or (pole > QUICKEST and estimate.drift > CALM):
        return INSTANT
    limit = min(FIRST_DEVIATION + DEVIATION_A_MOVE * moves, MOST_DEVIATION)
    if survey.feedback != 0.0 and moves < ONE_MOVE and survey.duration * w < LONG_REST:
        limit = SHARP
    enough = moves > MOVED and estimate.spare >= SPARE
    return SOUND if enough and estimate.doubt < limit * limit else VAGUE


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
