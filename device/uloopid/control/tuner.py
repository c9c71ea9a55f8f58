"""One tick of the tuner: sense, observe, learn, set u, and watch what follows."""

from uloopid.control.adaptation import is_proven, learn
from uloopid.control.feedback import AUTOMATIC, FADE_TICKS, MANUAL, OFF, Loop, drive
from uloopid.control.nyquist import sqrt
from uloopid.control.probe import explore, listen, sense, stalls
from uloopid.control.supervision import supervise
from uloopid.control.tracking import observe, pass_on, track
from uloopid.control.tuner_state import (
    APPROACHING,
    EXPLORING,
    FOLLOWING,
    NOTHING_MOVED,
    SETTLED,
    TUNED,
    Tuner,
)
from uloopid.control.vigil import is_suspect, is_tone
from uloopid.kernel import kernel
from uloopid.models.process.process import Process
from uloopid.models.process.readings import ROUNDING

# Chores that a tick leaves to other kernels' entries: a slice of the design; the plain PID;
# forgetting the model's history, once y's origin has moved; and giving the model this reading.
DESIGN, REGULATE, FORGET, RECORD = 1, 2, 4, 8

CLEAR = 3.0  # deviations of one reading, and so 8 of a smoothed y
QUIETEST = 1e-4  # of y's range: no sensor is taken to have less noise
RESTORED_READINGS = 64  # until then, the noise that was known before is the better guess


@kernel
def tune(tuner: Tuner, loop: Loop, process: Process) -> int:
    """One tick, after `take`. Returns the chores."""
    chores = 0
    if loop.shift != 0.0:
        _move_origin(tuner, loop.shift)
        loop.shift = 0.0
        chores = FORGET
    process.effort = 1 + (tuner.effort >> 4) if is_proven(tuner) else tuner.effort  # no hurry
    if loop.fresh:
        _sense(tuner, loop, process)
    if APPROACHING <= tuner.phase <= TUNED:
        observe(tuner, loop)
    if loop.fresh and tuner.phase <= TUNED and chores == 0 and learn(tuner, loop, process):
        chores = DESIGN

    if loop.mode != AUTOMATIC:
        handed_over = loop.mode == MANUAL or loop.mode == OFF
        tuner.fading = FADE_TICKS if handed_over else 0
        if handed_over and tuner.phase < APPROACHING:
            listen(tuner.probe, tuner.sensed.y)
    elif tuner.phase == EXPLORING:
        drive(loop, explore(tuner.probe, loop, tuner.sensed))
        tuner.phase = NOTHING_MOVED if tuner.probe.failures > 1 else EXPLORING
    elif tuner.phase == FOLLOWING:
        tuner.phase = NOTHING_MOVED if stalls(tuner.probe, loop, tuner.sensed) else FOLLOWING
        chores |= REGULATE if tuner.phase == FOLLOWING else 0
    elif tuner.phase <= TUNED:
        track(tuner, loop)
        supervise(tuner, loop, process.search)
    if tuner.phase > TUNED and loop.mode == AUTOMATIC:
        drive(loop, loop.safe)
    pass_on(tuner, loop)
    # The model is not to learn from a plant that may have no power, or no sensor.
    if loop.fresh and not is_suspect(tuner.answer, tuner.tuning.pace):
        chores |= RECORD
    return chores


def _move_origin(tuner: Tuner, by: float) -> None:
    tuner.sensed.y -= by
    tuner.target -= by
    tuner.tested_at -= by
    tuner.probe.start -= by
    tuner.probe.mark -= by
    tuner.answer.worst -= by
    tuner.reference.anchor -= by


def _sense(tuner: Tuner, loop: Loop, process: Process) -> None:
    recorder = process.search.recorder
    trace = recorder.history.y
    tuning = tuner.tuning
    if recorder.history.count == 0:
        tuner.sensed.y = loop.y
        tuner.probe.start = tuner.probe.start if tuning.tuned else loop.y
    sense(tuner.sensed, loop.y)
    tuner.answer.unchanged = tuner.answer.unchanged + loop.span if loop.change == 0.0 else 0.0
    tuner.answer.u = tuner.answer.u if loop.change == 0.0 else loop.u
    tuning.y_range = max(tuning.y_range, trace.high - trace.low)
    # A frozen reading would pass for no noise, and a quick oscillation for much.
    known = recorder.seen > (RESTORED_READINGS if tuning.tuned else 3)
    if known and tuner.answer.unchanged == 0.0 and not is_tone(tuner.swings):
        noise = sqrt(trace.noise + ROUNDING * recorder.y.step)
        tuning.noise = max(noise, QUIETEST * tuning.y_range) + 1e-20
    tuner.reference.still = tuner.sensed.clear = CLEAR * tuning.noise
    tuner.band = tuner.sensed.clear + SETTLED * tuning.y_range
