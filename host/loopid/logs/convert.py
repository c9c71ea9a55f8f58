"""What a cell means among the others of its column: decimal marks, units and dates."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from loopid.logs import dates
from loopid.logs.cells import Cells
from loopid.logs.log import Flags, Floats, Integers, LogError, excerpt
from loopid.logs.shapes import Kind
from loopid.logs.units import CLOCK, DATE, PREFIXES, SHORT_CLOCK

# These can only multiply. The other prefixes, alone, may be units: "m" is also metres.
MULTIPLIERS = ("k", "M")
# Cells in another notation are a habit, not damage, from this share on.
HABIT = 0.05


@dataclass(frozen=True)
class Column:
    values: Floats
    unit: str
    unreadable: Flags
    """Cells that hold something other than a value or a mark for a missing one."""


def convert(
    columns: list[Cells], rows: Flags, lines: Integers, decimal: str | None, date_order: str | None
) -> list[Column]:
    """Read these rows of each column. One whose decimal mark is in doubt goes by the others."""
    marks = [{decimal} if decimal else _decimal_marks(cells, rows) for cells in columns]
    converted = []
    for cells, own in zip(columns, marks, strict=True):
        kinds = cells.kinds[rows]
        if 2 * np.sum(kinds == Kind.MOMENT) > np.sum(kinds > Kind.MISSING):
            values, unit = _seconds(cells, rows, lines, date_order)
            values[kinds != Kind.MOMENT] = np.nan
        else:
            values = _with_decimal_mark(cells, rows, lines, own, set().union(*marks))
            values, unit = _in_one_unit(cells, rows, values)
            values[(kinds == Kind.MOMENT) | np.isinf(values)] = np.nan
        converted.append(Column(values, unit, np.isnan(values) & (kinds > Kind.MISSING)))
    return converted


def _seconds(
    cells: Cells, rows: Flags, lines: Integers, date_order: str | None
) -> tuple[Floats, str]:
    def fields(*names: str) -> Flags:
        return cells.each(lambda shape: dates.has_any(shape.text, names))[rows]

    values = cells.values[rows]
    if fields("date").mean() > 0.5:
        days = cells.dates.days(rows, lines, date_order)
        return days * dates.DAY + values, CLOCK if fields("first").mean() > 0.5 else DATE
    if fields("third", "fraction", "half").any():
        return values, CLOCK
    return values / 60, SHORT_CLOCK


def _doubtful(cells: Cells) -> Flags:
    # No thousands begin with a zero.
    return cells.each(lambda shape: shape.doubtful) & (np.abs(cells.values) >= 1)


def _has_mark(cells: Cells, mark: str) -> Flags:
    return cells.each(lambda shape: shape.decimal == mark)


def _decimal_marks(cells: Cells, rows: Flags) -> set[str]:
    """The marks that some cell can only mean as decimal."""
    sure = rows & ~_doubtful(cells)
    return {mark for mark in ".," if (sure & _has_mark(cells, mark)).any()}


def _with_decimal_mark(
    cells: Cells, rows: Flags, lines: Integers, own: set[str], in_file: set[str]
) -> Floats:
    """The values, with cells such as 1.234 and 1,234 settled."""
    values, doubtful = cells.values[rows], _doubtful(cells)[rows]
    commas = doubtful & _has_mark(cells, ",")[rows]
    if len(own) == 1:
        (decimal,) = own
    elif not doubtful.any() or (not own and "," not in in_file and (in_file or not commas.any())):
        decimal = "."
    elif not own and in_file == {","} and commas[doubtful].all():
        decimal = ","
    else:
        first = int((commas if commas.any() else doubtful).argmax())
        cell = f"{values[first]:.3f}".replace(".", "," if commas[first] else ".")
        raise LogError(
            f"line {lines[rows][first]}: {excerpt(cell)} may be {cell.replace(',', '.')} or "
            f"{re.sub('[.,]', '', cell)}; say which mark is decimal with --decimal point or "
            "--decimal comma"
        )
    thousands = commas if decimal == "." else doubtful & ~commas
    values[thousands] = np.round(1000 * values[thousands])
    return values


def _in_one_unit(cells: Cells, rows: Flags, values: Floats) -> tuple[Floats, str]:
    """The values in the column's usual unit; NaN where a cell's unit is foreign to that."""
    counts = Counter[str]()
    for shape, count in cells.census(rows).items():
        if shape.kind == Kind.NUMBER:
            counts[shape.unit] += count
    if set(counts) <= {""}:
        return values, ""
    usual = max(counts, key=lambda unit: (counts[unit], unit))
    habits = [u for u in ("", *PREFIXES) if counts[u] > max(1, HABIT * counts.total())]
    # Instruments print 950m, then 1.02.
    prefixes = PREFIXES if len(habits) > 1 else MULTIPLIERS
    unit = "" if usual in prefixes else usual

    def scale(own: str) -> float:
        if own == unit or (not own and unit not in PREFIXES):
            return 1.0
        if not unit:
            return PREFIXES[own] if own in prefixes else np.nan
        (size, base), (usual_size, usual_base) = _prefixed(own), _prefixed(unit)
        return size / usual_size if base == usual_base else np.nan

    scales = cells.each(lambda shape: scale(shape.unit))[rows]
    with np.errstate(over="ignore"):
        # Rounded, since 1.1 * 1000 is not 1100.
        scaled = np.where(scales > 1, np.round(values * scales, 6), values * scales)
    return np.where(values == 0, 0.0, scaled), unit


def _prefixed(unit: str) -> tuple[float, str]:
    return (PREFIXES[unit[0]], unit[1:]) if unit[1:] and unit[0] in PREFIXES else (1.0, unit)
