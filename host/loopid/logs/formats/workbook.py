"""Excel's .xlsx. A worksheet becomes tab-separated lines, one for each of its rows."""

import io
import re

from loopid.logs.log import MAX_CELLS, LogError
from loopid.logs.source import Source

BOOK = "xl/workbook.xml"
_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})""")


def read(data: bytes, members: dict[str, bytes], sheet: str | None) -> Source:
    from python_calamine import CalamineWorkbook

    _check_reach(members)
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


def _check_reach(members: dict[str, bytes]) -> None:
    """The library holds a sheet as a full rectangle, so one stray far cell can exhaust memory."""
    cells = 0
    for member in members.values():
        letters, row = b"", 0
        for found in _CELL.finditer(member):
            if (len(found[1]), found[1]) > (len(letters), letters):
                letters = found[1]
            row = max(row, int(found[2]))
        places = enumerate(reversed(letters.upper()))
        cells += row * max(sum((letter - ord("A") + 1) * 26**at for at, letter in places), 1)
        if cells > MAX_CELLS:
            raise LogError(
                f"a sheet reaches cell {letters.decode()}{row}; the limit is {MAX_CELLS:,} cells"
            )


def _holds_table(rows: list[list]) -> bool:
    """Notes and settings have at most one number to a row."""
    numeric = (sum(isinstance(cell, int | float) for cell in row) > 1 for row in rows[:1000])
    return sum(numeric) > 2


def _cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return " ".join(cell.replace('"', "").replace("\u2212", "-").split())
    return str(cell).removesuffix(".0")
