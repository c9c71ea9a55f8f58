"""Check a record of inputs and outputs, and lay out its past samples as regressors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, row_weights, same_rows, table
from loopid.errors import UndeterminedError
from loopid.estimators.batch import noise_level

MAX_LAG = 999_999


class Record(NamedTuple):
    """u is (rows, r), with r = 0 for no input, and y is (rows, m)."""

    u: Array
    y: Array

    def rows(self, start: int, stop: int) -> "Record":
        return Record(self.u[start:stop], self.y[start:stop])


class Sample(NamedTuple):
    """One past sample, such as u2[t-3]: `signal` is "y", "u" or "e", and channels count from 0."""

    signal: str
    channel: int
    lag: int

    def name(self, channels: int) -> str:
        number = self.channel + 1 if channels > 1 else ""
        return f"{self.signal}{number}[t-{self.lag}]" if self.lag else f"{self.signal}{number}[t]"


def read_record(u: ArrayLike | None, y: ArrayLike) -> Record:
    outputs = table("y", y)
    inputs = np.empty((len(outputs), 0)) if u is None else table("u", u)
    same_rows("u", inputs, "y", outputs)
    return Record(inputs, outputs)


def fitted_weights(
    record: Record, weights: ArrayLike | None, first: int, parameters: int
) -> Array | None:
    """The weights of the rows from `first` on, once those rows are known to be enough.

    A model needs a row to spare: with none, it would fit anything and could report no error.
    """
    w = row_weights(weights, record.y)
    w = None if w is None else w[first:]
    usable = max(len(record.y) - first, 0) if w is None else np.count_nonzero(w)
    if usable <= parameters:
        weighted = "" if w is None else " and weights above 0"
        raise UndeterminedError(
            f"too few rows: y has {len(record.y)}, of which {usable} have all their lags"
            f"{weighted}, and {parameters} parameters need at least {parameters + 1}"
        )
    return w


def noise_std(residuals: Array, weights: Array | None, parameters: int) -> Array:
    """The standard deviation of each output's e, in a row of average weight."""
    used = len(residuals) if weights is None else int(np.count_nonzero(weights))
    relative = None if weights is None else weights * (used / weights.sum())
    return noise_level(residuals, relative, used - parameters)


def past(values: Array, lag: int, first: int) -> Array:
    """values[t - lag] for t from `first` on."""
    return values[first - lag : len(values) - lag]


def lagged(record: Record, samples: Sequence[Sample], first: int, constant: bool) -> Array:
    """A column for each sample, after a column of ones if `constant`, for t from `first` on."""
    columns = np.ones((constant + len(samples), len(record.y) - first))
    for values, (signal, channel, lag) in zip(columns[constant:], samples, strict=True):
        values[:] = past(getattr(record, signal)[:, channel], lag, first)
    return columns.T


def sample_names(record: Record, samples: Sequence[Sample]) -> list[str]:
    return [s.name((record.u if s.signal == "u" else record.y).shape[1]) for s in samples]


def require_varying(record: Record) -> None:
    """Refuse a signal that never changes: it cannot be told from an offset."""
    for signal, columns in record._asdict().items():
        for channel, values in enumerate(columns.T):
            if (values == values[0]).all():
                name = signal if columns.shape[1] == 1 else f"column {channel} of {signal}"
                raise UndeterminedError(
                    f"{name} is constant ({values[0]:g}), so the data do not determine a model"
                )
