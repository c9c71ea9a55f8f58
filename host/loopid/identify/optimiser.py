"""Nonlinear least squares, as every fit here calls it."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares

from loopid.logs.log import Floats

# Slow poles amplify rounding a billionfold, which a finer difference would mostly measure.
DIFFERENCE = 1e-5
MOST_STEPS = 25
# It stops once a step gains less than this in chi-square, where 1 is a standard error.
WORTH_A_STEP = 0.05


def jacobian(function: Callable[[Floats], Floats], x: Floats) -> Floats:
    """A row for each of x."""
    here = function(x)
    changes = [function(x + step) - here for step in DIFFERENCE * np.eye(len(x))]
    return np.reshape(changes, (len(x), len(here))) / DIFFERENCE


def minimised(errors: Callable[[Floats], Floats], x: Floats, low: Floats, high: Floats) -> Floats:
    """The x within the bounds that has the least sum of squared errors."""
    last: dict[bytes, Floats] = {}

    def remembered(x: Floats) -> Floats:
        if x.tobytes() not in last:
            last.clear()
            last[x.tobytes()] = errors(x)
        return last[x.tobytes()]

    x = np.clip(x, low, high)
    if not len(x) or not remembered(x).any():
        return x
    return least_squares(
        remembered, x, lambda x: jacobian(remembered, x).T, (low, high), "dogbox",
        ftol=WORTH_A_STEP / len(remembered(x)), gtol=None, x_scale="jac", max_nfev=MOST_STEPS,
    ).x  # fmt: skip
