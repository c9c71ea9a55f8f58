"""Which of the model's fits the tuner takes up: as its reference model, and for new gains."""

from uloopid.control.feedback import Law, Loop, between
from uloopid.control.pid_search import DONE, DOUBTING, IDLE
from uloopid.control.redesign import start, weigh
from uloopid.control.reference import friction, rest_at, seat
from uloopid.control.tuner_state import (
    APPROACHING,
    EXPLORING,
    FOLLOWING,
    FRESH,
    SETTLING,
    TESTING,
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
from uloopid.models.process.transfer import Transfer, copy_transfer

NOISE_SHARE = 0.05  # of u's range: the most rms that the sensor's noise may put on u
SURE = 0.1**2  # the variance of a fit's response at the crossover, over its size squared
EXPLAINED = 1e-3  # a fit that leaves less to the load explains y well enough
HIDDEN = 0.1  # of the first ramp's time: a delay that it is too smooth to show
LASTING = 0.05  # of u's range
NEARER = 0.85  # of the distance that y started from
RETREATS = 3  # of the ramp, which tell a dead band from dead time
LEAST_MARGIN = 0.45  # gains that have less on a new model are replaced
WORTHWHILE = 1.25  # and so are those whose ki can grow by this factor
SLOWEST = 3e5  # a pace in ticks that means no feedback at all
ARRIVED = 0.1  # of the band


def learn(tuner: Tuner, loop: Loop, process: Process) -> bool:
    """One step of that. True if the design has a slice to do."""
    search = process.search
    fit = search.published
    design = tuner.redesign.design
    news = fit.time if search.holding else -1 - search.fits
    if tuner.judged != news:
        tuner.judged = news
        tuner.to_adopt = tuner.to_design = _is_usable(tuner, loop, search)
    if tuner.to_adopt and tuner.phase != FOLLOWING and _adopt(tuner, loop, process):
        tuner.to_adopt = False
    elif design.stage == DONE:
        design.stage = IDLE
        if tuner.phase != FOLLOWING:
            _take_gains(tuner, loop.law, tuner.reference.plant.b0, search.ready)
        elif (
            tuner.to_adopt
            and not design.best_loose
            and _take_gains(tuner, loop.law, fit.plant.b0, True)
        ):
            _rest_on(tuner, loop, fit.plant, loop.law.integral)
            tuner.phase = SETTLING if search.ready else TESTING
            tuner.probe.reach = 1.0
    elif design.stage != IDLE:
        process.effort >>= 1
        if design.stage != DOUBTING:
            return True
        weigh(tuner.redesign, fit, tuner.effort)
    elif tuner.to_design and (not tuner.to_adopt or tuner.phase == FOLLOWING):
        # Gains for one plant could make another, as the reference, oscillate at a limit.
        tuner.to_design = False
        design.derivative = tuner.tuning.derivative
        design.noise_gain = NOISE_SHARE * (loop.high - loop.low) / tuner.tuning.noise
        start(tuner.redesign, fit.plant, loop.law)
        if tuner.phase == APPROACHING and not tuner.probe.complete:
            design.plant.delay += HIDDEN * tuner.probe.ramp
    return False


def _is_usable(tuner: Tuner, loop: Loop, search: Search) -> bool:
    """Whether a fit is plausible; and then, whether it is ready or the best to be had."""
    probe = tuner.probe
    plant = search.published.plant
    # While y is clearly on its way, the sign that has brought it there stands.
    nearer = abs(loop.setpoint - loop.y) < NEARER * abs(loop.setpoint - probe.start)
    sure = tuner.phase > APPROACHING or (tuner.phase == APPROACHING and nearer)
    sign = tuner.reference.plant.b0 if sure else probe.direction
    if plant.b0 == 0.0 or plant.b0 * sign < 0.0 or (tuner.phase == TUNED and not tuner.adapt):
        return False
    if tuner.phase <= APPROACHING and tuner.phase != FOLLOWING and probe.direction == 0.0:
        # A drift passes for a drive that works the wrong way. Only the probe can tell them apart.
        way = (loop.setpoint - probe.start) * plant.b0
        if loop.safe == (loop.high if way > 0.0 else loop.low):
            return False
    stable = plant.a0 >= 0.0 and plant.a1 > 0.0
    if is_suspect(tuner.answer, tuner.tuning.pace) or not stable:
        return False
    if search.ready:
        return probe.outrun or not is_proven(tuner)  # a quick plant's steps outweigh its loads
    if tuner.phase == FOLLOWING:
        # The user's gains may be holding up an unstable plant. This one must have needed a lasting
        # drive to get where it is, by the loop's account and the fit's.
        needed = plant.a0 * (loop.setpoint - probe.start) / plant.b0
        used = loop.law.integral - loop.rest
        lasting = min(abs(needed), abs(used)) > LASTING * (loop.high - loop.low)
        lasting = lasting and needed * used > 0.0 and abs(loop.setpoint - loop.y) < tuner.band
        return lasting and search.provisional and not _rings(plant)
    hasty = tuner.phase == TUNED and (is_proven(tuner) or not probe.outrun)
    return not hasty and _will_do(tuner, search)


def _will_do(tuner: Tuner, search: Search) -> bool:
    """For a fit that is not ready."""
    probe = tuner.probe
    fit = search.published
    old = tuner.reference.plant
    if tuner.phase == EXPLORING:
        patient = (
            probe.outrun
            and probe.drift == 0.0
            and probe.retreats < RETREATS
            and probe.ticks < probe.patience
        )
        return search.provisional and not patient
    if (_rings(fit.plant) and not _rings(old)) or not tuner.tuning.derivative:
        return False  # a short record passes for a slow resonance, and ringing spoils any fit
    if tuner.phase == APPROACHING and probe.complete:
        return search.provisional
    unexplained = fit.drift * fit.variance
    better = unexplained < tuner.tuning.unexplained and fit.plant.b0 * old.b0 > 0.0
    if better and fit.doubt < 1.0 and not tuner.tuning.tuned:
        return True  # a quick plant's first fits are often wrong
    if not (search.provisional and (better or unexplained < EXPLAINED or tuner.missed)):
        return False
    return tuner.phase == APPROACHING or doubt(fit, 1.0 / tuner.tuning.pace) < SURE


def _rings(plant: Transfer) -> bool:
    """Its damping is under 0.7."""
    return 2.0 * plant.a2 * plant.a0 > plant.a1 * plant.a1


def is_proven(tuner: Tuner) -> bool:
    """No step has shown the tuning wrong lately, and a load can pass for a change of plant."""
    return tuner.phase == TUNED and not (tuner.missed and tuner.steady < FRESH * tuner.tuning.pace)


def _adopt(tuner: Tuner, loop: Loop, process: Process) -> bool:
    """Give the reference model the latest fit. False if that must wait until it has arrived."""
    reference = tuner.reference
    law = loop.law
    fit = process.search.published
    plant = fit.plant
    moving = abs(reference.y) + abs(reference.rate) * tuner.tuning.pace
    if not tuner.tuning.tuned and not process.search.holding:
        clear = tuner.sensed.clear
        hold(tuner, loop, seat(reference, process.search) - loop.feedforward)
        reference.anchor = between(reference.anchor, loop.y - clear, loop.y + clear)
        process.effort >>= 1
    elif moving < ARRIVED * tuner.band and tuner.rise == 0.0:
        # Whatever the old plant fed forward passes to the integral, so that u does not move.
        more = reference.v + friction(reference, loop.u)
        copy_transfer(plant, reference.plant)
        rest_at(reference, reference.anchor)
        hold_more(tuner, law, more - friction(reference, loop.u))
    elif tuner.tuning.tuned:
        return False
    else:
        _rest_on(tuner, loop, plant, loop.u - loop.feedforward)
    if tuner.phase == EXPLORING or plant.b0 * law.kp < 0.0:
        law.kp = law.ki = law.kd = 0.0
        tuner.tuning.pace = 2.0 * (plant.dead_time + 2.0)
    reference.boost = 1.0
    tuner.tuning.unexplained = fit.drift * fit.variance
    tuner.tuning.ready = process.search.ready
    tuner.phase = max(tuner.phase, APPROACHING)
    return True


def _rest_on(tuner: Tuner, loop: Loop, plant: Transfer, u: float) -> None:
    """Take this plant, as if the drive u held it at the present y."""
    copy_transfer(plant, tuner.reference.plant)
    rest_at(tuner.reference, loop.y)
    hold(tuner, loop, u - friction(tuner.reference, loop.u))


def _take_gains(tuner: Tuner, law: Law, sign: float, ready: bool) -> bool:
    """The new gains, unless the old are about as good. False if neither suits the plant."""
    tuning = tuner.tuning
    design = tuner.redesign.design
    best = design.best
    old = design.old
    sound = old.margin >= LEAST_MARGIN and law.ki == old.ki != 0.0
    if sound:
        tuning.margin = old.margin
        tuning.pace = old.pace
    if design.score == 0.0 or best.pace > SLOWEST or best.kp * sign < 0.0:
        return sound
    growth = abs(best.ki) / (abs(law.ki) + 1e-30)
    if not tuning.derivative and sound:
        return True  # the plant rings where no model shows it, so none may raise the gains
    if ready and tuning.derivative:
        # A model that asks for lower gains has explained that much of an oscillation.
        tuning.caution = between(growth, 1.0, tuning.caution)
    proven = is_proven(tuner)
    tuner.missed = False
    better = growth > WORTHWHILE * tuning.caution or tuner.phase == APPROACHING
    if better or not (sound or proven):
        law.kp = best.kp
        law.ki = best.ki
        law.kd = best.kd
        law.weight = tuning.weight = best.weight
        tuning.margin = best.margin
        tuning.pace = best.pace
        soften(tuner, law, tuning.caution)
    return True
