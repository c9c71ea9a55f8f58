"""A log in no format of its own: from lines, to cells, to rows, to numbers."""

import re
from functools import partial
from itertools import compress

import numpy as np

from loopid.logs import delimited, labelled, torn
from loopid.logs.cells import Cells
from loopid.logs.convert import Column, convert
from loopid.logs.header import COMMENT_MARK, REACH, Header, find_header
from loopid.logs.log import (
    MAX_LINE_LENGTH,
    MONITOR_TIME,
    NO_ROWS,
    Flags,
    Integers,
    Log,
    LogError,
    Skipped,
    check_size,
    excerpt,
    list_lines,
)
from loopid.logs.shapes import PADDING, SPREADSHEET_ERROR, Kind, is_value
from loopid.logs.source import Form, Source
from loopid.logs.table import Block, Table
from loopid.logs.units import unit_in_name
from loopid.logs.wrapping import TORN_MARK, sample_of, unwrap

RECORDING_VERSION = 1
_BLANK = ' \t\u00a0,;|"'
_COMMENT = re.compile(f"(?!{SPREADSHEET_ERROR}){COMMENT_MARK}")


def read_text(source: Source, first: int, last: int, form: Form) -> Log:
    """The table on the lines from `first` to `last`, counted from 1."""
    text, stamps = unwrap(_without_overlong(source.lines[first - 1 : last], first))
    keep = [bool(line.strip(_BLANK)) for line in text]
    if not any(keep):
        raise LogError(
            "those lines are empty" if source.text.strip(_BLANK + "\n") else "it is empty"
        )
    table, rows, header = _tabulate(list(compress(text, keep)), np.flatnonzero(keep) + first, form)
    table.refuse_other_tables(rows)

    cells, names, units = table.columns, header.names, header.units
    if stamps is not None:
        stamped = Cells.of([stamps[at] for at in (table.lines - first).tolist()], PADDING + "[")
        cells, names, units = [stamped, *cells], [MONITOR_TIME, *names], ["", *units]
    columns = convert(cells, rows, table.lines, form.decimal, form.date_order)

    at, added = np.flatnonzero(rows), len(cells) - len(table.columns)
    may_start_torn = not header.positions and stamps is None
    may_end_torn = table.lines[at[-1]] == len(source.lines) and source.separator is None
    whole = _whole_rows(table, at, columns[added:], may_start_torn, may_end_torn)
    rows[at[~whole]] = False
    if not whole.any():
        raise LogError(NO_ROWS)

    # Leading and trailing separators make nameless, empty columns.
    filled = [i for i, column in enumerate(cells) if names[i] or _holds_any(column, rows)]
    kept = range(filled[0], filled[-1] + 1)
    names = [names[i] or f"column {place}" for place, i in enumerate(kept, 1)]
    values = np.full((whole.sum(), len(kept)), np.nan, order="F")
    notes = [f"no row has a cell for {excerpt(', '.join(header.spare))}"] if header.spare else []
    for place, i in enumerate(kept):
        if columns[i].unreadable.sum() > np.isfinite(columns[i].values).sum():
            continue  # a column of text
        values[:, place] = columns[i].values[whole]
        if len(bad := at[columns[i].unreadable & whole]):
            example = table.cells(bad[:1])[i - added][0] if i >= added else table.text[bad[0]]
            where = list_lines(table.lines[bad])
            notes.append(f"{excerpt(names[place])} has no number on {where}: {excerpt(example)}")
    units = [
        columns[i].unit or units[i] or unit_in_name(n) for i, n in zip(kept, names, strict=True)
    ]
    if recording := _is_recording(source.lines):
        units = ["s" if name == "time" else u for name, u in zip(names, units, strict=True)]
    skipped, damaged = _account(table, rows, header, source, recording and first == 1)
    return Log(names, values, units, table.lines[rows], damaged, skipped, notes)


