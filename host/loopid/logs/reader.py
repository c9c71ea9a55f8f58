"""`read_log`: which format a file has, and so which reader takes it."""

import os
from dataclasses import replace
from pathlib import Path

from loopid.logs.delimited import SEPARATORS
from loopid.logs.formats import (
    archive,
    arrays,
    binary,
    home_assistant,
    json_arrays,
    klipper,
    lvm,
    marlin,
    mat,
    npy,
    workbook,
)
from loopid.logs.log import MAX_LINES, Log, LogError
from loopid.logs.source import Form, Source, decode, read_bytes
from loopid.logs.text import read_text

DECIMAL_MARKS = {"point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy")
# Each gives None for a text that is not its own.
TEXT_FORMATS = (
    lvm.read,
    home_assistant.read,
    klipper.read_stats,
    klipper.read_heattest,
    marlin.read,
)


def read_log(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    lines: tuple[int | None, int | None] = (None, None),
) -> Log:
    """Read a log as it was saved: text, a workbook, or numpy's or MATLAB's arrays.

    The options are needed only where a `LogError` asks for one.

    Parameters
    ----------
    separator : "comma", "semicolon", "tab", "bar" or "space"
    decimal : "point" or "comma"
    date_order : "dmy" or "mdy"
    sheet : the name of a worksheet, or of a variable in a file of arrays
    lines : the first and the last line to read, from 1; None leaves that end open

    Returns
    -------
    Log
        `.names`, `.values` (rows, columns), `log["name"]`, and `.skipped` and `.notes` for
        whatever is not in the table.
    """
    for name, value, choices in (
        ("separator", separator, SEPARATORS),
        ("decimal", decimal, DECIMAL_MARKS),
        ("date_order", date_order, DATE_ORDERS),
    ):
        if value is not None and value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    first, last = max(lines[0] or 1, 1), lines[1] or MAX_LINES + 1
    form = Form(SEPARATORS.get(separator or ""), DECIMAL_MARKS.get(decimal or ""), date_order)
    try:
        content = _open(Path(path), sheet)
        if isinstance(content, Log):
            return _between(content, first, last)
        for read in TEXT_FORMATS:
            if (log := read(content, form)) is not None:
                return _between(log, first, last)
        form = replace(form, separator=content.separator or form.separator)
        return read_text(content, first, last, form)
    except LogError as error:
        raise LogError(f"{os.fspath(path)}: {error}") from None


def _open(path: Path, sheet: str | None) -> Log | Source:
    """A file of arrays as a log; any other as text."""
    data = read_bytes(path)
    if data.startswith(archive.SIGNATURE):
        members = archive.unpack(data)
        if workbook.BOOK in members:
            return workbook.read(data, members, sheet)
        return arrays.as_log(npy.read_members(members), sheet)
    if data.startswith(npy.SIGNATURE):
        return arrays.as_log(npy.read(data), sheet)
    if mat.is_level_5(data):
        return arrays.as_log(mat.read(data), sheet)
    binary.refuse(data, path.suffix)
    source = decode(data)
    log = json_arrays.read(source, sheet)
    return source if log is None else log


def _between(log: Log, first: int, last: int) -> Log:
    rows = (log.lines >= first) & (log.lines <= last)
    if not rows.any():
        raise LogError("those lines hold no rows")
    return log if rows.all() else replace(log, values=log.values[rows], lines=log.lines[rows])
