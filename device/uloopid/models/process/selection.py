"""The search for the most likely plant, a little on each tick.

A round copies the history, refines the best estimate on that copy, and lets rivals challenge it.
Each such trial is a few passes and steps. A rival wins by its cost, in which each parameter has a
price.
"""

from uloopid.models.process.descent import Descent, match_drift, plan, retreat, take_step
from uloopid.models.process.estimate import Estimate, copy_estimate
from uloopid.models.process.history import NEVER, OPEN, remove
from uloopid.models.process.likelihood import EARNED, Pass, begin_pass, proceed, score
from uloopid.models.process.readings import Recorder, restart_recorder
from uloopid.models.process.rivals import (
    AFRESH,
    FAR_PASSES,
    MOST_PASSES,
    ORDER,
    RECENT,
    REFINE,
    start_afresh,
    vary,
)
from uloopid.models.process.survey import (
    CLOCK,
    SURVEY_WORK,
    Survey,
    begin_survey,
    survey_block,
    take_copy,
)
from uloopid.models.process.transfer import OF_U, OF_Y
from uloopid.models.process.verdict import MOVED, NO_ANSWER, NO_DRIVE, SHARP, SOUND, differ, judge

# The first three take little work at a time.
SURVEYING, STARTING, PASSING, CHOOSING, STEPPING, JUDGING = 0, 1, 2, 3, 4, 5

# Fewer blocks than this leave nothing to judge a fit by.
FEWEST_BLOCKS = 8
# A new round is due when a sixth of the blocks are new, or y has moved for a quarter longer.
NEWS = 6
LONGER = 0.25
# A signal that spans less has not moved, and its square still fits float32.
SMALLEST = 1e-15
# A step that promises less than this is within the noise.
CONVERGED = 3.0
# A trial goes on while twice its promise would win.
HOPE = 2.0
# An estimate that explains moves of this many ranges has the right form, so a surprise is a change.
PROOF = 2.5
# A change leaves the load unsure.
UPSET = 1e-3
# A model gives way to one with up to twice its deviation. Otherwise the quiet would wear it down.
AS_SURE = 2.0**2
# A load cannot pass for another plant to within this.
SURE = 0.025**2
# The later half of a history replaces the whole if it has a third of the deviation.
SURER = 3.0**2
STARTING_WORK = 120
CHOOSING_WORK = 150
STEP_WORK = 800
IDLE = 1 << 24


class Search:
    recorder: Recorder
    survey: Survey
    this: Pass
    descent: Descent
    trial: Estimate
    best: Estimate
    published: Estimate  # the best; or once ready, the last sound one
    phase: int = 0
    kind: int = 0  # of the trial
    passes: int = 0
    grace: int = 0  # passes before it must show its worth
    won: bool = False
    rival: int = 0  # the last one in the order
    turn: int = 0  # through that order
    attempts: int = 0
    challenged: bool = False  # in this round
    untried: int = 0  # rivals, since the history or the best estimate last changed
    lost: bool = False  # the best estimate is no start for another
    proven: bool = False
    young: bool = False  # the published estimate was not proven
    suspect: bool = False  # the later half of the history is of another plant
    verdict: int = 0
    provisional: bool = False  # the best estimate's sign is sure
    ready: bool = False
    holding: bool = False
    fits: int = 0
    now: int = 0

    def __init__(self) -> None:
        self.recorder = Recorder()
        self.survey = Survey()
        self.this = Pass()
        self.descent = Descent()
        self.trial = Estimate()
        self.best = Estimate()
        self.published = Estimate()


def restart(search: Search) -> None:
    restart_recorder(search.recorder)
    search.phase = CHOOSING
    search.kind = RECENT
    search.rival = search.turn = search.attempts = search.untried = 0
    search.proven = search.suspect = search.ready = search.best.counted = False
    search.best.plant.b0 = search.best.plant.b1 = search.best.plant.a2 = search.best.plant.a0 = 0.0
    search.best.plant.dead_time = search.best.plant.friction = 0.0
    search.best.plant.load = 0.0
    search.best.plant.a1 = search.best.pace = 1.0
    search.best.doubt = NEVER
    _announce(search, NO_DRIVE)


