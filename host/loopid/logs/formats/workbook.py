"""Excel's .xlsx. A worksheet becomes tab-separated lines, one for each of its rows."""

import io
import re

from loopid.logs.log import LogError, check_bytes
from loopid.logs.source import Source

BOOK = "xl/workbook.xml"
EMPTY_CELLS = 5_000_000
_SHARED = re.compile(rb't="s"[^<>]{0,99}><v>(\d{1,9})<')
_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})""")


def read(data: bytes, members: dict[str, bytes], sheet: str | None) -> Source:
    from python_calamine import CalamineWorkbook

    parts = [part for part in members.values() if b"sheetData" in part]
    for part in parts:
        _check_reach(part)
    _check_strings(parts, members.get("xl/sharedStrings.xml", b""))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [name for name in book.sheet_names if sheet in (None, name)]
        sheets = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in names
        }
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in the Rust library is not an Exception.
        raise LogError(f"this is not a readable .xlsx workbook ({error})") from error
    if not sheets:
        raise LogError(f"there is no sheet {sheet!r}; the sheets are {book.sheet_names}")
    tables = [name for name, rows in sheets.items() if _holds_table(rows)] or names[:1]
    if len(tables) > 1:
        raise LogError(f"several sheets hold numbers, {tables}: choose one with --sheet")
    return Source("\n".join("\t".join(map(_cell_text, row)) for row in sheets[tables[0]]), "\t")


def _check_reach(sheet: bytes) -> None:
    """The library holds a sheet as a full rectangle, so one stray far cell can exhaust memory."""
    letters, rows = b"", 0
    for found in _PLACE.finditer(sheet):
        if (len(found[1]), found[1]) > (len(letters), letters):
            letters = found[1]
        rows = max(rows, int(found[2]))
    places = enumerate(reversed(letters.upper()))
    columns = sum((letter - ord("A") + 1) * 26**at for at, letter in places)
    # A filled cell takes dozens of bytes, so a sheet with more cells than bytes is all but empty.
    if rows * columns > EMPTY_CELLS + len(sheet):
        raise LogError(
            f"a sheet reaches cell {letters.decode()}{rows} but is nearly empty: "
            "delete its stray cells, or save it as .csv"
        )


def _check_strings(sheets: list[bytes], strings: bytes) -> None:
    """A text is stored once, but the library copies it for each cell that shows it."""
    lengths = dict(enumerate(map(len, strings.split(b"</si>"))))
    check_bytes(sum(lengths.get(int(n), 0) for sheet in sheets for n in _SHARED.findall(sheet)))


def _holds_table(rows: list[list]) -> bool:
    """Notes and settings have at most one number to a row."""
    numeric = (sum(isinstance(cell, int | float) for cell in row) > 1 for row in rows[:1000])
    return sum(numeric) > 2


def _cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return " ".join(cell.replace('"', "").replace("\u2212", "-").split())
    return str(cell).removesuffix(".0")
