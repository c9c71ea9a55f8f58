"""Standard errors and tests that allow for correlated errors.

Real errors are never white: a load wanders, and no model is exact. Counting each row as
independent would make every parameter significant, and every interval far too narrow.
"""

import math

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from loopid.identify.predictor import gram
from loopid.logs.log import Floats

# The errors' correlation is measured out to this share of the record (Bartlett's window).
WINDOW = 0.1
# Student's t at 95%, for the 30 degrees of freedom that this window leaves the spectrum.
T_95 = 2.04
# Chi-square for one parameter, which chance passes once in a thousand times at those 30.
EARNED = 13.3
# Errors this small beside y's spread are rounding.
EXACT = 1e-6


def noise_products(directions: Floats, errors: Floats) -> Floats:
    """The covariance of `directions` @ e, for noise e with the spectrum of these errors."""
    rows = len(errors)
    size = next_fast_len(2 * rows, real=True)
    lag = np.minimum(np.arange(size), size - np.arange(size))
    window = np.maximum(1 - lag / max(WINDOW * rows, 1), 0)
    spectrum = rfft(irfft(np.abs(rfft(errors, size)) ** 2, size) * window).real / rows
    return irfft(rfft(directions, size) * spectrum, size)[:, :rows] @ directions.T


def covariance(jacobian: Floats, errors: Floats) -> Floats:
    """Of the parameters that minimise `errors`; `jacobian` has a row for each."""
    influence = np.linalg.solve(gram(jacobian), jacobian)
    spare = max(len(errors) - 2 * len(jacobian), 1)  # the starting state takes about as many again
    return noise_products(influence, errors) * len(errors) / spare


def evidence(errors: Floats, better: Floats) -> float:
    """The likelihood ratio statistic for the model with the `better` errors; y has a spread of 1.

    It is divided by how much stronger than white the noise is, where the two models differ.
    """
    rows, change = len(errors), errors - better
    cost, least = (e @ e + rows * EXACT**2 for e in (errors, better))
    white = (change @ change) * least / rows
    inflation = noise_products(change[None], better).item() / white if white else 1.0
    return rows * math.log(cost / least) / max(inflation, 1.0)