def _choose(search: Search) -> bool:
    """Start what is due: a new round, or else a rival not yet tried. False if nothing is."""
    recorder = search.recorder
    survey = search.survey
    waited = float(search.now - survey.now & CLOCK)
    due = NEWS * recorder.news > survey.history.count or (search.untried == 0 and recorder.news > 0)
    due = due or waited > LONGER * survey.duration + float(FEWEST_BLOCKS)
    # After RECENT the survey is of half the history, and no use to another rival.
    fresh = search.kind == RECENT or (due and (search.challenged or search.untried == 0))
    if recorder.history.count < FEWEST_BLOCKS + OPEN or not (fresh or search.untried > 0):
        return False
    search.passes = 0
    search.won = search.descent.stalled = False
    copy_estimate(search.best, search.trial)
    search.trial.cost = NEVER
    if fresh:
        if search.kind != RECENT or search.lost:
            search.untried = RECENT
        search.kind = REFINE
        search.grace = recorder.news = 0
        search.challenged = False
        take_copy(survey, recorder, search.now)
        begin_survey(survey, 0)
        search.phase = SURVEYING
        return True

    search.attempts = search.attempts + 1 & CLOCK
    turn = search.attempts
    search.untried -= 1
    if search.lost:
        kind = AFRESH
    elif turn & 3 == 1 and search.verdict != SOUND and search.best.plant.a2 == 0.0:
        # A second lag is what most plants lack.
        kind = ORDER
        turn >>= 2
        search.untried += 1
    else:
        kind = search.rival = search.rival + 1 if search.rival < RECENT else ORDER
        turn = search.turn
        search.turn = turn + (1 if kind == RECENT else 0) & CLOCK
    # A fresh start would lose a friction that the history may no longer show.
    keep = kind == AFRESH and search.ready and search.published.plant.friction > 0.0
    search.grace = 0 if keep else vary(search.trial, survey, kind, turn)
    if search.grace > 0:
        search.kind = kind
        search.challenged = True
        search.phase = STARTING
        if kind == RECENT:
            begin_survey(survey, survey.history.count >> 1)
            search.phase = SURVEYING
        elif search.verdict == SOUND:
            search.grace = min(search.grace, FAR_PASSES - 1)
    return True


def _surveyed(search: Search) -> None:
    survey = search.survey
    copy = survey.history
    driven = survey.u_range > SMALLEST
    answered = driven and survey.haste > 0.0 and survey.y_range > SMALLEST
    search.phase = STARTING if answered else CHOOSING
    if search.kind == REFINE:
        # What has left the history no longer sets the scale of its merges.
        live = search.recorder.history
        live.u.low = copy.u.low
        live.u.high = copy.u.high
        live.y.low = copy.y.low
        live.y.high = copy.y.high
        live.pace = copy.pace if answered else survey.ticks
        search.best.cost = search.best.doubt = NEVER
        search.trial.at_rest = search.trial.at_rest and not copy.cut
        search.trial.steady = search.trial.steady and survey.feedback == 0.0
        search.proven = search.proven and survey.travel > MOVED * survey.y_range
        if not answered:
            search.untried = 0
            _announce(search, NO_ANSWER if driven else NO_DRIVE)
        elif search.lost and search.ready and search.published.variance > 0.0:
            # A quiet spell or a change has led the best estimate astray. The model keeps its form.
            copy_estimate(search.published, search.trial)
            search.trial.cost = NEVER
            search.trial.at_rest = search.trial.steady = False
            search.trial.drift = max(search.trial.drift, UPSET)
        elif search.lost:
            search.grace = start_afresh(search.trial, survey, 0)


def _forget(search: Search, first: int) -> None:
    """Drop from the live history all that came before this block of its copy."""
    survey = search.survey
    live = search.recorder.history
    age = search.now - survey.now & CLOCK
    for k in range(first, survey.history.count):
        age += survey.history.ticks[k]
    first = live.count
    while first > 0 and age >= live.ticks[first - 1]:
        first -= 1
        age -= live.ticks[first]
    remove(live, search.recorder.merger, 0, min(first, live.count - OPEN))
    search.proven = search.suspect = False
    search.kind = RECENT


