"""What reading a log gives: the table, and an account of everything that is not in it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loopid.logs.units import without_unit

Floats = NDArray[Any]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

MAX_BYTES = 500_000_000
MAX_LINES = 20_000_000
MAX_LINE_LENGTH = 20_000
MAX_COLUMNS = 500
MAX_CELLS = 100_000_000
EXCERPT_LENGTH = 60
LINES_LISTED = 5
MONITOR_TIME = "monitor time"
NO_ROWS = "it holds no rows of numbers"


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
class Loop:
    """The names of columns that a format defines as one plant's."""

    input: str
    output: str
    setpoint: str | None = None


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
    """The line of the file that each row came from, from 1; in an array, the row's number."""
    damaged: Integers = field(default_factory=lambda: np.zeros(0, np.intp))
    """Skipped lines that look like the remains of a row: a sample was lost at each."""
    skipped: list[Skipped] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Cells that were unreadable, and whatever else was left out or assumed."""
    loops: list[Loop] = field(default_factory=list)
    """The plants that the format knows of, the usual choice first."""
    on_change: bool = False
    """A row was written only when a value changed, so a pause is no gap."""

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


def log_of(
    columns: dict[str, Floats],
    units: dict[str, str] | None = None,
    lines: Sequence[int] | Integers | None = None,
    **more: Any,
) -> Log:
    """A log of these named columns, with NaN for whatever is not finite."""
    rows = max(map(np.size, columns.values()), default=0)
    if not rows:
        raise LogError(NO_ROWS)
    check_size(rows, len(columns))
    with np.errstate(all="ignore"):
        values = np.array(list(columns.values()), float).T
    values[np.isinf(values)] = np.nan
    numbers = np.arange(1, rows + 1) if lines is None else np.asarray(lines)
    return Log(list(columns), values, [(units or {}).get(n, "") for n in columns], numbers, **more)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise LogError(f"it has over {MAX_COLUMNS} columns or {MAX_CELLS:,} cells, the limits")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise LogError(f"it holds more than {MAX_BYTES // 10**6} MB, which is the limit")


def plain_name(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def excerpt(text: str) -> str:
    """Text from the file, shortened and quoted, with control characters made visible."""
    return repr(text if len(text) <= EXCERPT_LENGTH else text[:EXCERPT_LENGTH] + "...")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def list_lines(lines: Integers) -> str:
    listed = ", ".join(str(line) for line in lines[:LINES_LISTED])
    if len(lines) > LINES_LISTED:
        return f"{len(lines):,} lines: {listed}, ..."
    return f"line {listed}" if len(lines) == 1 else f"lines {listed}"
