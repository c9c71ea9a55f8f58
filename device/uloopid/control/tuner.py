"""One tick of the tuner: sense, observe, learn, set u, and watch what follows."""

from uloopid.control.adaptation import learn
from uloopid.control.feedback import (
    AUTOMATIC,
    FADE_TICKS,
    LARGEST,
    MANUAL,
    OFF,
    Loop,
    between,
    differentiate,
    drive,
    integrate,
    limited,
    terms,
)
from uloopid.control.nyquist import sqrt
from uloopid.control.probe import bound, explore, heading, listen, sense, stalls
from uloopid.control.reference import (
    allow_for,
    follow,
    friction,
    move_anchor,
    rest_at,
    shift,
    steer,
)
from uloopid.control.tuner_state import (
    APPROACHING,
    EXPLORING,
    FOLLOWING,
    NOTHING_MOVED,
    OSCILLATING,
    SENSOR_LOST,
    SETTLED,
    SETTLING,
    SETTLING_TIME,
    TESTING,
    TUNED,
    Tuner,
    hold,
    hold_more,
    soften,
)
from uloopid.control.vigil import LOST, WAITING, heed, is_suspect, oscillates, restrain, slope_gain
from uloopid.kernel import kernel
from uloopid.models.process.process import Process
from uloopid.models.process.readings import ROUNDING

# Chores that a tick leaves to other kernels' entries: a slice of the design, the plain PID, and
# forgetting the model's history, once y's origin has moved.
DESIGN, REGULATE, FORGET = 1, 2, 4

CLEAR = 3.0  # deviations of one reading, and so 8 of a smoothed y
TUNED_EFFORT = 8  # there is no more hurry
QUIETEST = 1e-4  # of y's range: no sensor is taken to have less noise
LEAST_HORIZON = 2.0  # ticks: a quicker lag may well be the sensor's, and must not be forced
SHARP = 20.0  # how steeply the feed-forward crosses a dead band
MOST_CAUTION = 64.0
HARD_SWING = 0.25  # of u's range, each way
FIRST_TEST = 4  # bands
MOST_TESTS = 3  # each twice the last
FITTING = 200.0  # slices that a test's step leaves the model
# In the loop's pace:
HORIZON = 0.3  # the model can be steered more briskly than the plant
TEST_TIME = 10.0  # for each of a test's steps


@kernel
def tune(tuner: Tuner, loop: Loop, process: Process) -> int:
    """One tick, after `take`. Returns the chores."""
    chores = 0
    if loop.shift != 0.0:
        tuner.sensed.y -= loop.shift
        tuner.setpoint -= loop.shift
        tuner.probe.start -= loop.shift
        tuner.probe.mark -= loop.shift
        tuner.answer.worst -= loop.shift
        tuner.reference.anchor -= loop.shift
        loop.shift = 0.0
        chores = FORGET
    process.effort = tuner.effort if tuner.phase < TUNED else min(tuner.effort, TUNED_EFFORT)
    if loop.fresh:
        _sense(tuner, loop, process)
    if APPROACHING <= tuner.phase <= TUNED:
        _observe(tuner, loop)
    if loop.fresh and tuner.phase <= TUNED and chores == 0 and learn(tuner, loop, process):
        chores = DESIGN

    if loop.mode != AUTOMATIC:
        tuner.fading = FADE_TICKS if loop.mode == MANUAL or loop.mode == OFF else 0
        if tuner.phase < APPROACHING and (loop.mode == MANUAL or loop.mode == OFF):
            listen(tuner.probe, tuner.sensed.y)
    elif tuner.phase == EXPLORING:
        drive(loop, explore(tuner.probe, loop, tuner.sensed))
        if tuner.probe.failures > 1:
            tuner.phase = NOTHING_MOVED
    elif tuner.phase == FOLLOWING:
        if stalls(tuner.probe, loop, tuner.sensed):
            tuner.phase = NOTHING_MOVED
        else:
            chores |= REGULATE
    elif tuner.phase <= TUNED:
        _control(tuner, loop)
        _watch(tuner, loop, process)
    if tuner.phase > TUNED and loop.mode == AUTOMATIC:
        drive(loop, loop.safe)
    # The model is not to learn from a plant that may have no power, or no sensor.
    loop.fresh = loop.fresh and not is_suspect(tuner.answer, tuner.tuning.pace)
    tuner.reference.v = loop.u - terms(loop.law) - friction(tuner.reference, loop.u)
    return chores


