"""The console, written only as fast as `loopid watch` asks.

Firmware cannot say whether a write would block: a USB port that is unplugged or asleep still polls
as writable. But a request that has just come in shows that the link was alive, so each one is
answered with a single burst that the console's buffer is sure to hold.
"""

import sys

from uloopid.runtime.clock import chores, clock
from uloopid.runtime.lines import BURST, LINE, Lines, take_burst

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REQUEST = 7  # BEL, which the REPL ignores
_UNREAD_US = 120_000  # input that has lain this much over a tick is not being read by the program
_BUSY_MS, _IDLE_MS = 4, 60  # between turns while the loop waits


class Link:
    """One for the board, shared by its loops."""

    def __init__(self) -> None:
        self.lines: Lines = Lines()
        self.loops = 0
        self.reads = 0  # bytes of input that one turn has time for
        self.period = 0  # of the slowest loop, in microseconds
        self.set_baud(None)
        self._write: Any = getattr(sys.stdout, "buffer", sys.stdout).write
        burst = memoryview(self.lines.burst)  # type: ignore[arg-type]
        self._bursts = [burst[: LINE * count] for count in range(BURST + 1)]
        self._byte = bytearray(1)
        self._poll, self._read = _input()
        self._trusted = self._unread = False  # the last input was a request; some is waiting
        self._unread_at = self._drained_at = clock.ticks_us()
        chores.append(self._chore)

    def set_baud(self, baud: "int | None") -> None:
        most = 1 if baud else BURST  # a UART's FIFO may hold only one line
        if sys.platform == "esp32":
            # All write to a UART with a FIFO of 128 bytes. Later chips add a port with one of 64.
            most = BURST if getattr(sys.implementation, "_machine", "")[-2:] == "32" else 2
            baud = 115200 if baud is None else baud
        self.lines.most = most
        self._burst_us = most * LINE * 40_000_000 // baud + 1 if baud else 0

    def serve(self) -> None:
        """Requests that have piled up count as one, since the link may have died after them."""
        reads = 0
        while True:
            for _ in self._poll(0):
                break
            else:
                break
            if reads == self.reads or not (self._trusted or self._abandoned()):
                return
            reads += 1
            self._trusted = self._read(self._byte) and self._byte[0] == REQUEST
        self._unread = False
        if reads and self._trusted:
            self.lines.asked = True
        if self._burst_us:
            self._answer_on_uart()
        elif count := take_burst(self.lines):
            self._write(self._bursts[count])

    def _answer_on_uart(self) -> None:
        now = clock.ticks_us()
        sending = 0 < clock.ticks_diff(self._drained_at, now) <= self._burst_us
        if not sending and (count := take_burst(self.lines)):
            self._drained_at = clock.ticks_add(now, self._burst_us)
            self._write(self._bursts[count])

    def _abandoned(self) -> bool:
        """Input cannot be looked at without taking it, so the program gets the first turn."""
        now = clock.ticks_us()
        if not self._unread:
            self._unread, self._unread_at = True, now
        return not 0 <= clock.ticks_diff(now, self._unread_at) < _UNREAD_US + self.period

    def _chore(self) -> int:
        self.serve()
        return _BUSY_MS if self.lines.count and self._trusted else _IDLE_MS


_shared: "list[Link]" = []


def shared_link() -> Link:
    if not _shared:
        _shared.append(Link())
    return _shared[0]


def _input() -> "Any":
    """A function that yields if the console has input, and one that reads it."""
    try:
        import select

        poller: "Any" = select.poll()
        poll = poller.ipoll
        poller.register(sys.stdin, select.POLLIN)
        return poll, sys.stdin.readinto  # type: ignore[union-attr]
    except (ImportError, AttributeError):
        return (lambda _: ()), None  # CPython, or a firmware that no watch can ask
