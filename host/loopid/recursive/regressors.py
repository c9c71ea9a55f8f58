"""A model's terms as the estimator's columns."""

from collections.abc import Sequence

import numpy as np

from loopid.arguments import Array
from loopid.models.signals import Record
from loopid.models.terms import Term, term_columns
from loopid.recursive.sampling import Indices, Mask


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
        self._basis = _differences(self.terms) if linear else np.eye(len(terms))
        self._noise = np.array([linear and bool(t) and t[0].signal == "e" for t in self.terms])

    def columns(self, samples: Record, times: Indices) -> Array:
        """A row for each of the samples at `times`, with 1 in place of each factor of e."""
        measured = [tuple(s for s in term if s.signal != "e") for term in self.terms]
        return term_columns(samples, measured, self.lags)[:, times - self.lags].T @ self._basis

    def parameters(self, theta: Array) -> Array:
        """Estimates, (rows, n, m), as those of the terms in the order that they were given."""
        return self._basis[np.argsort(self._order)] @ theta

    def unstable_noise(self, theta: Array) -> Mask:
        """Marks a linear model's c, in the rows where det C(z) is not stable."""
        rows, size, m = len(theta), int(self._noise.sum()), theta.shape[2]
        if not size:
            return np.zeros(theta.shape[:2], bool)
        companion = np.tile(np.eye(size, k=-m), (rows, 1, 1))
        companion[:, :m] = -theta[:, self._noise].transpose(0, 2, 1)
        return (np.abs(np.linalg.eigvals(companion)).max(axis=1) >= 1)[:, None] & self._noise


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
