"""The search for the most likely plant, a little on each tick.

A round copies the history, refines the best plant on that copy, and lets one rival challenge it.
A rival wins by likelihood, less a price for each parameter.
"""

from uloopid.models.process.descent import EARNED, Descent, plan, retreat, take_step
from uloopid.models.process.fit import DEAD_TIME, PARAMETERS, Fit, copy_fit, is_free
from uloopid.models.process.history import NEVER, OPEN, remove
from uloopid.models.process.predictor import Predictor, begin, finish, log, proceed
from uloopid.models.process.readings import Recorder
from uloopid.models.process.rivals import (
    AFRESH,
    DRIFT,
    GUESSES,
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
from uloopid.models.process.verdict import NO_ANSWER, NO_DRIVE, SOUND, differ, judge

RESTING, SURVEYING, PASSING, STEPPING, JUDGING = 0, 1, 2, 3, 4

# Fewer blocks than this leave nothing to judge a fit by.
FEWEST_BLOCKS = 8
MOST_PASSES = 6
# A step that promises less than this, in twice the log-likelihood, is within the noise.
CONVERGED = 2.0
# The noise that the readings show counts as this many rows' evidence on the errors' variance.
NOISE_ROWS = 2.0
STEP_WORK = 800


class Search:
    recorder: Recorder
    survey: Survey
    predictor: Predictor
    descent: Descent
    trial: Fit
    best: Fit
    published: Fit
    phase: int = 0
    kind: int = AFRESH  # of the trial
    rival: int = 0  # the last one
    untried: int = 0  # rivals, since the data or the best plant last changed
    turn: int = 0  # through all rivals
    attempt: int = 0  # at a fresh start
    more_drift: int = 0
    passes: int = 0
    won: bool = False
    trial_cost: float = 0.0
    best_cost: float = 0.0
    verdict: int = 1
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


def _next_trial(search: Search) -> None:
    """Start what is due: a new round if there is news, or else a rival not yet tried."""
    recorder = search.recorder
    survey = search.survey
    copy = survey.history
    kind = search.kind
    search.passes = 0
    search.trial_cost = NEVER
    search.phase = RESTING
    if kind == REFINE or (kind == DRIFT and search.won):
        kind = DRIFT
    elif kind != DRIFT and (
        kind == RECENT
        or recorder.merger.news > 1
        or float(search.now - survey.now & CLOCK) > 0.25 * survey.duration + 8.0
    ):
        if recorder.history.count >= FEWEST_BLOCKS + OPEN:
            if kind != RECENT:
                search.untried = AFRESH - DRIFT
            recorder.merger.news = 0
            take_copy(recorder.history, survey, search.now)
            begin_survey(survey, 0)
            search.kind = REFINE
            search.phase = SURVEYING
        return
    elif search.untried > 0:
        search.untried -= 1
        kind = search.rival + 1 if ORDER <= search.rival < AFRESH else ORDER
        search.rival = kind
        search.turn += 1 if kind == ORDER else 0
    else:
        search.kind = AFRESH
        return
    search.kind = kind
    search.won = False
    copy_fit(search.best, search.trial)
    turn = search.more_drift if kind == DRIFT else search.turn
    if kind == AFRESH:
        if search.verdict == SOUND:
            return
        turn = search.attempt = search.attempt + 1 if search.attempt < 2 * GUESSES else 0
    if not vary(search.trial, survey, kind, turn):
        return
    if kind != RECENT:
        _begin_pass(search)
    elif copy.count > 4 * FEWEST_BLOCKS:
        begin_survey(survey, copy.count - (copy.count >> 1 + (search.turn & 1)))
        search.phase = SURVEYING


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
        search.best_cost = NEVER
        copy_fit(search.best, search.trial)
        search.trial.at_rest = search.trial.at_rest and not copy.cut
        if NO_DRIVE <= search.verdict <= NO_ANSWER:
            start_afresh(search.trial, survey, 0)
    if moved and survey.effort > 0.0:
        _begin_pass(search)
        return
    if search.kind == REFINE:
        _announce(search, NO_ANSWER if moved else NO_DRIVE)
        search.untried = 0
        search.kind = AFRESH
    search.phase = RESTING


def _price(fit: Fit, rows: float) -> float:
    """Of the parameters. On an imperfect model any parameter helps a little, so it grows with the
    rows too."""
    count = 0
    for j in range(PARAMETERS):
        count += 1 if is_free(fit, j) else 0
    price = max(EARNED, 0.25 * rows) * float(count)
    if fit.plant.a0 == 0.0:
        price -= EARNED if fit.plant.a1 != 0.0 else 2.0 * EARNED
    return price if fit.at_rest else price + EARNED


def _step(search: Search) -> None:
    """Score the pass that has ended, and step on, step back or stop."""
    predictor = search.predictor
    descent = search.descent
    trial = search.trial
    plant = trial.plant
    rows = float(predictor.rows)
    squares = predictor.squares + 1e-6
    cost = rows * log(squares) + predictor.logarithm + log(predictor.product) + _price(trial, rows)
    search.passes += 1
    search.phase = JUDGING
    if not (cost < search.trial_cost and plant.friction >= 0.0):
        if search.passes > 1 and descent.share == 1.0 and plant.friction >= 0.0:
            retreat(descent, trial)
            _begin_pass(search)
        elif search.won and search.passes > 1:
            search.best.converged = True
        return
    search.trial_cost = cost
    left = squares - predictor.explained
    trial.variance = (left + NOISE_ROWS * min(1.0, 10.0 * left / rows)) / max(rows - 6.0, 1.0)
    trial.converged = False
    finish(predictor, search.survey.history, trial)
    trial.time = search.survey.now
    information = trial.information
    shift = information.U[DEAD_TIME][PARAMETERS]
    evidence = shift * shift * information.d[DEAD_TIME]
    trial.feedback = plant.dead_time + shift < -0.5 and evidence > left
    if search.kind == REFINE:
        search.more_drift = 1 if predictor.correlation > 0.0 else 0
    better = cost < search.best_cost and search.kind != RECENT
    if better:
        search.best_cost = cost
        search.won = True
        copy_fit(trial, search.best)
    plan(descent, trial, predictor.explained, search.survey.duration)
    promise = rows * (log(squares) - log(max(squares - descent.gain, 1e-3 * squares)))
    integrators = (1 if plant.a0 == 0.0 else 0) + (1 if plant.a1 == 0.0 else 0)
    grace = EARNED if search.passes == 1 and search.kind == ORDER else 0.0
    if promise < CONVERGED and integrators == descent.integrators:
        trial.converged = True
        search.best.converged = search.best.converged or better
    elif search.passes < MOST_PASSES and (
        search.kind == RECENT or cost - 2.0 * promise < search.best_cost + grace
    ):
        take_step(descent, trial)
        _begin_pass(search)


def _announce(search: Search, verdict: int) -> None:
    best = search.best
    published = search.published
    search.verdict = verdict
    search.provisional = verdict == SOUND or verdict > NO_ANSWER
    changed = search.ready and search.provisional and differ(best, published)
    search.holding = search.ready and not changed
    search.ready = search.holding
    if verdict == SOUND and search.holding:
        # A model gives way only to one as sure, or the quiet would wear it down.
        search.holding = best.doubt > 4.0 * published.doubt
        best.doubt = min(best.doubt, published.doubt)
    if not search.holding:
        copy_fit(best, published)
        search.ready = verdict == SOUND
    search.fits = search.fits + 1 & 0xFFFFFFF


def _conclude(search: Search) -> None:
    survey = search.survey
    trial = search.trial
    if search.kind == RECENT:
        if judge(trial, survey) == SOUND and differ(trial, search.best):
            # The plant has changed: what came before is another's history.
            live = search.recorder.history
            age = search.now - survey.now & CLOCK
            for k in range(survey.first, survey.history.count):
                age += survey.history.ticks[k]
            first = live.count
            while first > 0 and age > 0:
                first -= 1
                age -= live.ticks[first]
            remove(live, search.recorder.merger, 0, first)
            copy_fit(trial, search.best)
            _announce(search, SOUND)
    elif search.won:
        _announce(search, judge(search.best, survey))
        search.untried = AFRESH - DRIFT if search.kind > DRIFT else search.untried
    elif search.kind == REFINE:
        _announce(search, NO_ANSWER)
    search.phase = RESTING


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
        _next_trial(search)
        return STEP_WORK >> 2 if search.untried > 0 else 1 << 20
    return STEP_WORK
