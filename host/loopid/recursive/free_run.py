"""Whether an estimate has shown that it predicts y from u alone. docs/arx.md gives the test."""

from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.recursive.evidence import Evidence
from loopid.recursive.publication import TINY, Sums
from loopid.recursive.regressors import Linearised, largest_poles
from loopid.recursive.sampling import Mask, faded

TOLERANCE = 0.25  # of the gain
SETTLING = 10.0  # time constants of testing that double the variance put down to chance
SHORTEST_HORIZON, LONGEST_HORIZON = 250.0, 1e4  # rows; between them, half the memory
NEW_MOVES = 0.5  # the share of each input's remembered movement that the run must have met
OVER_MIRROR = 4.0  # times better than y as a multiple of the present u
STRONGEST_PULL = 0.5
MOST_MAGNIFIED = 1e4  # a lasting error, by a double integrator
LEAST_PACE = 0.2  # extended least squares settles in proportion to C(1)
LEAST_SYSTEMATIC = 0.25  # of the risk, where the residuals are white
CYCLIC = 0.3  # the most of an input's variance that a notch leaves, where it only cycles
BEYOND_CYCLE = 0.03  # the share that it must then leave of each output
OVER_ERRORS = 4.0  # and besides that, this many times the run's squared errors


class Movement(NamedTuple):
    """How the signals have moved, after each row."""

    steps: Array
    """(rows, r): the square of each input's change since the row before."""
    variance: Array
    """(rows, r + m), as a fading sum of squares."""
    unmirrored: Array
    """(rows, m): the least of each output's variance that one present input leaves unexplained."""
    squares: Array
    """(rows, r + m): the square of each signal's deviation from its mean."""
    notched: Array
    """(rows, r + m): the same without the signal's main frequency."""


def movement(
    signals: Array, u: Array, first_u: Array, delayed: Mask, forgetting: float
) -> Movement:
    """`signals` are those of one tick for each row, inputs first, and `u` the row's own inputs."""
    r = len(delayed)
    signals = signals - signals[0]
    rows = faded(np.ones((len(signals), 1)), forgetting)
    mean = faded(signals, forgetting) / rows
    before, after = signals - np.insert(mean[:-1], 0, 0.0, axis=0), signals - mean
    variance = faded(before * after, forgetting) + TINY
    mirrored = np.zeros_like(variance[:, r:])
    for j in np.flatnonzero(delayed):
        covariance = faded(before[:, [j]] * after[:, r:], forgetting)
        mirrored = np.maximum(mirrored, covariance**2 / variance[:, [j]])
    unmirrored = variance[:, r:] - mirrored if delayed.any() else np.full_like(mirrored, np.inf)
    steps = np.diff(u, axis=0, prepend=[first_u]) ** 2
    notched = np.transpose([_notched(*x) for x in zip(after.T, (variance / rows).T, strict=True)])
    return Movement(steps, variance, unmirrored, after**2, notched**2)


def _notched(signal: Array, variance: Array) -> list[float]:
    """The mean of the signal and itself after two all-pass stages, whose pole follows its cycle."""
    out, pole, past = [], 0.0, (0.0, 0.0, 0.0)
    for x, floor in zip(signal.tolist(), variance.tolist(), strict=True):
        quarter = past[0] + pole * (past[1] - x)
        half = past[1] + pole * (past[2] - quarter)
        past, rest = (x, quarter, half), (x + half) / 2
        pole += (1 - abs(pole)) ** 2 / 2 * rest * quarter / (rest**2 + quarter**2 + floor + TINY)
        out.append(rest)
    return out


