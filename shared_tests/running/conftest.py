from types import SimpleNamespace

import pytest

from uloopid.runtime import clock as time_keeping
from uloopid.runtime import link, loop

WRAP = 1 << 30


class Clock:
    """MicroPython's clock, starting just short of its wrap. Only sleeps and `work` move it."""

    def __init__(self):
        self.now = 0

    def ticks_us(self):
        return (self.now - 25_000) % WRAP

    def ticks_add(self, ticks, delta):
        return (ticks + delta) % WRAP

    def ticks_diff(self, later, earlier):
        return (later - earlier + WRAP // 2) % WRAP - WRAP // 2

    def sleep_ms(self, ms):
        self.sleep_us(1000 * ms)

    def sleep_us(self, us):
        assert us >= 0
        self.now += us

    work = sleep_us


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (time_keeping, link, loop):
        monkeypatch.setattr(module, "clock", clock)
    monkeypatch.setattr(link, "_shared", [])
    yield clock
    time_keeping.chores.clear()


class Console:
    """A board's console and a watch at its far end. It fails where firmware would block.

    As in MicroPython's source, a dead link keeps what was written in a buffer of `size` bytes, and
    nothing tells the program so. `latency` is the watch's, and `baud` paces the buffer.
    """

    def __init__(self, clock, size=256, latency=1000, baud=None):
        self.clock, self.size, self.latency, self.baud = clock, size, latency, baud
        self.alive = True
        self.received = self.buffered = b""
        self.input = bytearray()
        self.request_at = self.drained_at = 0

    def _advance(self):
        now = self.clock.now
        if self.buffered and now >= self.drained_at and (self.alive or self.baud):
            self.received += self.buffered * self.alive
            self.buffered = b""
        if self.alive and now >= self.request_at:
            self.input.append(link.REQUEST)
            self.request_at = now + 50_000

    def write(self, data):
        self._advance()
        self.buffered += bytes(data)
        assert len(self.buffered) <= self.size, "the write would block"
        sending = len(self.buffered) * 10_000_000 // self.baud if self.baud else 0
        self.drained_at = self.clock.now + sending
        self.request_at = self.clock.now + self.latency

    def poll(self, _):
        self._advance()
        return [self] if self.input else []

    def readinto(self, buffer):
        buffer[0] = self.input.pop(0)
        return 1

    def heard(self):
        self._advance()
        return self.received


@pytest.fixture
def connect(monkeypatch, clock):
    """Gives the board a console, on a port such as "rp2" or "esp32"."""

    def connect(platform="rp2", machine="", **options):
        console = Console(clock, **options)
        implementation = SimpleNamespace(_machine=machine)
        board = SimpleNamespace(
            stdin=console, stdout=console, platform=platform, implementation=implementation
        )
        monkeypatch.setattr(link, "sys", board)
        monkeypatch.setattr(link, "_input", lambda: (console.poll, console.readinto))
        return console

    return connect
