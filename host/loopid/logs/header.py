"""Finding the names and the units among the lines above a table."""

import re
from dataclasses import dataclass

from loopid.logs.delimited import SEPARATORS, split_line
from loopid.logs.shapes import is_value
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
    spare: tuple[str, ...] = ()
    """Names beyond the rows' last cell."""


def find_header(
    lines: dict[int, str], separator: str, width: int, numeric: list[int]
) -> Header | None:
    """The last of these lines that names the `numeric` columns; or the one above, if it has units.

    A line with no names to spare wins, and then one in plain text over a comment.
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

    def merit(at: int) -> tuple[bool, bool, bool, bool, int]:
        no_figures = not any(cell[:1].isdigit() for cell in rows[at])
        return at not in unit_rows, len(rows[at]) == width, bare[at] == lines[at], no_figures, at

    best = max(named, key=merit)
    below = [at for at in unit_rows if at > best][:1]
    units = [unit.strip("()[]") for unit in rows[below[0]]] if below else [""] * width
    return Header(rows[best][:width], units[:width], [best, *below], tuple(rows[best][width:]))


def _cells(line: str, separator: str, width: int, numeric: list[int]) -> list[str] | None:
    """The line as `width` cells, however it is separated; or more, if it has names to spare."""
    if separator == " ":
        # Names may hold spaces: "Time (s)  Heater power".
        attempts = [
            split_line(re.sub(r"(?<!\s)\s+(?=[(\[])", "\u2002", line), " "),
            split_line(line, " "),
            re.split(r"\s\s+|\t", line),
        ]
        attempts = [cells for cells in attempts if not any(c.endswith((",", ";")) for c in cells)]
    else:
        attempts = [split_line(line, separator)]
    marks = [mark for mark in SEPARATORS.values() if mark != " " and mark in line]
    marked = [split_line(line, mark) for mark in marks]
    for cells in attempts + marked + [list(filter(None, cells)) for cells in marked]:
        if len(cells) > numeric[-1] and not any(cells[width:]):
            return [cell.replace("\u2002", " ") for cell in (cells + [""] * width)[:width]]
    # Any sentence has words to spare, so only the table's own mark can show spare names.
    if separator in marks and len(cells := split_line(line, separator)) > width:
        return cells[:width] + list(filter(None, cells[width:]))
    return None


def _names_columns(cells: list[str], numeric: list[int]) -> bool:
    # A column of row numbers often has no name.
    names = [cells[i] for i in numeric if i or cells[0] or len(numeric) == 1]
    values = filter(is_value, names)
    # An oscilloscope names its channels 1 and 2.
    channels = all(re.fullmatch(r"\d|on|off|high|low", name, re.IGNORECASE) for name in values)
    worded = any(letter.isalpha() for letter in "".join(cells))
    return 2 * sum(map(bool, names)) > len(names) and channels and worded


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and 2 * sum(map(is_unit, filled)) > len(filled)
