"""A control loop at a fixed rate, which leaves the actuator safe however it ends."""

from uloopid._clock import clock, period_us

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# A terminal may send Ctrl-C twice, and the second must not cut the safe write short.
_SAFE_WRITE_ATTEMPTS = 3


class Ticker:
    """Paces a loop at one tick every `dt` seconds, without drift.

        ticker = Ticker(0.01)
        while True:
            ...
            ticker.wait()

    `overruns` counts the ticks whose work took longer than the time left for it.
    """

    def __init__(self, dt: float) -> None:
        self._period = period_us(dt)
        self._due = clock.ticks_us()
        self.overruns = 0

    def wait(self) -> int:
        """Sleep until the next tick. Returns how many ticks passed: 1, or more after a stall.

        Ticks that were missed altogether are skipped, since a burst would upset the controller.
        """
        period = self._period
        self._due = due = clock.ticks_add(self._due, period)
        left = clock.ticks_diff(due, clock.ticks_us())
        if 0 <= left <= period:
            if left >= 2000:
                # Unlike sleep_us, this lets callbacks and other tasks run on every port.
                clock.sleep_ms(left // 1000 - 1)
            while (left := clock.ticks_diff(due, clock.ticks_us())) > 0:
                clock.sleep_us(left)
            return 1
        self.overruns += 1
        if left > 0:
            # A stall of half the clock's range, so long that its length is lost.
            self._due = clock.ticks_us()
            return 1
        missed = -left // period
        self._due = clock.ticks_add(due, missed * period)
        return 1 + missed


def run_loop(
    controller: "Any",
    read: "Callable[[], float]",
    write: "Callable[[float], Any]",
    setpoint: "float | Callable[[float], float]" = 0,
    *,
    model: "Any" = None,
    dt: "float | None" = None,
    safe_output: "float | None" = None,
    duration: "float | None" = None,
    telemetry: "Any" = True,
) -> int:
    """On every tick: y = read(), u = controller.step(setpoint, y), write(u).

        pid = SelfTuningPID(dt=0.01, limits=(0, 65535))
        run_loop(pid, adc.read_u16, lambda u: pwm.duty_u16(int(u)), setpoint=30_000)

    `controller` may also be a function of (setpoint, y), given `dt`. `setpoint` is a number, or a
    function of the time in seconds. `model` learns from every u and y. `telemetry` is True, False
    or a Telemetry of your own making.

    On any exception, on Ctrl-C, and after `duration` seconds, it writes `safe_output`: by default
    the controller's, or else the u nearest 0 within its limits. Returns the number of overruns.
    """
    if safe_output is None:
        low, high = getattr(controller, "limits", None) or (0, 0)
        safe_output = getattr(controller, "safe_output", min(max(0, low), high))
    try:
        dt = _sample_time(controller, dt)
        ticks = None if duration is None else round(duration / dt)
        step = getattr(controller, "step", controller)
        schedule: "Any" = setpoint if callable(setpoint) else None
        target: "Any" = setpoint
        if telemetry is True:
            from uloopid.runtime.telemetry import Telemetry

            telemetry = Telemetry(dt, model, controller)
        ticker = Ticker(dt)
        tick, passed = 0, 1
        while ticks is None or tick < ticks:
            y = read()
            if schedule:
                target = schedule(tick * dt)
            u = step(target, y)
            write(u)
            if model is not None:
                model.update(u, y)
            if telemetry:
                telemetry.send(target, u, y, passed, ticker.overruns)
            passed = ticker.wait()
            tick += passed
        return ticker.overruns
    finally:
        for _ in range(_SAFE_WRITE_ATTEMPTS):
            try:
                write(safe_output)
                break
            except KeyboardInterrupt:
                pass


def _sample_time(controller: "Any", dt: "float | None") -> float:
    own = getattr(controller, "dt", dt)
    if own is None:
        raise ValueError("dt is needed, since the controller has none")
    period = period_us(own)
    if dt is not None and period_us(dt) != period:
        raise ValueError("dt differs from the controller's")
    return own
