"""A duty cycle of seconds or minutes, for a relay or an SSR."""

from uloopid.runtime.safe_write import SafeWrite, this_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class SlowPWM:
    """Calls `switch(1)` or `switch(0)` on every tick, to be on for u / `full` of the time.

        relay = SlowPWM(pin.value, dt=1.0, period=20, full=100)
        relay(u)  # on every tick; or give it to run_loop as `write`

    It switches on at most once a `period`, and stays on for `min_on` and off for `min_off`, all in
    seconds. What those limits withhold is made up later. It starts as if just switched off, since
    a compressor may have been running until the power failed.
    """

    def __init__(
        self,
        switch: "Callable[[int], Any]",
        dt: float,
        period: float,
        full: float = 1,
        min_on: float = 0,
        min_off: float = 0,
    ) -> None:
        switch(0)
        if not (0 < dt <= period < 1e9 and full > 0 and min_on >= 0 and min_off >= 0):
            raise ValueError("it needs 0 < dt <= period, full > 0, and min_on and min_off >= 0")
        self.dt, self.period, self.full = dt, period, full
        self.min_on, self.min_off = min_on, min_off
        self._switch = switch
        self._on = False
        self._age = 0  # ticks since it last switched
        self._cycle = int(period / dt) + 1  # ticks since it last switched on
        self._owed = 0.0  # seconds on
        SafeWrite.heeded = True

    def __call__(self, u: float) -> None:
        if SafeWrite.threads and this_thread() in SafeWrite.threads:
            self.force(u)
            return
        duty = min(u / self.full, 1) if u > 0 else 0
        # At a steady duty, a swing of this much either way takes one period.
        swing = self.period * duty * (1 - duty) / 2
        age = (self._age + 0.001) * self.dt  # rounding must not cost a tick
        if self._on:
            change = age >= self.min_on and duty < 1 and (duty == 0 or self._owed <= -swing)
        else:
            rested = age >= self.min_off and (self._cycle + 0.001) * self.dt >= self.period
            change = rested and duty > 0 and (duty == 1 or self._owed >= swing)
        self._set(self._on != change)
        # Nothing is owed for time at either end of the range, which could never be made up.
        self._owed = self._owed + (duty - self._on) * self.dt if 0 < duty < 1 else 0.0

    def force(self, u: float) -> None:
        """Switch at once, whatever the minimum times, as it does for a loop's safe output."""
        self._set(u >= self.full / 2)
        self._owed = 0.0

    def _set(self, on: bool) -> None:
        self._switch(int(on))
        if on != self._on:
            self._on, self._age = on, 0
            if on:
                self._cycle = 0
        self._age += 1
        self._cycle += 1