def _step(search: Search) -> int:
    """Score the pass that has ended, and step on, step back or stop. Returns the next phase."""
    descent = search.descent
    trial = search.trial
    best = search.best
    if search.kind == REFINE and search.passes == 0 and search.proven and search.this.surprise > 0:
        _forget(search, search.this.surprise)
        best.drift = max(best.drift, UPSET)
        search.holding = search.ready
        search.fits = search.fits + 1 & CLOCK
        return CHOOSING
    before = trial.cost
    score(search.this, search.survey, trial)
    search.passes += 1
    if not trial.cost < before:
        trial.cost = before
        if before < NEVER and not descent.retreated:
            retreat(descent, trial)
            return STARTING
        best.converged = best.converged or search.won
        return JUDGING
    # Only brief reversals tell a speed's friction from a dead band, and it is the commoner.
    rubs = (1 if trial.plant.direction == OF_Y else 0) - (1 if best.plant.direction == OF_Y else 0)
    either = trial.plant.direction + best.plant.direction == OF_Y + OF_U and trial.side == 0.0
    target = best.cost + (2.0 * EARNED * float(rubs) if either else 0.0)
    better = trial.cost < target and search.kind != RECENT
    if better:
        search.won = True
        copy_estimate(trial, best)
    promise = plan(descent, trial, search.this, search.survey.duration)
    if match_drift(descent, trial, search.this):
        promise += HOPE * CONVERGED
    early = search.passes < search.grace
    if promise < CONVERGED and not (early and search.passes == 1 and search.kind != RECENT):
        trial.converged = True
        best.converged = best.converged or better
    elif search.passes < MOST_PASSES and (early or trial.cost - HOPE * promise <= target):
        take_step(descent, trial)
        return STARTING
    return JUDGING


def _announce(search: Search, verdict: int) -> None:
    best = search.best
    published = search.published
    search.verdict = verdict
    search.provisional = not NO_DRIVE <= verdict <= NO_ANSWER
    # A lag that has shrunk to under a tick has too little gradient to grow back by.
    collapsed = verdict != SOUND and best.plant.a0 > best.plant.a1 > best.plant.a2
    search.lost = collapsed or not (search.provisional or best.doubt < 1.0)
    search.fits = search.fits + 1 & CLOCK
    search.holding = search.ready
    doubt = best.doubt
    if search.ready and verdict == SOUND:
        # Under feedback a load can pass for another plant: over many moves less than over few.
        survey = search.survey
        many = search.proven and survey.travel > PROOF * survey.y_range
        # What is left of a move that is leaving the history is no news.
        remnant = search.proven and not many and survey.history.cut
        credible = doubt < (SURE if many else SHARP * SHARP) and not remnant
        credible = credible or survey.feedback == 0.0 or (search.proven and search.young)
        if credible and differ(best, published):
            search.holding = False
        else:
            # An integrator that agrees with a lag only knows less.
            knows_less = best.plant.a0 == 0.0 and published.plant.a0 != 0.0
            knows_less = knows_less and published.variance > 0.0
            search.holding = knows_less or doubt > AS_SURE * published.doubt
            doubt = min(doubt, published.doubt)
    if not search.holding:
        copy_estimate(best, published)
        published.doubt = doubt
        search.young = not search.proven
        search.ready = verdict == SOUND


def _conclude(search: Search) -> None:
    survey = search.survey
    trial = search.trial
    best = search.best
    if search.kind == RECENT:
        sound = trial.cost < NEVER and judge(trial, survey) == SOUND
        # It is believed the second time, once the other rivals have failed to explain the whole.
        again = search.suspect
        search.suspect = sound and (differ(trial, best) or SURER * trial.doubt < best.doubt)
        if again and search.suspect:
            # The plant is not what it was, or is another where it now works.
            _forget(search, survey.first)
            copy_estimate(trial, best)
            _announce(search, SOUND)
    elif search.won:
        verdict = judge(best, survey)
        if verdict == SOUND and survey.travel > PROOF * survey.y_range:
            search.proven = True
        _announce(search, verdict)
        search.untried = search.untried if search.kind == REFINE else RECENT
    elif search.kind == REFINE:
        _announce(search, NO_ANSWER)


def work(search: Search) -> int:
    """Do the next bit of the search. Returns the work done."""
    phase = search.phase
    if phase == PASSING:
        done = proceed(search.this, search.survey, search.trial)
        if search.this.drive.block >= search.survey.history.count:
            search.phase = STEPPING
        return done
    if phase == SURVEYING:
        if survey_block(search.survey):
            _surveyed(search)
        return SURVEY_WORK
    if phase == STARTING:
        begin_pass(search.this, search.survey, search.trial)
        search.phase = PASSING
        return STARTING_WORK
    if phase == STEPPING:
        search.phase = _step(search)
        return STEP_WORK
    if phase == JUDGING:
        search.phase = CHOOSING
        _conclude(search)
        return STEP_WORK if search.won or search.kind == RECENT else 1
    return CHOOSING_WORK if _choose(search) else IDLE
