"""The tuner's phases, and one tick of them.

    EXPLORING  -- any model -->  APPROACHING  -- y settles -->  TUNED
    FOLLOWING  -- a sure one ->  SETTLING     -- y settles -->  TUNED
    TUNED      -- retune() --->  TESTING      -- a sure one ->  SETTLING
    any with a model  -- oscillation halves the gains -->  SETTLING

FOLLOWING is under the user's own gains. The phases after TUNED are failures, with u safe.
"""

from uloopid.control.feedback import (
    AUTOMATIC,
    FADE_TICKS,
    LARGEST,
    MANUAL,
    OFF,
    Law,
    Loop,
    between,
    differentiate,
    drive,
    integrate,
    limited,
    restart,
    terms,
)
from uloopid.control.nyquist import sqrt
from uloopid.control.pid_search import DONE, DOUBTING, IDLE
from uloopid.control.probe import CLEAR, LAG, Probe, bound, explore, listen, stalls
from uloopid.control.redesign import Redesign, start, weigh
from uloopid.control.reference import Reference, follow, friction, move_anchor, rest_at, seat, steer
from uloopid.control.vigil import ANSWERING, LOST, Answer, Swings, heed, oscillates, restrain
from uloopid.kernel import kernel
from uloopid.models.process.fit import doubt
from uloopid.models.process.process import Process
from uloopid.models.process.readings import ROUNDING

EXPLORING, FOLLOWING, APPROACHING, TESTING, SETTLING, TUNED = 0, 1, 2, 3, 4, 5
NOTHING_MOVED, SENSOR_LOST, OSCILLATING = 6, 7, 8
# Chores that a tick leaves to other kernels' entries: a slice of the design, the plain PID, and
# forgetting the model's history, once y's origin has moved.
DESIGN, REGULATE, FORGET = 1, 2, 4

NOISE_SHARE = 0.05  # of u's range: the most rms that the sensor's noise may put on u
SURE = 0.1**2  # the variance of a fit's response at the crossover, over its size squared
LEAST_MARGIN = 0.45  # gains that have less on a new model are replaced
WORTHWHILE = 1.25  # and so are those whose ki can grow by this factor
SETTLED = 0.02  # of y's range
MOST_CAUTION = 64.0
MOST_TESTS = 8  # steps, the last of them 8 times the first
HARD_SWING = 0.25  # of u's range, each way
# In the loop's pace:
HORIZON = 0.3  # the model can be steered more briskly than the plant
SETTLING_TIME = 4.0
TEST_TIME = 10.0  # for each of a test's steps


class Tuner:
    phase: int = 0
    chores: int = 0
    adapt: bool = True
    effort: int = 1
    probe: Probe
    reference: Reference
    redesign: Redesign
    answer: Answer
    swings: Swings
    seated: bool = False  # the reference model has a state
    seated_on: int = 0  # the model's count of fits, then
    designed_on: int = 0
    designed: bool = False  # the gains are not the user's
    pace: float = 1.0  # the loop's own time: 1 / its crossover frequency
    margin: float = 0.0
    caution: float = 1.0  # what oscillation has divided the gains by
    cuts: int = 0  # of the gains, since y was last calm
    swing: float = 0.0  # of y, at the first of them
    ticks: float = 0.0  # of calm, or of a test's step
    nudge: float = 0.0  # of the set-point, in a test
    tests: int = 0
    fading: int = 0  # ticks in which u leaves its manual value

    y: float = 0.0  # smoothed
    noise: float = 0.0  # the deviation of one reading
    unchanged: float = 0.0  # ticks since the reading last changed
    rise: float = 0.0  # the set-point's last
    slope: float = 0.0  # of the set-point, where it ramps

    def __init__(self) -> None:
        self.probe = Probe()
        self.reference = Reference()
        self.redesign = Redesign()
        self.answer = Answer()
        self.swings = Swings()


