"""Standard errors and tests that allow for correlated errors.

Real errors are never white: a load wanders, and no model is exact. Counting each row as
independent would make every parameter significant, and every interval far too narrow.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.linalg import toeplitz

from loopid.identify.optimiser import DIFFERENCE
from loopid.identify.predictor import Regression, gram
from loopid.logs.log import Floats
from loopid.models.linear import Coefficients, LinearModel

# The errors' correlation is measured out to this share of the record (Bartlett's window).
WINDOW = 0.1
# Student's t at 95%, for the 30 degrees of freedom that this window leaves the spectrum.
T_95 = 2.04
# Chi-square for one parameter, which chance passes once in a thousand times at those 30.
EARNED = 13.3
# Errors this small beside y's spread are rounding.
EXACT = 1e-6
MISSED_LAGS, ROWS_PER_LAG = 80, 8

M = TypeVar("M", bound=LinearModel)


def noise_products(directions: Floats, errors: Floats) -> Floats:
    """The covariance of `directions` @ e, for noise e with the spectrum of these errors."""
    rows = len(errors)
    size = next_fast_len(2 * rows, real=True)
    lag = np.minimum(np.arange(size), size - np.arange(size))
    window = np.maximum(1 - lag / max(WINDOW * rows, 1), 0)
    spectrum = rfft(irfft(np.abs(rfft(errors, size)) ** 2, size) * window).real / rows
    # The fit itself has emptied the frequencies that matter most, so white noise is the least.
    spectrum = np.maximum(spectrum, errors @ errors / rows)
    return irfft(rfft(directions, size) * spectrum, size)[:, :rows] @ directions.T


def covariance(jacobian: Floats, errors: Floats) -> Floats:
    """Of the parameters that minimise `errors`; `jacobian` has a row for each."""
    influence = np.linalg.solve(gram(jacobian), jacobian)
    spare = max(len(errors) - 2 * len(jacobian), 1)  # the starting state takes about as many again
    return noise_products(influence, errors) * len(errors) / spare


def evidence(errors: Floats, better: Floats) -> float:
    """The F statistic for the model with the `better` errors; y has a spread of 1.

    It is divided by how much stronger than white the noise is, where the two models differ.
    """
    rows, change = len(errors), errors - better
    cost, least = (e @ e + rows * EXACT**2 for e in (errors, better))
    white = (change @ change) * least / rows
    inflation = noise_products(change[None], better).item() / white if white else 1.0
    return rows * (cost / least - 1) / max(inflation, 1.0)


class Uncertainty(Generic[M]):
    """Standard errors of anything that follows from a model, by the delta method.

    `near` are the models one small step away: along each row of `slopes`, the errors' derivatives,
    and then along each of the regression's `weights`. A sample is `stride` of the model's ticks.
    """

    def __init__(
        self, model: M, near: list[M], slopes: Floats, regression: Regression, weights: Floats,
        stride: float = 1.0,
    ) -> None:  # fmt: skip
        self.model, self._near, self.stride = model, near, stride
        self.errors = regression.errors(weights)
        self.span = len(self.errors) * stride
        self.slopes = np.vstack([slopes, -regression.units[:, None] * regression.columns])
        self._covariance = covariance(self.slopes, self.errors)
        self._explained = weights @ regression.columns

    def stderr(self, quantity: Callable[[M], Any]) -> Floats:
        changes = np.array([quantity(model) for model in self._near]) - quantity(self.model)
        spread = np.tensordot(self._covariance, changes, 1)
        return np.sqrt(np.abs(np.sum(changes.conj() * spread, axis=0))) / DIFFERENCE

    def record_fit(self, spread: float = 1.0) -> None:
        """Give the model its coefficients' standard errors. The errors are in units of `spread`."""
        stderr = Coefficients(
            self.stderr(lambda model: model.a),
            self.stderr(lambda model: model.b[: self.model.nb]),
            np.zeros(0),
            self.stderr(lambda model: model.offset),
        )
        self.model.record_fit(stderr, spread * math.sqrt(self.stride) * self.errors.std())

    def horizon(self, plant_time: float, time_constant: float) -> int:
        """How far a step response is judged: until it settles or, if unstable, has grown e-fold."""
        ticks = 4 * plant_time if time_constant >= 0 else self.model.max_lag + 1 - time_constant
        return int(min(ticks, self.span))

    def response_doubt(self, plant_time: float, time_constant: float) -> float:
        """The step response's relative standard error, in rms."""
        ticks = self.horizon(plant_time, time_constant)
        with np.errstate(all="ignore"):
            error = np.linalg.norm(self.stderr(lambda model: model.step_response(ticks)))
            return float(
                np.nan_to_num(error / np.linalg.norm(self.model.step_response(ticks)), nan=np.inf)
            )

    @cached_property
    def frequencies(self) -> Floats:
        """In radians a tick, from the slowest that the record holds."""
        return np.geomspace(math.pi / self.span, math.pi, 200)

    def frequency_response(self, model: M) -> Any:
        back = np.exp(-1j * self.frequencies)
        top = np.polyval(model.b[::-1], back) * back ** model.delays[0]
        return top / np.polyval(np.append(1.0, model.a)[::-1], back)

    def frequency_doubt(self) -> Floats:
        """How far off the response may be at each frequency, as a share of itself, at 95%.

        The parameters' errors say that only if the model has the right form. So it is no less
        than what noise could have hidden in an octave about each frequency.
        """
        w, size = self.frequencies, np.abs(self.frequency_response(self.model))
        parametric = self.stderr(self.frequency_response) / (size + 1e-300)
        power = np.cumsum(np.abs(rfft([self.errors, self._explained])) ** 2, axis=1)
        bins = np.outer([math.sqrt(0.5), math.sqrt(2)], w * self.span / (2 * math.pi))
        low, high = np.minimum(bins.astype(int) + np.array([[0], [2]]), power.shape[1] - 1)
        noise, signal = power[:, high] - power[:, low]
        hidden = np.where(signal > 0, noise / (signal * (high - low) + 1e-300), 1.0)
        return T_95 * np.maximum(parametric, np.sqrt(hidden))

    @cached_property
    def missed(self) -> Floats:
        """What the model clearly misses at each frequency, such as a shaft's resonance, as a share.

        It is Ljung's model of the model's error: the errors regressed on the past of what the
        model explains, and on their own past so that feedback and coloured noise do not bias it.
        """
        w = self.frequencies * self.stride
        lags = min(len(self.errors) // ROWS_PER_LAG, MISSED_LAGS)
        columns = np.vstack(
            [
                toeplitz(np.zeros(lags), np.diff(self._explained, prepend=0.0)),
                toeplitz(np.zeros(lags // 4), np.append(0.0, self.errors[:-1])),
            ]
        )
        inverse = np.linalg.inv(gram(columns))
        weights = inverse @ (columns @ self.errors)
        waves = np.exp(-1j * np.outer(np.arange(lags), np.minimum(w, math.pi)))
        variance = np.sum(waves.conj() * (inverse[:lags, :lags] @ waves), axis=0).real
        variance *= np.var(self.errors - weights @ columns)
        top = np.abs(weights[:lags] @ waves)
        bottom = np.abs(1 - np.exp(-1j * w) * (weights[lags:] @ waves[: lags // 4]))
        clear = (top**2 > EARNED * variance) & (w < math.pi)
        return clear * top * 2 * np.sin(w / 2) / bottom

    @cached_property
    def missed_share(self) -> float:
        """The rms of `missed`, over the frequencies that the record holds."""
        power = np.abs(rfft(self._explained)) ** 2
        w = np.arange(len(power)) * 2 * math.pi / self.span
        missed = np.minimum(np.interp(w, self.frequencies, self.missed), 1.0)
        return math.sqrt(missed**2 @ power / (power.sum() + 1e-300))
