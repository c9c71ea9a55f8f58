"""The a and b whose free run follows y most closely: minimise |D (y - B/A u - level)|^2.

Least squares minimises the one-step error instead, and noise on y pulls its poles inwards: a slow,
noisy plant comes out too quick, with the wrong gain. For a given A the rest is linear, so this
searches over A alone, by Gauss-Newton, and solves for b, the level and each stretch's starting
state at every step.

In open loop D is 1, or 1 - wander / z where the error wanders slowly: a drift then weighs less, and
no pole is spent on tracing it. Under feedback u follows the disturbance, which would bias the fit,
so D whitens the error: only its unforeseeable part counts, and u cannot have followed that.
"""

from dataclasses import dataclass

import numpy as np

from loopid.identify.numerics import solve_normal, through
from loopid.identify.orders import Orders
from loopid.identify.record import Record, lag_rows
from loopid.logs.log import Flags, Floats
from loopid.models.linear import Coefficients, LinearModel

NOISE_ORDER = 6
HALVINGS = 5
EXACT = 1e-22
CLEAR = 2  # standard errors


@dataclass(frozen=True)
class Noise:
    """What D is."""

    feedback: bool = False
    wander: float = 0.0


@dataclass(frozen=True)
class Run:
    """The best free run for one A. Arrays span the record, in its standardised units."""

    a: Floats
    linear: Floats
    """b for each input in turn, then the level."""
    error: Floats
    whitened: Floats
    cost: float
    whitener: Floats
    regressors: Floats
    states: Floats
    """The free responses that a stretch's starting state adds."""


