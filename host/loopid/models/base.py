"""What every model does, given its one-step errors and its free run."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, like_y
from loopid.models import quality
from loopid.models.signals import Record, read_record


class Model(ABC):
    """A difference equation from `inputs` inputs to `outputs` outputs.

    Methods take u as (rows,) or (rows, inputs), or None for no input, and y as (rows,) or
    (rows, outputs). The first `max_lag` rows of a record only start the model.
    """

    inputs: int
    outputs: int
    max_lag: int
    noise_std: Array | float
    converged: bool
    """Whether extended least squares settled; always True without noise terms."""
    iterations: int
    """The passes that it took; 0 without noise terms."""

    def predict(self, u: ArrayLike | None, y: ArrayLike) -> Array:
        """Each y[t] predicted from the rows before it. The first `max_lag` rows repeat y."""
        record = self._record(u, y)
        predicted = record.y.copy()
        predicted[self.max_lag :] -= self._errors(record)
        return like_y(predicted, y)

    def simulate(self, u: ArrayLike | None, y: ArrayLike) -> Array:
        """The free run from u alone; y gives only the first `max_lag` rows.

        An unstable model may overflow, and then ends in infinities or NaN.
        """
        record = self._record(u, y)
        simulated = record.y.copy()
        with np.errstate(over="ignore", invalid="ignore"):
            simulated[self.max_lag :] = self._free_run(record)
        return like_y(simulated, y)

    def residuals(self, u: ArrayLike | None, y: ArrayLike) -> Array:
        """The one-step errors, for the rows from `max_lag` on."""
        return like_y(self._errors(self._record(u, y)), y)

    def fit_percent(
        self, u: ArrayLike | None, y: ArrayLike, free_run: bool = True
    ) -> Array | float:
        """The fit of `simulate`, or else of `predict`, to the rows from `max_lag` on."""
        record = self._record(u, y)
        estimate = (self.simulate if free_run else self.predict)(u, record.y)
        return quality.fit_percent(record.y[self.max_lag :], estimate[self.max_lag :])

    def whiteness(
        self, u: ArrayLike | None, y: ArrayLike, lags: int | None = None
    ) -> quality.Whiteness:
        """Test whether the one-step errors are white, as those of a complete model are."""
        return quality.whiteness(self._errors(self._record(u, y)), lags, self._noise_order())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `loopid.load_model`."""
        from loopid.models.storage import save_model  # which imports the model classes

        save_model(self, path)

    def __str__(self) -> str:
        return self.equation()

    @abstractmethod
    def equation(self, stderr: bool = False) -> str:
        """The model as text, a line for each output, with standard errors if asked."""

    @abstractmethod
    def _errors(self, record: Record) -> Array:
        """The one-step errors from row `max_lag` on."""

    @abstractmethod
    def _free_run(self, record: Record) -> Array:
        """The simulated outputs from row `max_lag` on."""

    @abstractmethod
    def _noise_order(self) -> int:
        """How many past errors the model uses."""

    def _record(self, u: ArrayLike | None, y: ArrayLike) -> Record:
        record = read_record(u, y)
        for name, values, wanted in (("u", record.u, self.inputs), ("y", record.y, self.outputs)):
            if values.shape[1] != wanted:
                raise ValueError(
                    f"{name} has {values.shape[1]} columns, but the model has {wanted}"
                )
        if len(record.y) <= self.max_lag:
            raise ValueError(
                f"too few rows: y has {len(record.y)}, and the model takes {self.max_lag} to start"
            )
        return record


def format_equation(
    output: str, terms: Iterable[tuple[float, float, str]], stderr: bool, settled: bool
) -> str:
    """`output` = the sum of (coefficient, standard error, term), where "1" is the constant."""
    text = ""
    for value, error, term in terms:
        number = f"({abs(value):.6g} +/- {error:.2g})" if stderr else f"{abs(value):.6g}"
        text += f" {'-' if value < 0 else '+'} {number}" + ("" if term == "1" else f" {term}")
    text = f"{text} + {output.replace('y', 'e')}"
    remark = "" if settled else "  (not converged)"
    return f"{output} = {'-' if text[1] == '-' else ''}{text[3:]}{remark}"
