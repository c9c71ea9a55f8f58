"""Finding the names and the units among the lines above a table."""

import re
from dataclasses import dataclass

import polars as pl

from loopid.logs.cells import is_value
from loopid.logs.delimited import SEPARATORS, split_line
from loopid.logs.units import is_unit

# How far above the first row a header is looked for.
REACH = 30
COMMENT_MARK = r"^(?:#+|//|%)\s*"


@dataclass(frozen=True)
class Header:
    names: list[str]
    units: list[str]
    positions: list[int]
    """Of the lines that gave them."""


def find_header(
    lines: dict[int, str], separator: str, width: int, numeric: list[int]
) -> Header | None:
    """The last of these lines that names the `numeric` columns; or the one above, if it has units.

    A line in plain text wins over a comment, and one with the table's separator over any other.
    """
    bare = {at: re.sub(COMMENT_MARK, "", line) for at, line in lines.items()}
    rows = {}
    for at, line in bare.items():
        if cells := _cells(line, separator, width, numeric):
            rows[at] = cells
    named = [at for at, cells in rows.items() if _names_columns(cells, numeric)]
    if not named:
        return None
    unit_rows = [at for at, cells in rows.items() if at > named[0] and _are_units(cells)]

    def merit(at: int) -> tuple[bool, bool, bool, int]:
        no_figures = not any(cell[:1].isdigit() for cell in rows[at])
        return at not in unit_rows, bare[at] == lines[at], no_figures, at

    best = max(named, key=merit)
    below = [at for at in unit_rows if at > best][:1]
    units = [unit.strip("()[]") for unit in rows[below[0]]] if below else [""] * width
    return Header(rows[best], units, [best, *below])


def _cells(line: str, separator: str, width: int, numeric: list[int]) -> list[str] | None:
    """The line as `width` cells, however it is separated."""
    if separator == " ":
        # Names may hold spaces: "Time (s)  Heater power".
        attempts = [
            split_line(re.sub(r"\s+(?=[(\[])", "\u2002", line), " "),
            split_line(line, " "),
            re.split(r"\s\s+|\t", line),
        ]
        attempts = [cells for cells in attempts if not any(c.endswith((",", ";")) for c in cells)]
    else:
        attempts = [split_line(line, separator)]
    attempts += [split_line(line, s) for s in SEPARATORS.values() if s != " " and s in line]
    for cells in attempts:
        if len(cells) > numeric[-1] and not any(cells[width:]):
            return [cell.replace("\u2002", " ") for cell in (cells + [""] * width)[:width]]
    return None


def _names_columns(cells: list[str], numeric: list[int]) -> bool:
    # A column of row numbers often has no name.
    names = [cells[i] for i in numeric if i or cells[0] or len(numeric) == 1]
    values = [name for name, flag in zip(names, is_value(pl.Series(names)), strict=True) if flag]
    # An oscilloscope names its channels 1 and 2.
    channels = all(re.fullmatch(r"\d|on|off|high|low", name, re.IGNORECASE) for name in values)
    worded = any(letter.isalpha() for letter in "".join(cells))
    return 2 * sum(map(bool, names)) > len(names) and channels and worded


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and 2 * sum(map(is_unit, filled)) > len(filled)
