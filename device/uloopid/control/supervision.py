"""The changes of phase once there is a model, by how the loop behaves."""

from uloopid.control.feedback import Loop, between
from uloopid.control.probe import stalls
from uloopid.control.tuner_state import (
    APPROACHING,
    OSCILLATING,
    SENSOR_LOST,
    SETTLED,
    SETTLING,
    SETTLING_TIME,
    TESTING,
    TUNED,
    Tuner,
    soften,
)
from uloopid.control.vigil import LOST, WAITING, heed, oscillates
from uloopid.models.process.selection import Search

REFUTED = 4.0  # times the band: a gap that no sound model leaves
REACHED = 0.8  # of y's range
MOST_CAUTION = 64.0
HARD_SWING = 0.25  # of the signal's range, each way
RESPONSE_TIME = 10.0  # times the loop's pace
FITTING = 200.0  # slices that the model needs for a step
FIRST_TEST = 4  # times the band
MOST_TESTS = 3  # each twice the last
DEEPEST_TEST = 0.35  # of the way back to where y started


def supervise(tuner: Tuner, loop: Loop, search: Search) -> None:
    probe = tuner.probe
    tuning = tuner.tuning
    sensed = tuner.sensed
    plant = tuner.reference.plant
    heed(tuner.answer, loop, plant, sensed.y, sensed.clear, tuning.pace)
    lost = tuner.answer.state == LOST
    if not tuning.tuned:
        # The model may be one of a floating input, or of a sensor that has fallen out. Only a ready
        # one, with y still as far as it ever got, shows a set-point out of reach.
        spent = search.ready and abs(sensed.y - probe.start) > REACHED * tuning.y_range
        stalled = stalls(probe, loop, sensed) and (
            tuner.answer.unchanged > probe.patience or not spent
        )
        lost = lost or stalled or tuner.answer.state == WAITING
    if not tuning.tuned and abs(tuner.reference.gap) > REFUTED * tuner.band:
        tuning.unexplained = 1.0  # whatever the fit claimed, almost any other will do better
    if tuner.phase == APPROACHING and abs(loop.setpoint - sensed.y) < abs(sensed.y - probe.start):
        probe.direction = 1.0 if plant.b0 > 0.0 else -1.0  # it has brought y half way

    # At a limit the reference follows y, and would hide a swing. A step of the set-point is none.
    error = loop.law.error if tuner.rise != 0.0 else tuner.target - loop.y
    tuner.swings.count = tuner.swings.count if tuner.steady > float(loop.ticks) else 0
    if lost:
        tuner.phase = SENSOR_LOST
    elif oscillates(tuner.swings, loop, error, 2.0 * sensed.clear, tuning.pace):
        _back_off(tuner, loop)
    elif tuner.phase == TESTING:
        _test(tuner, loop, search)
    elif tuner.phase == APPROACHING and probe.outrun and tuner.steady > 2.0 * _step_time(tuner):
        _enter(tuner, TESTING)  # it will not settle on what the ramp has shown
    elif tuner.phase != TUNED and _has_settled(tuner, loop, search):
        tuning.tuned = tuner.phase == SETTLING or probe.complete
        tuner.cuts = 0
        _enter(tuner, TUNED if tuning.tuned else TESTING)


def _enter(tuner: Tuner, phase: int) -> None:
    tuner.phase = phase
    tuner.ticks = tuner.nudge = 0.0
    tuner.judged = tuner.tests = 0


def _has_settled(tuner: Tuner, loop: Loop, search: Search) -> bool:
    """y has kept to the reference, and that has arrived or gone as far as the drive can take it."""
    reference = tuner.reference
    pace = tuner.tuning.pace
    stalled = search.ready and abs(reference.rate) * RESPONSE_TIME * pace < tuner.band
    # Stiction and backlash keep some plants a little way off for good.
    waited = tuner.steady / _step_time(tuner) if tuner.phase == SETTLING else 1.0
    band = max(tuner.band * between(waited, 1.0, REFUTED), tuner.swings.ignored)
    if abs(tuner.sensed.y - reference.anchor - reference.y) > band or tuner.swings.ticks == 0.0:
        tuner.ticks = 0.0
    elif loop.law.ki != 0.0 and (abs(reference.y) < tuner.band or stalled):
        tuner.ticks += float(loop.ticks)
    return tuner.ticks > SETTLING_TIME * pace


def _back_off(tuner: Tuner, loop: Loop) -> None:
    """Halve the gains. A swing that two halvings have not changed is a load's, and they go back."""
    tuning = tuner.tuning
    swing = tuner.swings.first
    hard = swing * abs(loop.law.kp) > HARD_SWING * (loop.high - loop.low)
    if tuner.phase == TUNED and not tuner.adapt:
        tuner.phase = OSCILLATING if hard else TUNED
        return
    tuner.swing = swing if tuner.cuts == 0 else tuner.swing
    by = 2.0
    unchanged = 0.5 * tuner.swing < swing < min(2.0 * tuner.swing, HARD_SWING * tuning.y_range)
    if tuning.tuned and tuner.cuts == 2 and unchanged and not hard:
        by = 0.25
        tuner.swings.ignored = 2.0 * swing
    elif tuner.swings.length < 0.5 * tuning.pace:
        # So far above the crossover, it is the derivative that feeds it.
        loop.law.kd = 0.0
        tuning.derivative = False
    tuner.cuts += 1
    tuner.missed = True
    tuning.caution = max(tuning.caution * by, 1.0)
    soften(tuner, loop.law, by)
    tuner.ticks = 0.0
    tuner.phase = min(tuner.phase, SETTLING) if tuning.caution <= MOST_CAUTION else OSCILLATING


def _test(tuner: Tuner, loop: Loop, search: Search) -> None:
    """Step the set-point back towards the start and up again, ever further, for a ready model."""
    trace = search.recorder.history.y
    tuner.ticks -= float(loop.ticks)
    if tuner.tests > 0 and abs(loop.setpoint - tuner.tested_at) > tuner.band:
        tuner.nudge = 0.0  # the user's own step is the better test
    elif tuner.ticks > 0.0:
        return
    elif tuner.nudge != 0.0:
        tuner.nudge = 0.0
    elif tuner.tests == MOST_TESTS or (tuner.tests > 0 and search.ready):
        _enter(tuner, SETTLING)
        return
    else:
        band = tuner.sensed.clear + SETTLED * (trace.high - trace.low)
        size = band * float(FIRST_TEST << tuner.tests)
        tuner.nudge = between(DEEPEST_TEST * (tuner.probe.start - loop.setpoint), -size, size)
        tuner.tests += 1
    tuner.tested_at = loop.setpoint
    tuner.ticks = _step_time(tuner)


def _step_time(tuner: Tuner) -> float:
    return RESPONSE_TIME * tuner.tuning.pace / tuner.tuning.caution + FITTING / float(tuner.effort)
