"""Time: MicroPython's wrapping microsecond clock, and the pace of a loop."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# Two readings of `ticks_us` can be compared only within 2**29 us, and a tick may run late.
_LONGEST_PERIOD_US = 250_000_000
_CHORE_MS = 10  # no chore is begun this near to a tick

# Run while a loop waits. Each returns the milliseconds until it wants its next turn.
chores: "list[Callable[[], int]]" = []


class _HostClock:
    """A stand-in under CPython."""

    ticks_us = staticmethod(lambda: time.perf_counter_ns() // 1000)
    ticks_add = staticmethod(lambda ticks, delta: ticks + delta)
    ticks_diff = staticmethod(lambda later, earlier: later - earlier)
    sleep_ms = staticmethod(lambda ms: time.sleep(ms / 1e3))
    sleep_us = staticmethod(lambda us: time.sleep(us / 1e6))


clock: "Any" = time if hasattr(time, "ticks_us") else _HostClock()


def period_us(dt: float) -> int:
    if not 1 <= dt * 1e6 <= _LONGEST_PERIOD_US:
        raise ValueError("dt must be in seconds, from 1e-6 to 250")
    return round(dt * 1e6)


class Ticker:
    """Paces a loop at one tick every `dt` seconds, without drift.

        ticker = Ticker(0.01)
        while True:
            ...
            ticks = ticker.wait()

    `overruns` counts the ticks that began late.
    """

    def __init__(self, dt: float) -> None:
        self._period = period_us(dt)
        self._due = clock.ticks_add(clock.ticks_us(), self._period)
        self.overruns = 0

    def nap(self) -> int:
        """The milliseconds that the caller may sleep now; 0 when it is time to `wait`."""
        ms = self._left() // 1000 - 1
        for chore in chores:
            if ms > _CHORE_MS:
                ms = min(chore(), self._left() // 1000 - 1)
        return max(ms, 0)

    def wait(self) -> int:
        """Sleep until the next tick. Returns how many ticks passed: 1, or more after a stall.

        Ticks that were missed altogether are skipped, since a burst would upset the controller.
        """
        left = self._left()
        late = left < 0
        while left >= 2000 and (ms := self.nap()):
            clock.sleep_ms(ms)  # unlike sleep_us, this lets callbacks run on every port
        while (left := self._left()) > 0:
            clock.sleep_us(left)
        passed = 1 + -left // self._period
        if late or passed > 1:
            self.overruns += 1
            self._due = clock.ticks_add(self._due, (passed - 1) * self._period)
        self._due = clock.ticks_add(self._due, self._period)
        return passed

    def _left(self) -> int:
        left: int = clock.ticks_diff(self._due, clock.ticks_us())
        if left > self._period:
            # A stall of half the clock's range, so long that its length is lost.
            self._due = clock.ticks_us()
            return -1
        return left
