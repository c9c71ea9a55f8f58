"""LabVIEW's .lvm: a header of tags, then segments of rows, each under tags of its own."""

from functools import partial
from itertools import takewhile

import numpy as np

from loopid.logs import delimited
from loopid.logs.cells import Cells
from loopid.logs.convert import convert
from loopid.logs.log import MAX_LINE_LENGTH, NO_ROWS, Log, LogError, excerpt, log_of
from loopid.logs.source import Form, Source
from loopid.logs.table import Table

SIGNATURE = "LabVIEW Measurement"
X = "X_Value"
_ROW_STARTS = (*"0123456789-+.,\t", "NaN", "Inf")

Tags = dict[str, list[str]]
Segments = dict[int, list[str]]
"""X0 and Delta_X, by the segment's first row."""


def read(source: Source, form: Form) -> Log | None:
    if not source.text.startswith(SIGNATURE):
        return None
    separator = "," if "\nSeparator,Comma" in source.text else "\t"
    tags, segments, numbers = _outline(source.lines, separator)
    names = [X, *takewhile("Comment".__ne__, tags[X])]
    text, lines = [source.lines[n - 1] for n in numbers], np.array(numbers)
    every = np.ones(len(text), bool)
    split = partial(delimited.split, separator=separator, width=len(names))
    # The first version of the format does not state its mark.
    mark = _first(tags, "Decimal_Separator") or ("," if "," in _first(tags, "Delta_X") else ".")
    cells = Table(text, lines, ~every, split).columns
    x, *channels = (c.values for c in convert(cells, every, lines, form.decimal or mark, None))
    if np.isnan(x).all():
        x = _implied_x(segments, len(text))

    columns, own_x, notes = {X: x}, x, []
    for name, values in zip(names[1:], channels, strict=True):
        if name == X:
            own_x = values
        elif (known := np.isfinite(values)).any():
            name = name if name and name not in columns else f"{name} {len(columns) + 1}"
            if not np.array_equal(own_x[known], x[known], equal_nan=True):
                values = np.interp(x, own_x[known], values[known], np.nan, np.nan)
                notes.append(f"{excerpt(name)} has times of its own; it was interpolated")
            columns[name] = values
    units = dict(zip(names[1:], tags.get("Y_Unit_Label", []), strict=False))
    is_time = _first(tags, "X_Dimension") in ("", "Time")
    units[X] = _first(tags, "X_Unit_Label") or ("s" if is_time else "")
    skipped = source.skipped("not a row", [*range(1, numbers[0]), *numbers])
    return log_of(columns, units, lines, notes=notes, skipped=skipped)


def _outline(lines: list[str], separator: str) -> tuple[Tags, Segments, list[int]]:
    """The last value of each tag, the segments, and the numbers of the lines that are rows."""
    tags: Tags = {}
    segments: Segments = {}
    rows, special = [], False
    for number, line in enumerate(lines, 1):
        if not line.strip(separator) or len(line) > MAX_LINE_LENGTH:
            continue
        if special or line.startswith("***Start_Special***"):
            special = not line.startswith("***End_Special***")
        elif segments and line.startswith(_ROW_STARTS):
            rows.append(number)
        else:
            tag, *cells = delimited.split_line(line, separator)
            if tag == X:
                if tags.get(X, cells) != cells:
                    raise LogError(f"line {number} begins a segment with other channels: split it")
                segments[len(rows)] = [_first(tags, "X0"), _first(tags, "Delta_X")]
            tags[tag] = cells
    if not rows:
        raise LogError(NO_ROWS)
    return tags, segments, rows


def _first(tags: Tags, name: str) -> str:
    return next(iter(tags.get(name, [])), "")


def _implied_x(segments: Segments, rows: int) -> np.ndarray:
    """With `X_Columns No`, each segment counts from its X0 in steps of its Delta_X."""
    x = np.full(rows, np.nan)
    for (start, tags), end in zip(segments.items(), [*list(segments)[1:], rows], strict=True):
        first, step = Cells.of(tags).values
        with np.errstate(all="ignore"):
            x[start:end] = first + step * np.arange(end - start)
    return x
