"""A serial port whose every wait has a deadline, which mpremote's own reads lack."""

import time
from typing import Any

READ_SECONDS = 0.05
WRITE_SECONDS = 5.0


class DeadlineError(Exception):
    """The board did not send what was expected in time."""


class Link:
    """Stands in for the pyserial port inside mpremote's transport, and reads it in blocks."""

    def __init__(self, port: Any) -> None:
        port.timeout = READ_SECONDS
        port.write_timeout = WRITE_SECONDS
        self.port = port
        self._received = bytearray()
        self._deadline = 0.0

    def allow(self, seconds: float) -> None:
        """Reads raise DeadlineError once that long has passed."""
        self._deadline = time.monotonic() + seconds

    def inWaiting(self) -> int:  # pyserial's old spelling, which mpremote calls
        return len(self._received) or self.port.in_waiting

    def read(self, count: int) -> bytes:
        while len(self._received) < count:
            self._receive()
        data = bytes(self._received[:count])
        del self._received[:count]
        return data

    def peek(self) -> bytes:
        """The next byte, left in place."""
        while not self._received:
            self._receive()
        return bytes(self._received[:1])

    def skip_past(self, text: bytes, seconds: float) -> bool:
        """Drops all up to the end of `text`; False if it does not come in time."""
        self.allow(seconds)
        try:
            while (start := self._received.find(text)) < 0:
                del self._received[: -len(text)]
                self._receive()
        except DeadlineError:
            return False
        del self._received[: start + len(text)]
        return True

    def write(self, data: bytes) -> None:
        self.port.write(data)

    def _receive(self) -> None:
        if time.monotonic() > self._deadline:
            raise DeadlineError
        self._received += self.port.read(self.port.in_waiting or 1)
