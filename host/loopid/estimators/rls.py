"""Recursive least squares: at row t, minimise sum forgetting^(t-k) w[k] (y[k] - x[k]'theta)^2."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, positive_number, regression
from loopid.estimators.factors import Batch, Runs, rows_at_once, scaled_columns
from loopid.estimators.trajectory import Trajectory, follow
from loopid.estimators.triangle import used_rows

# Within a batch new rows grow instead of old rows shrinking; this caps their weight.
_MAX_GROWTH = 1e100
MIN_FORGETTING = 0.1  # a memory of about one row


def rls(
    X: ArrayLike,
    y: ArrayLike,
    forgetting: float = 1.0,
    weights: ArrayLike | None = None,
    p0: float | None = None,
) -> Trajectory:
    """The exact least squares estimate after every row, with old rows fading by `forgetting`.

    X is (rows, n) and y is (rows,) or (rows, m). `theta` is NaN until the rows determine it,
    unless `p0` gives the textbook prior, theta = 0 with P = p0 I. Parameters that the data stop
    exciting keep their last value, and `determined` is False there.

    >>> rls([[1, 0], [1, 1], [1, 2]], [1, 3, 5]).theta.round(9)
    array([[nan, nan],
           [ 1.,  2.],
           [ 1.,  2.]])
    """
    regressors, outputs, w = regression(X, y, weights)
    forgetting = positive_number("forgetting", forgetting, maximum=1.0)
    if forgetting < MIN_FORGETTING:
        raise ValueError(
            f"forgetting must be at least {MIN_FORGETTING}, not {forgetting:g}: "
            "it is the share of the past that is kept, such as 0.99"
        )
    n = regressors.shape[1]
    if p0 is None:
        used_rows(outputs, w, n)
    columns, scale = scaled_columns(regressors, outputs, w)
    prior = None
    if p0 is not None:
        prior = np.zeros((n + 1, len(columns)))
        prior[range(n), range(n)] = scale[:n] / math.sqrt(positive_number("p0", p0))
    batches = prefix_factors(columns, n, forgetting, prior)
    return follow(batches, regressors, outputs, scale, has_prior=p0 is not None).shaped_like(y)


def prefix_factors(
    columns: Array, n: int, forgetting: float, prior: Array | None = None
) -> Iterator[Batch]:
    """The factor after each row, in batches that share one buffer."""
    width, rows = columns.shape
    factor = np.zeros((n + 1, width)) if prior is None else prior
    batch = min(rows_at_once(n, width - n), rows)
    if forgetting < 1:
        batch = max(1, min(batch, int(math.log(_MAX_GROWTH) / -math.log(forgetting))))
    runs = Runs(n, width, batch)
    growth = forgetting ** (-0.5 * runs.time)
    for start in range(0, rows, batch):
        entering = runs.rows(columns, start, rows)
        entering *= growth
        runs.up_to(entering, factor * math.sqrt(forgetting))
        factors, slots = done = runs.batch(rows - start)
        factor = factors[..., slots[-1]] / growth.flat[slots[-1]]
        yield done
