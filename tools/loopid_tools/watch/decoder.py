"""Turns what a board prints into samples, statuses and plain text."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from loopid_tools.errors import CommandError
from uloopid.runtime import lines, telemetry

MARKER = lines.MARKER.to_bytes(2, "little")
# The line may follow text that the program printed without a line end.
_LINE = re.compile(rb"(~\d)([+/-z]{28})\r*$")
_SAMPLE = struct.Struct("<Ifff")
_HEAD = struct.Struct(telemetry.STATUS_HEAD)
_LONGEST_STATUS = 512  # more than the head, the floats and the text can take
_LONGEST_LINE = 1024
_FOREIGN_LINES = 3  # in a row: more than noise on the version's digit can explain


class Sample(NamedTuple):
    tick: int
    setpoint: float
    u: float
    y: float
    loop: int = 0


@dataclass(frozen=True)
class Status:
    """`groups` holds those of telemetry.GROUPS that the loop has, such as "a" and "gains"."""

    period_us: int
    overruns: int
    groups: dict[str, tuple[float, ...]]
    delay: int
    decimate: int
    state: str
    reason: str
    name: str = ""
    loop: int = 0


class Decoder:
    """Feed it bytes in pieces of any size.

    `heard` counts the lines of telemetry, and `damaged` those that were torn or corrupted.
    """

    def __init__(self) -> None:
        self.heard = self.damaged = 0
        self._foreign = 0
        self._unfinished = b""
        self._statuses: dict[int, tuple[bytes, int]] = {}  # by loop: the parts, and the last check

    @property
    def between_lines(self) -> bool:
        return MARKER not in self._unfinished

    def feed(self, data: bytes) -> Iterator[Sample | Status | str]:
        *whole, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[-_LONGEST_LINE:]
        for line in whole:
            line = line[-_LONGEST_LINE:]
            match = _LINE.search(line)
            before = line[: match.start()] if match else line
            if MARKER in before:
                self.damaged += 1
            elif text := printable(before):
                yield text
            if match and self._is_ours(match[1]) and (event := self._decode(match[2])):
                yield event

    def _is_ours(self, marker: bytes) -> bool:
        self._foreign = 0 if marker == MARKER else self._foreign + 1
        if self._foreign >= _FOREIGN_LINES:
            raise CommandError(
                f"the board prints telemetry of format {marker[1:].decode()}, and this loopid "
                f"reads format {MARKER[1:].decode()}: run `loopid flash`"
            )
        return not self._foreign

    def _decode(self, text: bytes) -> Sample | Status | None:
        self.heard += 1
        if not all(0 <= character - ord("0") < 64 for character in text):
            self.damaged += 1
            return None
        groups = [_bits(text[at : at + 4]) for at in range(2, 26, 4)]
        *lows, tops, label = (group.to_bytes(3, "little") for group in groups)
        kind, loop, last_top = label
        words = zip(lows, [*tops, last_top], strict=True)
        payload = b"".join(low + bytes([top]) for low, top in words)
        parts, check = b"", 0
        if kind in (lines.NEXT_PART, lines.LAST_PART):
            if loop not in self._statuses:
                return None  # the rest of a status whose start we missed
            parts, check = self._statuses.pop(loop)
        for group in groups:
            check = (check * lines.MULTIPLIER + group + 1) % lines.MODULUS
        if check != _bits(text[:2] + text[26:]) or loop >= telemetry.MOST_LOOPS:
            self.damaged += 1
            return None
        if kind == lines.SAMPLE:
            return Sample._make((*_SAMPLE.unpack(payload), loop))
        parts += payload
        if kind != lines.LAST_PART:
            if len(parts) < _LONGEST_STATUS:
                self._statuses[loop] = parts, check
            return None
        status = _parse_status(parts, loop)
        self.damaged += status is None
        return status


def _bits(text: bytes) -> int:
    return sum(character - ord("0") << 6 * i for i, character in enumerate(text))


def _parse_status(data: bytes, loop: int) -> Status | None:
    if len(data) < _HEAD.size:
        return None
    overruns, period_us, *counts, delay, decimate = _HEAD.unpack_from(data)
    end = _HEAD.size + 4 * sum(counts)
    if not period_us or end > len(data):
        return None
    groups, at = {}, _HEAD.size
    for group, count in zip(telemetry.GROUPS, counts, strict=True):
        if count:
            groups[group] = struct.unpack_from(f"<{count}f", data, at)
            at += 4 * count
    texts = (data[end:].partition(b"\0")[0] + b"\n\n").split(b"\n", 2)
    name, state, reason = map(printable, texts)
    return Status(period_us, overruns, groups, delay, decimate, state, reason, name, loop)


def printable(data: bytes) -> str:
    """Text that cannot steer a terminal."""
    text = data.decode(errors="replace")
    return "".join(c if c.isprintable() else " " for c in text).rstrip()
