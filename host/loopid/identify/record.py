"""Evenly sampled signals, in stretches that no gap interrupts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from loopid.logs.log import Flags, Floats


@dataclass(frozen=True)
class Record:
    u: Floats
    """(rows, inputs)"""
    y: Floats
    """(rows, outputs)"""
    dt: float
    starts: tuple[int, ...] = (0,)
    """The first row of each stretch."""
    assumed: int = 0
    """Rows at the start that were not logged, but stand for the plant at rest before the log."""
    before: Floats | None = None
    """The inputs under which the plant was at rest before the first row, where that is known."""
    weights: Floats | None = None
    """They multiply each row's error: 0 where y was not measured, and has been filled in."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def resting_input(self) -> Floats:
        return self.u[0] if self.before is None else self.before

    @property
    def stretches(self) -> list[slice]:
        ends = [*self.starts[1:], len(self)]
        return [slice(start, end) for start, end in zip(self.starts, ends, strict=True)]

    def usable(self, lags: int) -> Flags:
        """The rows whose last `lags` samples lie in their own stretch.

        One assumed row counts, to fix the level that the output started from.
        """
        rows = np.arange(len(self))
        first = np.repeat(self.starts, np.diff([*self.starts, len(self)]))
        return (rows - first >= lags) & (rows >= self.assumed - 1)

    def only(self, parts: list[slice]) -> "Record":
        """A record whose stretches are these rows."""
        joined = join([(self.u[part], self.y[part]) for part in parts], self.dt)
        return replace(joined, assumed=self.assumed if parts[0].start == 0 else 0)

    def after_rest(self, u: Floats, y: Floats, rows: int) -> "Record":
        """This record, preceded by assumed rows at rest."""
        return Record(
            np.vstack([np.tile(u, (rows, 1)), self.u]),
            np.vstack([np.tile(y, (rows, 1)), self.y]),
            self.dt,
            (0, *(start + rows for start in self.starts[1:])),
            self.assumed + rows,
        )


def join(stretches: list[tuple[Floats, Floats]], dt: float) -> Record:
    inputs, outputs = zip(*stretches, strict=True)
    starts = np.cumsum([0, *map(len, outputs[:-1])])
    return Record(np.vstack(inputs), np.vstack(outputs), dt, tuple(starts.tolist()))


def lag_rows(signal: Floats, lags: Iterable[int]) -> Floats:
    """A row of signal[t - lag] for each lag, with zeros where t is too early."""
    lags = list(lags)
    rows = np.zeros((len(lags), len(signal)))
    for row, lag in zip(rows, lags, strict=True):
        row[lag:] = signal[: max(len(signal) - lag, 0)]
    return rows


def standardised(signals: Floats) -> Floats:
    spread = signals.std(axis=0)
    return (signals - signals.mean(axis=0)) / np.where(spread > 0, spread, 1)


def resolution(signal: Floats) -> float:
    """The step that a sensor or a print format rounds to."""
    steps = np.diff(np.unique(signal))
    return float(steps.min()) if len(steps) else 0.0


def activity(record: Record) -> Floats:
    """How much the inputs move on arriving at each row."""
    u = standardised(np.vstack([record.resting_input, record.u]))
    moves = np.abs(np.diff(u, axis=0)).sum(axis=1)
    moves[list(record.starts[1:])] = 0
    return moves


def noise_level(signal: Floats) -> float:
    """The rms of the white noise on a signal that is smooth in most rows."""
    # A second difference has 6 times the noise's variance; 0.6745 is the median of |N(0, 1)|.
    typical = np.median(np.abs(np.diff(signal, 2))) / (0.6745 * np.sqrt(6))
    return float(typical)
