"""What reading a log gives: the table, and an account of everything that is not in it."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopid.logs.units import without_unit

Floats = NDArray[Any]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

EXCERPT_LENGTH = 60
LINES_LISTED = 5


class LogError(ValueError):
    """A log that cannot be read, or can be read in more than one way."""


@dataclass(frozen=True)
class Skipped:
    """Lines of the file that gave no row, for one reason."""

    reason: str
    lines: Integers
    """Line numbers, from 1."""
    example: str
    """The first of these lines."""

    def __str__(self) -> str:
        return f"skipped {list_lines(self.lines)} ({self.reason}): {excerpt(self.example)}"


@dataclass(frozen=True)
class Log:
    """A table of numbers. `log["name"]` is one column, whatever the name's case or spacing."""

    names: list[str]
    """From the header or the labels; "column 1" and so on where the file has none."""
    values: Floats
    """(rows, columns). An empty or unreadable cell is NaN, and so is a column of text."""
    units: list[str]
    """As the file gives them, or "". Times of day and dates are seconds, with the unit "clock"."""
    lines: Integers
    """The line of the file that each row came from, from 1."""
    damaged: Integers
    """Skipped lines that look like the remains of a row: a sample was lost at each."""
    skipped: list[Skipped]
    notes: list[str]
    """Cells that were empty or unreadable."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, column: str | int) -> Floats:
        return self.values[:, self.index(column)]

    def __repr__(self) -> str:
        return f"<Log of {len(self)} rows: {self.listing()}>"

    def index(self, column: str | int) -> int:
        """The position, from 0, of a column given by name or by its number from 1."""
        wanted = str(column)
        if isinstance(column, str):
            for simplify in (str, plain_name, lambda name: plain_name(without_unit(name))):
                key = simplify(wanted)
                found = [i for i, name in enumerate(self.names) if key and simplify(name) == key]
                if len(found) == 1:
                    return found[0]
                if found:
                    raise LogError(
                        f"{wanted!r} names several columns; give a number: {self.listing(found)}"
                    )
        if re.fullmatch(r"\d{1,4}", wanted) and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        raise LogError(f"there is no column {wanted!r}; the columns are {self.listing()}")

    def listing(self, columns: list[int] | None = None) -> str:
        """The columns with their numbers, for a message."""
        chosen = range(len(self.names)) if columns is None else columns
        return ", ".join(f"{i + 1} {excerpt(self.names[i])}" for i in chosen)


def plain_name(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def excerpt(text: str) -> str:
    """Text from the file, shortened and quoted, with control characters made visible."""
    return repr(text if len(text) <= EXCERPT_LENGTH else text[:EXCERPT_LENGTH] + "...")


def list_lines(lines: Integers) -> str:
    listed = ", ".join(str(line) for line in lines[:LINES_LISTED])
    if len(lines) > LINES_LISTED:
        return f"{len(lines):,} lines: {listed}, ..."
    return f"line {listed}" if len(lines) == 1 else f"lines {listed}"
