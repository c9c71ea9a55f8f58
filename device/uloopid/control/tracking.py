"""The control law once there is a model: the reference's drive, and the PID on its gap from y."""

from uloopid.control.feedback import (
    AUTOMATIC,
    FADE_TICKS,
    LARGEST,
    MANUAL,
    OFF,
    Loop,
    between,
    differentiate,
    integrate,
    limited,
    terms,
)
from uloopid.control.probe import bound, heading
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
    FRESH,
    SETTLING_TIME,
    TUNED,
    Tuner,
    hold,
    hold_more,
)
from uloopid.control.vigil import restrain, slope_gain
from uloopid.models.process.transfer import OF_RATE

HORIZON = 0.3  # of the loop's pace: the model can be steered more briskly than the plant
LEAST_HORIZON = 2.0  # ticks: a quicker lag may well be the sensor's, and must not be forced
MANUAL_SHARE = 0.25  # of ki: enough to follow a load, with no proportional term to damp it
MISS = 0.08  # of a step: a gap that shows the reference's plant to be wrong
SPIKE = 8.0  # clear changes: such a jump of the gap counts from its second reading on
SHARP = 20.0  # how steeply the feed-forward crosses a dead band
# A step that overshoots by this share makes later ones so much slower, up to a limit. Each step
# takes a little of that back.
OVERSHOOT = 0.08
EASING = 1.6
MOST_EASING = 6.0
FORGIVING = 1.03


def observe(tuner: Tuner, loop: Loop) -> None:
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
    follow(reference, float(loop.ticks))
    if loop.mode == OFF:
        law.integral = answer.hold  # being off has cleared it
    if not loop.fresh:
        return
    gap = reference.y - (loop.y - reference.anchor)
    tuner.spike = abs(gap - reference.gap) > SPIKE * reference.still and not tuner.spike
    gap = reference.gap if tuner.spike else gap
    change = (gap - reference.gap) / float(loop.ticks)
    law.error = reference.gap = gap
    if loop.mode == AUTOMATIC:
        differentiate(loop, change + loop.change)
        law.changed = False
    else:
        law.error = law.slope = law.rough_slope = 0.0
    load = 0.0
    if loop.mode != AUTOMATIC or _is_flat_out(tuner, loop):
        # That says little of the drive that will hold y, so the integral rests.
        pull = -gap * loop.span / (loop.span + pace)
        shift(reference, pull)
        reference.gap += pull
        load = gap / ((loop.span + pace) * slope_gain(reference.plant, pace))
        if loop.mode == MANUAL:
            integrate(law, MANUAL_SHARE * law.ki * gap * loop.span)
    elif (
        tuner.answer.unchanged > SETTLING_TIME * pace
        and abs(gap) + abs(reference.y) < 2.0 * reference.still
    ):
        _idle(tuner, loop)
    else:
        integrate(law, law.ki * gap * loop.span)
    answer.load += (load + terms(law) - law.feedforward - answer.load) / (1.0 + pace)
    tuner.seated = abs(terms(law)) < LARGEST


def _is_flat_out(tuner: Tuner, loop: Loop) -> bool:
    """Whether u is at the limit that takes y towards the set-point.

    At the other one it is only braking, unless the model has asked for an absurd integral.
    """
    if loop.low < loop.u < loop.high:
        return False
    if (tuner.target - loop.y) * tuner.reference.plant.b0 * (
        loop.u + loop.u - loop.low - loop.high
    ) > 0.0:
        return True
    if abs(tuner.target - tuner.sensed.y) > tuner.band:
        law = loop.law
        law.integral = limited(loop, law.integral + law.feedforward) - law.feedforward
    return False


def _idle(tuner: Tuner, loop: Loop) -> None:
    """The reading has stood still by the set-point. If it has frozen, it would slowly wind u up."""
    law = loop.law
    plant = tuner.reference.plant
    if loop.y != 0.0:
        law.error = 0.0
        law.integral = tuner.answer.hold
    elif loop.setpoint != 0.0:
        integrate(law, law.ki * law.error * loop.span)  # a stalled counter
    elif plant.friction > 0.0 and plant.direction != OF_RATE:
        integrate(law, (loop.rest - law.integral) / (1.0 + tuner.tuning.pace))  # a parked motor


def track(tuner: Tuner, loop: Loop) -> None:
    """Set u."""
    reference = tuner.reference
    law = loop.law
    _aim(tuner, loop, loop.setpoint + tuner.nudge)
    if tuner.target != reference.anchor:
        hold_more(tuner, law, move_anchor(reference, tuner.target))
    law.feedforward = 0.0
    least = loop.low - loop.feedforward - law.integral
    u = terms(law) + steer(reference, tuner.slope, least, least + loop.high - loop.low)
    u = restrain(tuner.answer, u + friction(reference, SHARP * u)) + loop.feedforward
    law.feedforward = loop.feedforward
    if not (tuner.tuning.tuned or tuner.tuning.followed):
        # A slow plant's first model knows its coasting better than the probe does.
        ahead = tuner.sensed.y if tuner.probe.complete else heading(tuner.probe, tuner.sensed)
        past = ahead - tuner.target
        astray = abs(past) > 2.0 * tuner.band + abs(tuner.nudge)
        u = bound(tuner.probe, loop, u, past * reference.plant.b0 if astray else 0.0)
    if tuner.fading > 0:
        share = 1.0 / float(tuner.fading) if tuner.fading < FADE_TICKS else 0.0
        u = loop.u + share * (limited(loop, u) - loop.u)
        tuner.fading -= 1
    loop.u = limited(loop, u)


def _aim(tuner: Tuner, loop: Loop, target: float) -> None:
    """Tell ramps from steps, and set how briskly the reference follows."""
    reference = tuner.reference
    tuning = tuner.tuning
    sensed = tuner.sensed
    ticks = float(loop.ticks)
    rise = (target - tuner.target) / ticks
    if abs(rise) > tuner.band:
        if tuner.phase == TUNED and tuner.steady > SETTLING_TIME * tuning.pace:
            allow_for(reference, loop, tuner.answer.hold)
        tuning.easing = max(tuning.easing / FORGIVING, 1.0)
        tuner.step = target - sensed.y if tuner.phase > APPROACHING and tuner.steady > 0.0 else 0.0
        tuner.steady = 0.0
    tuner.steady += ticks
    if tuner.step != 0.0 and tuner.steady < SETTLING_TIME * tuning.pace:
        tuner.missed = tuner.missed or abs(reference.gap) > MISS * abs(tuner.step) + sensed.clear
    past = (sensed.y + sensed.lead - target) * (1.0 if tuner.step > 0.0 else -1.0)
    if tuner.step != 0.0 and past > OVERSHOOT * abs(tuner.step) + sensed.clear:
        tuner.step = 0.0
        if tuner.steady < FRESH * tuning.pace:
            tuning.easing = min(tuning.easing * EASING, MOST_EASING)
    reference.horizon = tuning.easing * max(HORIZON * tuning.pace, LEAST_HORIZON * ticks)
    # A ramp is two like rises in a row. A step has none before it.
    tuner.slope += (between(rise, 0.0, tuner.rise) - tuner.slope) * ticks / reference.horizon
    tuner.rise = rise
    tuner.target = target


def pass_on(tuner: Tuner, loop: Loop) -> None:
    """Give the reference what is left of u. The PID's part is bounded, so that it stays finite."""
    law = loop.law
    span = 2.0 * (loop.high - loop.low)
    feedback = between(terms(law), law.integral - span, law.integral + span)
    tuner.reference.v = loop.u - feedback - friction(tuner.reference, loop.u)