def _sense(tuner: Tuner, loop: Loop, process: Process) -> None:
    recorder = process.search.recorder
    trace = recorder.history.y
    tuning = tuner.tuning
    if recorder.history.count == 0:
        tuner.sensed.y = loop.y
    sense(tuner.sensed, loop.y)
    tuner.unchanged = tuner.unchanged + loop.span if loop.change == 0.0 else 0.0
    tuning.y_range = max(tuning.y_range, trace.high - trace.low)
    # A frozen reading would pass for no noise, and a quick oscillation for much.
    if (
        tuner.unchanged == 0.0
        and tuner.swings.count < 3
        and recorder.seen > (64 if tuning.tuned else 3)
    ):
        noise = sqrt(trace.noise + ROUNDING * recorder.y.step)
        tuning.noise = max(noise, QUIETEST * tuning.y_range) + 1e-20
    tuner.reference.still = tuner.sensed.clear = clear = CLEAR * tuning.noise
    tuner.band = clear + SETTLED * tuning.y_range


def _observe(tuner: Tuner, loop: Loop) -> None:
    """Move the reference model on, and let the PID answer its gap from y."""
    reference = tuner.reference
    answer = tuner.answer
    law = loop.law
    pace = tuner.tuning.pace
    if not tuner.seated:
        if loop.fresh:
            # As after restore(): all that is known is the drive that held some other y.
            more = move_anchor(reference, loop.y)
            rest_at(reference, loop.y)
            hold(tuner, loop, answer.hold + more)
        return
    before = reference.y
    follow(reference, float(loop.ticks))
    if loop.mode == OFF:
        law.integral = answer.hold  # being off has cleared it
    if not loop.fresh:
        return
    gap = law.error = reference.y - (loop.y - reference.anchor)
    if loop.mode == AUTOMATIC:
        differentiate(loop, (reference.y - before) / float(loop.ticks))
        law.changed = False
    else:
        law.error = law.slope = law.rough_slope = 0.0
    stuck = tuner.unchanged > SETTLING_TIME * pace and loop.y != 0.0  # 0 is a stalled counter
    load = 0.0
    if loop.mode != AUTOMATIC or not loop.low < loop.u < loop.high:
        # How y moves at a limit says little of the drive that will hold it, so the integral rests.
        shift(reference, -gap * loop.span / (loop.span + pace))
        load = gap / ((loop.span + pace) * slope_gain(reference.plant, pace))
        if loop.mode == MANUAL:
            integrate(law, 0.25 * law.ki * gap * loop.span)
    elif stuck and abs(gap) + abs(reference.y) < 2.0 * reference.still:
        # A reading that has frozen by the set-point would slowly wind u up.
        law.error = 0.0
        law.integral = answer.hold
    else:
        integrate(law, law.ki * gap * loop.span)
    answer.load += (load + terms(law) - law.feedforward - answer.load) / (1.0 + pace)
    tuner.seated = abs(terms(law)) < LARGEST


def _control(tuner: Tuner, loop: Loop) -> None:
    reference = tuner.reference
    law = loop.law
    ticks = float(loop.ticks)
    target = loop.setpoint + tuner.nudge
    reference.horizon = max(HORIZON * tuner.tuning.pace, LEAST_HORIZON * ticks)
    # A ramp is two like rises in a row. A step has none before it.
    rise = (target - tuner.setpoint) / ticks
    tuner.slope += (between(rise, 0.0, tuner.rise) - tuner.slope) * ticks / reference.horizon
    if rise != 0.0 and tuner.tuning.tuned and tuner.steady > SETTLING_TIME * tuner.tuning.pace:
        tuner.boost *= allow_for(
            reference.plant, reference.anchor, tuner.answer.hold, loop, tuner.boost
        )
    tuner.rise = rise
    tuner.setpoint = target
    tuner.steady = tuner.steady + ticks if rise == 0.0 else 0.0
    if target != reference.anchor:
        hold_more(tuner, law, move_anchor(reference, target))
    law.feedforward = 0.0
    least = loop.low - loop.feedforward - law.integral
    u = terms(law) + steer(reference, tuner.slope, least, least + loop.high - loop.low)
    u = restrain(tuner.answer, u + friction(reference, SHARP * u)) + loop.feedforward
    law.feedforward = loop.feedforward
    if not tuner.tuning.tuned and tuner.phase <= TESTING:
        past = heading(tuner.probe, tuner.sensed) - target
        astray = abs(past) > 2.0 * tuner.band + abs(tuner.nudge)
        u = bound(tuner.probe, loop, u, past * reference.plant.b0 if astray else 0.0)
    if tuner.fading > 0:
        u = (
            loop.u + (limited(loop, u) - loop.u) / float(tuner.fading)
            if tuner.fading < FADE_TICKS
            else loop.u
        )
        tuner.fading -= 1
    loop.u = limited(loop, u)