@kernel
def tune(tuner: Tuner, loop: Loop, process: Process) -> int:
    """One tick, after `take`. Returns the chores."""
    shift = loop.shift
    loop.shift = 0.0
    tuner.chores = FORGET if shift != 0.0 else 0
    tuner.y -= shift
    tuner.probe.start -= shift
    tuner.probe.nearest -= shift
    tuner.answer.worst -= shift
    tuner.reference.anchor -= shift
    process.effort = tuner.effort
    if loop.fresh:
        _sense(tuner, loop, process)
    if APPROACHING <= tuner.phase <= TUNED:
        _observe(tuner, loop)
    if loop.fresh and tuner.phase <= TUNED:
        _learn(tuner, loop, process)

    if loop.mode != AUTOMATIC:
        tuner.fading = FADE_TICKS if loop.mode == MANUAL else 0
        if tuner.phase < APPROACHING and (loop.mode == MANUAL or loop.mode == OFF):
            listen(tuner.probe, tuner.y)
    elif tuner.phase == EXPLORING:
        drive(loop, explore(tuner.probe, loop, tuner.y, tuner.noise))
        if tuner.probe.failures > 1:
            tuner.phase = NOTHING_MOVED
    elif tuner.phase == FOLLOWING:
        if stalls(tuner.probe, loop, tuner.y, tuner.noise):
            tuner.phase = NOTHING_MOVED
        else:
            tuner.chores |= REGULATE
    elif tuner.phase <= TUNED:
        _control(tuner, loop)
        _watch(tuner, loop, process)
    if tuner.phase > TUNED and loop.mode == AUTOMATIC:
        drive(loop, loop.safe)
    tuner.reference.v = loop.u - terms(loop.law) - friction(tuner.reference, loop.u)
    return tuner.chores


def _sense(tuner: Tuner, loop: Loop, process: Process) -> None:
    recorder = process.search.recorder
    if recorder.history.count == 0:
        tuner.y = loop.y
    tuner.y += (loop.y - tuner.y) / (1.0 + LAG)
    tuner.unchanged = tuner.unchanged + loop.span if loop.change == 0.0 else 0.0
    # A frozen reading would pass for no noise, and a quick oscillation for much.
    if tuner.unchanged == 0.0 and tuner.swings.count < 3 and recorder.seen > 3:
        tuner.noise = sqrt(recorder.history.y.noise + ROUNDING * recorder.y.step)


def _observe(tuner: Tuner, loop: Loop) -> None:
    """Move the reference model on, and let the PID answer its gap from y."""
    reference = tuner.reference
    law = loop.law
    if not tuner.seated:
        if loop.fresh:
            # As after restore(): all that is known is the drive that held some other y.
            hold = tuner.answer.hold + move_anchor(reference, loop.y)
            rest_at(reference, loop.y)
            _hold(tuner, loop, hold)
        return
    before = reference.y
    follow(reference, float(loop.ticks))
    if loop.mode == OFF:
        law.integral = tuner.answer.load  # being off has cleared it
    if loop.fresh:
        differentiate(loop, (reference.y - before) / float(loop.ticks))
        law.changed = False
        law.error = reference.y - (loop.y - reference.anchor)
        # A reading that has frozen by the set-point would slowly wind u up. 0 is a stalled counter.
        stuck = tuner.unchanged > SETTLING_TIME * tuner.pace and loop.y != 0.0
        if stuck and abs(law.error) + abs(reference.y) < 2.0 * CLEAR * tuner.noise:
            law.error = 0.0
            law.integral = tuner.answer.hold
        integrate(law, law.ki * law.error * loop.span)
        tuner.answer.load += (terms(law) - law.feedforward - tuner.answer.load) / (1.0 + tuner.pace)
        tuner.seated = abs(terms(law)) < LARGEST


