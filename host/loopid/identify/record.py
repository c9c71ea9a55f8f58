"""Evenly sampled signals, in stretches that no gap interrupts."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loopid.logs.log import Floats, Integers


@dataclass(frozen=True)
class Record:
    u: Floats
    """(rows, inputs)"""
    y: Floats
    """(rows, outputs)"""
    dt: float
    starts: tuple[int, ...] = (0,)
    """The first row of each stretch."""
    weights: Floats | None = None
    """They multiply each row's error: 0 where y was not measured, or is held out."""
    earlier: Floats | None = None
    """(stretches, inputs): the inputs just before each stretch, if not those of its first row."""
    at_rest: bool = False
    """The plant is known to have been at rest before the first row."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def stretches(self) -> list[slice]:
        ends = [*self.starts[1:], len(self)]
        return [slice(start, end) for start, end in zip(self.starts, ends, strict=True)]

    @property
    def before(self) -> Floats:
        return self.u[list(self.starts)] if self.earlier is None else self.earlier

    @property
    def counted(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def ages(self) -> Floats:
        """How many rows of its stretch lie before each row."""
        return np.arange(len(self)) - np.repeat(self.starts, np.diff([*self.starts, len(self)]))

    @cached_property
    def moves(self) -> Integers:
        """For each stretch, the number of rows in which an input changes."""
        return np.add.reduceat(activity(self) > 0, self.starts)

    @cached_property
    def sharpest(self) -> int:
        """The stretch that shows a delay best. A step does; in a ramp it looks like an offset."""
        return int(np.argmax(np.add.reduceat(activity(self) ** 2, self.starts)))

    def after_rest(self, u: Floats) -> "Record":
        """This record, of a plant that was at rest under the inputs `u` until it began."""
        return replace(self, earlier=np.vstack([u, self.before[1:]]), at_rest=True)

    def pair(self, i: int, j: int) -> "Record":
        """Output i and input j alone."""
        return replace(self, u=self.u[:, [j]], y=self.y[:, [i]], earlier=self.before[:, [j]])

    def padded(self, rows: int) -> "Record":
        """With so many rows at rest, of weight 0, before each stretch."""
        at = np.repeat(self.starts, rows)
        return replace(
            self,
            u=np.insert(self.u, at, np.repeat(self.before, rows, axis=0), axis=0),
            y=np.insert(self.y, at, self.y[at], axis=0),
            starts=tuple(start + k * rows for k, start in enumerate(self.starts)),
            weights=np.insert(self.counted, at, 0.0),
        )


def join(stretches: list[tuple[Floats, Floats]], dt: float) -> Record:
    inputs, outputs = zip(*stretches, strict=True)
    starts = np.cumsum([0, *map(len, outputs[:-1])])
    return Record(np.vstack(inputs), np.vstack(outputs), dt, tuple(starts.tolist()))


def standardised(signals: Floats) -> Floats:
    spread = signals.std(axis=0)
    return (signals - signals.mean(axis=0)) / np.where(spread > 0, spread, 1)


def activity(record: Record) -> Floats:
    """How much the inputs move on arriving at each row, as shares of their ranges."""
    moves = np.diff(record.u, axis=0, prepend=record.u[:1])
    moves[list(record.starts)] = record.u[list(record.starts)] - record.before
    ranges = np.ptp(np.vstack([record.before, record.u]), axis=0)
    return np.abs(moves / np.where(ranges > 0, ranges, 1)).sum(axis=1)


def resolution(signal: Floats) -> float:
    """The step that a sensor or a print format rounds to."""
    steps = np.diff(np.unique(signal))
    return float(steps.min()) if len(steps) else 0.0


def noise_level(signal: Floats) -> float:
    """The rms of the white noise on a signal that is smooth in most rows."""
    # A second difference has 6 times the noise's variance; 0.6745 is the median of |N(0, 1)|.
    return float(np.median(np.abs(np.diff(signal, 2)))) / (0.6745 * math.sqrt(6))
