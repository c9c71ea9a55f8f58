"""Lines of cells between commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from loopid.logs.dates import DATE_AND_CLOCK
from loopid.logs.shapes import NO_CELL, PADDING, is_value
from loopid.logs.table import Block

# In order of preference: a comma comes late because it may be a decimal mark.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_DIGIT = re.compile("[0-9]")
_DATE_AND_CLOCK = re.compile(DATE_AND_CLOCK)


def find_separator(sample: list[str]) -> str:
    """The separator that leaves the most values and the fewest mangled ones.

    `csv.Sniffer` counts characters instead, so title rows and decimal commas mislead it.
    """

    def worth(cell: str) -> int:
        if not is_value(cell):
            return -bool(_DIGIT.search(cell))
        # Spaces would make two values of a date with its time.
        return 2 if _DATE_AND_CLOCK.fullmatch(cell) else 1

    def score(separator: str) -> int:
        return sum(worth(cell) for line in sample for cell in split_line(line, separator))

    return max(SEPARATORS.values(), key=score)


def find_width(sample: list[str], separator: str) -> int:
    weights = Counter[int]()
    for line in sample:
        cells = split_line(line, separator)
        # Squared, so that a short table outweighs a long preamble of "name, value" lines.
        weights[len(cells)] += sum(map(is_value, cells)) ** 2
    return max(sorted(weights), key=weights.__getitem__) or 1


def split_line(line: str, separator: str) -> list[str]:
    return [cell.strip(PADDING) for cell in next(_reader([line], separator))]


def split(lines: list[str], separator: str, width: int) -> Block:
    # The parser would carry a stray quote on to the next lines. It should spoil only its own.
    alone = '"' in "".join(lines) and not _quotes_close(lines, separator)
    rows = (
        (next(_reader([line], separator)) for line in lines) if alone else _reader(lines, separator)
    )
    cells: list[str] = []
    overfull = []
    for at, row in enumerate(rows):
        if len(row) != width:
            if _DIGIT.search("".join(row[width:])):
                overfull.append(at)
            row = (row + [NO_CELL] * width)[:width]
        cells += row
    return Block([cells[i::width] for i in range(width)], overfull)


def _quotes_close(lines: list[str], separator: str) -> bool:
    try:
        return sum(1 for _ in _reader(lines, separator)) == len(lines)
    except csv.Error:  # The open cell has outgrown the parser's limit.
        return False


def _reader(lines: list[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)