class OutputError:
    """The problem for one record with one output, at given orders."""

    def __init__(self, record: Record, orders: Orders, noise: Noise) -> None:
        self.record, self.orders = record, orders
        self.noise_order = min(NOISE_ORDER, len(record) // 30 + 1)
        self.feedback = noise.feedback
        self.whitener = np.array([-noise.wander] if noise.wander else [])
        self.u_level = record.u[0] if record.assumed else record.u.mean(axis=0)
        self.y_level = record.y.mean()
        self.u_scale, self.y_scale = np.ptp(record.u, axis=0) + 1e-300, record.y.std() + 1e-300
        self.y = (record.y[:, 0] - self.y_level) / self.y_scale
        memory = self.noise_order if noise.feedback else len(self.whitener)
        self.rows = record.usable(self._u_lags + memory)
        self.simulated = record.usable(self._u_lags)
        # At rest, the first stretch has no state of its own.
        self.free = record.stretches[bool(record.assumed) :]
        pulse = np.arange(len(record)) == 0
        inputs = ((record.u - self.u_level) / self.u_scale).T
        self.drives = np.vstack([inputs, pulse])
        # The directions in which a may move: with an integrator, those that keep A(1) = 0.
        na = orders.na
        self.moves = (np.eye(na) - np.eye(na, k=1))[:-1] if orders.integrating else np.eye(na)

    @property
    def _u_lags(self) -> int:
        return max(self.orders.delays) + self.orders.nb - 1

    def is_allowed(self, a: Floats) -> bool:
        """Stable, apart from the pole held at 1."""
        free = np.cumsum([1, *a])[:-1] if self.orders.integrating else np.append(1, a)
        return bool(np.isfinite(a).all() and np.all(np.abs(np.roots(free)) < 1))

    def run(self, a: Floats, rows: Flags, whitener: Floats) -> Run:
        """Fit everything but a to these rows."""
        *inputs, pulse = through(a, self.drives)
        nb = self.orders.nb
        level = np.ones(len(pulse)) if self.record.assumed else np.cumsum(pulse)
        lags = [
            lag_rows(x, range(d, d + nb)) for x, d in zip(inputs, self.orders.delays, strict=True)
        ]
        columns = np.vstack([*lags, level, self.y])
        states = np.zeros((len(a), len(pulse)))
        for stretch in self.free:
            span = states[:, stretch][:, self._u_lags :]
            span[:] = lag_rows(pulse[: span.shape[1]], range(len(a)))
        white, plain = self._without_states(columns, states, rows, whitener)
        gram = (white * rows) @ white.T
        linear = solve_normal(gram[:-1, :-1], gram[:-1, -1])
        whitened = white[-1] - linear @ white[:-1]
        error = (plain[-1] - linear @ plain[:-1]) * self.simulated
        cost = float((whitened * rows) @ whitened)
        return Run(a, linear, error, whitened, cost, whitener, white[:-1], states)

    def _without_states(
        self, columns: Floats, states: Floats, rows: Flags, whitener: Floats
    ) -> tuple[Floats, Floats]:
        """The columns, whitened and plain, less what each stretch's starting state explains."""
        white, white_states = _whiten(columns, whitener), _whiten(states, whitener)
        for part in self.free if len(states) else []:
            weighted = white_states[:, part] * rows[part]
            share = solve_normal(weighted @ white_states[:, part].T, weighted @ white[:, part].T)
            white[:, part] -= share.T @ white_states[:, part]
            if white is not columns:
                columns[:, part] -= share.T @ states[:, part]
        return white, columns

    def jacobian(self, run: Run, rows: Flags) -> Floats:
        """How the whitened free run changes along each move of a, then with each linear term."""
        response = self.y - run.error - (run.linear[-1] if self.record.assumed else 0)
        filtered = through(run.a, response * self.simulated)
        slopes = -self.moves @ lag_rows(filtered, range(1, len(run.a) + 1))
        slopes, _ = self._without_states(slopes, run.states, rows, run.whitener)
        return np.vstack([slopes, run.regressors])

    def step(self, run: Run, jacobian: Floats, rows: Flags) -> Floats:
        """The Gauss-Newton change in a for these rows."""
        weighted = jacobian * rows
        change = solve_normal(weighted @ jacobian.T, weighted @ run.whitened)
        return change[: len(self.moves)] @ self.moves

    def start(self, a: Floats) -> Run:
        run = self.run(a, self.rows, self.whitener)
        return self._rewhitened(self._rewhitened(run))

    def _rewhitened(self, run: Run) -> Run:
        if not self.feedback:
            return run
        return self.run(run.a, self.rows, self._noise_model(run.error))

    def _noise_model(self, error: Floats) -> Floats:
        """d1, d2, ... such that error[t] + d1 error[t-1] + ... is white."""
        past = lag_rows(error, range(1, self.noise_order + 1))
        weighted = past * self.record.usable(self._u_lags + self.noise_order)
        return -solve_normal(weighted @ past.T, weighted @ error)

    def descend(self, run: Run, tolerance: float, iterations: int) -> Run:
        for _ in range(iterations):
            if run.cost < EXACT * len(self.y) or not len(self.moves):
                break
            before = run.cost
            change = self.step(run, self.jacobian(run, self.rows), self.rows)
            for halving in range(HALVINGS):
                a = run.a + change / 3**halving
                if (
                    self.is_allowed(a)
                    and (tried := self.run(a, self.rows, run.whitener)).cost < before
                ):
                    run = tried
                    break
            run = self._rewhitened(run)
            if run.cost > before * (1 - tolerance):
                break
        return run

    def held_out_errors(self, run: Run, folds: list[Flags]) -> tuple[Floats, Floats]:
        """The whitened and the plain errors on each fold, of a model refitted without that fold."""
        jacobian = self.jacobian(run, self.rows)
        whitened, plain = [], []
        for fold in folds:
            kept, left = self.rows & ~fold, self.rows & fold
            # The whole record's optimum is near, so one step reaches that of the rows kept.
            change = self.step(run, jacobian, kept)
            moved = (run.a + change / 2**halving for halving in range(HALVINGS))
            refit = self.run(next(filter(self.is_allowed, moved), run.a), kept, run.whitener)
            whitened.append(refit.whitened[left])
            plain.append(refit.error[left])
        return np.concatenate(whitened), np.concatenate(plain)

    def model(self, run: Run) -> tuple[LinearModel, Floats]:
        """The model in the record's units, and the covariance of its a and b (input by input)."""
        na, nb, inputs = self.orders.na, self.orders.nb, len(self.orders.delays)
        b_scale = np.repeat(self.y_scale / self.u_scale, nb)
        b, level = run.linear[:-1] * b_scale, run.linear[-1] * self.y_scale
        u_levels, a_sum = np.repeat(self.u_level, nb), 1 + run.a.sum()
        fitted = self._covariance(run)
        if self.record.assumed:
            y_level, constant = self.y_level + level, 0.0
        else:
            # The model passes through the signals' means, unless the data clearly object.
            needed = self.orders.integrating or run.linear[-1] ** 2 > CLEAR**2 * fitted[-1, -1]
            y_level, constant = self.y_level, level * needed
        offset = y_level * a_sum - b @ u_levels + constant

        # From the fitted parameters to a, b and the offset.
        change = np.zeros((na + len(b) + 1, len(self.moves) + len(b) + 1))
        change[:na, : len(self.moves)] = self.moves.T
        change[na:-1, len(self.moves) : -1] = np.diag(b_scale)
        change[-1] = np.concatenate([np.full(na, y_level), -u_levels, [0]]) @ change
        change[-1, -1] = self.y_scale * (a_sum if self.record.assumed else 1)
        covariance = change @ fitted @ change.T
        a_error, b_error, offset_error = np.split(np.sqrt(np.abs(np.diag(covariance))), [na, -1])

        def shaped(values: Floats) -> Floats:
            return values.reshape(inputs, nb).T.reshape(nb, 1, inputs)

        model = LinearModel(run.a.reshape(na, 1, 1), shaped(b), (), offset, self.orders.delays)
        one_step = _whiten(run.error[None], run.a)[0, self.rows]
        model.record_fit(
            Coefficients(a_error, shaped(b_error), np.zeros(0), offset_error),
            one_step.std() * self.y_scale,
        )
        return model, covariance[:-1, :-1]

    def _covariance(self, run: Run) -> Floats:
        """A sandwich estimate, since a free run's errors are seldom independent."""
        jacobian = self.jacobian(run, self.rows) * self.rows
        gram = jacobian @ jacobian.T
        colour = np.zeros(0) if self.feedback else self._noise_model(run.whitened * self.rows)
        noise = _whiten(run.whitened[None] * self.rows, colour)[0, self.rows]
        variance = noise @ noise / max(len(noise) - len(gram) - len(colour), 1)
        spread = through(stabilised(colour, 1 - 1 / len(self.y)), jacobian[:, ::-1])
        influence = solve_normal(gram, spread)
        return variance * influence @ influence.T


def _whiten(signals: Floats, whitener: Floats) -> Floats:
    if not len(whitener):
        return signals
    white = signals.copy()
    for lag, d in enumerate(whitener, start=1):
        white[:, lag:] += d * signals[:, :-lag]
    return white


def stabilised(a: Floats, radius: float) -> Floats:
    """a, with any root beyond `radius` reflected or drawn inside it."""
    roots = np.roots([1, *a])
    size = np.maximum(np.abs(roots), 1e-300)
    if np.all(size <= radius):
        return a
    return np.poly(roots / size * np.minimum(np.minimum(size, 1 / size), radius)).real[1:]
