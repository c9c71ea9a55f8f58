"""Turns what a board prints into samples, statuses and plain text."""

import re
import struct
from binascii import a2b_base64, crc32
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from loopid_tools.errors import CommandError
from uloopid.runtime import telemetry

# The line may follow text that the program printed without a line end.
_LINE = re.compile(rb"(~\d)([A-Za-z0-9+/]{28})\r*$")
_RECORD = struct.Struct(f"<B{telemetry.PAYLOAD}sI")
_SAMPLE = struct.Struct("<Ifff")
_HEAD = struct.Struct(telemetry.STATUS_HEAD)
_LONGEST_STATUS = 512  # more than the head, the floats and the text can take
_LONGEST_LINE = 1024


class Sample(NamedTuple):
    tick: int
    setpoint: float
    u: float
    y: float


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


class Decoder:
    """Feed it bytes in pieces of any size. `damaged` counts torn and corrupted lines."""

    def __init__(self) -> None:
        self.damaged = 0
        self._unfinished = b""
        self._parts = b""
        self._crc: int | None = None

    def feed(self, data: bytes) -> Iterator[Sample | Status | str]:
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = rest[-_LONGEST_LINE:]
        for line in lines:
            line = line[-_LONGEST_LINE:]
            match = _LINE.search(line)
            before = line[: match.start()] if match else line
            if telemetry.MARKER in before:
                self.damaged += 1
            elif text := printable(before):
                yield text
            if match and (event := self._decode(match[1], a2b_base64(match[2]))):
                yield event

    def _decode(self, marker: bytes, record: bytes) -> Sample | Status | None:
        kind, payload, crc = _RECORD.unpack(record)
        continues = kind in (telemetry.NEXT_PART, telemetry.LAST_PART)
        seed = self._crc if continues else 0
        if seed is None:
            return None  # the rest of a status whose start we missed
        if crc32(record[:-4], seed) != crc:
            self.damaged += 1
            return None
        if marker != telemetry.MARKER:
            raise CommandError(
                f"the board prints telemetry of format {marker[1:].decode()}, and this loopid "
                f"reads format {telemetry.MARKER[1:].decode()}: run `loopid flash`"
            )
        if kind == telemetry.SAMPLE:
            return Sample(*_SAMPLE.unpack(payload))
        self._parts = (self._parts if continues else b"") + payload
        more = kind != telemetry.LAST_PART and len(self._parts) < _LONGEST_STATUS
        self._crc = crc if more else None
        if kind != telemetry.LAST_PART:
            return None
        status = _parse_status(self._parts)
        self.damaged += status is None
        return status


def _parse_status(data: bytes) -> Status | None:
    if len(data) < _HEAD.size:
        return None
    period_us, overruns, *counts, delay, decimate = _HEAD.unpack_from(data)
    end = _HEAD.size + 4 * sum(counts)
    if not period_us or end > len(data):
        return None
    groups, at = {}, _HEAD.size
    for name, count in zip(telemetry.GROUPS, counts, strict=True):
        if count:
            groups[name] = struct.unpack_from(f"<{count}f", data, at)
            at += 4 * count
    state, _, reason = data[end:].partition(b"\n")
    return Status(period_us, overruns, groups, delay, decimate, printable(state), printable(reason))


def printable(data: bytes) -> str:
    """Text that cannot steer a terminal."""
    text = data.decode(errors="replace")
    return "".join(c if c.isprintable() else " " for c in text).rstrip()
