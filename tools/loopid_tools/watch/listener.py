"""Reads a board's port, and sends it nothing but requests for telemetry."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event

from serial import SerialTimeoutException

from loopid_tools.board import Board
from loopid_tools.errors import CommandError
from uloopid.runtime.link import REQUEST

_READ_SECONDS = 0.05
_BLOCK = 65536
# Unanswered requests come ever more rarely: a day's worth must not fill the input buffer, of 512
# bytes, of a program that reads none, or Ctrl-C would no longer get through.
_SHARE_OF_SILENCE = 0.05
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def listen(port: str, baud: int, seconds: float | None, hear: Callable[[bytes], bool]) -> None:
    """Gives `hear` what arrives, often nothing, until Ctrl-C or `seconds`.

    `hear` returns True at the end of a burst of telemetry. A lost board is a CommandError.

    An ESP32 resets when RTS is asserted without DTR, which clearing both in pyserial passes
    through, and a board on its own USB sends only while DTR is asserted. mpremote's way of opening
    and closing a port keeps both lines asserted, and changes them in the safe order.
    """
    board = Board(port)
    try:
        link = board.serial
        with _naming_a_loss(port):
            link.timeout, link.inter_byte_timeout, link.baudrate = _READ_SECONDS, None, baud
            link.write_timeout = _READ_SECONDS
        heard_at = ask_at = time.monotonic()
        deadline = heard_at + (float("inf") if seconds is None else seconds)
        with _stop_request() as stop:
            while not stop.is_set() and (now := time.monotonic()) < deadline:
                with _naming_a_loss(port):
                    if now >= ask_at:
                        ask_at = now + max(_READ_SECONDS, _SHARE_OF_SILENCE * (now - heard_at))
                        with suppress(SerialTimeoutException):
                            link.write(bytes([REQUEST]))
                    # pyserial loses what it has gathered if the port vanishes during a long read.
                    block = link.read(min(link.in_waiting, _BLOCK) or 1)
                if hear(block):
                    heard_at = ask_at = time.monotonic()
    finally:
        board.leave(reset=False)


@contextmanager
def _naming_a_loss(port: str) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise CommandError(f"lost the board at {port}: was it unplugged?") from None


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
