"""The search for the most likely plant, a little on each tick.

A round copies the history, refines the best plant on that copy, and lets rivals challenge it. A
rival wins by its likelihood, less a price for each parameter.
"""

from uloopid.models.process.descent import Descent, plan, retreat, score, take_step
from uloopid.models.process.fit import Fit, copy_fit
from uloopid.models.process.history import NEVER, OPEN, remove
from uloopid.models.process.predictor import Predictor, begin, proceed
from uloopid.models.process.readings import Recorder
from uloopid.models.process.rivals import (
    AFRESH,
    ORDER,
    RECENT,
    REFINE,
    STICTION,
    ZERO,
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
from uloopid.models.process.verdict import NO_ANSWER, NO_DRIVE, SOUND, differ, judge

CHOOSING, SURVEYING, PASSING, STEPPING, JUDGING = 0, 1, 2, 3, 4

# Fewer blocks than this leave nothing to judge a fit by.
FEWEST_BLOCKS = 8
FEWEST_RECENT = 24
NEWS = 6
TRIED = 1
JUNK = 1.0
MOST_PASSES = 6
# A step that promises less than this, in twice the log-likelihood, is within the noise.
CONVERGED = 3.0
SURE = 0.025**2
CUT = 0.15**2
SURER = 9.0
PROOF = 36
GRACE = 12.0
HOPE = 2.0
STEP_WORK = 800
ALL_WORK = 1 << 24


class Search:
    recorder: Recorder
    survey: Survey
    predictor: Predictor
    descent: Descent
    trial: Fit
    best: Fit
    published: Fit
    phase: int = CHOOSING
    kind: int = ORDER  # of the trial
    passes: int = 0
    won: bool = False
    rival: int = REFINE  # the last one
    tried: int = TRIED  # rivals in this round
    untried: int = 0  # rivals, since the data or the best plant last changed
    turn: int = 0  # through all rivals
    attempt: int = 0  # at a fresh start
    junk: bool = True
    proven: bool = False
    verdict: int = NO_DRIVE
    ready: bool = False
    holding: bool = False
    provisional: bool = False
    fits: int = 0
    now: int = 0

    def __init__(self) -> None:
        self.recorder = Recorder()
        self.survey = Survey()
        self.predictor = Predictor()
        self.descent = Descent()
        self.trial = Fit()
        self.best = Fit()
        self.published = Fit()


def _begin_pass(search: Search) -> None:
    begin(search.predictor, search.survey.history, search.trial, search.survey.first)
    search.phase = PASSING


def _is_due(search: Search) -> bool:
    """The history has changed enough to copy it again."""
    news = search.recorder.merger.news
    survey = search.survey
    if search.untried == 0 and news > 0:
        return True
    waited = float(search.now - survey.now & CLOCK)
    return NEWS * news > survey.history.count or waited > 0.25 * survey.duration + 8.0


def _choose(search: Search) -> None:
    """Start what is due: a new round, or else a rival not yet tried."""
    recorder = search.recorder
    survey = search.survey
    search.passes = 0
    search.won = search.descent.stalled = False
    copy_fit(search.best, search.trial)
    search.trial.cost = NEVER
    if search.kind == RECENT or (search.tried >= TRIED and _is_due(search)):
        if recorder.history.count >= FEWEST_BLOCKS + OPEN:
            search.untried = RECENT if search.kind != RECENT else search.untried
            recorder.merger.news = search.tried = 0
            take_copy(recorder.history, survey, search.now)
            search.kind = REFINE
            begin_survey(survey, 0)
            search.phase = SURVEYING
        return
    if search.untried == 0:
        search.tried = TRIED
        return
    search.attempt += 1
    turn = search.turn
    if search.junk:
        kind = AFRESH
        turn = search.attempt
        search.untried -= 1
    elif search.attempt & 3 == 1 and search.verdict != SOUND and search.best.plant.a2 == 0.0:
        kind = ORDER
        turn = search.attempt >> 2
    else:
        search.untried -= 1
        kind = search.rival = search.rival + 1 if search.rival < RECENT else ORDER
        search.turn += 1 if kind == RECENT else 0
    if vary(search.trial, survey, kind, turn):
        search.kind = kind
        search.tried += 1
        if kind == RECENT:
            begin_survey(survey, survey.history.count >> 1)
            search.phase = SURVEYING
        else:
            _begin_pass(search)


def _surveyed(search: Search) -> None:
    survey = search.survey
    copy = survey.history
    live = search.recorder.history
    moved = copy.u.high > copy.u.low
    if search.kind == REFINE:
        live.u.low = copy.u.low
        live.u.high = copy.u.high
        live.y.low = copy.y.low
        live.y.high = copy.y.high
        live.pace = copy.pace
        search.trial.at_rest = search.trial.at_rest and not copy.cut
        if search.junk:
            start_afresh(search.trial, survey, 0)
        search.best.cost = search.best.doubt = NEVER
    search.phase = CHOOSING
    if moved and survey.effort > 0.0:
        _begin_pass(search)
    elif search.kind == REFINE:
        _announce(search, NO_ANSWER if moved else NO_DRIVE)
        search.untried = 0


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
    search.proven = False
    search.kind = RECENT


def _step(search: Search) -> None:
    """Score the pass that has ended, and step on, step back or stop."""
    descent = search.descent
    trial = search.trial
    best = search.best
    before = trial.cost
    if (
        search.kind == REFINE
        and search.passes == 0
        and search.proven
        and search.predictor.surprise > 0
    ):
        _forget(search, search.predictor.surprise)
        best.drift = max(best.drift, 1e-3)
        search.holding = search.ready
        search.phase = CHOOSING
        return
    score(trial, search.predictor, search.survey)
    search.passes += 1
    search.phase = JUDGING
    if not trial.cost < before:
        trial.cost = before
        if before < NEVER and descent.share == 1.0:
            retreat(descent, trial)
            _begin_pass(search)
        elif search.won:
            best.converged = True
        return
    better = trial.cost < best.cost and search.kind != RECENT
    if better:
        search.won = True
        copy_fit(trial, best)
    promise = plan(descent, trial, search.predictor, search.survey.duration)
    if search.passes == 1 and (
        search.kind == AFRESH
        or search.kind == ZERO
        or search.kind == STICTION
        or search.kind == ORDER
    ):
        promise += GRACE
    if promise < CONVERGED:
        trial.converged = True
        best.converged = best.converged or better
    elif search.passes < MOST_PASSES and (
        search.kind == RECENT
        or (
            (
                search.kind == AFRESH
                or trial.plant.b0 == 0.0
                or (search.kind == ZERO and search.verdict != SOUND)
            )
            and search.passes < 3
        )
        or trial.cost - HOPE * promise < best.cost
    ):
        take_step(descent, trial)
        _begin_pass(search)


def _announce(search: Search, verdict: int) -> None:
    best = search.best
    published = search.published
    search.verdict = verdict
    search.junk = NO_DRIVE <= verdict <= NO_ANSWER and not best.doubt < JUNK
    search.provisional = verdict == SOUND or verdict > NO_ANSWER
    search.holding = search.ready
    doubt = best.doubt
    if verdict == SOUND and search.ready:
        # A model gives way only to one as sure, or the quiet would wear it down.
        if (doubt < SURE or search.survey.history.feedback == 0.0) and differ(best, published):
            search.holding = False
        else:
            search.holding = doubt > 4.0 * published.doubt or (
                best.plant.a0 == 0.0 and published.plant.a0 != 0.0
            )
            doubt = min(doubt, published.doubt)
    if not search.holding:
        copy_fit(best, published)
        published.doubt = doubt
        search.ready = verdict == SOUND
    search.fits = search.fits + 1 & CLOCK


def _conclude(search: Search) -> None:
    survey = search.survey
    trial = search.trial
    best = search.best
    if search.kind == RECENT:
        verdict = judge(trial, survey)
        if (
            verdict == SOUND
            and trial.cost < NEVER
            and (differ(trial, best) or SURER * trial.doubt < best.doubt)
        ):
            _forget(search, survey.first)
            copy_fit(trial, best)
            _announce(search, verdict)
    elif search.won:
        _announce(search, judge(best, survey))
        search.proven = search.proven or (search.verdict == SOUND and survey.history.count >= PROOF)
        search.untried = search.untried if search.kind == REFINE else RECENT
    elif search.kind == REFINE:
        _announce(search, NO_ANSWER)
    search.phase = CHOOSING


def work(search: Search) -> int:
    """Do the next bit of the search. Returns the work done."""
    phase = search.phase
    if phase == PASSING:
        done = proceed(search.predictor, search.survey.history, search.trial)
        if search.predictor.block >= search.survey.history.count:
            search.phase = STEPPING
        return done
    if phase == SURVEYING:
        if survey_block(search.survey):
            _surveyed(search)
        return SURVEY_WORK
    if phase == STEPPING:
        _step(search)
    elif phase == JUDGING:
        _conclude(search)
    else:
        _choose(search)
        return STEP_WORK >> 2 if search.untried > 0 else ALL_WORK
    return STEP_WORK
