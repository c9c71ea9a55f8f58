"""The two operations that the search repeats thousands of times, with no checks around them."""

import numpy as np

from loopid.logs.log import Floats
from loopid.models.recurrence import run_recurrence

# Keeps a decaying response clear of subnormal numbers, on which arithmetic is very slow.
_FLOOR = 1e-100
_RIDGE = 1e-13


def through(a: Floats, signals: Floats) -> Floats:
    """Each row of `signals` filtered by 1 / (1 + a1 q^-1 + ...), from rest."""
    return run_recurrence(a.reshape(-1, 1, 1), signals[..., None] + _FLOOR)[..., 0]


def solve_normal(gram: Floats, moments: Floats) -> Floats:
    """Normal equations, with a ridge that lets a candidate have more terms than the data fix."""
    ridge = _RIDGE * np.diag(gram) + _FLOOR
    return np.linalg.solve(gram + np.diag(ridge), moments)


def unexplained(gram: Floats, columns: list[int], target: int) -> float:
    """The sum of squares left when `target` is regressed on `columns`."""
    moments = gram[columns, target]
    explained = moments @ solve_normal(gram[np.ix_(columns, columns)], moments)
    return float(max(gram[target, target] - explained, _RIDGE * gram[target, target], _FLOOR))
