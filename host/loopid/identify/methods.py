"""Each way of estimating a model, at orders that the search chose."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify.orders import Orders, Settings
from loopid.identify.output_error import Noise, OutputError
from loopid.identify.record import Record
from loopid.identify.search import WORTH_SHARE, Search
from loopid.identify.trials import Trial, estimator_trial, estimator_trier, output_error_trier
from loopid.logs.log import Flags, Floats
from loopid.models.armax import armax
from loopid.models.arx import arx
from loopid.models.linear import LinearModel
from loopid.models.narmax import narmax
from loopid.models.nonlinear import NonlinearModel

FINAL_TOLERANCE, FINAL_ITERATIONS = 1e-7, 40
WANDERS, CORNER = 0.5, 2
NARMAX_LAGS, NARMAX_DEGREES = (2, 3, 5), (2, 3)


@dataclass(frozen=True)
class Choice:
    settings: Settings
    """With the method settled."""
    trial: Trial
    noise: Noise


def choose(
    record: Record,
    settings: Settings,
    feedback: bool,
    time_constant: float,
    delays: tuple[int, ...],
) -> Choice:
    """The orders of a linear model. NARMAX starts from the default one."""
    if settings.method in ("auto", "narmax"):
        settings = replace(settings, method="oe" if record.y.shape[1] == 1 else "arx")
    if settings.method == "armax":
        # Extended least squares is too slow to search with, and shares its A and B with this.
        return replace(
            choose(record, replace(settings, method="auto"), feedback, time_constant, delays),
            settings=settings,
        )

    def search(noise: Noise) -> Choice:
        if settings.method == "oe":
            attempt = output_error_trier(record, noise, time_constant, settings.na is not None)
        else:
            attempt = estimator_trier(record, partial(_least_squares, settings))
        return Choice(settings, Search(record, attempt, settings, feedback).best(delays), noise)

    choice = search(Noise(feedback))
    # Only what is slower than the plant is discounted, or the gain would be lost with the drift.
    wander = min(choice.trial.wander, np.exp(-CORNER / time_constant))
    if feedback or choice.trial.wander < WANDERS:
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


def error_held_out(record: Record, choice: Choice) -> float:
    orders = choice.trial.orders
    if choice.settings.method != "armax":
        return choice.trial.error
    return estimator_trial(
        record, orders, partial(_least_squares, choice.settings, record, orders)
    ).error


def nonlinear(
    searched: Record, record: Record, settings: Settings, linear: Orders
) -> tuple[NonlinearModel, float]:
    """The NARMAX model of `record`, and its error on the rows of `searched` held out."""

    def fit(source: Record, shape: tuple[Orders, int], rows: Flags) -> NonlinearModel:
        orders, degree = shape
        noise_lags = 2 if settings.nc is None else settings.nc
        lags = (orders.na, orders.nb)
        return narmax(source.u, source.y, lags, degree, orders.delays, noise_lags, rows)

    errors: dict[tuple[Orders, int], float] = {}
    for degree in [settings.degree] if settings.degree else NARMAX_DEGREES:
        # Terms of degree 3 in many lags are too many to choose among.
        for lags in NARMAX_LAGS if degree < 3 else NARMAX_LAGS[:1]:
            na = lags if settings.na is None else settings.na
            shape = Orders(na, settings.nb or lags, linear.delays), degree
            if shape not in errors:
                errors[shape] = estimator_trial(
                    searched, shape[0], partial(fit, searched, shape)
                ).error
    least = min(errors.values())
    if not np.isfinite(least):
        raise UndeterminedError("no NARMAX model has a free run that stays finite on this log")
    shape = next(shape for shape, error in errors.items() if error <= least * (1 + 5 * WORTH_SHARE))
    return fit(record, shape, record.usable(shape[0].lags)), errors[shape]
