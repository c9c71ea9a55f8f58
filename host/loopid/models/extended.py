"""Extended least squares: fit y[t] = x[t]'theta + e[t] + C1 e[t-1] + ..., where e is unknown.

A plain pass regresses y on phi = [x, past e] and recomputes e. The passes stop changing anything
when sum w phi e' = 0. They get there slowly, or never, when C has a root near the unit circle, so
the passes here also use psi = -de/dtheta, which is phi filtered by 1/C:

1. Gauss-Newton steps lower sum w e^2, which leads close to the solution.
2. Newton steps on sum w phi e' = 0 then reach it.

Where there is no solution with a stable C, the first stage runs to its end instead.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.estimators.batch import Estimate, noise_level, solve_with_root
from loopid.estimators.triangle import norms, used_rows
from loopid.models.recurrence import roots, run_recurrence

MAX_ITERATIONS = 100
# Settled: a plain pass would move the residuals by less than this share of their length.
TOLERANCE = 1e-8
_ROUNDING = 1e-13  # residuals this small beside y hold no noise to model
_NEAR = 3e-2  # Newton takes over once a Gauss-Newton step gains less than this share of the loss
_FINISHED = 1e-5
_MAX_RADIUS = 1 - 1e-6
_MAX_HALVINGS = 8
_MAX_NEWTON_STEPS = 25
_FILTERED_VALUES = 1 << 17


class ExtendedFit(NamedTuple):
    """The estimate's theta has the rows for x, then those for e[t-1], e[t-2] and so on."""

    estimate: Estimate
    converged: bool
    iterations: int


class _Pass(NamedTuple):
    theta: Array  # (p, m)
    errors: Array  # (rows, m)
    past_errors: Array  # (nc m, rows)
    gram: Array  # M
    gradient: Array  # sum w phi e'
    loss: float  # sum w e^2
    unsettled: float  # how much a plain pass would lower the loss


class _Slopes(NamedTuple):
    """Flat, in the order of theta.ravel()."""

    jacobian: Array  # -d(sum w phi e') / dtheta
    curvature: Array  # sum w psi psi'
    descent: Array  # sum w psi e


def solve_extended(
    X: Array, y: Array, weights: Array | None, nc: int, names: Sequence[str], max_iterations: int
) -> ExtendedFit:
    """Start from least squares and iterate. Rows of weight 0 have e = 0: a gap restarts e."""
    n, m = X.shape[1], y.shape[1]
    used = used_rows(y, weights, n + nc * m)
    plain, root = solve_with_root(X, y, weights, names)
    if nc == 0:
        return ExtendedFit(plain, True, 0)
    # Orthonormal regressors and errors of unit length make the rest free of units.
    length = noise_level(plain.residuals, weights, 1)
    noisy = length > _ROUNDING * noise_level(y, weights, 1)
    length = np.where(noisy, length, 1.0)
    problem = _Problem(root.T @ X.T, plain.residuals * (noisy / length), weights, nc)
    search = _Search(problem, max_iterations)
    last = search.run()

    jacobian = problem.slopes(last).jacobian if search.jacobian is None else search.jacobian
    spread = problem.covariance_root(last, jacobian, used - n - nc * m)
    unknown = np.tile(~noisy, nc)[:, None]
    units = length / np.tile(length, nc)[:, None]
    theta = [plain.theta + root @ last.theta[:n] * length, last.theta[n:] * units]
    stderr = [
        norms(np.tensordot(root, spread[:n], 1), 2) * length,
        np.where(unknown, np.nan, norms(spread[n:], 2) * units),
    ]
    estimate = Estimate(np.concatenate(theta), np.concatenate(stderr), last.errors * length)
    return ExtendedFit(estimate, _settled(last), search.iterations)


def _settled(state: _Pass) -> bool:
    return state.unsettled <= TOLERANCE**2 * state.loss


class _Search:
    """The two stages, on one budget of passes."""

    def __init__(self, problem: "_Problem", max_iterations: int) -> None:
        self.problem, self.max_iterations, self.iterations = problem, max_iterations, 0
        self.jacobian: Array | None = None
        """One that took Newton's steps quickly to the solution, and so holds there."""

    def run(self) -> _Pass:
        start = self.problem.evaluate(np.zeros((self.problem.p, self.problem.m)))
        for enough in (_NEAR, _FINISHED):
            start = self._descend(start, enough)
            end = self._settle(start)
            if _settled(end):
                return end
        return start

    def _descend(self, current: _Pass, enough: float) -> _Pass:
        while not _settled(current) and self.iterations < self.max_iterations:
            if current.theta.any():
                slopes = self.problem.slopes(current)
                step = np.linalg.lstsq(slopes.curvature, slopes.descent)[0]
                if step @ slopes.descent < enough * current.loss:
                    break
            else:  # with C = 1, psi is phi: this is a plain pass
                step = np.linalg.lstsq(current.gram, current.gradient)[0]
            trial = self._advance(current, step, attrgetter("loss"))
            if trial is None:
                break
            current, gain = trial, 1 - trial.loss / current.loss
            if gain < _FINISHED:
                break
        return current

    def _settle(self, current: _Pass) -> _Pass:
        last = min(self.iterations + _MAX_NEWTON_STEPS, self.max_iterations)
        jacobian = None
        while not _settled(current) and self.iterations < last:
            if jacobian is None:
                jacobian = self.problem.slopes(current).jacobian
            step = np.linalg.lstsq(jacobian, current.gradient.ravel())[0]
            trial = self._advance(current, step, attrgetter("unsettled"))
            if trial is None:
                break
            if trial.unsettled > 1e-3 * current.unsettled:
                jacobian = None  # it is the costly part, so it is kept while it works well
            current = trial
        self.jacobian = jacobian if _settled(current) else None
        return current

    def _advance(
        self, current: _Pass, step: Array, measure: Callable[[_Pass], float]
    ) -> _Pass | None:
        """The step, halved until it lowers the measure; None if it never does."""
        self.iterations += 1
        for halvings in range(_MAX_HALVINGS):
            theta = current.theta + step.reshape(current.theta.shape) / 2**halvings
            trial = self.problem.evaluate(self.problem.stabilised(theta))
            if measure(trial) < measure(current):
                return trial
        return None


