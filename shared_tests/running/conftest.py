import pytest

from uloopid.runtime import loop, telemetry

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
    monkeypatch.setattr(loop, "clock", clock)
    monkeypatch.setattr(telemetry, "clock", clock)
    return clock
