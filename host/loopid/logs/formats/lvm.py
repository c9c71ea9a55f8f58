"""LabVIEW's .lvm: a header of tags, then segments of rows, each under tags of its own."""

from functools import partial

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


def read(source: Source, form: Form) -> Log | None:
    if not source.text.startswith(SIGNATURE):
        return None
    separator = "," if "\nSeparator,Comma" in source.text else "\t"
    tags: dict[str, list[str]] = {}
    numbers, segments = [], {}  # the rows' lines, and each segment's tags by its first row
    in_rows = False
    for number, line in enumerate(source.lines, 1):
        if not line.strip(separator) or len(line) > MAX_LINE_LENGTH:
            continue
        if in_rows and line.startswith(_ROW_STARTS):
            numbers.append(number)
            continue
        tag, *cells = delimited.split_line(line, separator)
        if tag == X and tags.get(X, cells) != cells:
            raise LogError(f"line {number} begins a segment with other channels: split the file")
        tags[tag] = cells
        if in_rows := tag == X:
            segments[len(numbers)] = [_first(tags, name) for name in ("X0", "Delta_X")]
    if not numbers:
        raise LogError(NO_ROWS)

    names = [X, *tags[X]]
    names = names[: names.index("Comment")] if "Comment" in names else names
    text, lines = [source.lines[n - 1] for n in numbers], np.array(numbers)
    split = partial(delimited.split, separator=separator, width=len(names))
    table = Table(text, lines, np.zeros(len(text), bool), split)
    # The first version of the format does not state its mark. No version groups thousands.
    mark = _first(tags, "Decimal_Separator") or ("," if "," in _first(tags, "Delta_X") else ".")
    read = convert(table.columns, np.ones(len(text), bool), lines, form.decimal or mark, None)
    x = read[0].values
    if np.isnan(x).all():
        x = _implied_x(segments, len(text))
    columns, own_x, notes = {X: x}, x, []
    for name, column in zip(names[1:], read[1:], strict=True):
        known = np.isfinite(column.values)
        if name == X:
            own_x = column.values
        elif known.any():
            name = name if name and name not in columns else f"{name} {len(columns) + 1}"
            columns[name] = column.values
            if not np.array_equal(own_x, x, equal_nan=True):
                columns[name] = np.interp(x, own_x[known], column.values[known], np.nan, np.nan)
                notes.append(f"{excerpt(name)} has times of its own; it was interpolated")
    labels = tags.get("Y_Unit_Label", [])
    units = dict(zip(names[1:], labels, strict=False))
    units[X] = _first(tags, "X_Unit_Label") or (
        "s" if _first(tags, "X_Dimension") in ("", "Time") else ""
    )
    return log_of(columns, units, lines, notes=notes)


def _first(tags: dict[str, list[str]], name: str) -> str:
    return next(iter(tags.get(name, [])), "")


def _implied_x(segments: dict[int, list[str]], rows: int) -> np.ndarray:
    """With `X_Columns No`, each segment counts from its X0 in steps of its Delta_X."""
    x = np.full(rows, np.nan)
    for (start, tags), end in zip(segments.items(), [*list(segments)[1:], rows], strict=True):
        first, step = Cells.of(tags).values
        with np.errstate(all="ignore"):
            x[start:end] = first + step * np.arange(end - start)
    return x
