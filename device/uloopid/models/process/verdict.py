"""Whether a fit is good enough to be called the plant, and if not, why."""

from uloopid.estimators.factor import TINY
from uloopid.models.process.fit import Fit, doubt
from uloopid.models.process.survey import Survey
from uloopid.models.process.transfer import Transfer

SOUND, NO_DRIVE, NO_ANSWER, FEEDBACK, UNSETTLED, OPEN_GAIN, VAGUE = 0, 1, 2, 3, 4, 5, 6

# Variances of the response, over its size squared.
# At three standard deviations, the sign is sure.
ANSWERED = 0.3**2
# Five standard deviations short of being 20% wrong.
DETERMINED = 0.04**2
# Plants closer than this are the same to a controller.
SAME = 0.08**2
# A response is over after this many times its lags and dead time.
BIAS = 0.06
STEEPEST = 8.0
SETTLING = 3.0
# An integrator is a lag too slow to show. It must have had this many times the rest to show in.
PERSISTENCE = 20.0


def judge(fit: Fit, survey: Survey) -> int:
    plant = fit.plant
    fit.doubt = min(doubt(fit, 1.0 / fit.pace), doubt(fit, 3.0 / fit.pace))
    if not fit.doubt < ANSWERED:
        return NO_ANSWER
    if fit.feedback:
        return FEEDBACK
    if plant.a0 > 0.0 and plant.a1 > 0.0:
        fit.doubt = 0.5 * (doubt(fit, min(plant.a0 / plant.a1, 1.0 / fit.pace)) + doubt(fit, 0.0))
        if survey.duration < SETTLING * plant.a1 / plant.a0:
            return OPEN_GAIN
        bias = fit.bias / (plant.a0 - fit.bias)
        fit.doubt = max(fit.doubt, BIAS * bias * bias)
    elif (
        plant.a0 * fit.pace * fit.pace < -STEEPEST * (STEEPEST * plant.a2 + plant.a1 * fit.pace)
        or plant.a1 * fit.pace < -STEEPEST
    ):
        return NO_ANSWER
    elif plant.a0 == 0.0:
        lag = min(plant.a2 / plant.a1, 0.25 * fit.pace) if plant.a1 > 0.0 else 0.0
        if survey.duration < PERSISTENCE * (lag + plant.dead_time + 10.0):
            return OPEN_GAIN
    if not fit.converged or fit.variance > 10.0:
        return UNSETTLED
    return SOUND if fit.doubt < DETERMINED else VAGUE


def _inverse(plant: Transfer, s: float, a0: float) -> float:
    """1 / G at a real s, where it weighs the step response by exp(-s t)."""
    return (
        (a0 + s * (plant.a1 + s * plant.a2))
        * (1.0 + s * plant.dead_time)
        / (plant.b0 + s * plant.b1 + TINY)
    )


def differ(fit: Fit, other: Fit) -> bool:
    """By more than chance, and more than matters."""
    s = 1.0 / fit.pace
    for _ in range(2):
        gap = _inverse(fit.plant, s, fit.plant.a0) - _inverse(other.plant, s, other.plant.a0)
        gap /= _inverse(fit.plant, s, abs(fit.plant.a0))
        if gap * gap > max(SAME, 9.0 * (doubt(fit, s) + doubt(other, s))):
            return True
        s *= 0.1
    return False
