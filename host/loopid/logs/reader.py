"""`read_log`: from a file to lines, to cells, to rows, to numbers."""

import os
import re
from pathlib import Path

import numpy as np
import polars as pl

from loopid.logs import cells, delimited, labelled, torn
from loopid.logs.header import COMMENT_MARK, REACH, Header, find_header
from loopid.logs.log import Flags, Integers, Log, LogError, Skipped, excerpt, list_lines
from loopid.logs.source import Source, load
from loopid.logs.table import Table
from loopid.logs.units import unit_in_name
from loopid.logs.wrapping import TORN_MARK, sample_of, unwrap

RECORDING_VERSION = 1
DECIMAL_MARKS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy")
MONITOR_TIME = "monitor time"
_BLANK = r'^[\s,;|"]*$'


def read_log(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    lines: tuple[int | None, int | None] = (None, None),
) -> Log:
    """Read a text log or an .xlsx workbook as it is.

    The options are needed only where a `LogError` asks for one.

    Parameters
    ----------
    separator : "comma", "semicolon", "tab", "bar" or "space"
    decimal : "point" or "comma"
    date_order : "dmy" or "mdy"
    sheet : the name of a worksheet
    lines : the first and the last line to read, from 1; None leaves that end open

    Returns
    -------
    Log
        `.names`, `.values` (rows, columns), `log["name"]`, and `.skipped` and `.notes` for
        whatever is not in the table.
    """
    for name, value, choices in (
        ("separator", separator, delimited.SEPARATORS),
        ("decimal", decimal, DECIMAL_MARKS),
        ("date_order", date_order, DATE_ORDERS),
    ):
        if value is not None and value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    try:
        source = load(Path(path), sheet)
        mark = source.separator or delimited.SEPARATORS.get(separator or "")
        return _read(source, lines, mark, DECIMAL_MARKS.get(decimal or ""), date_order)
    except LogError as error:
        raise LogError(f"{os.fspath(path)}: {error}") from None


def _read(
    source: Source,
    span: tuple[int | None, int | None],
    separator: str | None,
    decimal: str | None,
    date_order: str | None,
) -> Log:
    recording = _is_recording(source.lines)
    numbers = np.arange(1, len(source.lines) + 1)
    text, stamps = unwrap(source.lines)
    keep = (numbers >= (span[0] or 1)) & (numbers <= (span[1] or len(numbers)))
    keep &= ~cells.matches(text, _BLANK)
    if not keep.any():
        raise LogError("it is empty" if span == (None, None) else "those lines are empty")
    table, rows, header = _tabulate(text.filter(keep), numbers[keep], separator, decimal)
    table.refuse_other_tables(rows)

    at = np.flatnonzero(rows)
    texts = [column.filter(rows) for column in table.columns]
    names, units = header.names, header.units
    if stamps is not None:
        texts = [stamps.gather(table.lines[at] - 1), *texts]
        names, units = [MONITOR_TIME, *names], ["", *units]
    columns = cells.convert(texts, table.lines[at], decimal, date_order)

    own = columns[len(columns) - len(table.columns) :]
    may_start_torn = not header.positions and stamps is None
    may_end_torn = source.cut_short and table.lines[at[-1]] == len(source.lines)
    whole = _whole_rows(table, at, own, may_start_torn, may_end_torn)
    rows[at[~whole]] = False

    names, units, columns, texts = _without_empty_columns(names, units, columns, texts)
    names = [name or f"column {i + 1}" for i, name in enumerate(names)]
    units = [c.unit or u or unit_in_name(n) for c, u, n in zip(columns, units, names, strict=True)]
    if recording:
        units = ["s" if name == "time" else u for name, u in zip(names, units, strict=True)]
    notes = []
    values = np.empty((whole.sum(), len(columns)), order="F")
    for i, column in enumerate(columns):
        is_text = column.unreadable.sum() > np.isfinite(column.values).sum()
        values[:, i] = np.nan if is_text else column.values[whole]
        bad = np.flatnonzero(column.unreadable & whole)
        if len(bad) and not is_text:
            notes.append(
                f"{excerpt(names[i])} has no number on {list_lines(table.lines[at[bad]])}: "
                f"{excerpt(texts[i][int(bad[0])])}"
            )
    skipped, damaged = _account(table, rows, header, source, recording)
    return Log(names, values, units, table.lines[rows], damaged, skipped, notes)


def _is_recording(lines: pl.Series) -> bool:
    found = re.match(r'"?# loopid recording (\d+)', lines[0]) if len(lines) else None
    if found and found[1] != str(RECORDING_VERSION):
        raise LogError(
            f"this recording has format {found[1]}, and this loopid reads format "
            f"{RECORDING_VERSION}: upgrade loopid"
        )
    return found is not None