def _learn(tuner: Tuner, loop: Loop, process: Process) -> None:
    """Design for each new fit that is good enough. On the first approach, any is, and at once."""
    search = process.search
    fit = search.published
    work = tuner.redesign
    first = tuner.phase == EXPLORING or tuner.phase == APPROACHING
    usable = search.provisional and not search.holding and fit.plant.b0 != 0.0
    usable = usable and fit.plant.b0 * tuner.probe.direction >= 0.0
    usable = usable and tuner.answer.state == ANSWERING and (tuner.adapt or tuner.phase != TUNED)
    if first and usable and tuner.seated_on != search.fits:
        _adopt(tuner, loop, process)
    elif work.design.stage == DONE:
        work.design.stage = IDLE
        if (
            usable
            and (first or _sure(tuner, process))
            and _take_gains(tuner, loop.law)
            and not first
        ):
            _adopt(tuner, loop, process)
    elif work.design.stage != IDLE:
        if work.design.stage == DOUBTING:
            weigh(work, fit, tuner.effort)
        else:
            tuner.chores |= DESIGN
        process.effort = tuner.effort >> 1
    elif usable and tuner.designed_on != search.fits:
        tuner.designed_on = search.fits
        if first or _sure(tuner, process):
            noise_gain = NOISE_SHARE * (loop.high - loop.low) / (tuner.noise + 1e-20)
            start(work, fit.plant, loop.law, noise_gain)


def _sure(tuner: Tuner, process: Process) -> bool:
    search = process.search
    if search.ready or tuner.phase == FOLLOWING:
        return search.ready
    return doubt(search.published, 1.0 / tuner.pace) < SURE


def _adopt(tuner: Tuner, loop: Loop, process: Process) -> None:
    """Give the reference model the latest fit."""
    reference = tuner.reference
    law = loop.law
    _hold(tuner, loop, seat(reference, process.search) - loop.feedforward)
    room = CLEAR * tuner.noise
    reference.anchor = between(reference.anchor, loop.y - room, loop.y + room)
    reference.still = room + 1e-20
    if tuner.phase == EXPLORING or reference.plant.b0 * law.kp < 0.0:
        law.kp = law.ki = law.kd = 0.0
        tuner.pace = 2.0 * (reference.plant.dead_time + 2.0)
    if tuner.phase == EXPLORING:
        tuner.phase = APPROACHING
    elif tuner.phase == FOLLOWING or tuner.phase == TESTING:
        tuner.phase = SETTLING
        tuner.nudge = tuner.ticks = 0.0
    tuner.seated_on = process.search.fits
    tuner.rise = 0.0
    process.effort = tuner.effort >> 1


def _hold(tuner: Tuner, loop: Loop, u: float) -> None:
    restart(loop, u)
    loop.law.error = 0.0
    tuner.answer.hold = tuner.answer.load = u
    tuner.seated = True


def _take_gains(tuner: Tuner, law: Law) -> bool:
    """The new gains, unless the old are about as good. False if neither suits the plant."""
    design = tuner.redesign.design
    best = design.best
    old = design.old
    sound = old.margin >= LEAST_MARGIN and law.ki == old.ki != 0.0
    if sound:
        tuner.margin = old.margin
        tuner.pace = old.pace
    if design.score == 0.0:
        return sound
    growth = abs(best.ki) / (abs(law.ki) + 1e-30)
    # A model that asks for lower gains has explained that much of an oscillation.
    tuner.caution = between(growth, 1.0, tuner.caution)
    if not sound or growth > WORTHWHILE * tuner.caution or tuner.phase == APPROACHING:
        law.kp = best.kp
        law.ki = best.ki
        law.kd = best.kd
        law.weight = best.weight
        tuner.margin = best.margin
        tuner.pace = best.pace
        _soften(tuner, law, tuner.caution)
    return True


def _soften(tuner: Tuner, law: Law, by: float) -> None:
    law.kp /= by
    law.ki /= by
    law.kd /= by
    law.changed = tuner.designed = True
    tuner.pace *= by


