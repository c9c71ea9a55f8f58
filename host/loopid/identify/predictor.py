"""The errors of a predictor that allows for sensor noise and a drifting load.

For the plant A y = B v, with D = 1 - 1/q, the errors are

    e = D (A y - B v) / C,    where C has the roots of D A, each shrunk by exp(-corner).

A corner of 0 makes them the errors of a free run. Above 0 the predictor corrects itself within
about 1 / corner samples, which discounts a load and keeps feedback from biasing the fit. An
unstable root is first mirrored into the unit circle, so that the predictor is always stable.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from loopid.identify.record import Record
from loopid.logs.log import Floats
from loopid.models.recurrence import run_recurrence

# Keeps a decaying response clear of subnormal numbers, on which arithmetic is very slow.
_FLOOR = 1e-100
_RIDGE = 1e-13
LONE_STEP = 5  # moves, since resampling or a driver may spread one over a few rows


class Start(IntEnum):
    """How each stretch began. The value is the number of parameters that this costs."""

    AT_REST = 0
    STEPPED = 1
    """At rest, but under an input that is not known."""
    MOVING = 2


class Drive(NamedTuple):
    """One term of B v, whose weight is to be found."""

    signal: Floats
    before: Floats
    """Its value before each stretch."""
    taps: Floats
    delay: int


class Regression(NamedTuple):
    """e = target - weights @ columns, with the starting state already fitted."""

    target: Floats
    columns: Floats

    def solve(self) -> tuple[Floats, Floats]:
        """(weights, e)"""
        weights = regress(self.columns, self.target)
        return weights, self.errors(weights)

    def errors(self, weights: Floats) -> Floats:
        return self.target - weights @ self.columns

    @property
    def units(self) -> Floats:
        """For each weight, the change that would move the errors as much as y itself does."""
        return np.linalg.norm(self.target) / (np.linalg.norm(self.columns, axis=1) + _FLOOR)


def gram(columns: Floats) -> Floats:
    """The rows' inner products. A faint ridge allows more rows than the data can tell apart."""
    products = columns @ columns.T
    products.flat[:: len(products) + 1] += _RIDGE * products.diagonal() + _FLOOR
    return products


def regress(columns: Floats, targets: Floats) -> Floats:
    """The least squares weights of the rows of `columns`, for each target."""
    return np.linalg.solve(gram(columns), columns @ targets.T).T


def shrunk(a: Floats, corner: float) -> Floats:
    """A with its roots mirrored into the unit circle, and shrunk by exp(-corner)."""
    if len(a) > 3 or abs(a[-1]) > 1 or abs(a[1::2].sum()) > a[::2].sum():  # Jury's test
        roots = np.roots(a)
        if np.abs(roots).max() > 1:
            a = np.poly(roots / np.maximum(np.abs(roots), 1) ** 2).real
    return a * np.exp(-corner * np.arange(len(a)))


def through(c: Floats, rows: Floats) -> Floats:
    """Each row through 1 / C, from rest."""
    return run_recurrence(c[1:, None, None], rows[..., None] + _FLOOR)[..., 0]


def filtered(rows: Floats, c: Floats, corner: float) -> Floats:
    """Each row through D / C, where `c` is C without the root that it takes from D."""
    rows = through(c, rows)
    if corner:
        rows[:, 1:] -= rows[:, :-1].copy()
        rows = through(np.array([1.0, -math.exp(-corner)]), rows)
    return rows


def lagged(signal: Floats, taps: Floats, delay: int = 0) -> Floats:
    """taps[0] signal[t - delay] + taps[1] signal[t - delay - 1] + ..., from zeros before it."""
    result = np.zeros(len(signal))
    if delay < len(signal):
        result[delay:] = np.convolve(signal, taps)[: len(signal) - delay]
    return result


def openings(order: int, rows: int) -> Floats:
    """A step and its differences: between them, what any starting state adds to A y - B v."""
    basis = np.zeros((order + 1, rows))
    basis[0] = 1.0
    for k in range(order):
        basis[k + 1, : k + 1] = [(-1) ** i * math.comb(k, i) for i in range(k + 1)][:rows]
    return basis


def prediction(
    record: Record, a: Floats, drives: Sequence[Drive], corner: float, start: Start
) -> Regression:
    """The errors of every row of one output. Its stretches share one offset."""
    c, parts, gaps = shrunk(a, corner), [], len(record.starts) > 1
    for k, rows in enumerate(record.stretches):
        y, begin = record.y[rows, 0], Start.AT_REST if record.at_rest and not k else start
        step = np.ones(len(y))
        # Each signal is filtered as a change from its first value, and that value's part put back.
        terms = [lagged(y - y[0], a) + a.sum() * (y[0] - record.y[0, 0])]
        for signal, before, taps, delay in drives:
            change = lagged(signal[rows] - before[k], taps, delay)
            terms.append(change + taps.sum() * (before[k] - before[0]))
        shared = len(terms) + gaps
        if begin == Start.MOVING:
            terms += list(openings(len(a) - 1, len(y)))
        else:
            terms += [step, lagged(step, a) - a.sum()] if gaps else [lagged(step, a)]
        # A moving plant has earlier input on its way too. In a lone step that would hide the delay.
        if begin == Start.STEPPED or (
            begin and drives[0].delay > 1 and record.moves[k] > LONE_STEP
        ):
            terms += [lagged(step, b, delay) - gaps * b.sum() for _, _, b, delay in drives[:2]]
        table = filtered(np.array(terms), c, corner)
        if record.weights is not None:
            table *= record.weights[rows]
        parts.append(_without(table[:shared], table[shared:]))
    table = np.hstack(parts)
    if gaps:
        table = _without(table[:-1], table[-1:])
    return Regression(table[0], table[1:])


def _without(signals: Floats, explained: Floats) -> Floats:
    return signals - regress(explained, signals) @ explained


def offset(record: Record, a: Floats, drives: Sequence[Drive], corner: float) -> float:
    """The constant in A y = B v + offset, where each drive's taps already hold its weight."""
    c, parts = shrunk(a, corner), []
    for k, rows in enumerate(record.stretches):
        y = record.y[rows, 0]
        mismatch, level = lagged(y - y[0], a), a.sum() * y[0]
        for signal, before, taps, delay in drives:
            mismatch -= lagged(signal[rows] - before[k], taps, delay)
            level -= taps.sum() * before[k]
        table = filtered(np.vstack([mismatch + level, openings(len(a) - 1, len(y))]), c, 0.0)
        table *= record.counted[rows]
        parts.append(_without(table[:2], table[2:]))
    table = np.hstack(parts)
    return float(regress(table[1:], table[0])[0])
