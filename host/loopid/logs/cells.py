"""A column of text, read a block at a time: each cell's shape, and its value taken alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopid.logs import dates
from loopid.logs.log import Flags, Integers
from loopid.logs.shapes import AS_SHAPE, PADDING, Kind, Shape, classify

# So few that their shapes can be numbered in 16 bits, which sort in linear time.
BLOCK_CELLS = 60_000
_TEXT = Shape(Kind.TEXT)


class Cells:
    def __init__(self, rows: int, padding: str = PADDING) -> None:
        self.values = np.full(rows, np.nan)
        """Without regard to units, and with 1,234 read as 1.234. For a moment, its time of day."""
        self.dates = dates.Dates(rows)
        self._padding = padding
        self._shapes = {_TEXT: 0}
        self._shape_of = np.zeros(rows, np.int32)
        self._filled = 0

    @classmethod
    def of(cls, cells: Sequence[str], padding: str = PADDING) -> "Cells":
        column = cls(len(cells), padding)
        column.extend(cells)
        return column

    def each(self, fact: Callable[[Shape], Any]) -> NDArray[Any]:
        """A fact about each cell's shape."""
        return np.array(list(map(fact, self._shapes)))[self._shape_of]

    def census(self, rows: Flags) -> dict[Shape, int]:
        """How many of these rows have each shape."""
        counts = np.bincount(self._shape_of[rows]).tolist()
        return {shape: n for shape, n in zip(self._shapes, counts, strict=False) if n}

    @property
    def kinds(self) -> NDArray[np.int8]:
        return self.each(lambda shape: np.int8(shape.kind))

    def extend(self, cells: Sequence[str]) -> None:
        for start in range(0, len(cells), BLOCK_CELLS):
            self._read_block(cells[start : start + BLOCK_CELLS])

    def _read_block(self, cells: Sequence[str]) -> None:
        joined = "\n".join(cells)
        shapes = joined.encode().translate(AS_SHAPE).split(b"\n")
        numbered = defaultdict[bytes, int](count().__next__)
        numbers = np.fromiter(map(numbered.__getitem__, shapes), np.uint16, len(shapes))
        groups = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
        # One byte to a character, so that cells of one shape line up as the rows of a matrix.
        letters = np.frombuffer(f"\n{joined}".encode("latin-1", "replace"), np.uint8)
        starts = np.flatnonzero(letters == ord("\n")) + 1
        for text, group in zip(numbered, groups, strict=True):
            shape = classify(text, self._padding)
            if shape.kind != Kind.TEXT:
                rows = group + self._filled
                self._shape_of[rows] = self._shapes.setdefault(shape, len(self._shapes))
                self._read(shape, rows, letters[starts[group, None] + np.array(shape.places, int)])
        self._filled += len(cells)

    def _read(self, shape: Shape, rows: Integers, letters: NDArray[np.uint8]) -> None:
        if shape.kind == Kind.NUMBER:
            letters[letters == ord(",")] = ord(".")
            with np.errstate(over="ignore"):
                self.values[rows] = letters.view(f"S{letters.shape[1]}")[:, 0].astype(float)
        elif shape.kind == Kind.SWITCH:
            self.values[rows] = shape.level
        elif shape.kind == Kind.MOMENT:
            self.values[rows] = dates.time_of_day(shape.text, letters)
            self.dates.add(shape.text, rows, letters)