def _without_overlong(lines: list[str], first: int) -> list[str]:
    """An overlong line is marked as damage; unless most of the log is on such lines."""
    lengths = np.fromiter(map(len, lines), np.intp, len(lines))
    overlong = np.flatnonzero(lengths > MAX_LINE_LENGTH)
    if 2 * lengths[overlong].sum() > lengths.sum():
        raise LogError(
            f"line {first + overlong[0]} has {lengths[overlong[0]]:,} characters, and the limit is "
            f"{MAX_LINE_LENGTH:,}: put each row on a line of its own"
        )
    for at in overlong:
        lines[at] = lines[at][: MAX_LINE_LENGTH // 100] + TORN_MARK
    return lines


def _is_recording(lines: list[str]) -> bool:
    found = re.match(r'"?# loopid recording (\d+)', lines[0])
    if found and found[1] != str(RECORDING_VERSION):
        raise LogError(
            f"this recording has format {found[1]}, and this loopid reads format "
            f"{RECORDING_VERSION}: upgrade loopid"
        )
    return found is not None


def _comments(text: list[str]) -> Flags:
    return np.array([line[0] in "#/%" and bool(_COMMENT.match(line)) for line in text])


def _tabulate(text: list[str], lines: Integers, form: Form) -> tuple[Table, Flags, Header]:
    spoilt = _comments(text) | np.array([line[-1] == TORN_MARK for line in text])
    sound = list(compress(text, (~spoilt).tolist()))
    if not (sample := sample_of(sound)):
        raise LogError(NO_ROWS)
    parts = labelled.find_labels(sample, sound)
    labels = [label for part in parts for label in part]
    if len(labels) > 1 or (labels and _mostly_values(labelled.split(sample, labels).columns[1])):
        return _labelled_table(text, lines, spoilt, parts)
    if labels:  # A tag before each row, as in "DATA: 1, 2, 3".
        text, sample = ([x.removeprefix(labels[0]) or x for x in part] for part in (text, sample))
    separator = form.separator or delimited.find_separator(sample)
    width = delimited.find_width(sample, separator)
    table = Table(text, lines, spoilt, partial(delimited.split, separator=separator, width=width))
    rows = table.rows()
    header = _header(table, rows, separator)
    if separator == "," and form.decimal != ".":
        _refuse_split_decimals(table, rows, header)
    rows[header.positions] = False
    if not rows.any():
        raise LogError(NO_ROWS)
    return table, rows, header


def _mostly_values(cells: list[str]) -> bool:
    kinds = Cells.of(cells, labelled.AROUND_VALUES).kinds
    return bool(2 * np.sum(kinds >= Kind.NUMBER) > np.sum(kinds != Kind.ABSENT))


def _labelled_table(
    text: list[str], lines: Integers, spoilt: Flags, parts: list[tuple[str, ...]]
) -> tuple[Table, Flags, Header]:
    labels = [label for part in parts for label in part]
    check_size(1, len(labels))
    text, begins = labelled.join_parts(text, parts)
    # What stands before the first label is a column only where it is a value, such as the time.
    sample = [line for line in sample_of(text) if labels[-1] in line]
    skip = 0 if _mostly_values(labelled.split(sample, labels).columns[0]) else 1

    def split(lines: list[str]) -> Block:
        return Block(labelled.split(lines, labels).columns[skip:], [])

    table = Table(text, lines[begins], spoilt[begins], split, labelled.AROUND_VALUES)
    names = ["", *map(labelled.name_of, labels)][skip:]
    return table, table.rows(), Header(names, [""] * len(names), [])


def _header(table: Table, rows: Flags, separator: str) -> Header:
    width, first = len(table.columns), int(rows.argmax())
    above = list(range(max(first - REACH, 0), first))
    # A board that restarts as the port opens prints its header below a few stale rows.
    below = [] if separator == " " else (first + np.flatnonzero(~rows[first:][:REACH])).tolist()
    top = table.cells(range(first, len(rows))[:REACH])
    if _are_numbered([top[i] for i in table.numeric]):
        return Header([column[0] for column in top], [""] * width, [first])
    for places in (above, below):
        lines = {at: table.text[at] for at in places}
        if header := find_header(lines, separator, width, table.numeric):
            return header
    return Header([""] * width, [""] * width, [])


def _are_numbered(columns: list[list[str]]) -> bool:
    """pandas names columns 0, 1, 2: whole numbers, above rows that all have decimals."""
    if columns[0][0] == "":
        columns = columns[1:]
    return len(columns) > 1 and all(
        column[0] == str(i) and len(column) > 4 and all("." in cell for cell in column[1:])
        for i, column in enumerate(columns)
    )


def _refuse_split_decimals(table: Table, rows: Flags, header: Header) -> None:
    """Commas that both separate and mark decimals give rows of more cells than names."""
    first = int(rows.argmax())
    if header.positions or first == 0 or any("." in x for x in compress(table.text, rows)):
        return
    names = [name for name in delimited.split_line(table.text[first - 1], ",") if name]
    if 1 < len(names) < len(table.numeric) and not any(map(is_value, names)):
        raise LogError(
            f"line {table.lines[first]} has {len(table.numeric)} cells under the {len(names)} "
            f"names of line {table.lines[first - 1]}. If commas mark decimals as well, save the "
            "log with semicolons; if that line is only a title, add --decimal point"
        )


def _whole_rows(table: Table, at: Integers, columns: list[Column], start: bool, end: bool) -> Flags:
    whole = np.ones(len(at), bool)
    order = np.arange(len(at))
    for possible, is_torn, edge, side in (
        (start, torn.lost_its_start, order[: torn.NEIGHBOURS], 0),
        (end, torn.lost_its_end, order[::-1][: torn.NEIGHBOURS], -1),
    ):
        if possible and is_torn(table.cells(at[edge])[side], columns[side].values[edge]):
            whole[side] = False
    return whole


def _holds_any(cells: Cells, rows: Flags) -> bool:
    return any(shape.text or shape.kind == Kind.TEXT for shape in cells.census(rows))


def _account(
    table: Table, rows: Flags, header: Header, source: Source, recording: bool
) -> tuple[list[Skipped], Integers]:
    """Every line that gave no row, by reason; and those where a sample was lost."""
    left = ~rows
    left[header.positions] = False
    left[0] &= not recording
    position = np.arange(len(rows))
    comment = left.copy()
    comment[left] = _comments([table.text[at] for at in np.flatnonzero(left)])
    damaged = table.damaged(rows) & left & ~comment
    reasons = {
        "comment": comment,
        "torn or damaged": damaged,
        "above the table": position < rows.argmax(),
        "not a row": left,
    }
    skipped = []
    for reason, flags in reasons.items():
        lines = table.lines[flags & left]
        left = left & ~flags
        if len(lines):
            skipped.append(Skipped(reason, lines, source.lines[int(lines[0]) - 1]))
    return sorted(skipped, key=lambda group: group.lines[0]), table.lines[damaged]
