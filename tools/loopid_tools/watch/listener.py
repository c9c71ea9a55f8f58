"""Reads a board's port and never writes to it."""

import signal
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from threading import Event

from loopid_tools.board import Board
from loopid_tools.errors import CommandError

_READ_SECONDS = 0.05
_BLOCK = 65536
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def listen(port: str, baud: int, seconds: float | None) -> Generator[bytes, None, None]:
    """What arrives, often nothing, until Ctrl-C or `seconds`. A lost board is a CommandError.

    An ESP32 resets when RTS is asserted without DTR, which clearing both in pyserial passes
    through, and a board on its own USB sends only while DTR is asserted. mpremote's way of opening
    and closing a port keeps both lines asserted, and changes them in the safe order.
    """
    board = Board(port)
    try:
        link = board.serial
        link.timeout, link.inter_byte_timeout, link.baudrate = _READ_SECONDS, None, baud
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        with _stop_request() as stop:
            while not stop.is_set() and time.monotonic() < deadline:
                # pyserial loses what it has gathered if the port vanishes during a long read.
                yield link.read(min(link.in_waiting, _BLOCK) or 1)
    except OSError:
        raise CommandError(f"lost the board at {port}: was it unplugged?") from None
    finally:
        board.leave(reset=False)


@contextmanager
def _stop_request() -> Iterator[Event]:
    """A signal ends the watch between two reads, and so never in the middle of a row."""
    stop = Event()
    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    previous = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