def _control(tuner: Tuner, loop: Loop) -> None:
    reference = tuner.reference
    law = loop.law
    ticks = float(loop.ticks)
    target = loop.setpoint + tuner.nudge
    reference.horizon = max(HORIZON * tuner.pace, 1.5 * ticks)
    # A ramp is two like rises in a row. A step has none before it.
    rise = (target - reference.setpoint) / ticks
    tuner.slope += (between(rise, 0.0, tuner.rise) - tuner.slope) * ticks / reference.horizon
    tuner.rise = rise
    reference.setpoint = target
    if target != reference.anchor:
        more = move_anchor(reference, target)
        integrate(law, more)
        tuner.answer.hold += more
        tuner.answer.load += more
    law.feedforward = 0.0
    low = loop.low - loop.feedforward - law.integral
    u = terms(law) + steer(reference, tuner.slope, low, low + loop.high - loop.low)
    u = restrain(tuner.answer, u + friction(reference, 20.0 * u)) + loop.feedforward
    law.feedforward = loop.feedforward
    if tuner.phase == APPROACHING:
        u = bound(tuner.probe, loop, u)
    if tuner.fading > 0:
        u = loop.u + (u - loop.u) / float(tuner.fading)
        tuner.fading -= 1
    loop.u = limited(loop, u)


def _watch(tuner: Tuner, loop: Loop, process: Process) -> None:
    reference = tuner.reference
    history = process.search.recorder.history
    clear = CLEAR * tuner.noise
    band = clear + SETTLED * (history.y.high - history.y.low)
    heed(tuner.answer, loop, reference.plant, tuner.y, clear, tuner.pace)
    if tuner.answer.state == LOST:
        tuner.phase = SENSOR_LOST
    elif oscillates(tuner.swings, loop.law.error, 2.0 * clear, tuner.pace):
        _back_off(tuner, loop)
    elif tuner.phase == TESTING:
        _test(tuner, loop, band)
    elif abs(tuner.y - reference.anchor - reference.y) > band or tuner.swings.ticks == 0.0:
        tuner.ticks = 0.0
    elif loop.law.ki != 0.0 and tuner.phase != TUNED:
        # The reference has arrived, or has gone as far as the drive can take it.
        stalled = process.search.ready and abs(reference.rate) * TEST_TIME * tuner.pace < band
        if abs(reference.y) < band or stalled:
            tuner.ticks += float(loop.ticks)
        if tuner.ticks > SETTLING_TIME * tuner.pace:
            tuner.phase = TUNED
            tuner.cuts = 0
    # A first model may have taken a drift for the drive's effect, and so have the wrong sign.
    refuted = tuner.phase == APPROACHING and not process.search.provisional and loop.u == loop.safe
    if refuted and abs(loop.setpoint - tuner.y) > 2.0 * abs(loop.setpoint - tuner.probe.start):
        tuner.phase = EXPLORING
        listen(tuner.probe, tuner.y)


def _back_off(tuner: Tuner, loop: Loop) -> None:
    """Halve the gains. A swing that two halvings have not changed is a load's, and they go back."""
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
    tuner.caution = max(tuner.caution * by, 1.0)
    _soften(tuner, loop.law, by)
    tuner.ticks = tuner.nudge = 0.0
    tuner.phase = SETTLING if tuner.caution <= MOST_CAUTION else OSCILLATING


def _test(tuner: Tuner, loop: Loop, band: float) -> None:
    """Step the set-point towards where the safe output would take y, and back, ever further."""
    tuner.ticks -= float(loop.ticks)
    if tuner.ticks > 0.0:
        return
    tuner.ticks = TEST_TIME * tuner.pace
    tuner.tests += 1
    size = band * float((tuner.tests & 1) << (tuner.tests >> 1))
    tuner.nudge = (
        size if (loop.safe - tuner.answer.hold) * tuner.reference.plant.b0 > 0.0 else -size
    )
    if tuner.tests > MOST_TESTS:
        tuner.phase = SETTLING
        tuner.nudge = tuner.ticks = 0.0
