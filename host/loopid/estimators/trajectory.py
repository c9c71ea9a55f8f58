"""The estimate after every row, and how it is read from the factors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loopid.arguments import Array, like_y
from loopid.estimators.factors import EMPTY_PIVOT, Batch

# A pivot is measured against the length of its column. Above _SOUND it needs no closer look;
# below _DEPENDENT it may be nothing but rounding.
_SOUND = 1e-4
_DEPENDENT = 1e-10
_FADED = 1e20 * np.sqrt(EMPTY_PIVOT)
# A parameter is held once rounding may have moved it by this share of its size.
_ROUNDING_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A recursive fit. `theta` and `error` have a last axis of outputs where y had one."""

    theta: Array
    """(rows, n): the estimate after each row; NaN until the rows first determine it."""
    error: Array
    """(rows,): y less the prediction made before the row; NaN where there was no estimate."""
    determined: NDArray[np.bool_]
    """(rows,): False where theta is NaN, or some of it is held for lack of excitation."""

    def shaped_like(self, y: ArrayLike) -> "Trajectory":
        return Trajectory(like_y(self.theta, y), like_y(self.error, y), self.determined)


def follow(
    batches: Iterable[Batch], X: Array, y: Array, scale: Array, has_prior: bool = False
) -> Trajectory:
    """Solve successive batches of factors, one for each row, of the columns [X y] * scale."""
    (rows, n), m = X.shape, y.shape[1]
    theta = np.zeros((rows + 1, n, m))  # from before the first row
    determined = np.empty(rows, dtype=bool)
    units = scale[:n, None, None] / scale[n:, None]
    held = np.zeros((n, m))
    start = 0
    for batch in batches:
        stop = start + len(batch.slots)
        solved, determined[start:stop] = _back_substitute(batch, held)
        solved = solved.take(batch.slots, axis=-1)
        held = solved[..., -1].copy()
        solved *= units
        theta[start + 1 : stop + 1] = solved.transpose(2, 0, 1)
        start = stop
    if not has_prior:
        theta[: 1 + (np.argmax(determined) if determined.any() else rows)] = np.nan
    return Trajectory(theta[1:], y - np.einsum("ti,tik->tk", X, theta[:-1]), determined)


def _back_substitute(batch: Batch, held: Array) -> tuple[Array, NDArray[np.bool_]]:
    """Solve R theta = z at each time. A parameter whose pivot has failed keeps its last value."""
    (n, m), (factors, slots), times = held.shape, batch, len(batch.slots)
    theta = np.empty((n, m, factors.shape[-1]))
    determined = np.ones(times, dtype=bool)
    output_energy = _energy(factors[:, n:])
    for i in reversed(range(n)):
        pivot, energy = factors[i, i], _energy(factors[: i + 1, i])
        known = np.einsum("jt,jkt->kt", factors[i, i + 1 : n], theta[i + 1 :])
        np.divide(factors[i, n:] - known, pivot, out=theta[i])
        if (pivot**2 > _SOUND**2 * energy + _FADED**2).all():
            continue
        length = np.sqrt(energy + EMPTY_PIVOT)
        # Rounding moves a least squares parameter by about eps |column| |residual| / pivot^2.
        rounding = np.finfo(float).eps * (length / pivot) * (factors[n, n:] / pivot)
        size = np.abs(theta[i]) + np.sqrt(output_energy) / length
        usable = pivot > _DEPENDENT * length + _FADED
        usable &= (rounding <= _ROUNDING_SHARE * size).all(axis=0)
        if not usable.all():
            usable = usable.take(slots)
            last_usable = np.maximum.accumulate(np.where(usable, np.arange(1, times + 1), 0))
            kept = np.column_stack([held[i], theta[i].take(slots, axis=1)])[:, last_usable]
            theta[i] = 0.0  # in the slots that have no row, which could overflow
            theta[i][:, slots] = kept
            determined &= usable
    return theta, determined


def _energy(entries: Array) -> Array:
    return np.einsum("k...,k...->...", entries, entries)
