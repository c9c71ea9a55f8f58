"""When a model takes over its estimator's parameters, and when it keeps its own.

Least squares on a quiet record prefers a wrong model. So an estimate is published only while the
inputs explain far more than the noise, and about as much as they did at their best, unless the
published model has stopped predicting well. docs/numerics.md states the rule and its symbols.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.recursive.evidence import Evidence
from loopid.recursive.residuals import EXACT_FIT
from loopid.recursive.sampling import Mask, faded

CONVINCING = 50.0  # F: what the inputs explain, over the noise's variance
SOUND_PIVOT = 1e-9  # of its column's energy
NOISE_FLOOR = 1e-12  # of y squared: float32 cannot tell a smaller error from none
STEADY = 0.75  # of its trend, below which the excitation is dying away
SHARE_OF_BEST = 0.3
SHARE_IF_OUTDATED, F_PER_ROW_IF_OUTDATED = 0.03, 3.0
LOAD_RATE = 0.1  # how fast the published model's errors are put down to a load
MOST_USUAL = 8.0  # times the estimator's errors
EXCESS = 0.5
PATIENCE = 5  # good rows running, for each parameter


class Published(NamedTuple):
    """The model after each row, and its error before it."""

    theta: Array
    error: Array
    ready: Mask
    holding: Mask


def publish(
    rows: Array, y: Array, fit: Evidence, inputs: Sequence[Mask], keep: Mask, forgetting: float
) -> Published:
    """Apply the rule. `inputs` marks each input's columns, and `keep`, (rows, n), the parameters
    that a row may not replace.
    """
    count, n, m = fit.theta.shape
    W, r, X, F, excited = _statistics(rows, y, fit, inputs, forgetting)
    partial = np.any(keep, axis=1).tolist()

    out = Published(np.empty((count, n, m)), np.empty((count, m)), *np.zeros((2, count), bool))
    model, ready, running = np.zeros((n, m)), False, 0
    best = [0.0] * len(inputs)
    r_pub = load = N = no_load = np.zeros(m)
    for k in range(count):
        out.error[k] = error = y[k] - rows[k].dot(model)
        strengths = list(zip(F[k].tolist(), best, strict=True))
        weak = [(f, b) for f, b in strengths if b > CONVINCING and f < SHARE_OF_BEST * b]
        if weak or not excited[k] or running < PATIENCE * n:  # else r_pub is about to be reset
            v = error - load
            load = load + LOAD_RATE * v
            r_pub = forgetting * r_pub + (1 - LOAD_RATE) * v * v
        good = excited[k]
        if good and weak:
            most = F_PER_ROW_IF_OUTDATED * W[k]
            spare = min(f / min(SHARE_IF_OUTDATED * b, most) for f, b in weak)
            good = spare >= 1 and 0 < _outdated(r_pub, N * W[k], r[k], X[k]) <= spare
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
        out.theta[k], r_pub, load, N = model, r[k], no_load, r[k] / W[k]
    return out


def _outdated(r_pub: Array, as_published: Array, r: Array, X: Array) -> float:
    """The largest q / r of an output that the published model no longer predicts, or else 0."""
    q = np.minimum(np.maximum(as_published, r), MOST_USUAL * r)
    outdated = (r_pub - q > EXCESS * np.minimum(q, X)) & (r > 0)
    return (q[outdated] / r[outdated]).max() if outdated.any() else 0.0


def _statistics(
    rows: Array, y: Array, fit: Evidence, inputs: Sequence[Mask], forgetting: float
) -> tuple[list[float], Array, Array, Array, Mask]:
    """What does not depend on the published model: W, r, X, F, and whether the row is excited."""
    after = y - np.einsum("ti,tik->tk", rows, fit.theta)
    before = y - np.einsum("ti,tik->tk", rows, np.insert(fit.theta[:-1], 0, 0.0, axis=0))
    after[np.abs(after) < EXACT_FIT * np.abs(before)] = 0.0
    W = faded(np.ones((len(y), 1)), forgetting)
    r = faded(np.abs(before * after) + NOISE_FLOOR * y**2, forgetting)
    shares = np.einsum("ji,tik->tjk", inputs, fit.explained)
    ratios = np.divide(shares, r[:, None], out=np.zeros_like(shares), where=r[:, None] > 0)
    F = np.maximum(W - 2 * rows.shape[1], 0) * ratios.sum(axis=2)
    X, rate = shares.sum(axis=1), 2 * (1 - forgetting)
    T = faded(rate * X, 1 - rate)
    sound = (fit.novelty[:, np.any(inputs, axis=0)] > SOUND_PIVOT).all(axis=1)
    dying = ((STEADY * T > X) & (CONVINCING * r < T * W)).any(axis=1)
    return W[:, 0].tolist(), r, X, F, sound & ~dying & (F.sum(axis=1) > CONVINCING)
