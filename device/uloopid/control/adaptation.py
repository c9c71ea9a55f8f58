"""Which of the model's fits the tuner takes up: as its reference model, and for new gains."""

from uloopid.control.feedback import Law, Loop, between
from uloopid.control.pid_search import DONE, DOUBTING, IDLE
from uloopid.control.redesign import start, weigh
from uloopid.control.reference import friction, rest_at, seat
from uloopid.control.tuner_state import (
    APPROACHING,
    EXPLORING,
    FOLLOWING,
    SETTLING,
    TUNED,
    Tuner,
    hold,
    hold_more,
    soften,
)
from uloopid.control.vigil import is_suspect
from uloopid.models.process.estimate import doubt
from uloopid.models.process.process import Process
from uloopid.models.process.selection import Search
from uloopid.models.process.transfer import copy_transfer

NOISE_SHARE = 0.05  # of u's range: the most rms that the sensor's noise may put on u
SURE = 0.1**2  # the variance of a fit's response at the crossover, over its size squared
HIDDEN = 0.1  # of the first ramp's time: a delay that it is too smooth to show
LEAST_MARGIN = 0.45  # gains that have less on a new model are replaced
WORTHWHILE = 1.25  # and so are those whose ki can grow by this factor
ARRIVED = 0.1  # of the band
FRESH = 100.0  # times the loop's pace: for so long a fit may rest on a set-point's change


def learn(tuner: Tuner, loop: Loop, process: Process) -> bool:
    """One step of that. True if the design has a slice to do."""
    search = process.search
    fit = search.published
    design = tuner.redesign.design
    if tuner.judged != search.fits:
        tuner.judged = search.fits
        tuner.to_adopt = tuner.to_design = _is_usable(tuner, search)
    if tuner.to_adopt and tuner.phase != FOLLOWING and _adopt(tuner, loop, process):
        tuner.to_adopt = False
    elif design.stage == DONE:
        design.stage = IDLE
        usable = _is_usable(tuner, search)
        if usable and _take_gains(tuner, loop.law) and tuner.phase == FOLLOWING:
            copy_transfer(fit.plant, tuner.reference.plant)
            tuner.reference.anchor = loop.y
            tuner.answer.hold = loop.law.integral
            tuner.seated = False
            tuner.phase = SETTLING
    elif design.stage != IDLE:
        process.effort >>= 1
        if design.stage != DOUBTING:
            return True
        weigh(tuner.redesign, fit, tuner.effort)
    elif tuner.to_design:
        tuner.to_design = False
        noise_gain = NOISE_SHARE * (loop.high - loop.low) / tuner.tuning.noise
        start(tuner.redesign, fit.plant, loop.law, noise_gain)
        if tuner.phase == APPROACHING and not tuner.probe.complete:
            design.plant.delay += HIDDEN * tuner.probe.ramp
    return False


def _is_usable(tuner: Tuner, search: Search) -> bool:
    """On the first approach any fit is. Later it must be sure of what the loop depends on."""
    plant = search.published.plant
    if not search.provisional or search.holding or is_suspect(tuner.answer, tuner.tuning.pace):
        return False
    if plant.b0 == 0.0 or plant.b0 * tuner.probe.direction < 0.0:
        return False
    if tuner.phase == TUNED and not tuner.adapt:
        return False
    if tuner.phase > APPROACHING and plant.b0 * tuner.reference.plant.b0 < 0.0:
        return False
    stable = plant.a0 >= 0.0 and plant.a1 > 0.0
    if search.ready and (stable or tuner.tuning.followed):
        return True
    if not stable or tuner.phase == FOLLOWING or _is_stale(tuner):
        return False
    return tuner.phase <= APPROACHING or doubt(search.published, 1.0 / tuner.tuning.pace) < SURE


def _is_stale(tuner: Tuner) -> bool:
    """Only loads have moved y lately, and one can pass for a change of plant."""
    return tuner.phase == TUNED and tuner.steady > FRESH * tuner.tuning.pace


def _adopt(tuner: Tuner, loop: Loop, process: Process) -> bool:
    """Give the reference model the latest fit. False if that must wait until it has arrived."""
    reference = tuner.reference
    law = loop.law
    plant = process.search.published.plant
    if tuner.phase <= APPROACHING or tuner.rise != 0.0:
        clear = tuner.sensed.clear
        hold(tuner, loop, seat(reference, process.search) - loop.feedforward)
        reference.anchor = between(reference.anchor, loop.y - clear, loop.y + clear)
        process.effort >>= 1
    elif abs(reference.y) + abs(reference.rate) * tuner.tuning.pace < ARRIVED * tuner.band:
        # Whatever the old plant fed forward passes to the integral, so that u does not move.
        more = reference.v + friction(reference, loop.u)
        copy_transfer(plant, reference.plant)
        rest_at(reference, reference.anchor)
        hold_more(tuner, law, more - friction(reference, loop.u))
    else:
        return False
    if tuner.phase == EXPLORING or plant.b0 * law.kp < 0.0:
        law.kp = law.ki = law.kd = 0.0
        tuner.tuning.pace = 2.0 * (plant.dead_time + 2.0)
    tuner.boost = 1.0
    tuner.phase = max(tuner.phase, APPROACHING)
    return True


def _take_gains(tuner: Tuner, law: Law) -> bool:
    """The new gains, unless the old are about as good. False if neither suits the plant."""
    tuning = tuner.tuning
    design = tuner.redesign.design
    best = design.best
    old = design.old
    sound = old.margin >= LEAST_MARGIN and law.ki == old.ki != 0.0
    if sound:
        tuning.margin = old.margin
        tuning.pace = old.pace
    if design.score == 0.0:
        return sound
    growth = abs(best.ki) / (abs(law.ki) + 1e-30)
    # A model that asks for lower gains has explained that much of an oscillation.
    tuning.caution = between(growth, 1.0, tuning.caution)
    better = growth > WORTHWHILE * tuning.caution or tuner.phase == APPROACHING
    if better or not (sound or _is_stale(tuner)):
        law.kp = best.kp
        law.ki = best.ki
        law.kd = best.kd
        law.weight = tuning.weight = best.weight
        tuning.margin = best.margin
        tuning.pace = best.pace
        soften(tuner, law, tuning.caution)
    return True
