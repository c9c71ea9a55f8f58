"""The exact estimate after each row, and what its triangular factor says of each column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.estimators.factors import EMPTY_PIVOT, scaled_columns
from loopid.estimators.fixed_memory import window_factors
from loopid.estimators.rls import prefix_factors
from loopid.estimators.trajectory import follow
from loopid.recursive.sampling import Mask, faded

# A column that depends on the others leaves a pivot of rounding errors, which would act as one more
# regressor. A ridge of this share of its values drowns them, and is too small to bias the fit.
RIDGE = 1e-11
_NO_ENERGY = 1e20 * EMPTY_PIVOT


class Evidence(NamedTuple):
    theta: Array
    """(rows, n, m). A parameter that the rows leave open keeps its last value, at first 0."""
    determined: Mask
    """(rows,): no parameter is left open."""
    explained: Array
    """(rows, n, m): the fall in each output's squared error that each column brings, in turn."""
    novelty: Array
    """(rows, n): the share of each column's energy that the columns before it leave."""


def estimate(X: Array, y: Array, forgetting: float, window: int | None) -> Evidence:
    n = X.shape[1]
    X = np.vstack([RIDGE * np.diag(np.abs(X[:n]).max(axis=0)), X])
    y = np.vstack([np.zeros((n, y.shape[1])), y])
    columns, scale = scaled_columns(X, y, None)
    shares, energies, novelty = [], [], []

    def noted(batches: Iterator[Array]) -> Iterator[Array]:
        for factors in batches:
            squares = factors.transpose(2, 0, 1) ** 2
            R, z = np.triu(squares[:, :n, :n]), squares[..., n:]
            pivots = R.diagonal(axis1=1, axis2=2)
            novelty.append(np.where(pivots > _NO_ENERGY, pivots / R.sum(axis=1), 0.0))
            energies.append(z.sum(axis=1, keepdims=True) + EMPTY_PIVOT)
            shares.append(z[:, :n] / energies[-1])
            yield factors

    if window:
        run = follow(noted(window_factors(columns, n, window)), X, y, scale, has_prior=True)
        energy = np.concatenate(energies) / scale[n:] ** 2
    else:
        run = follow(noted(prefix_factors(columns, n, forgetting)), X, y, scale, has_prior=True)
        energy = faded(y**2, forgetting)[:, None]  # these factors are right only up to a scale
    parts = (run.theta, run.determined, np.concatenate(shares) * energy, np.concatenate(novelty))
    return Evidence._make(part[n:] for part in parts)