def _watch(tuner: Tuner, loop: Loop, process: Process) -> None:
    reference = tuner.reference
    pace = tuner.tuning.pace
    heed(tuner.answer, loop, reference.plant, tuner.sensed.y, reference.still, pace)
    # A first model may have taken a drift for the drive's effect, and so have the wrong sign.
    refuted = tuner.phase == APPROACHING and not process.search.provisional and loop.u == loop.safe
    # Until it is tuned, the model may be one of a floating input, or of a sensor that fell out.
    untried = not tuner.tuning.tuned and not process.search.ready
    if (
        untried and (stalls(tuner.probe, loop, tuner.sensed) or tuner.answer.state == WAITING)
    ) or tuner.answer.state == LOST:
        tuner.phase = SENSOR_LOST
    elif refuted and abs(loop.setpoint - tuner.sensed.y) > 2.0 * abs(
        loop.setpoint - tuner.probe.start
    ):
        tuner.phase = EXPLORING
        listen(tuner.probe, tuner.sensed.y)
    elif oscillates(tuner.swings, loop.u, loop.law.error, 2.0 * reference.still, pace):
        _back_off(tuner, loop)
    elif tuner.phase == TESTING:
        _test(tuner, loop, process)
    elif (
        abs(tuner.sensed.y - reference.anchor - reference.y) > tuner.band
        or tuner.swings.ticks == 0.0
    ):
        tuner.ticks = 0.0
    elif loop.law.ki != 0.0 and tuner.phase != TUNED:
        # The reference has arrived, or has gone as far as the drive can take it.
        stalled = process.search.ready and abs(reference.rate) * TEST_TIME * pace < tuner.band
        if abs(reference.y) < tuner.band or stalled:
            tuner.ticks += float(loop.ticks)
        if tuner.ticks > SETTLING_TIME * pace:
            tuner.tuning.tuned = tuner.phase == SETTLING or tuner.probe.complete
            tuner.phase = TUNED if tuner.tuning.tuned else TESTING
            tuner.ticks = 0.0
            tuner.cuts = tuner.tests = 0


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
    if tuner.cuts == 2 and not hard and 0.5 * tuner.swing < swing < 2.0 * tuner.swing:
        by = 0.25
        tuner.swings.ignored = 2.0 * swing
    tuner.cuts += 1
    tuning.caution = max(tuning.caution * by, 1.0)
    soften(tuner, loop.law, by)
    tuner.ticks = 0.0
    tuner.phase = min(tuner.phase, SETTLING) if tuning.caution <= MOST_CAUTION else OSCILLATING


def _test(tuner: Tuner, loop: Loop, process: Process) -> None:
    """Step the set-point back towards the start and up again, ever further, for a ready model."""
    trace = process.search.recorder.history.y
    tuner.ticks -= float(loop.ticks)
    if tuner.ticks > 0.0:
        return
    tuner.ticks = TEST_TIME * tuner.tuning.pace + FITTING / float(tuner.effort)
    if tuner.nudge != 0.0:
        tuner.nudge = 0.0
    elif tuner.tests == MOST_TESTS or (tuner.tests > 0 and process.search.ready):
        tuner.phase = SETTLING
        tuner.ticks = 0.0
    else:
        band = tuner.reference.still + SETTLED * (trace.high - trace.low)
        size = band * float(FIRST_TEST << tuner.tests)
        tuner.nudge = between(0.5 * (tuner.probe.start - loop.setpoint), -size, size)
        tuner.tests += 1
