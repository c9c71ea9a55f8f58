"""The exact estimate after each row, and what its triangular factor says of each column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loopid.arguments import Array
from loopid.estimators.factors import EMPTY_PIVOT, Batch, scaled_columns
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
    error: Array
    """(rows, m): the a priori error."""
    determined: Mask
    """(rows,): no parameter is left open."""
    explained: Array
    """(rows, n, m): the fall in each output's squared error that each column brings, in turn."""
    novelty: Array
    """(rows, n): the share of each column's energy that the columns before it leave."""
    covariance: Array
    """(rows, k, k): V'(X'X)^-1 V, for each row's directions V."""


def estimate(
    X: Array, y: Array, directions: Array, forgetting: float, window: int | None
) -> Evidence:
    """`directions` is (rows, n, k)."""
    n = X.shape[1]
    X = np.vstack([RIDGE * np.diag(np.abs(X[:n]).max(axis=0)), X])
    y = np.vstack([np.zeros((n, y.shape[1])), y])
    columns, scale = scaled_columns(X, y, None)
    explained, novelty, covariance = [], [], []
    # With forgetting, the factors are right only up to a scale, which the rows' energy gives.
    energy = faded((columns**2).sum(axis=0)[:, None], forgetting)

    def noted(batches: Iterator[Batch]) -> Iterator[Batch]:
        done = 0
        for batch in batches:
            factors = batch.in_order()
            rows = np.arange(done, done := done + factors.shape[-1])
            triangles = np.triu(factors.transpose(2, 0, 1))
            squares = triangles**2
            weight = (
                1.0 if window else (energy[rows] / squares.sum(axis=(1, 2))[:, None])[..., None]
            )
            pivots, lengths = squares.diagonal(axis1=1, axis2=2)[:, :n], squares.sum(axis=1)[:, :n]
            novelty.append(np.where(pivots > _NO_ENERGY, pivots / lengths, 0.0))
            explained.append(weight * squares[:, :n, n:] / scale[n:] ** 2)
            Z = _forward_substitute(
                triangles, scale[:n, None] * directions[np.maximum(rows - n, 0)]
            )
            covariance.append(Z.transpose(0, 2, 1) @ Z / weight)
            yield batch

    batches = (
        window_factors(columns, n, window) if window else prefix_factors(columns, n, forgetting)
    )
    run = follow(noted(batches), X, y, scale, has_prior=True)
    parts = (
        run.theta,
        run.error,
        run.determined,
        *map(np.concatenate, (explained, novelty, covariance)),
    )
    return Evidence._make(part[n:] for part in parts)


def _forward_substitute(R: Array, V: Array) -> Array:
    """Solves R'Z = V for each row, in place."""
    for i in range(V.shape[1]):
        V[:, i] -= np.einsum("tj,tjk->tk", R[:, :i, i], V[:, :i])
        V[:, i] /= R[:, i, i, None]
    return V
