"""The triangular factor of a growing set of rows, after every row, with no loop over the rows.

`rows` is (n + m, ...): the columns [X y]. `factors` is (n + 1, n + m, ...): n rows [R z], where
R theta = z, then a row that holds the length of each output's residual.

numpy's running sum adds one value at a time. So time is cut into short runs that lie side by side,
on the last axes (place in the run, run, sequence), and all runs take each step at once.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loopid.arguments import Array
from loopid.estimators.triangle import binary_scale

# Keeps an empty pivot from dividing by zero. The columns are scaled to at most 1.
EMPTY_PIVOT = 1e-280
_FACTOR_VALUES = 1 << 20
_LONGEST_RUN = 16
_FEW_VALUES = 3000  # in rows so few, cutting runs would cost more than it saves
_NO_ROW = -(1 << 30)  # before the record, from any start
_WORTH_A_CALL = 150  # values that numpy's running sum adds in the time that one call takes


class Batch(NamedTuple):
    """The factors after some successive rows."""

    factors: Array
    """(n + 1, n + m, slots), in no order of time."""
    slots: NDArray[np.intp]
    """The slot of each row."""

    def in_order(self) -> Array:
        return self.factors[..., self.slots]


class Runs:
    """Room for the factors of some sequences of rows, all of one length."""

    def __init__(self, n: int, width: int, length: int, sequences: int = 1) -> None:
        runs = -(-length // _LONGEST_RUN) if length * sequences * width > _FEW_VALUES else 1
        steps = -(-length // runs)
        self.time = np.add.outer(np.arange(steps), steps * np.arange(runs))[..., None]
        """Of each slot within its sequence. The last run may go on past the end."""
        self._row = np.where(self.time < length, self.time, _NO_ROW) + length * np.arange(sequences)
        slots = np.arange(self._row.size).reshape(self._row.shape)
        self._slots = slots.T.reshape(sequences, -1)[:, :length].ravel()
        self._factors = np.zeros((n + 1, width, steps + 1, runs, sequences))

    def rows(self, columns: Array, start: int, stop: int) -> Array:
        """From `start` to before `stop`, with zeros, which have no effect, in every other slot."""
        index = start + self._row
        rows = columns.take(index, axis=1, mode="clip")
        absent = np.flatnonzero((index < 0) | (index >= min(stop, columns.shape[1])))
        rows.reshape(len(rows), -1)[:, absent] = 0.0
        return rows

    def up_to(self, rows: Array, start: Array | None = None) -> Array:
        """For each slot, the factor of `start` and its sequence so far. Overwrites `rows`."""
        _rotate(rows, self._factors, start, 1)
        return self._factors[:, :, 1:]

    def after(self, rows: Array) -> Array:
        """For each slot, the factor of the rest of its sequence. Overwrites `rows`."""
        _rotate(rows, self._factors, None, -1)
        return self._factors[:, :, 1:]

    def batch(self, count: int) -> Batch:
        """The latest factors, for the first `count` rows."""
        factors = self._factors[:, :, 1:]
        return Batch(factors.reshape(*factors.shape[:2], -1), self._slots[:count])


def rows_at_once(n: int, m: int) -> int:
    """How many factors to hold: enough to hide numpy's overhead, few enough to stay cached."""
    return max(min(_FACTOR_VALUES // ((n + 1) * (n + m)), 8192), 64)


def scaled_columns(X: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    """The weighted columns [X y] as (n + m, rows), safe to square, and the scale each was given."""
    columns = np.empty((X.shape[1] + y.shape[1], len(y)))
    np.concatenate([X.T, y.T], out=columns)
    if weights is not None:
        columns *= np.sqrt(weights)
    scale = binary_scale(columns, axis=1)
    columns *= scale[:, None]
    return columns, scale


def _rotate(rows: Array, factors: Array, start: Array | None, direction: int) -> None:
    """Fill `factors` with the factor between each two rows, forwards or backwards from `start`.

    These are Givens rotations, taken a pivot at a time. Rotating x into row i of R gives

        R_ii[t]^2 = sum x_i^2,    R_ij[t] = sum x_i x_j / R_ii[t],

    with sums up to t, and hands x_j' = (R_ii[t-1] x_j - x_i R_ij[t-1]) / R_ii[t] to the next pivot.
    Each pivot sees only what the earlier ones left, so the condition number is never squared.
    Entries below the diagonal are not written.
    """
    n = len(factors) - 1
    start = np.zeros(factors.shape[:2]) if start is None else start
    first_sums = start * start.diagonal()[:, None] + EMPTY_PIVOT * np.eye(*start.shape)
    old, new = (slice(-1), slice(1, None))[::direction]
    room = np.empty(factors[0].size)

    def sums_of(first: Array, a: Array, b: Array) -> Array:
        """The running sums of a b. Each run begins with the total before it."""
        steps = room[: len(b) * factors[0, 0].size].reshape(-1, len(b), *b.shape[2:])
        terms = np.multiply(a, b, out=steps[new].swapaxes(0, 1))
        totals = steps[::direction][0].swapaxes(0, 1)[::direction]
        totals[0] = first[:, None]
        if len(totals) > 1:
            totals[1:] = terms.sum(axis=1).swapaxes(0, 1)[::direction][:-1]
            _accumulate(totals)
        _accumulate(steps[::direction])
        return steps.swapaxes(0, 1)

    for i in range(n):
        x, later, R = rows[i], rows[i + 1 :], factors[i, i:]
        sums = sums_of(first_sums[i, i:], x, rows[i:])
        pivot = np.sqrt(sums[0], out=R[0])
        reciprocal = 1.0 / pivot
        np.multiply(sums[1:], reciprocal, out=R[1:])
        later *= pivot[old] * reciprocal[new]
        spare = room[: later.size].reshape(later.shape)
        later -= np.multiply(x * reciprocal[new], R[1:, old], out=spare)
    np.sqrt(sums_of(start[n, n:] ** 2, rows[n:], rows[n:]), out=factors[n, n:])


def _accumulate(terms: Array) -> None:
    """Running sums along the first axis, in place."""
    if terms[0].size < _WORTH_A_CALL:
        np.add.accumulate(terms, out=terms)
        return
    for before, term in pairwise(terms):
        np.add(before, term, term)


def merge_factors(factors: Array, others: Array) -> None:
    """Add the rows behind `others` to `factors`, by Householder reflections. Overwrites both."""
    n = len(factors) - 1
    for i in range(n):
        pivot, R = factors[i, i], factors[i, i + 1 :]
        below, later = others[: i + 1, i], others[: i + 1, i + 1 :]
        length = np.sqrt(pivot**2 + np.einsum("k...,k...->...", below, below))
        merged = np.einsum("k...,kj...->j...", below, later)
        merged += pivot * R
        merged *= 1.0 / length
        R += merged
        R *= 1.0 / (pivot + length)
        for k in range(i + 1):
            later[k] -= below[k] * R
        pivot[...], R[...] = length, merged
    factors[n, n:] = np.sqrt(factors[n, n:] ** 2 + (others[:, n:] ** 2).sum(axis=0))
