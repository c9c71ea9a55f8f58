"""Each way of estimating a model, at orders that the search chose."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify.feedback import Loop
from loopid.identify.free_run import fit_percent, simulated
from loopid.identify.holdout import held_out
from loopid.identify.orders import Orders, Settings
from loopid.identify.output_error import Noise, OutputError
from loopid.identify.pilot import Pilot
from loopid.identify.record import Record
from loopid.identify.search import Search
from loopid.identify.trials import Trial, estimator_trial, estimator_trier, output_error_trier
from loopid.logs.log import Flags, Floats
from loopid.models.armax import armax
from loopid.models.arx import arx
from loopid.models.linear import LinearModel
from loopid.models.narmax import narmax
from loopid.models.nonlinear import NonlinearModel

FINAL_TOLERANCE, FINAL_ITERATIONS = 1e-7, 40
# An error wanders if it is this correlated from row to row. What is slower than the plant's time
# constant over CORNER is then discounted; more than that, and the gain would go with the drift.
WANDERS, CORNER = 0.5, 2
# The share by which a larger set of candidate terms must cut the error.
NARMAX_WORTH = 0.05
NARMAX_LAGS, NARMAX_DEGREES = (2, 3, 5), (2, 3)


@dataclass(frozen=True)
class Choice:
    settings: Settings
    """With the method settled."""
    trial: Trial
    noise: Noise
    searched: Record
    folds: list[Flags]

    @property
    def error(self) -> float:
        """Of the free run on the rows held out, in y's own units."""
        return self.trial.error * float(self.searched.y.std(axis=0).mean())


def choose(
    record: Record,
    settings: Settings,
    loop: Loop,
    first_look: Pilot,
) -> Choice:
    """The orders of a linear model. NARMAX starts from the default one."""
    if settings.method in ("auto", "narmax"):
        settings = replace(settings, method="oe" if record.y.shape[1] == 1 else "arx")
    if settings.method == "armax":
        # Extended least squares is too slow to search with, and shares its A and B with this.
        choice = choose(record, replace(settings, method="auto"), loop, first_look)
        orders = choice.trial.orders
        fit = partial(_least_squares, settings, record, orders)
        trial = estimator_trial(record, choice.folds, orders, fit)
        return replace(choice, settings=settings, trial=trial)
    folds, time_constant = held_out(record, first_look), first_look.time_constant

    def search(noise: Noise) -> Choice:
        if settings.method == "oe":
            attempt = output_error_trier(
                record, folds, noise, time_constant, settings.na is not None
            )
        else:
            attempt = estimator_trier(record, folds, partial(_least_squares, settings))
        trial = Search(record, attempt, settings, loop, first_look.delays).best()
        return Choice(settings, trial, noise, record, folds)

    choice = search(Noise(loop.controlled))
    wander = min(choice.trial.wander, np.exp(-CORNER / time_constant))
    if loop.controlled or choice.trial.wander < WANDERS:
        return choice
    return search(Noise(wander=wander))


def _least_squares(settings: Settings, record: Record, orders: Orders, rows: Flags) -> LinearModel:
    u, y = record.u, record.y
    if settings.method == "armax":
        nc = max(orders.na, 1) if settings.nc is None else settings.nc
        return armax(u, y, orders.na, orders.nb, nc, orders.delays, weights=rows)
    method = "tls" if settings.method == "tls" else "ls"
    return arx(u, y, orders.na, orders.nb, orders.delays, weights=rows, method=method)


def refit(record: Record, choice: Choice) -> tuple[LinearModel, Floats | None]:
    """The model of the whole record, and the covariance of a and b where the method gives it."""
    orders = choice.trial.orders
    if choice.settings.method != "oe":
        return _least_squares(choice.settings, record, orders, record.usable(orders.lags)), None
    problem = OutputError(record, orders, choice.noise)
    return problem.model(
        problem.descend(problem.start(choice.trial.a), FINAL_TOLERANCE, FINAL_ITERATIONS)
    )


def nonlinear(record: Record, linear: Choice) -> tuple[NonlinearModel, Choice]:
    """The NARMAX model of the whole record, from the delays of the best linear one."""
    settings, searched = linear.settings, linear.searched

    def fit(source: Record, shape: tuple[Orders, int], rows: Flags) -> NonlinearModel:
        orders, degree = shape
        noise_lags = 2 if settings.nc is None else settings.nc
        lags = (orders.na, orders.nb)
        return narmax(source.u, source.y, lags, degree, orders.delays, noise_lags, rows)

    best: tuple[float, NonlinearModel, Trial] | None = None
    tried = set()
    for degree in [settings.degree] if settings.degree else NARMAX_DEGREES:
        # Terms of a high degree in many lags are too many to choose among.
        for lags in NARMAX_LAGS if degree < 3 else NARMAX_LAGS[:1]:
            na = lags if settings.na is None else settings.na
            shape = Orders(na, settings.nb or lags, linear.trial.orders.delays), degree
            if shape in tried:
                continue
            tried.add(shape)
            trial = estimator_trial(searched, linear.folds, shape[0], partial(fit, searched, shape))
            if trial.error < (best[0] * (1 - NARMAX_WORTH) if best else np.inf):
                # A polynomial can run away in the opening rows, which are never held out.
                model = fit(record, shape, record.usable(shape[0].lags))
                worst = max(trial.error, 1 - fit_percent(record, simulated(model, record))[0] / 100)
                if best is None or worst < best[0] * (1 - NARMAX_WORTH):
                    best = worst, model, trial
    if best is None:
        raise UndeterminedError("no NARMAX model has a free run that stays finite on this log")
    return best[1], replace(linear, trial=best[2], settings=replace(settings, method="narmax"))
