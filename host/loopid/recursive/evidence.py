"""The exact estimate after each row, and what its triangular factor says of each column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.estimators.factors import EMPTY_PIVOT, scaled_columns
from loopid.estimators.fixed_memory import window_factors
from loopid.estimators.rls import prefix_factors
from loopid.estimators.trajectory import follow
from loopid.recursive.sampling import faded

_NO_ENERGY = 1e20 * EMPTY_PIVOT


class Evidence(NamedTuple):
    theta: Array
    """(rows, n, m). A parameter that the rows leave open keeps its last value, at first 0."""
    explained: Array
    """(rows, n, m): the fall in each output's squared error that each column brings, in turn."""
    novelty: Array
    """(rows, n): the share of each column's energy that the columns before it leave."""


def estimate(X: Array, y: Array, forgetting: float, window: int | None) -> Evidence:
    n = X.shape[1]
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

    batches = (
        window_factors(columns, n, window) if window else prefix_factors(columns, n, forgetting)
    )
    theta = follow(noted(batches), X, y, scale, has_prior=True).theta
    # Under forgetting a factor is right only up to its scale, which y's energy restores.
    energy = (
        np.concatenate(energies) / scale[n:] ** 2 if window else faded(y**2, forgetting)[:, None]
    )
    return Evidence(theta, np.concatenate(shares) * energy, np.concatenate(novelty))
