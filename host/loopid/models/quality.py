"""How good a model is: its fit to a record, and whether its errors still hold a pattern."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, table, whole_number

_SIGNIFICANCE = 0.01
_USUAL_LAGS = 20


def per_output(values: Array) -> Array | float:
    """A float for one output, or else the array."""
    return float(values.item()) if values.size == 1 else values


def fit_percent(y: ArrayLike, estimate: ArrayLike) -> Array | float:
    """100 (1 - |y - estimate| / |y - mean y|) for each output.

    100 is perfect and 0 is no better than the mean. An estimate that has overflowed scores minus
    infinity, and a constant y, which gives no scale, NaN.

    >>> fit_percent([0, 2], [0.5, 1.5])
    50.0
    """
    measured = table("y", y)
    estimated = np.asarray(estimate, dtype=float)
    if estimated.shape not in (measured.shape, np.shape(y), (measured.size,)) or not len(measured):
        raise ValueError(f"estimate has shape {estimated.shape} but y has {np.shape(y)}")
    spread = np.ptp(measured, axis=0)
    with np.errstate(all="ignore"):
        miss = np.linalg.norm((measured - estimated.reshape(measured.shape)) / spread, axis=0)
        ratio = miss / np.linalg.norm((measured - measured.mean(axis=0)) / spread, axis=0)
    fit = np.where(np.isfinite(ratio), 100 * (1 - ratio), -np.inf)
    return per_output(np.where(spread > 0, fit, np.nan))


@dataclass(frozen=True, eq=False)
class Whiteness:
    """The Ljung-Box test of a model's one-step errors."""

    white: bool
    """No output's errors are correlated at the 1% level."""
    p_value: Array | float
    """For each output, the chance that white noise would look this correlated."""
    autocorrelation: Array = field(repr=False)
    """(lags,) or (lags, m): the errors' correlation at lags 1, 2, ..."""
    bound: float
    """White noise keeps 95% of its correlations within plus or minus this."""


def whiteness(errors: Array, lags: int | None, fitted: int) -> Whiteness:
    """Test errors of shape (rows, m), of a noise model with `fitted` parameters."""
    from scipy.special import chdtrc  # slow to import

    rows, m = errors.shape
    if lags is None:
        lags = max(min(_USUAL_LAGS, rows // 4), fitted + 5)
    lags = whole_number("lags", lags, minimum=fitted + 1)
    if rows <= lags:
        raise ValueError(f"too few rows: y gives {rows} errors, and {lags} lags need more")
    centred = (errors - errors.mean(axis=0)).T.copy()
    sums = np.array([[e[k:] @ e[: rows - k] for e in centred] for k in range(lags + 1)])
    correlation = sums[1:] / np.where(sums[0] == 0, 1.0, sums[0])
    statistic = rows * (rows + 2) * (1 / (rows - np.arange(1, lags + 1))) @ correlation**2
    p_value = chdtrc(lags - fitted, statistic)
    return Whiteness(
        white=bool((p_value > _SIGNIFICANCE / m).all()),
        p_value=per_output(p_value),
        autocorrelation=correlation[:, 0] if m == 1 else correlation,
        bound=1.96 / rows**0.5,
    )
