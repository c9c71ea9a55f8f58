"""One tick of ARX, ARMAX or NARX: make a row, learn it, and judge the estimate."""

from uloopid.estimators.factor import Factor, clear, copy
from uloopid.estimators.fit import Fit, copy_theta, finish, note_errors, residual
from uloopid.estimators.fixed_memory import Window
from uloopid.estimators.fixed_memory import learn as learn_window
from uloopid.estimators.resetting import restart_rls, restart_window
from uloopid.estimators.rls import Recursion
from uloopid.estimators.rls import learn as learn_rls
from uloopid.estimators.settings import forgetting_factor, whole
from uloopid.kernel import kernel, matrix, vector
from uloopid.models.free_run import (
    FreeRun,
    linearise,
    note_signals,
    predicts_well,
    start_again,
    weigh_gains,
)
from uloopid.models.holding import Standard, is_met, raise_standard, weigh_inputs
from uloopid.models.poles import Poles, decays, expand, find_radius
from uloopid.models.residuals import Residuals, add_residual
from uloopid.models.sampling import Sampler, advance, load, slot, vet
from uloopid.models.terms import Terms, evaluate, to_columns, to_parameters

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernel import Buffer, Matrix, Signal, Vector

# Where the model's parameters come from.
PROVISIONAL = 0  # the estimator, which has yet to pass
LIVE = 1  # the estimator, which passes
HOLDING = 2  # the last estimate that passed

WARM_UP = 5  # rows for each parameter: the first ones fit exactly, and their errors mean nothing
PATIENCE = 5  # rows running that must pass, for each parameter
LARGEST_TERM = 1e15  # its square, summed over a long memory, still fits float32


class Equation:
    model: Fit  # what users read; its row holds the terms
    status: int = PROVISIONAL
    streak: int = 0
    started: bool = False
    estimate: "Matrix"  # the estimator's parameters, laid out as the model's
    # For `stderr`, as they were when the model was taken from the estimator.
    factor: Factor
    rows: float = 0.0
    colour: "Vector"
    disturbance: "Vector"  # the mean square of each output's free-run error
    # Room for `predict` and `time_constant`, which an interrupt's update may not disturb.
    poles: Poles
    next_u: "Vector"
    forecast: "Vector"  # the terms, and then each y
    rls: Recursion  # one of these two is empty
    window: Window
    sampler: Sampler
    terms: Terms
    sums: Residuals
    run: FreeRun
    standard: Standard

    def __init__(self, products: "Any", r: int, m: int, orders: "Any", options: "Any") -> None:
        forgetting, window, memory, decimate, prefilter = options
        n = whole("the number of parameters", len(products), 1, 128)
        forgetting = forgetting_factor(forgetting, memory)
        decimate = whole("decimate", decimate, 1, 1000000)
        if prefilter is None:
            prefilter = decimate if decimate > 1 else 0
        if not 0 <= prefilter <= 1000000:
            raise ValueError("prefilter must be from 0 to 1000000 ticks")
        # F counts only the rows beyond 2n, so a shorter memory would never be ready.
        fades = window is None
        if fades and (1 - forgetting) * 2 * n >= 1:
            raise ValueError("forgetting or memory must span more than %d samples" % (2 * n))
        self.rls = Recursion(n * fades, m * fades, forgetting)
        self.window = Window(*((0, 0, 0, 0) if fades else (n, m, window, 2 * n + 1)))

        lags = [0] * (r + 2 * m)
        for product in products:
            for channel, lag in product:
                lags[channel] = max(lags[channel], lag)
        self.model = Fit(n, m)
        self.estimate = matrix(m, n)
        self.factor = Factor(n, 0 if fades else m)
        self.poles = Poles(m, orders[0])
        self.next_u = vector(r)
        self.forecast = vector(n + m)
        self.colour = vector(m)
        self.disturbance = vector(m)
        self.terms = Terms(products, r, m, orders)
        largest = LARGEST_TERM ** (1 / self.terms.highest_power)
        self.sampler = Sampler(r, lags, decimate, prefilter, largest)
        self.sums = Residuals(m, forgetting if fades else 1 - 1 / window)
        self.run = FreeRun(n, r, m, lags[r], orders[2])
        self.standard = Standard(r, m)


@kernel
def update(equation: Equation, u: "Signal", y: "Signal") -> bool:
    model, sampler = equation.model, equation.sampler
    r, m = sampler.inputs, model.outputs
    if model.busy or not (load(sampler.given, 0, r, u) and load(sampler.given, r, m, y)):
        return False
    model.busy = True
    accepted = vet(sampler)
    if not equation.started:
        equation.started = accepted
        for j in range(r):
            equation.run.last_u[j] = sampler.good[j]
    if advance(sampler) and accepted:
        accepted = learn_row(equation)
    return finish(model, accepted)


@kernel
def read(fit: Fit, buffer: "Buffer") -> bool:
    return copy_theta(fit, buffer)


@kernel
def predict(equation: Equation, u: "Signal") -> bool:
    model, sampler, terms = equation.model, equation.sampler, equation.terms
    next_u, values = equation.next_u, equation.forecast
    if model.busy or not load(next_u, 0, sampler.inputs, u):
        return False
    for p in range(model.n + model.outputs):
        values[p] = -1.0 if p < terms.a_count else 1.0 if p < model.n else 0.0
    for f in range(len(terms.term)):
        j, lag = terms.channel[f], terms.lag[f]
        values[terms.term[f]] *= sampler.ring[slot(sampler, j, lag - 1)] if lag else next_u[j]
    for i in range(model.outputs):
        values[model.n + i] = 0.0 - residual(values, model.n, i, model.theta[i])
    return True


