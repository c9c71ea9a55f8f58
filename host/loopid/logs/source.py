"""A file as lines of text. A worksheet becomes tab-separated lines, one for each of its rows."""

import io
import math
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import polars as pl

from loopid.logs.log import LogError

MAX_BYTES = 500_000_000
MAX_LINES = 20_000_000
MAX_CELLS = 100_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
ZIP_SIGNATURE = b"PK\x03\x04"
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"
# Files that were joined hold byte-order marks and end-of-file marks.
PADDING = " \ufeff\x1a"


@dataclass(frozen=True)
class Source:
    lines: pl.Series
    separator: str | None
    """Known for a worksheet."""
    cut_short: bool
    """The last line has no line end, so it may be torn."""


def load(path: Path, sheet: str | None) -> Source:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # A pipe states no size.
    except OSError as error:
        raise LogError(f"cannot read it: {error.strerror}") from error
    _check_size(len(data))
    if data.startswith(OLD_EXCEL_SIGNATURE):
        raise LogError("this is an old or encrypted Excel file: save it as .xlsx or .csv")
    if data.startswith(ZIP_SIGNATURE):
        return Source(pl.Series(_worksheet(data, sheet), dtype=pl.String), "\t", cut_short=False)
    # Figures are no language: with a larger sample, the library takes UTF-8 for Latin-1 at times.
    # No mess is too much, since a board's boot message at another baud rate is all mess.
    decoded = charset_normalizer.from_bytes(
        data,
        cp_isolation=ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if decoded is None:
        raise LogError("this is neither text nor an .xlsx workbook")
    # Serial ports and SD cards leave NULs.
    text = str(decoded).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise LogError(f"it has more than {MAX_LINES:,} lines, which is the limit")
    lines = pl.Series(text.split("\n"), dtype=pl.String).str.strip_chars(PADDING)
    return Source(lines, None, cut_short=lines[-1] != "")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LogError(f"it holds more than {MAX_BYTES // 10**6} MB, which is the limit")


def _worksheet(data: bytes, sheet: str | None) -> list[str]:
    from python_calamine import CalamineWorkbook

    try:
        _check_unpacked_size(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name for name in book.sheet_names if sheet in (None, name)]
        sheets = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in names
        }
    except (LogError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in the Rust library is not an Exception.
        raise LogError(f"this is not a readable .xlsx workbook ({error})") from error
    if not sheets:
        raise LogError(f"there is no sheet {sheet!r}; the sheets are {book.sheet_names}")
    tables = [name for name, rows in sheets.items() if _holds_table(rows)] or names[:1]
    if len(tables) > 1:
        raise LogError(f"several sheets hold numbers, {tables}: choose one with --sheet")
    return ["\t".join(map(_cell_text, row)) for row in sheets[tables[0]]]


def _check_unpacked_size(data: bytes) -> None:
    """The library holds a sheet as a full rectangle, so one stray far cell can exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        for member in archive.namelist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                letters = enumerate(reversed(corner[1]))
                columns = sum((letter - ord("A") + 1) * 26**place for place, letter in letters)
                if columns * int(corner[2]) > MAX_CELLS:
                    raise LogError(
                        f"a sheet reaches cell {(corner[1] + corner[2]).decode()}; "
                        f"the limit is {MAX_CELLS:,} cells"
                    )


def _holds_table(rows: list[list]) -> bool:
    """Notes and settings have at most one number to a row."""
    numeric = (sum(isinstance(cell, int | float) for cell in row) > 1 for row in rows[:1000])
    return sum(numeric) > 2


def _cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return " ".join(cell.replace('"', "").split())
    return str(cell).removesuffix(".0")
