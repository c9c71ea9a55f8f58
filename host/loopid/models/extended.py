"""Extended least squares: fit y[t] = x[t]'theta + e[t] + C1 e[t-1] + ..., where e is unknown.

A plain pass regresses y on phi = [x, past e] and recomputes e. The passes stop changing anything
when sum w phi e' = 0. They get there slowly, or never, when C has a root near the unit circle, so
each pass here also allows for how e answers a change of parameters:

    (J + damping M) step = sum w phi e',    M = sum w phi phi',    J = -d(sum w phi e') / d theta.

Heavy damping is a short plain pass and none is Newton's method; the solution is the same.
"""

from collections.abc import Sequence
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
_MAX_DAMPING = 1e8
_FILTERED_VALUES = 1 << 21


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
    last, jacobian, iterations = _iterate(problem, max_iterations)

    spread = problem.covariance_root(last, jacobian, used - n - nc * m)
    unknown = np.tile(~noisy, nc)[:, None]
    units = length / np.tile(length, nc)[:, None]
    theta = [plain.theta + root @ last.theta[:n] * length, last.theta[n:] * units]
    stderr = [
        norms(np.tensordot(root, spread[:n], 1), 2) * length,
        np.where(unknown, np.nan, norms(spread[n:], 2) * units),
    ]
    estimate = Estimate(np.concatenate(theta), np.concatenate(stderr), last.errors * length)
    return ExtendedFit(estimate, _settled(last), iterations)


def _settled(state: _Pass) -> bool:
    return state.unsettled <= TOLERANCE**2 * state.loss


def _iterate(problem: "_Problem", max_iterations: int) -> tuple[_Pass, Array, int]:
    """The last pass, its Jacobian, and the number of passes."""
    current = problem.evaluate(np.zeros((problem.p, problem.m)))
    gram = np.kron(current.gram, np.eye(problem.m))
    jacobian, damping, iterations = gram, 0.0, 0  # so the first pass is a plain one
    while not _settled(current) and iterations < max_iterations and damping < _MAX_DAMPING:
        step = np.linalg.lstsq(jacobian + damping * gram, current.gradient.ravel())[0]
        theta = current.theta + step.reshape(current.theta.shape)
        trial = problem.evaluate(theta) if problem.is_stable(theta) else None
        if trial is None or not _improves(trial, current):
            damping = max(4 * damping, 0.25)
            continue
        if trial.unsettled > 1e-3 * current.unsettled or iterations == 0:
            jacobian = problem.jacobian(trial)  # the costly part, kept while it works well
        current, damping, iterations = trial, damping / 8, iterations + 1
        gram = np.kron(current.gram, np.eye(problem.m))
    return current, jacobian, iterations


def _improves(trial: _Pass, current: _Pass) -> bool:
    """The solution need not minimise the loss, so either measure may judge a step."""
    closer = trial.unsettled < current.unsettled and trial.loss < 1.1 * current.loss
    return closer or trial.loss < current.loss


class _Problem:
    """target = basis' theta + e + C1 e[t-1] + ..., with `basis` (n, rows) orthonormal."""

    def __init__(self, basis: Array, target: Array, weights: Array | None, nc: int) -> None:
        self.basis, self.target, self.weights, self.nc = basis, target, weights, nc
        self.n, self.m = len(basis), target.shape[1]
        self.p = self.n + nc * self.m
        self.weighted_basis = self._weighted(basis)
        self.skipped = None if weights is None else weights == 0

    def _weighted(self, columns: Array) -> Array:
        return columns if self.weights is None else columns * self.weights

    def _noise_polynomial(self, theta: Array) -> Array:
        return theta[self.n :].reshape(self.nc, self.m, self.m).transpose(0, 2, 1)

    def is_stable(self, theta: Array) -> bool:
        return bool((np.abs(roots(self._noise_polynomial(theta))) < 1).all())

    def evaluate(self, theta: Array) -> _Pass:
        drive = self.target - self.basis.T @ theta[: self.n]
        errors = run_recurrence(self._noise_polynomial(theta), drive, skipped=self.skipped)
        past = np.zeros((self.nc, self.m, len(errors)))
        for lag in range(1, self.nc + 1):
            past[lag - 1, :, lag:] = errors[:-lag].T
        past = past.reshape(-1, len(errors))

        weighted, cross = self._weighted(past), self.weighted_basis @ past.T
        gram = np.block([[np.eye(self.n), cross], [cross.T, weighted @ past.T]])
        gradient = np.concatenate([self.weighted_basis @ errors, weighted @ errors])
        loss = np.einsum("kt,tk->", self._weighted(errors.T), errors)
        unsettled = np.sum(gradient * np.linalg.lstsq(gram, gradient)[0])
        return _Pass(theta, errors, past, gram, gradient, float(loss), float(unsettled))

    def jacobian(self, state: _Pass) -> Array:
        """J, with rows and columns in the order of theta.ravel()."""
        (rows, m), C = state.errors.shape, self._noise_polynomial(state.theta)
        regressors = [*self.basis, *state.past_errors]
        weighted_past, weighted_errors = map(self._weighted, (state.past_errors, state.errors.T))
        batch = max(_FILTERED_VALUES // (rows * m * m), 1)
        columns = []
        for start in range(0, self.p, batch):
            # psi = -de/dtheta is each regressor, entering each output, filtered by 1/C.
            chosen = np.array(regressors[start : start + batch])
            drive = chosen[:, None, :, None] * np.eye(m)[:, None, :]
            psi = run_recurrence(C, drive.reshape(-1, rows, m), skipped=self.skipped)
            # The past errors in phi move with theta too.
            moved = [weighted_errors[:, lag:] @ psi[:, :-lag] for lag in range(1, self.nc + 1)]
            of_noise = weighted_past @ psi + np.concatenate(moved, axis=2).transpose(0, 2, 1)
            columns.append(np.concatenate([self.weighted_basis @ psi, of_noise], axis=1))
        return np.concatenate(columns).reshape(self.p * m, -1).T

    def covariance_root(self, state: _Pass, jacobian: Array, spare_rows: int) -> Array:
        """S, as (p, m, p m), with cov(theta) = S S' = J^-1 (M kron cov(e)) J^-T."""
        noise = self._weighted(state.errors.T) @ state.errors / spare_rows
        values, vectors = np.linalg.eigh(np.kron(state.gram, noise))
        root = np.linalg.lstsq(jacobian, vectors * np.sqrt(np.abs(values)))[0]
        return root.reshape(self.p, self.m, -1)
