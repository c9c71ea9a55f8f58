"""A PID controller for real actuators, and what it shares with the self-tuning one."""

from uloopid.control.feedback import (
    AUTOMATIC,
    BEYOND,
    BLIND,
    FAR,
    LARGEST,
    OFF,
    OPEN,
    TRIPPED,
    Loop,
    regulate,
    start_from,
    step,
    take,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Gains = tuple[float, float, float]

_STATES = ("running", "manual", "running", "off", "failed", "running", "failed")  # by mode
_LARGEST_SAVED = 1e20  # of a gain or anything else: beyond it, or NaN, a loop could not carry on


def sample_time(dt: "Any") -> float:
    if not 1e-9 <= dt <= 1e9:
        raise ValueError("dt must be a positive number of seconds")
    return float(dt)


def interval(name: str, pair: "Any") -> "tuple[float, float]":
    """(low, high), where None or an infinity leaves that side open."""
    try:
        low, high = (None, None) if pair is None else pair
        low = -OPEN if low is None or low < -OPEN else low
        high = OPEN if high is None or high > OPEN else high
        if low < high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise ValueError("%s must be (low, high), with low below high" % name)


class Kept:
    """What a controller saves. The gains are in seconds."""

    dt: float = 0.0
    kp: float = 0.0
    ki: float = 0.0
    kd: float = 0.0
    integral: float = 0.0
    tripped: bool = False


class NoTime(ValueError):
    """From `step`. It names the controller, which run_loop cannot get from a bound method."""

    controller: "Controller"


def _gain(index: int) -> "Any":
    def change(self: "Controller", value: float) -> None:
        gains = list(self.gains or ())
        gains[index : index + 1] = [value]
        self.gains = gains

    return property(lambda self: self.gains and self.gains[index], change)


class Controller:
    """The settings of `PID` and `SelfTuningPID`. Each acts from the next tick, or is read-only."""

    state: "Any"

    def __init__(
        self,
        dt: float,
        limits: "Any",
        safe_output: "float | None",
        wrap: "float | None",
        y_limits: "Any",
    ) -> None:
        if wrap is not None and not 0 < wrap < LARGEST:
            raise ValueError("wrap must be one turn, such as 360")
        self._loop: Loop = Loop()
        self._dt = sample_time(dt)
        self._wrap = wrap
        self._loop.wrap = float(wrap or 0)
        self._origin = 0
        self._gains: Gains | None = None
        self._manual: float | None = None
        self._limit(limits, safe_output)
        self.y_limits = y_limits
        self._restart(None)

    dt = property(lambda self: self._dt)
    wrap = property(lambda self: self._wrap)
    kp, ki, kd = _gain(0), _gain(1), _gain(2)

    @property
    def limits(self) -> "Any":
        """(low, high) of u."""
        return self._limits

    @limits.setter
    def limits(self, limits: "Any") -> None:
        self._limit(limits, self._chosen_safe)

    @property
    def safe_output(self) -> "Any":
        """u when off or stopped. Unless it is set, the u nearest 0."""
        return self._safe

    @safe_output.setter
    def safe_output(self, u: "float | None") -> None:
        self._limit(self._limits, u)

    @property
    def y_limits(self) -> "Any":
        """(low, high) of the readings, or None."""
        return self._y_limits

    @y_limits.setter
    def y_limits(self, y_limits: "Any") -> None:
        self._y_range = interval("y_limits", y_limits)
        self._y_limits = None if y_limits is None else tuple(y_limits)
        self._loop.margin = -1.0
        self._move_origin(0)

    @property
    def manual(self) -> "float | None":
        """u, until this is None again."""
        return self._manual

    @manual.setter
    def manual(self, u: "float | None") -> None:
        if u is not None:
            self._loop.manual = float(_within("manual", u, self._limits))
        self._loop.in_manual = u is not None
        self._manual = u

    @property
    def gains(self) -> "Any":
        """(kp, ki, kd), with time in seconds."""
        return self._gains

    @gains.setter
    def gains(self, gains: "Any") -> None:
        self._set_gains(gains)

    @property
    def setpoint_weight(self) -> float:
        """The share of kp that a set-point change sees."""
        return self._loop.law.weight

    @setpoint_weight.setter
    def setpoint_weight(self, weight: float) -> None:
        self._loop.law.weight = float(_within("setpoint_weight", weight, (0, 1)))

    @property
    def accepted(self) -> bool:
        """Whether the last reading was there and within `y_limits`, and so fit to learn from."""
        return self._loop.fresh

    @property
    def resting(self) -> bool:
        """Whether the last u was the safe output because the loop is off or stopped."""
        loop = self._loop
        return loop.mode >= OFF or (self.state == "failed" and loop.u == loop.safe)

    def skip(self, ticks: int) -> None:
        """Let `ticks` pass with u held, besides those that the next `step` counts."""
        self._loop.skipped += ticks

    def _set_gains(self, gains: "Any") -> None:
        try:
            usable = len(gains) == 3 and all(abs(gain) < _LARGEST_SAVED for gain in gains)
        except TypeError:
            usable = False
        if not usable:
            raise ValueError("gains must be three finite numbers: kp, ki, kd")
        loop = self._loop
        loop.law.kp = float(gains[0])
        loop.law.ki = gains[1] * self._dt
        loop.law.kd = gains[2] / self._dt
        loop.law.changed = True
        self._gains = tuple(gains)

    def _limit(self, limits: "Any", safe_output: "float | None") -> None:
        low, high = limits = interval("limits", limits)
        rest = safe = min(max(0.0, low), high)
        if safe_output is not None:
            safe = _within("safe_output", safe_output, limits)
            if rest and low < safe < high:
                rest = safe  # a neutral, such as a servo's 1500 us, is this actuator's zero
        self._limits, self._safe, self._chosen_safe = limits, safe, safe_output
        loop = self._loop
        loop.low = float(low)
        loop.high = float(high)
        # Rounding a limit to float32 must not widen it.
        if float(loop.low) < low:
            loop.low = low + abs(low) * 6e-8
        if float(loop.high) > high:
            loop.high = high - abs(high) * 6e-8
        loop.safe = min(max(float(safe), loop.low), loop.high)
        loop.rest = float(rest)
        loop.law.changed = True

    def _restart(self, u: "float | None") -> None:
        """Forget the past, a trip included."""
        loop = self._loop
        if u is not None and not abs(u) < OPEN:
            raise ValueError("u must be finite")
        loop.u = loop.safe if u is None else float(u)
        loop.mode = AUTOMATIC
        start_from(loop, loop.rest if u is None else u)

    def _take(self, setpoint: "Any", y: "Any", feedforward: float, ticks: int) -> bool:
        """Begin a tick. True if the controller is to set u; otherwise u is set already."""
        if setpoint is None or not take(self._loop, setpoint, y, feedforward, ticks):
            self._prepare(setpoint, y, feedforward, ticks)
        return self._loop.mode == AUTOMATIC

    def _prepare(self, setpoint: "Any", y: "Any", feedforward: float, ticks: int) -> None:
        """What a kernel cannot do: tell None from NaN, and subtract large counts exactly."""
        if ticks < 1:
            error = NoTime("ticks must be 1 or more")
            error.controller = self
            raise error
        if isinstance(y, int):
            low, high = self._y_range
            if self._wrap:
                setpoint, y = setpoint and setpoint % self._wrap, y % self._wrap
            elif FAR <= abs(y - self._origin) < LARGEST and low <= y <= high:
                self._move_origin(y - self._origin)
        setpoint = None if setpoint is None else setpoint - self._origin
        y = None if y is None else y - self._origin
        self._loop.off = setpoint is None
        self._loop.prepared = True
        take(self._loop, setpoint, y, feedforward, ticks)

    def _move_origin(self, by: int) -> None:
        self._origin += by
        loop = self._loop
        loop.y_low = float(self._y_range[0] - self._origin)
        loop.y_high = float(self._y_range[1] - self._origin)
        loop.far = self._origin != 0
        loop.pending_shift += float(by)

    def _save(self, kind: str, records: "tuple[Any, ...]" = ()) -> bytes:
        from uloopid.runtime.saved_state import save

        kept, law = Kept(), self._loop.law
        kp, ki, kd = self.gains or (0, 0, 0)
        kept.dt, kept.kp, kept.ki, kept.kd = self._dt, float(kp), float(ki), float(kd)
        low, high = self._limits
        kept.integral = float(min(max(low - law.feedforward, law.integral), high - law.feedforward))
        kept.tripped = self._loop.mode == TRIPPED
        return save(kind, (kept,) + records)

    def _restore(
        self, data: bytes, kind: str, records: "tuple[Any, ...]" = (), fixed: str = ""
    ) -> None:
        from uloopid.runtime.saved_state import restore

        kept = Kept()
        kept.dt = self._dt
        restore(data, kind, (kept,) + records, fixed, largest=_LARGEST_SAVED)
        self._set_gains((kept.kp, kept.ki, kept.kd))
        self._restart(None)
        self._loop.law.integral = kept.integral
        if kept.tripped:
            self._loop.mode = TRIPPED

    def _hindrance(self) -> str:
        """Why the guard has made u safe, or ""."""
        mode = self._loop.mode
        if mode == BLIND:
            return "y or the set-point is NaN or infinite"
        return "y left y_limits" if mode >= BEYOND else ""


def _within(name: str, value: "Any", limits: "tuple[float, float]") -> "Any":
    try:
        if limits[0] <= value <= limits[1]:
            return value
    except TypeError:
        pass
    raise ValueError("%s must be from %g to %g" % (name, limits[0], limits[1]))


class PID(Controller):
    """u = kp e + ki (integral of e) - kd dy/dt + feedforward, within `limits`. Time is in seconds.

        pid = PID(kp=2.0, ki=0.5, kd=0.1, dt=0.01, limits=(0, 1))
        u = pid.step(setpoint, y)  # on every tick
        pid.gains = (3.0, 0.8, 0.1)  # at any time, without a bump

    The gains are negative for a plant whose output falls as u rises. A `setpoint_weight` under 1
    softens the answer to set-point changes alone. `wrap` is one turn, where y is an angle. A
    reading beyond `y_limits` gives `safe_output`, and three in a row stop it until `reset()`.
    """

    def __init__(
        self,
        kp: float,
        ki: float,
        kd: float,
        dt: float,
        limits: "Any" = None,
        setpoint_weight: float = 1.0,
        safe_output: "float | None" = None,
        wrap: "float | None" = None,
        y_limits: "Any" = None,
    ) -> None:
        super().__init__(dt, limits, safe_output, wrap, y_limits)
        self.setpoint_weight = setpoint_weight
        self.gains = (kp, ki, kd)

    @property
    def state(self) -> str:
        """One of "running", "manual", "off" and "failed"."""
        return _STATES[self._loop.mode]

    reason = property(Controller._hindrance)

    def step(
        self, setpoint: "float | None", y: "Any", feedforward: float = 0, ticks: int = 1
    ) -> float:
        """The output, `ticks` after the last. A set-point of None is off; a y of None, missing."""
        if setpoint is None or not step(self._loop, setpoint, y, feedforward, ticks):
            self._prepare(setpoint, y, feedforward, ticks)
            if self._loop.mode == AUTOMATIC:
                regulate(self._loop)
        return self._loop.u

    def reset(self, u: "float | None" = None) -> None:
        """Forget the past, a stop included, and start the integral at `u`."""
        self._restart(u)

    def save(self) -> bytes:
        """The gains, the integral, and whether it has stopped."""
        return self._save("PID")

    def restore(self, data: bytes) -> None:
        """Carry on from `save()`. Damaged or foreign data raise ValueError, and change nothing."""
        self._restore(data, "PID")