def _tabulate(
    text: pl.Series, lines: Integers, separator: str | None, decimal: str | None
) -> tuple[Table, Flags, Header]:
    comment = cells.matches(text, COMMENT_MARK)
    comment &= ~cells.matches(text, f"^{cells.SPREADSHEET_ERROR}")
    sample = sample_of(text.filter(~comment))
    if sample.is_empty():
        raise LogError("it holds no rows of numbers")
    parts = labelled.find_labels(sample, text.filter(~comment))
    labels = [label for part in parts for label in part]
    if len(labels) > 1:
        return _labelled_table(text, lines, comment, parts)
    if labels:  # A tag before each row, as in "DATA: 1, 2, 3".
        after = labelled.split(sample, labels)[1].drop_nulls()
        if 2 * cells.is_value(after).sum() > len(after):
            return _labelled_table(text, lines, comment, parts)
        text, sample = (part.str.strip_prefix(labels[0]) for part in (text, sample))
    separator = separator or delimited.find_separator(sample)
    columns, beyond = delimited.split(text, sample, separator)
    spoilt = comment | cells.matches(beyond, "[0-9]") | cells.matches(text, f"{TORN_MARK}$")
    table = Table(text, lines, columns, spoilt)
    rows = table.rows()
    header = _header(table, rows, separator)
    if separator == "," and decimal != ".":
        _refuse_split_decimals(table, rows, header)
    rows[header.positions] = False
    return table, rows, header


def _labelled_table(
    text: pl.Series, lines: Integers, comment: Flags, parts: list[tuple[str, ...]]
) -> tuple[Table, Flags, Header]:
    labels = [label for part in parts for label in part]
    text, begins = labelled.join_parts(text, parts)
    columns = labelled.split(text, labels)
    names = ["", *map(labelled.name_of, labels)]
    if 2 * cells.is_value(columns[0]).sum() <= columns[-1].count():
        columns, names = columns[1:], names[1:]
    table = Table(text, lines[begins], columns, comment[begins])
    return table, table.rows(), Header(names, [""] * len(names), [])


def _header(table: Table, rows: Flags, separator: str) -> Header:
    width, first = len(table.columns), int(rows.argmax())
    above = list(range(max(first - REACH, 0), first))
    # A board that restarts as the port opens prints its header below a few stale rows.
    below = [] if separator == " " else (first + np.flatnonzero(~rows[first:][:REACH])).tolist()
    if _numbered_header(table, first):
        return Header([column[first] for column in table.columns], [""] * width, [first])
    for places in (above, below):
        lines = {at: table.text[at] for at in places}
        if header := find_header(lines, separator, width, table.numeric):
            return header
    return Header([""] * width, [""] * width, [])


def _numbered_header(table: Table, first: int) -> bool:
    """pandas names columns 0, 1, 2: whole numbers, above rows that all have decimals."""
    columns = [table.columns[i][first:][:REACH] for i in table.numeric]
    if columns[0][0] == "":
        columns = columns[1:]
    return len(columns) > 1 and all(
        column[0] == str(i) and len(column) > 4 and cells.matches(column[1:], r"\.").all()
        for i, column in enumerate(columns)
    )


def _refuse_split_decimals(table: Table, rows: Flags, header: Header) -> None:
    """Commas that both separate and mark decimals give rows of more cells than names."""
    first = int(rows.argmax())
    if header.positions or first == 0 or table.text.filter(rows).str.contains(r"\.").any():
        return
    names = [name for name in delimited.split_line(table.text[first - 1], ",") if name]
    if 1 < len(names) < len(table.numeric) and not cells.is_value(pl.Series(names)).any():
        raise LogError(
            f"line {table.lines[first]} has {len(table.numeric)} cells under the {len(names)} "
            f"names of line {table.lines[first - 1]}. If commas mark decimals as well, save the "
            "log with semicolons; if that line is only a title, add --decimal point"
        )


def _whole_rows(
    table: Table, at: Integers, columns: list[cells.Column], start: bool, end: bool
) -> Flags:
    whole = np.ones(len(at), bool)
    order = np.arange(len(at))
    for possible, is_torn, edge, side in (
        (start, torn.lost_its_start, order[: torn.NEIGHBOURS], 0),
        (end, torn.lost_its_end, order[::-1][: torn.NEIGHBOURS], -1),
    ):
        texts = table.columns[side].gather(at[edge]).fill_null("").to_list()
        if possible and is_torn(texts, columns[side].values[edge]):
            whole[side] = False
    return whole


def _without_empty_columns(
    names: list[str], units: list[str], columns: list[cells.Column], texts: list[pl.Series]
) -> tuple[list[str], list[str], list[cells.Column], list[pl.Series]]:
    """Drop the nameless, empty columns that leading and trailing separators make."""
    filled = [i for i, text in enumerate(texts) if names[i] or (text != "").any()]
    kept = slice(filled[0], filled[-1] + 1)
    return names[kept], units[kept], columns[kept], texts[kept]


def _account(
    table: Table, rows: Flags, header: Header, source: Source, recording: bool
) -> tuple[list[Skipped], Integers]:
    """Every line that gave no row, by reason; and those where a sample was lost."""
    left = ~rows
    left[header.positions] = False
    left[0] &= not recording
    position = np.arange(len(rows))
    comment = cells.matches(table.text, COMMENT_MARK)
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
