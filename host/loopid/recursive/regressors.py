"""A model's terms as the estimator's columns."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.models.signals import Record, Sample
from loopid.models.terms import Term, term_columns
from loopid.recursive.sampling import Indices, Mask

AVERAGING = 5  # rows for each parameter, over which a nonlinear model's gains are averaged
_COMPANION_VALUES = 1 << 20


class Linearised(NamedTuple):
    """The estimate after each row, about that row's samples."""

    slopes: Array
    """(rows, r + m, m): how each prediction moves if all the lags of one signal move by 1."""
    feedback: Array
    """(rows, m, k): how it moves with each past output that it uses."""
    fed_back: Indices
    """(k,): those past outputs, as m (lag - 1) + output."""
    disturbance: Array
    """(rows, m): the a priori error without the help of the noise terms."""
    noise_gain: Array
    """(rows, m): C(1), from each output's own residuals."""
    averaging: int


class Regressors:
    """The terms in the estimator's order: the constant, those without an input, then the inputs'.

    The inputs go last because what an input explains is what it adds to all else.
    """

    def __init__(self, terms: Sequence[Term], linear: bool) -> None:
        highest = np.array(
            [max((s.channel for s in term if s.signal == "u"), default=-1) for term in terms]
        )
        self._order = np.lexsort((np.array([bool(term) for term in terms]), highest))
        self.terms = [terms[i] for i in self._order]
        self.inputs = [highest[self._order] == j for j in range(highest.max() + 1)]
        self.lags = max(s.lag for term in terms for s in term)
        self.basis = _differences(self.terms) if linear else np.eye(len(terms))
        self._noise = np.array([linear and bool(t) and t[0].signal == "e" for t in self.terms])

    def columns(self, samples: Record, times: Indices) -> Array:
        """A row for each of the samples at `times`, with 1 in place of each factor of e."""
        measured = [tuple(s for s in term if s.signal != "e") for term in self.terms]
        return term_columns(samples, measured, self.lags)[:, times - self.lags].T @ self.basis

    def parameters(self, theta: Array) -> Array:
        """Estimates, (rows, n, m), as those of the terms in the order that they were given."""
        return self.basis[np.argsort(self._order)] @ theta

    def delayed(self, inputs: int) -> Mask:
        """Marks the inputs that take at least a sample to act."""
        return np.array(
            [all(Sample("u", j, 0) not in t for t in self.terms) for j in range(inputs)]
        )

    def unstable_noise(self, theta: Array) -> Mask:
        """Marks a linear model's c, in the rows where det C(z) is not stable."""
        c = theta[:, self._noise].transpose(0, 2, 1)
        return (largest_poles(-c, np.arange(c.shape[2]))[0] >= 1)[:, None] & self._noise


class Derivatives:
    """Of each column by each sample that it holds, at each row."""

    def __init__(self, regressors: Regressors, signals: dict[str, Array], times: Indices) -> None:
        self._basis, self._rows = regressors.basis, len(times)
        self._first = {"u": 0, "y": signals["u"].shape[1]}
        self._signals = signals["u"].shape[1] + signals["y"].shape[1]
        self._linear = max(map(len, regressors.terms)) == 1
        self._values = {
            s: signals[s.signal][times - s.lag, s.channel] for t in regressors.terms for s in t
        }
        self._partials = [
            (sample, column, math.prod(self._values[s] for s in term[:i] + term[i + 1 :]))
            for column, term in enumerate(regressors.terms)
            for i, sample in enumerate(term)
        ]

    def by_level(self) -> Array:
        """(rows, n, r + m): how a row moves if all the lags of one signal move by 1."""
        moves = np.zeros((1 if self._linear else self._rows, len(self._basis), self._signals))
        for (signal, channel, _), column, partial in self._partials:
            if signal != "e":
                moves[:, column, self._first[signal] + channel] += partial
        return np.broadcast_to(self._basis.T @ moves, (self._rows, *moves.shape[1:]))

    def linearised(self, theta: Array, errors: Array) -> Linearised:
        """Of the estimates `theta`, (rows, n, m), whose a priori errors these are."""
        rows, n, m = theta.shape
        coefficients = self._basis @ theta
        past = sorted(s for s in self._values if s.signal == "y")
        feedback, disturbance = np.zeros((rows, m, len(past))), errors.copy()
        noise_gain = np.ones((rows, m))
        for sample, column, partial in self._partials:
            effect = coefficients[:, column] * np.reshape(partial, (-1, 1))
            if sample.signal == "y":
                feedback[..., past.index(sample)] += effect
            elif sample.signal == "e":
                disturbance += effect * self._values[sample][:, None]
                noise_gain[:, sample.channel] += effect[:, sample.channel]
        return Linearised(
            self.by_level().transpose(0, 2, 1) @ theta,
            feedback,
            np.array([m * (s.lag - 1) + s.channel for s in past], np.intp),
            disturbance,
            noise_gain,
            1 if self._linear else AVERAGING * n,
        )


def largest_poles(feedback: Array, fed_back: Indices) -> tuple[Array, Mask]:
    """The spectral radius of each row's recurrence, and whether an odd number of its poles lie
    below -1. The arguments are as in `Linearised`.
    """
    rows, m, _ = feedback.shape
    size = m * (fed_back.max(initial=0) // m + 1)
    radius, alternates = np.empty(rows), np.empty(rows, bool)
    batch = max(_COMPANION_VALUES // size**2, 1)
    for start in range(0, rows, batch):
        part = feedback[start : start + batch]
        companion = np.tile(np.eye(size, k=-m), (len(part), 1, 1))
        companion[:, :m, fed_back] = part
        poles = np.linalg.eigvals(companion)
        radius[start : start + batch] = np.abs(poles).max(axis=1)
        alternates[start : start + batch] = np.prod(poles + 1, axis=1).real <= 0
    return radius, alternates


def _differences(terms: Sequence[Term]) -> Array:
    """The matrix that takes from each lag of u or y the next older one. The fit is the same, but
    an operating point then counts towards the energy of one column only.
    """
    basis = np.eye(len(terms))
    columns = {term[0]: i for i, term in enumerate(terms) if term and term[0].signal != "e"}
    for newer, i in columns.items():
        if (older := newer._replace(lag=newer.lag + 1)) in columns:
            basis[columns[older], i] = -1.0
    return basis
