"""A file as bytes, and as lines of text."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import charset_normalizer
import numpy as np

from loopid.logs.log import MAX_BYTES, MAX_LINES, LogError, Skipped, check_bytes

ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
# Serial ports and SD cards leave NULs. Files that were joined hold byte-order and end marks.
REPLACED = {"\0": "", "\ufeff": "", "\x1a": "", "\r\n": "\n", "\r": "\n", "\u2212": "-"}
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@dataclass(frozen=True)
class Form:
    """What the user has said of the file's form; None where it is to be found."""

    separator: str | None
    decimal: str | None
    date_order: str | None


@dataclass(frozen=True)
class Source:
    text: str
    separator: str | None = None
    """Known for a worksheet."""

    @cached_property
    def lines(self) -> list[str]:
        """The last is empty, unless the file stops in the middle of a line."""
        if self.text.count("\n") > MAX_LINES:
            raise LogError(f"it has more than {MAX_LINES:,} lines, which is the limit")
        return [line.strip(" ") for line in self.text.split("\n")]

    def skipped(self, reason: str, used: list[int]) -> list[Skipped]:
        """An account of the lines that were not used, if there are any besides empty ones."""
        lines = np.setdiff1d(np.flatnonzero(list(map(bool, self.lines))) + 1, used)
        return [Skipped(reason, lines, self.lines[lines[0] - 1])] if len(lines) else []


def read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.stat().st_size)
        with path.open("rb") as file:
            # In pieces, since a pipe states no size and `read` would reserve the whole limit.
            data = bytearray()
            while len(data) <= MAX_BYTES and (piece := file.read(2**20)):
                data += piece
    except OSError as error:
        raise LogError(f"cannot read it: {error.strerror}") from error
    check_bytes(len(data))
    return bytes(data)


def decode(data: bytes) -> Source:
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
        raise LogError("this is not text")
    text = str(decoded)
    for old, new in REPLACED.items():
        text = text.replace(old, new)
    return Source(COLOUR.sub("", text))
