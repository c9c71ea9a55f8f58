"""Saved state of format 1, which was pairs of arrays: int32s, and then floats.

A model's own pair came first, and then its estimator's. Nothing is written to a record until all of
the data is known to fit, so each `read_` function returns the function that writes.
"""

import struct

from uloopid.estimators.fit import BILLION, Fit
from uloopid.estimators.memory import Memory
from uloopid.estimators.resetting import restart_memory
from uloopid.runtime.saved_state import FOREIGN, TORN, check_setting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.estimators.factor import Factor
    from uloopid.estimators.fixed_memory import Window
    from uloopid.estimators.nlms import Gradient
    from uloopid.estimators.polyfit import Polynomial
    from uloopid.estimators.rls import Recursion

RUNNING = 11  # ints that changed as it ran: busy, two counters of two parts each, and cursors


class Reader:
    def __init__(self, data: bytes) -> None:
        if len(data) < 10 or bytes(data[-4:]) != _crc32(data, len(data) - 4):
            raise ValueError(TORN)
        self.data, self.at, self.size = data, 6, data[5]

    def pair(self, shape: "Any", settings: "Any", floats: int) -> "tuple[list[int], Any]":
        """The running ints, and an iterator over the `floats` that follow the three settings.

        `shape` is what the ints after the running ones must be.
        """
        data, at, size, count = self.data, self.at, self.size, RUNNING + len(shape)
        start = at + 4 * count
        self.at = end = start + size * (3 + floats)
        if size not in (4, 8) or end > len(data) - 4:
            raise ValueError(FOREIGN)
        ints = list(struct.unpack_from("<%di" % count, data, at))
        if ints[RUNNING:] != list(shape):
            raise ValueError(FOREIGN)
        if ints[0] or not all(0 <= value < BILLION for value in ints[:RUNNING]):
            raise ValueError("data holds an impossible counter")
        code = "<f" if size == 4 else "<d"
        values = (struct.unpack_from(code, data, i)[0] for i in range(start, end, size))
        for setting in settings:
            check_setting(next(values), setting)
        return ints[:RUNNING], values

    def end(self) -> None:
        if self.at != len(self.data) - 4:
            raise ValueError(FOREIGN)


def migrate(data: bytes, kind: str, state: "Any") -> None:
    reader = Reader(data)
    reads = {"RLS": read_rls, "FixedMemoryLS": read_window, "NLMS": _nlms, "PolyFit": _polyfit}
    write = reads[kind](reader, state)  # type: ignore[operator]
    reader.end()
    write()


def fill(values: "Any", *vectors: "Any") -> None:
    for vector in vectors:
        for i in range(len(vector)):
            vector[i] = next(values)


def read_rls(reader: Reader, rls: "Recursion") -> "Any":
    fit, memory = rls.fit, rls.memory
    settings = (memory.forgetting, rls.prior, 0.0)
    ints, values = _pair(reader, fit, fit.n, settings, (fit.n + 1) * fit.outputs)

    def write() -> None:
        _write_memory(ints, values, fit, memory)
        for output in range(fit.outputs):
            fill(values, rls.lost[output])
            memory.squares[output] = next(values)

    return write


def read_window(reader: Reader, window: "Window") -> "Any":
    width = window.factor.width
    factors, ring = (3 + len(window.tails)) * len(window.tails[0]), window.size * (width + 1)
    settings = (1 - 1 / window.size, 0.0, 0.0)
    ints, values = _pair(reader, window.fit, width, settings, factors + ring, window.size, ring)

    def write() -> None:
        window.tick, window.newest = ints[5], ints[6]
        _write_fit(ints, values, window.fit)
        fill(values, window.factor.floor)
        for factor in (window.factor, window.even, window.odd, window.back):
            _write_factor(values, factor)
        for tail in window.tails:
            fill(values, tail)
        for row in window.ring:
            for j in range(-1, width):  # the weight came first
                row[j] = next(values)

    return write


def _nlms(reader: Reader, nlms: "Gradient") -> "Any":
    ints, values = _pair(reader, nlms.fit, 0, (1.0, nlms.step, 0.0), 0)
    return lambda: _write_fit(ints, values, nlms.fit)


def _polyfit(reader: Reader, poly: "Polynomial") -> "Any":
    fit, memory = poly.fit, poly.memory
    settings = (memory.forgetting, poly.span_centre, poly.span_reach)
    ints, values = _pair(reader, fit, fit.n + 1, settings, 3 + fit.n)

    def write() -> None:
        _write_memory(ints, values, fit, memory)
        poly.origin, poly.reach, memory.squares[0] = next(values), next(values), next(values)
        fill(values, poly.scaled)

    return write


def _pair(reader: Reader, fit: Fit, width: int, settings: "Any", rest: int, *ring: int) -> "Any":
    """The shape said where each part started. A window added its size and its ring's start."""
    n, outputs = fit.n, fit.outputs
    theta = 5 + n + outputs
    error = theta + n * outputs
    floor = error + outputs
    factor = floor + min(n, width)
    end = factor + (width and n * width - n * (n - 1) // 2)
    shape = [n, outputs, theta, error, factor, width, floor, end]
    if ring:
        shape += [ring[0], end + rest - ring[1]]
    return reader.pair(shape, settings, end + rest - 3)


def _write_fit(ints: "list[int]", values: "Any", fit: Fit) -> float:
    """Returns how many rows were remembered."""
    accepted, rejected = fit.accepted, fit.rejected
    accepted.units, accepted.billions, rejected.units, rejected.billions = ints[1:5]
    _, rows = next(values), next(values)  # after the last row's weight
    fill(values, fit.row, *fit.theta)
    fill(values, fit.error)
    return rows


def _write_memory(ints: "list[int]", values: "Any", fit: Fit, memory: Memory) -> None:
    restart_memory(memory)
    memory.rows = _write_fit(ints, values, fit)
    fill(values, memory.factor.floor)
    _write_factor(values, memory.factor)


def _write_factor(values: "Any", factor: "Factor") -> None:
    for i in range(factor.n):
        factor.d[i] = next(values)
        for j in range(i + 1, factor.width):
            factor.U[i][j] = next(values)


def _crc32(data: bytes, length: int) -> bytes:
    """In halves, which stay small ints. Some firmware has no binascii.crc32."""
    high = low = 0xFFFF
    for at in range(length):
        low ^= data[at]
        for _ in range(8):
            carry = low & 1
            high, low = high >> 1, low >> 1 | (high & 1) << 15
            if carry:
                high, low = high ^ 0xEDB8, low ^ 0x8320
    return struct.pack("<HH", low ^ 0xFFFF, high ^ 0xFFFF)
