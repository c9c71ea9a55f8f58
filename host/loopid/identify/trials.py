"""Trying a model at given orders: fit it without some rows, and score its free run on those."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify.free_run import simulated
from loopid.identify.holdout import moves_throughout
from loopid.identify.numerics import through
from loopid.identify.orders import Orders
from loopid.identify.output_error import Noise, OutputError, Run, stabilised
from loopid.identify.plausibility import hangs_on_its_start, traces_a_disturbance
from loopid.identify.record import Record, standardised
from loopid.logs.log import Flags, Floats
from loopid.models.arx import arx
from loopid.models.base import Model

PREFILTER_PASSES = 3
SEARCH_TOLERANCE, SEARCH_ITERATIONS = 2e-3, 10
# A pole may be an integrator if the record spans fewer of its time constants than this. A step test
# must show more, since a heater's warm-up starts as a ramp too.
INTEGRATOR_SPAN = {False: 5, True: 0.3}


@dataclass(frozen=True)
class Trial:
    orders: Orders
    score: float = np.inf
    """The error that the search ranks by, over the spread of y."""
    error: float = np.inf
    """That of the free run on the rows held out, likewise. The score may weigh it by frequency."""
    independent: float = 1
    """How many independent errors the score is worth."""
    a: Floats = field(default_factory=lambda: np.zeros(0))
    may_integrate: bool = False
    wander: float = 0.0
    """The correlation of the free run's error with itself a row later."""


Trier = Callable[[Orders, Trial | None], Trial]
"""Takes the orders, and a trial at similar ones to start from."""


def estimator_trial(
    record: Record, folds: list[Flags], orders: Orders, fit: Callable[[Flags], Model]
) -> Trial:
    """The score of any estimator, given as a function of the rows that it may use."""
    errors = []
    for fold in folds:
        try:
            model = fit(record.usable(orders.lags) & ~fold)
        except UndeterminedError:
            return Trial(orders)
        error = (record.y - simulated(model, record))[fold]
        with np.errstate(over="ignore"):  # an unstable model's free run
            errors.append(error[~np.isnan(error[:, 0])] / record.y.std(axis=0))
    joined = np.concatenate(errors).T.ravel()
    return Trial(orders, _size(joined), _size(joined), _independent(joined))


def _size(errors: Floats) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(errors**2))) if errors.size else np.inf


def _independent(errors: Floats) -> float:
    """Bartlett's count: errors that wander slowly are few, however many rows they fill."""
    if not 0 < _size(errors) < 1e100:
        return 1
    power = np.abs(np.fft.rfft(errors / _size(errors), 2 * len(errors))) ** 2
    # White noise alone makes the ratio 2, by chance correlations.
    return float(2 * len(errors) * power.mean() ** 2 / np.mean(power**2))


def estimator_trier(
    record: Record, folds: list[Flags], fit: Callable[[Record, Orders, Flags], Model]
) -> Trier:
    def attempt(orders: Orders, near: Trial | None) -> Trial:
        return estimator_trial(record, folds, orders, partial(fit, record, orders))

    return attempt


def output_error_trier(
    record: Record, folds: list[Flags], noise: Noise, time_constant: float, fixed_order: bool
) -> Trier:
    step_test = not moves_throughout(record)
    lag = np.array([-np.exp(-1 / time_constant)])

    def attempt(orders: Orders, near: Trial | None) -> Trial:
        problem = OutputError(record, orders, noise)
        known = lag if near is None or not len(near.a) else near.a
        starts = [problem.start(_resized(known, orders, len(record)))]
        if near is None or orders.na > near.orders.na:
            starts += _least_squares_start(problem, known)
        runs = [problem.descend(run, SEARCH_TOLERANCE, SEARCH_ITERATIONS) for run in starts]
        best = min(runs, key=lambda run: run.cost)
        if not fixed_order and (
            traces_a_disturbance(problem, best, step_test) or hangs_on_its_start(problem, best)
        ):
            return Trial(orders)
        whitened, plain = problem.held_out_errors(best, folds)
        wander = float(best.error[1:] @ best.error[:-1] / (best.error @ best.error + 1e-300))
        slow = np.abs(np.roots([1, *best.a]) - 1) * len(record) < INTEGRATOR_SPAN[step_test]
        return Trial(
            orders,
            _size(whitened),
            _size(plain),
            _independent(whitened),
            best.a,
            bool(slow.any()),
            wander,
        )

    return attempt


def _resized(a: Floats, orders: Orders, rows: int) -> Floats:
    """A of these orders, keeping the slowest of the poles known and adding quicker ones."""
    poles = sorted(np.roots([1, *a]), key=lambda pole: abs(pole - 1))
    while len(poles) < orders.na:
        poles.append(0.95 * abs(poles[-1]) ** 4)
    free = np.atleast_1d(np.poly(poles[orders.integrating : orders.na])).real[1:]
    stable = np.append(1, stabilised(free, 1 - 0.1 / rows))
    return (np.convolve(stable, [1, -1]) if orders.integrating else stable)[1:]


def _least_squares_start(problem: OutputError, a: Floats) -> list[Run]:
    """The best of ARX, and ARX on signals filtered by the last 1/A (Steiglitz and McBride)."""
    record, orders = problem.record, problem.orders
    signals = standardised(np.hstack([record.u, record.y])).T
    signals -= signals[:, :1]
    runs: list[Run] = []
    for turn in range(1 + PREFILTER_PASSES):
        prefilter = np.zeros(0) if turn == 0 else runs[-1].a if turn > 1 and runs else a
        *u, y = through(stabilised(prefilter, 1 - 10 / max(len(record), 20)), signals)
        try:
            model = arx(
                np.transpose(u), y, orders.na, orders.nb, orders.delays,
                weights=record.usable(orders.lags),
            )  # fmt: skip
        except UndeterminedError:
            continue
        runs.append(problem.start(_resized(model.a.ravel(), orders, len(record))))
    return sorted(runs, key=lambda run: run.cost)[:1]
