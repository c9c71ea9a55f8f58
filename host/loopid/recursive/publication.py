"""When a model takes over its estimator's parameters, and when it keeps its own.

Least squares on a quiet record prefers a wrong model. So an estimate must pass the free-run test,
and rest on data about as good as the model's own, unless that has stopped predicting well.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.recursive.evidence import Evidence
from loopid.recursive.residuals import EXACT_FIT, WARM_UP
from loopid.recursive.sampling import Mask, faded

CONVINCING = 50.0  # F: what the inputs explain, over the noise's variance
SOUND_PIVOT = 1e-9  # of its column's energy
NOISE_FLOOR = 1e-12  # of y squared: float32 cannot tell a smaller error from none
STEADY = 0.75  # of its trend, below which the excitation is dying away
SHARE_OF_BEST = 0.3
SHARE_IF_OUTDATED, F_PER_ROW_IF_OUTDATED = 0.03, 3.0
MOST_USUAL = 8.0  # times the estimator's errors
EXCESS = 0.5
FULL_COLOUR = 20.0  # times the squared correlations of the residuals at lags 1 and 2
TINY = 1e-30
PATIENCE = 5  # good rows running, for each parameter


class Published(NamedTuple):
    """The model after each row, and its error before it."""

    theta: Array
    error: Array
    ready: Mask
    holding: Mask


class Sums(NamedTuple):
    """After each row, all that does not depend on the published model."""

    W: Array
    """(rows,): how many rows are remembered."""
    r: Array
    """(rows, m): the estimator's squared errors."""
    colour: Array
    """(rows, m): 0 where they are white, and 1 or more where wholly coloured."""
    X: Array
    """(rows, m): what the inputs explain."""
    F: Array
    """(rows, inputs): what each explains, over the noise's variance."""
    testable: Mask
    """The first rows are over, and every input has moved."""
    excited: Mask
    """The inputs explain much, and that is not dying away."""


def add_up(rows: Array, y: Array, fit: Evidence, inputs: Sequence[Mask], forgetting: float) -> Sums:
    """`inputs` marks each input's columns."""
    n = rows.shape[1]
    after = y - np.einsum("ti,tik->tk", rows, fit.theta)
    after[np.abs(after) < EXACT_FIT * np.abs(fit.error)] = 0.0
    W = faded(np.ones((len(y), 1)), forgetting)
    r = faded(np.abs(fit.error * after) + NOISE_FLOOR * y**2, forgetting) + TINY
    padded = np.pad(after, ((2, 0), (0, 0)))
    colour = sum((faded(after * past, forgetting) / r) ** 2 for past in (padded[1:-1], padded[:-2]))
    shares = np.einsum("ji,tik->tjk", inputs, fit.explained)
    F = np.maximum(W - 2 * n, 0) * (shares / r[:, None]).sum(axis=2)
    X, rate = shares.sum(axis=1), 2 * (1 - forgetting)
    T = faded(rate * X, 1 - rate)
    dying = ((STEADY * T > X) & (CONVINCING * r < T * W)).any(axis=1)
    moved = np.all(fit.novelty[:, np.any(inputs, axis=0)] > SOUND_PIVOT, axis=1)
    testable = moved & (np.arange(len(y)) >= WARM_UP * n)
    excited = ~dying & (F.sum(axis=1) > CONVINCING)
    return Sums(W[:, 0], r, FULL_COLOUR * np.asarray(colour), X, F, testable, excited)


def publish(
    rows: Array, y: Array, fit: Evidence, sums: Sums, proven: Mask, keep: Mask, forgetting: float
) -> Published:
    """Apply the rule. `proven` marks the rows that pass the free-run test, and `keep`, (rows, n),
    the parameters that a row may not replace.
    """
    count, n, m = fit.theta.shape
    W, r, _, X, F, _, excited = sums
    partial = np.any(keep, axis=1).tolist()

    out = Published(np.empty((count, n, m)), np.empty((count, m)), *np.zeros((2, count), bool))
    model, ready, running = np.zeros((n, m)), False, 0
    best = [0.0] * F.shape[1]
    r_pub = noise = np.zeros(m)
    for k, good in enumerate((excited & proven).tolist()):
        out.error[k] = error = y[k] - rows[k].dot(model)
        r_pub = forgetting * r_pub + error**2
        strengths = list(zip(F[k].tolist(), best, strict=True))
        weak = [(f, b) for f, b in strengths if b > CONVINCING and f < SHARE_OF_BEST * b]
        if good and weak:
            usual = np.clip(noise * W[k], r[k], MOST_USUAL * r[k])
            outdated = r_pub - usual > EXCESS * np.minimum(usual, X[k])
            flattery = (usual / r[k]).max(where=outdated, initial=0)
            most = F_PER_ROW_IF_OUTDATED * W[k]
            good = all(f >= flattery * min(SHARE_IF_OUTDATED * b, most) > 0 for f, b in weak)
        running = running + 1 if good else 0
        if running >= PATIENCE * n:
            best = [
                b + max(f - b, 0) * 2 / W[k] if ready and f >= SHARE_OF_BEST * b else f
                for f, b in strengths
            ]
            ready = out.ready[k] = True
        elif ready:
            out.ready[k] = out.holding[k] = True
            out.theta[k] = model
            continue
        model = np.where(keep[k, :, None], model, fit.theta[k]) if partial[k] else fit.theta[k]
        out.theta[k], r_pub, noise = model, r[k], r[k] / W[k]
    return out
