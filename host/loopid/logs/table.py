"""Lines split into cells, and the decision of which of them are rows."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from loopid.logs.cells import BLOCK_CELLS, Cells
from loopid.logs.log import NO_ROWS, Flags, Integers, LogError, check_size, excerpt
from loopid.logs.shapes import NO_CELL, PADDING, Kind

# This many lines of numbers in a run that do not fit the table are a table of their own.
OTHER_TABLE = 10


class Block(NamedTuple):
    columns: list[list[str]]
    overfull: list[int]
    """The positions of lines with figures beyond the last column."""


class Table:
    """`text` is the lines, and `lines` their numbers in the file.

    Those that are `spoilt` cannot be rows, whatever their cells hold.
    """

    def __init__(
        self,
        text: list[str],
        lines: Integers,
        spoilt: Flags,
        split: Callable[[list[str]], Block],
        padding: str = PADDING,
    ) -> None:
        self.text, self.lines, self.spoilt = text, lines, spoilt.copy()
        self._split, self._padding = split, padding
        width = len(split([]).columns)
        check_size(len(text), width)
        self.columns = [Cells(len(text), padding) for _ in range(width)]
        step = BLOCK_CELLS // width  # Cells are held as strings only a block at a time.
        for start in range(0, len(text), step):
            block = split(text[start : start + step])
            self.spoilt[start:][block.overfull] = True
            for column, cells in zip(self.columns, block.columns, strict=True):
                column.extend(cells)

    def cells(self, positions: Integers | range) -> list[list[str]]:
        """The text of each column on a few of the lines."""
        columns = self._split([self.text[at] for at in positions]).columns
        return [[cell.strip(self._padding + NO_CELL) for cell in cells] for cells in columns]

    @cached_property
    def numeric(self) -> list[int]:
        """The columns that hold a value on most rows, and so tell a row from any other line."""
        values = [cells.kinds[~self.spoilt] >= Kind.NUMBER for cells in self.columns]
        # Weighted, so that a short table outweighs a long preamble of "name, value" lines.
        weight = np.sum(values, axis=0) ** 2
        numeric = [i for i, flags in enumerate(values) if 2 * weight[flags].sum() > weight.sum()]
        if not numeric:
            raise LogError(NO_ROWS)
        return numeric

    @cached_property
    def census(self) -> tuple[Integers, Integers]:
        """For each line, how many of the numeric columns hold a value, and how many hold text."""
        values, text = np.zeros((2, len(self.lines)), np.intp)
        for i in self.numeric:
            kinds = self.columns[i].kinds
            values += kinds >= Kind.NUMBER
            text += kinds == Kind.TEXT
        return values, text

    def rows(self) -> Flags:
        """Whole lines of values. Between the first and the last, one bad cell is forgiven."""
        values, text = self.census
        whole = ~self.spoilt & (self.columns[self.numeric[-1]].kinds != Kind.ABSENT)
        clean = np.flatnonzero(whole & (values > 0) & (text == 0))
        if not len(clean):
            raise LogError(NO_ROWS)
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