def predicts_well(
    model: Linearised, fit: Evidence, sums: Sums, moved: Movement, forgetting: float
) -> Mask:
    """Marks the rows that pass. The run starts again on each row that is not testable."""
    horizon = np.clip(sums.W / 2, SHORTEST_HORIZON, LONGEST_HORIZON)
    radius, alternates = largest_poles(model.feedback, model.fed_back)
    pull = 1 / horizon
    while (loose := _too_loose(model, radius, pull)).any():
        pull[loose] *= 2
    systematic = np.clip(sums.colour.max(axis=1), LEAST_SYSTEMATIC, 1)
    tolerated = np.where(sums.testable, TOLERANCE**2 / systematic, 0)
    gain_terms = _gain_terms(model, fit, moved.variance)
    squares, risk, age = _run(model, pull, gain_terms, tolerated, forgetting)

    rows = np.arange(len(age))
    began = np.maximum.accumulate(np.where(age == 0, rows, 0))

    def in_run(values: Array) -> Array:
        total = faded(values, forgetting)
        return total - forgetting ** (rows - began)[:, None] * total[began]

    share = (in_run(moved.steps) / (faded(moved.steps, forgetting) + TINY)).min(axis=1)
    r, whole, left = moved.steps.shape[1], in_run(moved.squares), in_run(moved.notched)
    cyclic = np.all(left[:, :r] <= CYCLIC * whole[:, :r], axis=1)
    cyclic &= np.any(left[:, r:] < BEYOND_CYCLE * whole[:, r:] + OVER_ERRORS * squares, axis=1)
    pace = np.clip(model.noise_gain.min(axis=1), LEAST_PACE, 1)
    slowest = pace * age / SETTLING * (TOLERANCE**2 * share / (risk + TINY) - systematic)
    long_enough = (slowest > horizon) | ((slowest > 1) & (radius * slowest < slowest - 1))
    causal = share * moved.unmirrored.T > OVER_MIRROR * pull * horizon * squares.T
    return (share > NEW_MOVES) & long_enough & ~alternates & ~cyclic & np.all(causal, axis=0)


def _run(
    model: Linearised, pull: Array, gain_terms: Array, tolerated: Array, forgetting: float
) -> tuple[Array, Array, Array]:
    """The run's squared errors, its risk and its age. Each is 0 on a row where it starts again."""
    count, m = model.disturbance.shape
    errors = np.zeros(m * (model.fed_back.max(initial=0) // m + 2))
    past, used = errors[m:], m + model.fed_back
    squares, risks, ages = np.zeros((count + 1, m)), np.zeros(count), np.zeros(count)
    age, terms = 0.0, np.zeros((2, m))
    for k, (kept, most) in enumerate(zip((1 - pull).tolist(), tolerated.tolist(), strict=True)):
        risk = np.inf
        if most:
            past[:] = kept * errors[:-m]
            errors[:m] = error = model.disturbance[k] + model.feedback[k].dot(errors[used])
            total = forgetting * squares[k - 1] + error * error
            age = forgetting * age + 1
            rate = 1 / min(age, model.averaging)
            terms = gain_terms[k] if rate == 1 else (1 - rate) * terms + rate * gain_terms[k]
            risk = (total * terms[0] / terms[1]).max()
        if risk < most:
            squares[k], risks[k], ages[k] = total, risk, age
            continue
        age = 0.0
        if not risk < 1:
            errors[:] = 0.0
    return squares[:count], risks, ages


def _too_loose(model: Linearised, radius: Array, pull: Array) -> Mask:
    loose = radius * (1 - pull / 2) >= 1
    if model.feedback.shape[1] == 1:
        pulled = model.feedback[:, 0] * (1 - pull[:, None]) ** (model.fed_back + 1)
        loose |= 1 - pulled.sum(axis=1) <= 1 / MOST_MAGNIFIED
    return loose & (pull < STRONGEST_PULL)


def _gain_terms(model: Linearised, fit: Evidence, variance: Array) -> Array:
    """(rows, 2, m): for each output, the variance of its gains where the errors' is 1, and their
    squares. Each gain is weighted by the variance of the signal that it is from.
    """
    count, m = model.disturbance.shape
    terms = np.empty((count, 2, m))
    for output in range(m):
        own = variance.shape[1] - m + output
        beta, spread = model.slopes[..., output], fit.covariance
        alpha = 1 - beta[:, [own]]
        leverage = beta**2 * spread[:, own, [own]] + 2 * alpha * beta * spread[:, own]
        leverage += alpha**2 * spread.diagonal(axis1=1, axis2=2)
        weighted = np.stack([leverage, beta**2], axis=1) * variance[:, None]
        terms[..., output] = np.delete(weighted, own, axis=2).sum(axis=2) + TINY
    return terms
