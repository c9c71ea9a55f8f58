"""Lines split into cells, and the decision of which of them are rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from loopid.logs.cells import is_missing, is_value
from loopid.logs.log import Flags, Integers, LogError, excerpt

SAMPLE_ROWS = 500
# This many lines of numbers in a run that do not fit the table are a table of their own.
OTHER_TABLE = 10


@dataclass
class Table:
    text: pl.Series
    """Each line, as a message shows it."""
    lines: Integers
    """Its number in the file."""
    columns: list[pl.Series]
    spoilt: Flags
    """Lines that cannot be rows, whatever their cells hold."""

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold a value on most rows, and so tell a row from any other line."""
        usable = np.flatnonzero(~self.spoilt)
        places = np.random.default_rng(0).permutation(usable)[:SAMPLE_ROWS]
        values = np.array([is_value(cells.gather(places)) for cells in self.columns])
        # Weighted, so that a short table outweighs a long preamble of "name, value" lines.
        weight = values.sum(axis=0) ** 2
        numeric = np.flatnonzero(2 * values @ weight > weight.sum())
        if not len(numeric):
            raise LogError("it holds no rows of numbers")
        return numeric.tolist()

    @cached_property
    def census(self) -> tuple[Integers, Integers]:
        """For each line, how many of the numeric columns hold a value, and how many hold text."""
        values, text = np.zeros((2, len(self.lines)), np.intp)
        for i in self.numeric:
            value = is_value(self.columns[i])
            values += value
            text[~value] += ~is_missing(self.columns[i].filter(~value))
        return values, text

    def rows(self) -> Flags:
        """Whole lines of values. Between the first and the last, one bad cell is forgiven."""
        values, text = self.census
        whole = ~self.spoilt & self.columns[self.numeric[-1]].is_not_null().to_numpy()
        clean = np.flatnonzero(whole & (values > 0) & (text == 0))
        if not len(clean):
            raise LogError("it holds no rows of numbers")
        rows = whole & (values > 0) & (text <= 1)
        rows[: clean[0]] = rows[clean[-1] + 1 :] = False
        return rows

    def damaged(self, rows: Flags) -> Flags:
        """Lines that are not rows but are mostly values."""
        values, text = self.census
        return ~rows & (values > text)

    def refuse_other_tables(self, rows: Flags) -> None:
        strays = np.flatnonzero(self.damaged(rows) & (self.census[0] > 1))
        runs = strays[OTHER_TABLE - 1 :] - strays[: max(len(strays) - OTHER_TABLE + 1, 0)]
        starts = strays[: len(runs)][runs == OTHER_TABLE - 1]
        if len(starts):
            at = int(starts[0])
            raise LogError(
                f"line {self.lines[at]}, {excerpt(self.text[at])}, begins a table with other "
                f"columns than line {self.lines[rows][0]}: choose one with --lines FIRST:LAST"
            )
