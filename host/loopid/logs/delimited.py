"""Lines of cells between commas, semicolons, tabs, bars or spaces."""

import re

import numpy as np
import polars as pl

from loopid.logs.cells import is_value, matches
from loopid.logs.dates import DATE_AND_CLOCK
from loopid.logs.log import LogError
from loopid.logs.source import MAX_CELLS

# In order of preference: a comma comes late because it may be a decimal mark.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
MAX_COLUMNS = 500
_BREAK = "\x1f"


def find_separator(sample: pl.Series) -> str:
    """The separator that leaves the most values and the fewest mangled ones.

    `csv.Sniffer` counts characters instead, so title rows and decimal commas mislead it.
    """

    def score(separator: str) -> int:
        cells = _tidy(_mark_breaks(sample, separator).str.split(_BREAK).explode(), separator)
        values = is_value(cells)
        mangled = ~values & matches(cells, "[0-9]")
        # Spaces would make two values of a date with its time.
        return int(values.sum() + matches(cells, f"^{DATE_AND_CLOCK}$").sum() - mangled.sum())

    return max(SEPARATORS.values(), key=score)


def split_line(line: str, separator: str) -> list[str]:
    cells = _mark_breaks(pl.Series([line]), separator).str.split(_BREAK).explode()
    return _tidy(cells, separator).to_list()


def split(lines: pl.Series, sample: pl.Series, separator: str) -> tuple[list[pl.Series], pl.Series]:
    """The columns (null where a line ends early), and whatever each line holds beyond them."""
    rows = _mark_breaks(sample, separator).str.split(_BREAK)
    counts = rows.list.len().to_numpy()
    row_of_cell = np.repeat(np.arange(len(rows)), counts)
    values = np.bincount(row_of_cell, is_value(_tidy(rows.explode(), separator)))
    # Squared, so that a short table outweighs a long preamble of "name, value" lines.
    width = int(np.bincount(counts, values**2).argmax()) or 1
    if width > MAX_COLUMNS or width * len(lines) > MAX_CELLS:
        raise LogError(f"it has over {MAX_COLUMNS} columns or {MAX_CELLS:,} cells, the limits")
    table = _mark_breaks(lines, separator).str.splitn(_BREAK, width + 1).struct.unnest()
    *columns, beyond = (_tidy(cells, separator) for cells in table)
    return columns, beyond


def _mark_breaks(lines: pl.Series, separator: str) -> pl.Series:
    """Swap each separator outside quotes for one character. A stray quote spoils only its line."""
    if separator == " ":
        lines = lines.str.strip_chars()
        marked = lines.str.replace_all(r"[ \t]+", _BREAK)
        cell = r'"[^"]*"|[^ \t]+'
    else:
        marked = lines.str.replace_all(separator, _BREAK, literal=True)
        mark = re.escape(separator)
        cell = rf' *"(?:[^"]|"")*" *{mark}|[^{mark}]*{mark}'
    quoted = lines.str.contains('"', literal=True).arg_true()
    if len(quoted):
        cells = (lines.gather(quoted) + separator).str.extract_all(cell)
        marked = marked.scatter(quoted, cells.list.join(_BREAK))
    return marked


def _tidy(cells: pl.Series, separator: str) -> pl.Series:
    return cells.str.strip_chars(f" \t\u00a0\"'{separator}")