class _Problem:
    """target = basis' theta + e + C1 e[t-1] + ..., with `basis` (n, rows) orthonormal."""

    def __init__(self, basis: Array, target: Array, weights: Array | None, nc: int) -> None:
        self.basis, self.target, self.weights, self.nc = basis, target, weights, nc
        self.n, self.m = len(basis), target.shape[1]
        self.p = self.n + nc * self.m
        self.weighted_basis = self._weighted(basis)
        self.skipped = None if weights is None else weights == 0
        self._known: tuple[_Pass, _Slopes] | None = None

    def _weighted(self, columns: Array) -> Array:
        return columns if self.weights is None else columns * self.weights

    def _noise_polynomial(self, theta: Array) -> Array:
        return theta[self.n :].reshape(self.nc, self.m, self.m).transpose(0, 2, 1)

    def stabilised(self, theta: Array) -> Array:
        """Shrink the roots of C alike, so that one outside the unit circle is mirrored inside."""
        radius = np.abs(roots(self._noise_polynomial(theta))[0])
        if radius >= _MAX_RADIUS:
            shrink = min(1 / radius, _MAX_RADIUS) / radius
            theta[self.n :] *= np.repeat(shrink ** np.arange(1, self.nc + 1), self.m)[:, None]
        return theta

    def evaluate(self, theta: Array) -> _Pass:
        drive = self.target - self.basis.T @ theta[: self.n]
        errors = run_recurrence(self._noise_polynomial(theta), drive, skipped=self.skipped)
        past = np.zeros((self.nc * self.m, len(errors)))
        for lag in range(1, self.nc + 1):
            past[(lag - 1) * self.m : lag * self.m, lag:] = errors[:-lag].T

        weighted, cross = self._weighted(past), self.weighted_basis @ past.T
        gram = np.block([[np.eye(self.n), cross], [cross.T, weighted @ past.T]])
        gradient = np.concatenate([self.weighted_basis @ errors, weighted @ errors])
        loss = np.einsum("kt,tk->", self._weighted(errors.T), errors)
        unsettled = np.sum(gradient * np.linalg.lstsq(gram, gradient)[0])
        return _Pass(theta, errors, past, gram, gradient, float(loss), float(unsettled))

    def slopes(self, state: _Pass) -> _Slopes:
        """Worked out a run of rows at a time, since psi has m^2 times the values of phi."""
        if self._known is not None and self._known[0] is state:
            return self._known[1]
        (rows, m), nc, size = state.errors.shape, self.nc, self.p * self.m
        C = self._noise_polynomial(state.theta)
        jacobian, curvature = np.zeros((size, self.p, m)), np.zeros((size, size))
        descent, psi = np.zeros(size), np.zeros((size, nc, m))
        batch = max(_FILTERED_VALUES // (size * m), 256)
        for start in range(0, rows, batch):
            part = slice(start, start + batch)
            phi = np.concatenate([self.basis[:, part], state.past_errors[:, part]])
            count = phi.shape[1]
            drive = (phi[:, None, :, None] * np.eye(m)[:, None, :]).reshape(size, count, m)
            skipped = None if self.skipped is None else self.skipped[part]
            now = run_recurrence(C, drive, psi[:, -nc:], skipped)
            psi = np.concatenate([psi[:, -nc:], now], axis=1)

            w = np.ones((count, 1)) if self.weights is None else self.weights[part, None]
            flat, errors = now.reshape(size, -1), state.errors[part] * w
            curvature += (now * w).reshape(size, -1) @ flat.T
            descent += flat @ errors.ravel()
            jacobian += (phi * w.T) @ now
            for lag in range(1, nc + 1):  # the past errors in phi move with theta too
                moved = psi[:, nc - lag : nc - lag + count].transpose(0, 2, 1) @ errors
                jacobian[:, self.n + (lag - 1) * m : self.n + lag * m] += moved
        self._known = state, _Slopes(jacobian.reshape(size, size).T, curvature, descent)
        return self._known[1]

    def covariance_root(self, state: _Pass, jacobian: Array, spare_rows: int) -> Array:
        """S, as (p, m, p m), with cov(theta) = S S' = J^-1 (sum w phi phi' kron cov(e)) J^-T."""
        noise = self._weighted(state.errors.T) @ state.errors / spare_rows
        values, vectors = np.linalg.eigh(np.kron(state.gram, noise))
        root = np.linalg.lstsq(jacobian, vectors * np.sqrt(np.abs(values)))[0]
        return root.reshape(self.p, self.m, -1)
