"""A linear model's orders: which regressors they call for, and which parameter goes where."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, whole_number
from loopid.errors import UndeterminedError
from loopid.estimators.batch import Estimate
from loopid.models.linear import Coefficients, LinearModel, input_delays, longest_lag
from loopid.models.signals import (
    Sample,
    fitted_weights,
    lagged,
    noise_std,
    read_record,
    require_varying,
    sample_names,
)

MAX_PARAMETERS = 5000  # for each output; the work grows with its cube


class LinearRegression:
    """The rows of y[t] = X[t] theta. The columns are 1, past y, past u, and then any past e."""

    def __init__(
        self,
        u: ArrayLike | None,
        y: ArrayLike,
        orders: tuple[int, int, int],
        delay: int | Sequence[int],
        offset: bool,
        weights: ArrayLike | None,
    ) -> None:
        record = read_record(u, y)
        self.m, self.r = record.y.shape[1], record.u.shape[1]
        self.na, self.nb, self.nc = map(whole_number, ("na", "nb", "nc"), orders)
        if bool(self.r) != bool(self.nb):
            raise ValueError("nb must be at least 1 with an input, and 0 where u is None")
        self.delays, self.offset = input_delays(delay, self.r), bool(offset)
        self.parameters = self.offset + (self.na + self.nc) * self.m + self.nb * self.r
        if not 0 < self.parameters <= MAX_PARAMETERS:
            raise ValueError(
                f"the orders give {self.parameters} parameters for each output; "
                f"there must be 1 to {MAX_PARAMETERS}"
            )

        first = longest_lag(self.na, self.nb, self.delays)
        self.weights = fitted_weights(record, weights, first, self.parameters)
        require_varying(record)
        self.samples = [Sample("y", i, 1 + k) for k in range(self.na) for i in range(self.m)]
        self.samples += [
            Sample("u", j, lag + k) for k in range(self.nb) for j, lag in enumerate(self.delays)
        ]
        self.names = ["the offset"] * self.offset + sample_names(record, self.samples)
        self.X, self.y = lagged(record, self.samples, first, self.offset), record.y[first:]

    @contextmanager
    def advising(self) -> Iterator[None]:
        """Add what to do about it to an error about undetermined parameters."""
        try:
            yield
        except UndeterminedError as error:
            raise UndeterminedError(f"{error}; use a richer input or lower orders") from None

    def model(self, fit: Estimate, converged: bool = True, iterations: int = 0) -> LinearModel:
        a, b, c, offset = self._split(fit.theta)
        model = LinearModel(-a, b, c, offset, self.delays)
        noise = noise_std(fit.residuals, self.weights, self.parameters)
        model.record_fit(self._split(fit.stderr), noise, converged, iterations)
        return model

    def _split(self, theta: Array) -> Coefficients:
        return split_parameters(theta, (self.na, self.nb, self.nc), self.r, self.offset)


def split_parameters(
    theta: Array, orders: tuple[int, int, int], inputs: int, offset: bool
) -> Coefficients:
    """Sort theta, (..., parameters, m) in the columns' order, into matrices. `a` is not negated."""
    (na, nb, nc), (*leading, _, m) = orders, theta.shape
    level, a, b, c = np.split(theta, np.cumsum([offset, na * m, nb * inputs]), axis=-2)
    return Coefficients(
        a.reshape(*leading, na, m, m).swapaxes(-1, -2),
        b.reshape(*leading, nb, inputs, m).swapaxes(-1, -2),
        c.reshape(*leading, nc, m, m).swapaxes(-1, -2),
        level.sum(axis=-2),
    )
