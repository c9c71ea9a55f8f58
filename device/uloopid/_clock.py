"""MicroPython's wrapping microsecond clock, with a stand-in under CPython."""

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Two readings of `ticks_us` can be compared only within 2**29 us, and a tick may run late.
_LONGEST_PERIOD_US = 250_000_000


class _HostClock:
    def ticks_us(self) -> int:
        return time.perf_counter_ns() // 1000

    def ticks_add(self, ticks: int, delta: int) -> int:
        return ticks + delta

    def ticks_diff(self, later: int, earlier: int) -> int:
        return later - earlier

    def sleep_ms(self, ms: int) -> None:
        time.sleep(ms / 1e3)

    def sleep_us(self, us: int) -> None:
        time.sleep(us / 1e6)


clock: "Any" = time if hasattr(time, "ticks_us") else _HostClock()


def period_us(dt: float) -> int:
    if not 1 <= dt * 1e6 <= _LONGEST_PERIOD_US:
        raise ValueError("dt must be in seconds, from 1e-6 to 250")
    return round(dt * 1e6)
