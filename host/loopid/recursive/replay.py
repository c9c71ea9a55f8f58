"""Run a record through a model: ticks to samples, to rows, to estimates, to the published model."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, positive_number, same_rows, table, whole_number
from loopid.models.signals import Record
from loopid.models.terms import Term
from loopid.recursive.evidence import estimate
from loopid.recursive.free_run import movement, predicts_well
from loopid.recursive.publication import add_up, publish
from loopid.recursive.regressors import Derivatives, Regressors
from loopid.recursive.residuals import feed_back_residuals
from loopid.recursive.sampling import Mask, sample

LARGEST_TERM = 1e15  # its square, summed over a long memory, still fits a float32


@dataclass(frozen=True, eq=False)
class History:
    """A model after each tick. `theta` and `error` end in an axis of outputs if there are several.

    A tick that brings no new row repeats the one before; the parameters start at 0.
    """

    theta: Array
    """(ticks, n): the published parameters, in the order of the device's `theta`."""
    error: Array
    """(ticks,): y less the published model's prediction; NaN where no row was learned."""
    accepted: Mask
    """(ticks,): False for a NaN, an infinity or an overflowing sample."""
    determined: Mask
    """(ticks,): the rows single out one estimate, though perhaps a poor one."""
    ready: Mask
    """(ticks,): a model has predicted y from u alone. Until then the parameters are provisional."""
    holding: Mask
    """(ticks,): the parameters are the last well-determined ones."""


class Settings(NamedTuple):
    """The options that all the models share, as the user gave them."""

    forgetting: float
    window: int | None
    memory: float | None
    decimate: int
    prefilter: float | None


def read_ticks(u: ArrayLike, y: ArrayLike) -> Record:
    """The record, with any NaN and infinity still in it."""
    record = Record(table("u", u, finite=False), table("y", y, finite=False))
    same_rows("u", record.u, "y", record.y)
    if not len(record.y):
        raise ValueError("u and y have no rows")
    return record


def replay(record: Record, terms: Sequence[Term], settings: Settings, linear: bool) -> History:
    """Fit y[t] = the sum of theta times each term. The axis of outputs is always kept."""
    (ticks, m), r, n = record.y.shape, record.u.shape[1], len(terms)
    forgetting, window, decimate, prefilter = _checked(settings, n)
    regressors = Regressors(terms, linear)
    signals = np.hstack(record)
    good = np.abs(signals) < LARGEST_TERM ** (1 / max(map(len, terms)))
    samples = sample(signals, good, r, regressors.lags, decimate, prefilter)
    times = np.flatnonzero(samples.usable)
    history = History(
        np.zeros((ticks, n, m)),
        np.full((ticks, m), np.nan),
        good.all(axis=1),
        *np.zeros((3, ticks), bool),
    )
    if not len(times):
        return history

    u, y = np.hsplit(samples.signals, [r])
    X = regressors.columns(Record(u, y), times)
    e = feed_back_residuals(X, y[times], regressors.terms, times, forgetting, window)
    derivatives = Derivatives(regressors, {"u": u, "y": y, "e": e}, times)
    first_u = record.u[history.accepted.argmax()]
    moved = movement(samples.opening[times], u[times], first_u, regressors.delayed(r), forgetting)
    with np.errstate(over="ignore", invalid="ignore"):  # what is undetermined has no variance
        fit = estimate(X, y[times], derivatives.by_level(), forgetting, window)
        sums = add_up(X, y[times], fit, regressors.inputs, forgetting)
        linearised = derivatives.linearised(fit.theta, fit.error)
        proven = predicts_well(linearised, fit, sums, moved, forgetting)
    keep = regressors.unstable_noise(fit.theta)
    model = publish(X, y[times], fit, sums, proven, keep, forgetting)

    learned = samples.tick[times]
    repeats = np.diff(learned, append=ticks)
    history.error[learned] = model.error
    history.theta[learned[0] :] = regressors.parameters(model.theta).repeat(repeats, axis=0)
    history.determined[learned[0] :] = fit.determined.repeat(repeats)
    history.ready[learned[0] :] = model.ready.repeat(repeats)
    history.holding[learned[0] :] = model.holding.repeat(repeats)
    return history


def _checked(settings: Settings, n: int) -> tuple[float, int | None, int, float]:
    forgetting, window, memory, decimate, prefilter = settings
    if window is not None:
        # With fewer rows, no estimate could ever be published.
        memory = window = whole_number("window", window, minimum=2 * n + 1)
    if memory is not None:
        if positive_number("memory", memory) <= 1:
            raise ValueError(f"memory must be more than 1 sample, not {memory!r}")
        forgetting = 1 - 1 / memory
    decimate = whole_number("decimate", decimate, minimum=1)
    if prefilter is None:
        prefilter = decimate if decimate > 1 else 0
    if not isinstance(prefilter, Real) or not 0 <= prefilter < np.inf:
        raise ValueError(f"prefilter must be a number of ticks, 0 or more, not {prefilter!r}")
    return positive_number("forgetting", forgetting, 1.0), window, decimate, float(prefilter)
