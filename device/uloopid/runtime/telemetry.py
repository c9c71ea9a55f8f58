"""Reports a running loop to `loopid watch`, without ever waiting for the link.

A line is "~1", 21 bytes in base64, and CR LF. The bytes are a kind, 16 of payload and a CRC-32.
A sample is one line. A status is cut into several, each CRC continuing the one before.
docs/watch.md gives the layout.
"""

import sys
from array import array
from binascii import b2a_base64, crc32
from struct import pack, pack_into

from uloopid._clock import clock, period_us

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MARKER = b"~1"  # the digit is the format's version
SAMPLE, FIRST_PART, NEXT_PART, LAST_PART = range(4)
PAYLOAD = 16
TICK_MASK = (1 << 30) - 1  # the largest int that needs no heap
GROUPS = ("gains", "a", "b", "c", "offset", "theta")
# The period in us, overruns, how many floats each group has, the delay and the decimation.
STATUS_HEAD = "<II6BII"
MOST_PARAMETERS = 32
MOST_TEXT = 200

# A USB port polls as writable when a single byte is free. Its buffer fills and drains in
# multiples of 32 bytes, so with lines of just this length a free byte means room for a line.
_LINE = 32
# A UART always polls as writable, so its room is worked out from the baud rate and its FIFO.
_UART_LINES = 4
_STATUS_EVERY_US = 250_000
_US_PER_PART = 5000  # a fast loop spreads a status over several ticks


class Telemetry:
    """Prints each tick's signals, and the model and state four times a second.

        telemetry = Telemetry(dt, model)
        telemetry.send(setpoint, u, y)  # on every tick

    A sample that the link has no room for is dropped, and counted in `dropped`. `baud` is the rate
    of a console on a UART (115200 by default on ESP32), or 0 for one on USB.
    """

    def __init__(
        self, dt: float, model: "Any" = None, controller: "Any" = None, baud: "int | None" = None
    ) -> None:
        if baud is None:
            baud = 115200 if sys.platform == "esp32" else 0
        self.dropped = 0
        self._period = period_us(dt)
        self._model, self._controller = model, controller
        self._line_us = baud and _LINE * 10_000_000 // baud + 1
        self._drained_at = clock.ticks_us()
        self._out: "Any" = getattr(sys.stdout, "buffer", sys.stdout)
        self._poll = _writable_poll()
        self._record = bytearray(1 + PAYLOAD + 4)
        self._checked = memoryview(self._record)[: 1 + PAYLOAD]
        self._line = bytearray(MARKER + bytes(_LINE - len(MARKER)))
        self._tick = -1
        self._until_status = 0
        self._status = b""
        self._sent = self._crc = 0
        self._starved = False
        self._lay_out(model)

    def send(self, setpoint: float, u: float, y: float, ticks: int = 1, overruns: int = 0) -> None:
        """Report one tick. `ticks` is how many have passed since the last, as Ticker.wait says."""
        self._tick = (self._tick + ticks) & TICK_MASK
        self._until_status -= ticks
        # On a saturated link the samples would take all the room, and the status none.
        if self._starved:
            self._send_part()
        if self._room():
            self._send_sample(setpoint, u, y)
            self._starved = False
        else:
            self.dropped += 1
            self._starved = not self._starved
        if self._status:
            self._send_parts()
        elif self._until_status <= 0:
            self._until_status = _STATUS_EVERY_US // self._period
            self._status = self._describe(overruns)
            if self._period >= _US_PER_PART:
                self._send_parts()

    def _send_sample(self, setpoint: float, u: float, y: float) -> None:
        # Two short calls, apart from `send`: MicroPython puts a frame of over 11 words on the heap,
        # and finding room there can cost as much as the whole line.
        pack_into("<BI", self._record, 0, SAMPLE, self._tick)
        pack_into("<fff", self._record, 5, setpoint, u, y)
        self._write(0)

    def _send_parts(self) -> None:
        for _ in range(1 + self._period // _US_PER_PART):
            if not self._send_part():
                return

    def _send_part(self) -> bool:
        if not (self._status and self._room()):
            return False
        start = self._sent
        self._sent = end = start + PAYLOAD
        last = end == len(self._status)
        self._record[0] = LAST_PART if last else NEXT_PART if start else FIRST_PART
        self._record[1 : 1 + PAYLOAD] = self._status[start:end]
        self._crc = self._write(self._crc)
        if last:
            self._status = b""
            self._sent = self._crc = 0
        return True

    def _room(self) -> bool:
        """Whether a line can be written at once. If so, the caller must write one."""
        if self._poll:
            for _ in self._poll(0):
                break
            else:
                return False
        line = self._line_us
        if line:
            now = clock.ticks_us()
            backlog = clock.ticks_diff(self._drained_at, now)
            if not 0 < backlog <= _UART_LINES * line:
                backlog = 0
            if backlog > (_UART_LINES - 1) * line:
                return False
            self._drained_at = clock.ticks_add(now, backlog + line)
        return True

    def _write(self, crc: int) -> int:
        crc = crc32(self._checked, crc)
        pack_into("<I", self._record, 1 + PAYLOAD, crc)
        line = self._line
        line[2:31] = b2a_base64(self._record)
        line[30], line[31] = 13, 10
        self._out.write(line)
        return crc

    def _describe(self, overruns: int) -> bytes:
        controller, model = self._controller, self._model
        if model is None:
            model = getattr(controller, "model", None)
        if model is not self._described:
            self._lay_out(model)
        if self._learns:
            model.read_into(self._parameters)
        gains = getattr(controller, "gains", None) or ()
        text = _state(controller, model) + "\n" + (getattr(controller, "reason", None) or "")
        status = (
            pack(STATUS_HEAD, self._period, overruns, len(gains), *self._shape)
            + bytes(array("f", gains))
            + bytes(self._sent_parameters)
            + text.encode()[:MOST_TEXT]
        )
        return status + bytes(-len(status) % PAYLOAD)

    def _lay_out(self, model: "Any") -> None:
        """Once for each model, so that a status costs one copy of the parameters."""
        self._described = model
        self._learns = hasattr(model, "read_into")  # the tuner makes a new model instead
        b = getattr(model, "b", None)
        if b and not isinstance(b[0], list):
            a, c = model.a, getattr(model, "c", [])
            values = a + b + c + [model.offset]
            decimate = getattr(model, "decimate", 1)
            self._shape = (len(a), len(b), len(c), 1, 0, model.delay, decimate)
        else:
            values = getattr(model, "theta", [])
            if values and isinstance(values[0], list):
                values = [value for output in values for value in output]
            b = None
        if not b or len(values) > MOST_PARAMETERS:
            self._shape = (0, 0, 0, 0, min(len(values), MOST_PARAMETERS), 0, 0)
        self._parameters = array("f", values)
        self._sent_parameters = memoryview(self._parameters)[:MOST_PARAMETERS]


def _state(controller: "Any", model: "Any") -> str:
    if hasattr(controller, "state"):
        return str(controller.state)
    if not hasattr(model, "ready"):
        return "running"
    return "holding" if model.holding else "ready" if model.ready else "identifying"


def _writable_poll() -> "Any":
    """A function that yields if the console has room; None where the firmware cannot tell."""
    # Before 1.20 the console never polled as writable.
    if sys.implementation.name != "micropython" or sys.implementation.version < (1, 20):
        return None
    import select

    poller: "Any" = select.poll()
    poller.register(sys.stdout, select.POLLOUT)
    return poller.ipoll
