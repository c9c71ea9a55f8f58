"""Columns of text to columns of numbers: decimal marks, thousands, units and missing values."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from loopid.logs import dates
from loopid.logs.log import Flags, Floats, Integers, LogError, excerpt

_SIGN = r"[-+\u2212]?"
_GROUP_SPACE = r"[ '\u00a0\u202f\u2009]"
_PLAIN = r"(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+\u2212]?[0-9]+)?"
_LEAD = r"[1-9][0-9]{0,2}"
_COMMA_GROUPS = rf"{_LEAD}(?:,[0-9]{{3}})+(?:\.[0-9]+)?"
_POINT_GROUPS = rf"{_LEAD}(?:\.[0-9]{{3}})+(?:,[0-9]+)?"
_SPACE_GROUPS = rf"{_LEAD}(?:{_GROUP_SPACE}[0-9]{{3}})+(?:[.,][0-9]+)?"
NUMBER = rf"{_SIGN}(?:{_COMMA_GROUPS}|{_POINT_GROUPS}|{_SPACE_GROUPS}|{_PLAIN})"
_UNIT = r"[A-Za-z%\u00b0\u00b5\u03bc\u03a9][A-Za-z/%\u00b0\u00b2\u00b3]*"
_EITHER_WAY = rf"^{_SIGN}{_LEAD}[.,][0-9]{{3}}$"
_SWITCH = {"true": "1", "false": "0", "on": "1", "off": "0", "high": "1", "low": "0"}
_VALUE = rf"^(?:{NUMBER}(?:\s?{_UNIT})?|{dates.MOMENT}|(?i:{'|'.join(_SWITCH)}))$"
SPREADSHEET_ERROR = r"#(?:N/A|NV|[A-Z/0]+[!?])"
# "ovf" is what Arduino prints for a float too large.
_MISSING = rf"^(?:(?i:[-+]?(?:nan|inf|infinity)|n/?a|none|null|ovf)|-*|{SPREADSHEET_ERROR})$"
UNIT_SAMPLE = 200


def is_value(cells: pl.Series) -> Flags:
    return matches(cells, _VALUE)


def is_missing(cells: pl.Series) -> Flags:
    return cells.str.contains(_MISSING).fill_null(True).to_numpy()


def matches(cells: pl.Series, pattern: str) -> Flags:
    return cells.str.contains(pattern).fill_null(False).to_numpy()


@dataclass(frozen=True)
class Column:
    values: Floats
    unit: str
    unreadable: Flags
    """Cells that hold something other than a value or a mark for a missing one."""


def convert(
    columns: list[pl.Series], lines: Integers, decimal: str | None, date_order: str | None
) -> list[Column]:
    """Read each column. One that leaves its decimal mark in doubt goes by the others."""
    bare = [_strip_unit(cells) for cells in columns]
    marks = _decimal_marks([cells for cells, _ in bare], decimal)
    converted = []
    for cells, (numbers, unit), own in zip(columns, bare, marks, strict=True):
        if dates.holds_moments(cells):
            values, unit = dates.seconds(cells, lines, date_order)
        else:
            values = _numbers(numbers, own, set().union(*marks), lines)
        unreadable = ~np.isfinite(values)
        values = np.where(unreadable, np.nan, values)
        unreadable[unreadable] = ~is_missing(cells.filter(unreadable))
        converted.append(Column(values, unit, unreadable))
    return converted


def _strip_unit(cells: pl.Series) -> tuple[pl.Series, str]:
    """Take off the column's usual unit. A cell in another unit stays unreadable."""
    sample = cells.gather_every(len(cells) // UNIT_SAMPLE + 1)
    found = sample.str.extract(rf"^{NUMBER}\s?({_UNIT}|)$").drop_nulls()
    unit = found.mode().sort()[-1] if len(found) else ""
    return (cells.str.strip_suffix(unit).str.strip_chars_end(), unit) if unit else (cells, "")


def _decimal_marks(columns: list[pl.Series], decimal: str | None) -> list[set[str]]:
    """For each column, the marks that some cell of it can only mean as decimal."""
    if decimal:
        return [{decimal} for _ in columns]
    if not any(cells.str.contains(",", literal=True).any() for cells in columns):
        return [{"."} for _ in columns]
    marks = []
    for cells in columns:
        plain = cells.filter(matches(cells, rf"^{NUMBER}$") & ~matches(cells, _EITHER_WAY))
        marks.append({mark for mark in ".," if _can_only_mean(plain, mark).any()})
    return marks


def _can_only_mean(cells: pl.Series, mark: str) -> Flags:
    """Among cells that are not like 1.234, those whose decimal mark this is."""
    other = "," if mark == "." else r"\."
    return matches(cells, rf"^[^{mark}]*[{mark}][^.,]*$|^[^{mark}]*{other}.*{other}[^{mark}]*$")


def _numbers(cells: pl.Series, own: set[str], in_file: set[str], lines: Integers) -> Floats:
    values = cells.cast(pl.Float64, strict=False)
    if own == {"."} and values.null_count() == cells.null_count():
        return values.to_numpy()
    doubtful = matches(cells, _EITHER_WAY)
    comma = ~doubtful & _can_only_mean(cells, ",")
    if doubtful.any():
        comma |= doubtful & (_settle(cells.filter(doubtful), own, in_file, lines[doubtful]) == ",")
    text = pl.col("cells")
    as_comma = text.str.replace_many([".", ","], ["", "."])
    number = pl.when(pl.Series(comma)).then(as_comma).otherwise(text.str.replace_all(",", ""))
    tidy = number.str.replace_all(_GROUP_SPACE, "").str.replace_all("\u2212", "-")
    switch = text.str.to_lowercase().replace_strict(_SWITCH, default=None)
    read = pl.when(text.str.contains(rf"^{NUMBER}$")).then(tidy).otherwise(switch)
    return cells.to_frame("cells").select(read.cast(pl.Float64, strict=False)).to_numpy()[:, 0]


def _settle(doubtful: pl.Series, own: set[str], in_file: set[str], lines: Integers) -> str:
    """The decimal mark of cells such as 1.234 and 1,234."""
    if len(own) == 1:
        return next(iter(own))
    commas = doubtful.str.contains(",", literal=True)
    if not own and "," not in in_file and (in_file or not commas.any()):
        return "."
    if not own and in_file == {","} and commas.all():
        return ","
    first = int(commas.arg_max() or 0)
    cell = doubtful[first]
    raise LogError(
        f"line {lines[first]}: {excerpt(cell)} may be {cell.replace(',', '.')} or "
        f"{re.sub('[.,]', '', cell)}; say which mark is decimal with --decimal point or "
        "--decimal comma"
    )