@kernel
def measure_poles(poles: Poles, order: int) -> bool:
    return find_radius(poles, order)


def learn_row(equation: Equation) -> bool:
    terms, window, values = equation.terms, equation.window, equation.model.row
    fit, factor = equation.rls.fit, equation.rls.memory.factor
    if window.size > 0:
        fit, factor = window.fit, window.factor
    n, row = fit.n, fit.row
    evaluate(terms, equation.sampler, values)
    to_columns(terms, values, row)
    for i in range(fit.outputs):
        values[n + i] = y = equation.sampler.opening[equation.sampler.inputs + i]
        row[n + i] = y + values[i] if terms.a_count > 0 else y
    if not finish(fit, learn_window(window) if window.size > 0 else learn_rls(equation.rls)):
        return False
    if window.size > 0:
        for i in range(fit.outputs):
            row[n + i] = residual(window.ring[window.newest - 1], n, i, fit.theta[i])
    judge(equation, fit, factor)
    return True


def judge(equation: Equation, fit: Fit, factor: Factor) -> None:
    """Once the estimator has learned the row, and left its a posteriori errors in place of y."""
    model, sampler, terms = equation.model, equation.sampler, equation.terms
    sums, run, standard = equation.sums, equation.run, equation.standard
    n, m = model.n, model.outputs
    warm = fit.accepted.units > WARM_UP * n or fit.accepted.billions > 0
    note_errors(model)
    sums.rows = sums.forgetting * sums.rows + 1.0
    for i in range(m):
        to_parameters(terms, fit.theta[i], i, equation.estimate[i])
        add_residual(sums, i, fit.error[i], fit.row[n + i], model.row[n + i])
        if warm:
            sampler.ring[slot(sampler, sampler.inputs + m + i, 0)] = sums.last[i]

    note_signals(run, sampler, sums)
    passes = weigh_inputs(standard, terms, sums, factor, fit.theta) and warm
    if passes:
        for i in range(m):
            linearise(run, terms, equation.estimate[i], i, fit.error[i])
            weigh_gains(run, terms, factor, i)
        passes = predicts_well(run, terms, sums)
    else:
        start_again(run, True)
    passes = is_met(standard, sums, model.error) and passes
    equation.streak = min(equation.streak + 1, PATIENCE * n) if passes else 0

    if equation.streak == PATIENCE * n:
        raise_standard(standard, sums.rows)
        equation.status = LIVE
    elif equation.status != PROVISIONAL:
        equation.status = HOLDING
    if equation.status != HOLDING:
        adopt(equation, factor)


def adopt(equation: Equation, factor: Factor) -> None:
    """Make the estimate the model. An unstable c leaves the last stable one in place."""
    model, terms, sums, poles = equation.model, equation.terms, equation.sums, equation.run.poles
    c_end = terms.c_at + model.outputs * terms.nc
    stable = True
    if terms.nc > 0:
        for i in range(model.outputs):
            for p in range(terms.c_at, c_end):
                poles.P[i][p - terms.c_at] = equation.estimate[i][p]
        expand(poles, terms.nc)
        stable = decays(poles, 1.0)
    for i in range(model.outputs):
        theta, estimate = model.theta[i], equation.estimate[i]
        for p in range(model.n):
            if stable or p < terms.c_at or p >= c_end:
                theta[p] = estimate[p]
        equation.standard.squares[i] = sums.squares[i]
        equation.standard.noise[i] = sums.squares[i] / sums.rows
        equation.colour[i] = sums.colour[i]
        equation.disturbance[i] = equation.run.squares[i] / max(equation.run.age, 1.0)
    equation.rows = sums.rows
    copy(factor, equation.factor)


def erase(equation: Equation) -> None:
    """Forget everything but the model's own `Fit`."""
    sampler, sums, run, standard = equation.sampler, equation.sums, equation.run, equation.standard
    cycles = run.cycles
    fit = equation.window.fit if equation.window.size else equation.rls.fit
    restart_rls(equation.rls)
    restart_window(equation.window)
    clear(equation.factor)
    fit.accepted.units = fit.accepted.billions = fit.rejected.units = fit.rejected.billions = 0
    equation.status = equation.streak = sampler.head = sampler.phase = 0
    sampler.wait = sampler.grace = 0
    equation.rows = sums.rows = run.age = 0.0
    equation.started = False
    for group in (
        fit.theta,
        (fit.error, equation.colour, equation.disturbance),
        (sampler.good, sampler.first_stage, sampler.second_stage, sampler.opening, sampler.ring),
        (sums.squares, sums.at_lag_1, sums.at_lag_2, sums.last, sums.earlier, sums.colour),
        (run.errors, run.squares, run.leverage, run.gain_squares),
        (run.last_u, run.moves, run.met, run.mean, run.spread),
        run.products,
        (cycles.pole, cycles.last, cycles.once, cycles.twice, cycles.whole, cycles.left),
        (standard.best, standard.trend, standard.squares, standard.noise),
    ):
        for values in group:
            for i in range(len(values)):
                values[i] = 0.0
