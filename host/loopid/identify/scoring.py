"""How well a model accounts for a record. Every model is scored on every row."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from loopid.identify.predictor import Drive, Start, lagged, prediction, shrunk, through
from loopid.identify.record import Record, activity
from loopid.identify.seeds import corners
from loopid.logs.log import Flags, Floats
from loopid.models.base import Model
from loopid.models.linear import LinearModel
from loopid.models.recurrence import run_recurrence

# Each third needs this share of the input's movement to stand as a test of its own.
LEAST_SHARE = 0.1
FEWEST_MOVES = 10
BLOCKS = 24
# A record holds at least this many horizons, so that their errors can be averaged.
HORIZONS = 10


def _progress(record: Record) -> Floats:
    """How far through its stretch each row is, from 0 to 1."""
    lengths = np.diff([*record.starts, len(record)])
    return record.ages / np.repeat(lengths, lengths)


def moves_throughout(record: Record) -> bool:
    """The input keeps moving, unlike in a step test."""
    moves = activity(record)
    shares = np.bincount((3 * _progress(record)).astype(int), moves, 3)
    many = moves.sum() ** 2 >= FEWEST_MOVES * (moves @ moves)
    return bool(many and shares.min() >= LEAST_SHARE * shares.sum())


def held_out(record: Record) -> Flags:
    """The last third of each stretch.

    A step test's would be flat, so there it is every third short block from all through it.
    """
    blocks = 3 if moves_throughout(record) else min(BLOCKS, len(record))
    return (blocks * _progress(record)).astype(int) % 3 == (2 if blocks == 3 else 1)


def _by_stretch(run: Callable[[Floats, Floats], Floats], record: Record, lags: int) -> Floats:
    padded = record.padded(lags)
    return np.vstack([run(padded.u[rows], padded.y[rows])[lags:] for rows in padded.stretches])


def predicted(model: Model, record: Record) -> Floats:
    """(rows, outputs), one step ahead."""
    return _by_stretch(model.predict, record, model.max_lag)


def simulated(model: Model, record: Record, start: Start) -> Floats:
    """(rows, outputs), from u alone. Unless at rest, a linear model starts as suits it best."""
    run = _by_stretch(model.simulate, record, model.max_lag)
    if isinstance(model, LinearModel) and model.na and start:
        for rows in record.stretches[record.at_rest :]:
            run[rows] += _better_start(
                model, record.y[rows] - run[rows], record.counted[rows], start
            )
    return np.where(np.isfinite(run), run, np.inf)


def _better_start(model: LinearModel, error: Floats, weights: Floats, start: Start) -> Floats:
    m, states = model.outputs, model.na * model.outputs
    # The tiny drive keeps a decayed response clear of slow subnormal numbers.
    drive = np.full((states, *error.shape), 1e-100)
    with np.errstate(all="ignore"):
        a, starts = model.a.reshape(model.na, m, m), np.eye(states).reshape(states, model.na, m)
        free = run_recurrence(a, drive, starts)
        if start == Start.STEPPED and model.stable:  # which is only said of one input and output
            free = np.vstack([free, [(model.step_response(len(error)) - model.gain)[:, None]]])
        if not np.abs(free).max() + np.abs(error).max() < 1e100:
            return np.zeros_like(error)
        basis = (free * weights[:, None]).reshape(len(free), -1).T
        state = np.linalg.lstsq(basis, (error * weights[:, None]).ravel(), 1e-8)[0]
        return np.tensordot(state, free, 1)


def misfit(y: Floats, estimate: Floats, rows: Flags | slice = slice(None)) -> Floats:
    """For each output, the rms error in these rows over the spread of all of y."""
    with np.errstate(all="ignore"):
        ratios = np.sqrt(np.mean(((y - estimate)[rows] / y.std(axis=0)) ** 2, axis=0))
    return np.where(np.isfinite(ratios), ratios, np.inf)


class Forecast(NamedTuple):
    """y predicted so many `samples` ahead."""

    misfit: float = math.inf
    """Its error, over that of the better of two forecasts that ignore u."""
    samples: float = math.nan
    y: Floats | None = None


def forecast(record: Record, a: Floats, drives: Sequence[Drive], start: Start) -> Forecast:
    """At the horizon where u explains most of what y goes on to do.

    An integrating or unstable plant has no free run worth the name. The two forecasts to beat are
    the same predictor's without u, and that y stays where it is. Each drive's taps hold its weight.
    """
    y, first = record.y[:, 0], drives[0].delay + len(drives[0].taps)
    horizons = np.geomspace(first, max(len(y) / HORIZONS, first), 8).astype(int)
    horizons = np.unique(np.minimum(horizons, len(y) // 2))
    size = next_fast_len(len(y) + horizons[-1], real=True)
    blind = {h: _rms((y[h:] - y[:-h])[record.ages[h:] >= h]) for h in horizons}
    closest = dict.fromkeys(horizons, np.full(len(y), np.inf))
    for corner in corners(len(y)):
        target, columns = prediction(record, a, drives, corner, start)
        one_step = rfft([target - columns.sum(axis=0), target], size)
        # An error H samples ahead is the one-step errors through the first H terms of C / (D A).
        c = np.convolve(shrunk(a, corner), [1.0, -math.exp(-corner)])
        spreading = through(a, lagged(np.ones(horizons[-1]), c))
        for h in horizons:
            errors, without_u = irfft(one_step * rfft(spreading[:h], size), size)[:, : len(y)]
            closest[h], blind[h] = min(closest[h], errors, key=_rms), min(blind[h], _rms(without_u))
    found = (Forecast(_rms(e) / (blind[h] + 1e-300), int(h), y - e) for h, e in closest.items())
    return min(
        (each for each in found if each.misfit < math.inf), key=itemgetter(0), default=Forecast()
    )


def _rms(errors: Floats) -> float:
    return math.sqrt(errors @ errors / len(errors)) if len(errors) else math.inf
