"""A control loop at a fixed rate, which leaves the actuator safe however it ends."""

from uloopid.runtime.clock import Ticker, chores, clock, period_us
from uloopid.runtime.safe_write import SafeWrite, write_safely

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# The safe write is tried for 2 s: long enough for a bus to recover, or a second Ctrl-C to pass.
_SAFE_WRITES = 200
_SAFE_WRITE_PAUSE_MS = 10
_MOST_REFUSED = 100  # ticks of a stall that a model is told of one by one: past any model's lags
_EXACT_TICKS = 1 << 18  # from here on, a float32 time may be off by more than 1% of a tick


def run_loop(
    controller: "Any",
    read: "Callable[[], Any]",
    write: "Callable[[float], Any]",
    setpoint: "Any" = 0,
    *,
    safe_output: "float | None" = None,
    **options: "Any",
) -> int:
    """On every tick: y = read(), u = controller.step(setpoint, y), write(u).

        pid = SelfTuningPID(dt=0.01, limits=(0, 65535))
        run_loop(pid, adc.read_u16, lambda u: pwm.duty_u16(int(u)), setpoint=30_000)

    `controller` may also be a function of (setpoint, y), given `dt`. `setpoint` is a number, None
    for off, or a function of the time in seconds. `model` learns from every u and y. `telemetry`
    is True, False or a Telemetry of your own making, and `name` tells this loop from others in it.

    On any exception, on Ctrl-C, and after `duration` seconds, it writes `safe_output`: by default
    the controller's, or else the u nearest 0 within its limits. Returns the number of overruns.
    """
    run = Run(controller, write, safe_output)
    try:
        ticker = run.start(setpoint, **options)
        while run.going:
            run.tick(read())
            run.advance(ticker.wait())
        return ticker.overruns
    finally:
        run.stop()


class Run:
    """The body of `run_loop` and `run_loop_async`."""

    def __init__(self, controller: "Any", write: "Any", safe_output: "float | None") -> None:
        self._controller = _owner(controller)
        self._step = getattr(controller, "step", controller)
        self._ours = hasattr(self._controller, "accepted")
        self._write = write
        self._safe = safe_output
        if self._ours and safe_output is not None:
            # There is one safe output. Only if the controller cannot give it is it kept here.
            low, high = self._controller.limits
            self._controller.safe_output = min(max(low, safe_output), high)
            if low <= safe_output <= high:
                self._safe = None
        self._forcing = self._ours and (self._safe is not None or SafeWrite.heeded)

    def start(
        self,
        setpoint: "Any",
        model: "Any" = None,
        dt: "Any" = None,
        duration: "float | None" = None,
        telemetry: "Any" = True,
        name: str = "",
    ) -> Ticker:
        own = getattr(self._controller, "dt", dt)
        if own is None:
            raise ValueError("dt is needed, since the controller has none")
        self._period = period_us(own)
        if dt is not None and period_us(dt) != self._period:
            raise ValueError("dt differs from the controller's")
        if telemetry is True:
            from uloopid.runtime.telemetry import Telemetry

            telemetry = Telemetry(own, model, self._controller, name=name)
        self._dt, self._setpoint, self._model, self._telemetry = own, setpoint, model, telemetry
        self._end = None if duration is None else round(duration / own)
        self._exact_time = 1.0 + 1e-10 == 1.0
        self._tick, self._passed = 0, 1
        self._scheduling = callable(setpoint)
        self.going = self._end is None or self._end > 0
        self._ticker = Ticker(own)
        return self._ticker

    def advance(self, passed: int) -> None:
        self._tick += passed
        self._passed = passed
        self.going = self._end is None or self._tick < self._end
        if passed > 1 and hasattr(self._controller, "skip"):
            self._controller.skip(passed - 1)

    def tick(self, y: "Any") -> None:
        setpoint = self._scheduled() if self._scheduling else self._setpoint
        u = self._step(setpoint, y)
        if self._forcing and self._controller.resting:
            u = self._safe_output()
            write_safely(self._write, u)
        else:
            self._write(u)
        if self._model is not None:
            self._learn(u, None if self._ours and not self._controller.accepted else y)
        if self._telemetry:
            self._send(setpoint, u, y)

    def stop(self) -> None:
        for attempt in range(_SAFE_WRITES):
            try:
                if attempt > 1:
                    clock.sleep_ms(_SAFE_WRITE_PAUSE_MS)
                write_safely(self._write, self._safe_output())
                break
            except BaseException:
                if attempt == _SAFE_WRITES - 1:
                    raise
        for chore in chores:
            chore()  # the last lines of telemetry

    def _send(self, setpoint: "Any", u: "Any", y: "Any") -> None:
        try:
            self._telemetry.send(setpoint, u, y, self._passed, self._ticker.overruns)
        except TypeError:
            signals = _first(setpoint), _first(u), _first(y), self._passed, self._ticker.overruns
            self._telemetry.send(*signals)

    def _safe_output(self) -> "Any":
        if self._safe is not None:
            return self._safe
        low, high = getattr(self._controller, "limits", None) or (0, 0)
        return getattr(self._controller, "safe_output", min(max(0, low), high))

    def _scheduled(self) -> "Any":
        if self._exact_time and self._tick > _EXACT_TICKS:
            from uloopid.runtime.seconds import seconds

            try:
                return self._setpoint(seconds(self._tick * self._period))
            except (TypeError, ValueError, OverflowError):
                self._exact_time = False  # the firmware wants a plain float for what it does
        return self._setpoint(self._tick * self._dt)

    def _learn(self, u: "Any", y: "Any") -> None:
        model, passed = self._model, self._passed
        if passed > 1 and hasattr(model, "fits"):
            model.update(u, y, passed)
            return
        for _ in range(min(passed - 1, _MOST_REFUSED)):
            model.update(u, None)
        model.update(u, y)


def _first(signals: "Any") -> "Any":
    try:
        return signals[0]
    except (TypeError, IndexError):
        return signals


def _owner(controller: "Any") -> "Any":
    """The controller, even where its `step` was given in its place.

    MicroPython's bound methods hide their object, but ours name it when they refuse `ticks=0`.
    """
    if getattr(controller, "__name__", "") == "step":
        try:
            controller(None, None, ticks=0)
        except Exception as error:
            return getattr(error, "controller", controller)
    return controller
