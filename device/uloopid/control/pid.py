"""A PID controller for real actuators."""

from uloopid import _backend
from uloopid.kernels.pid_layout import (
    HIGH,
    INTEGRAL,
    KD,
    KI,
    KICK,
    KP,
    LAST_READING,
    LAST_SETPOINT,
    LOW,
    OUTPUT,
    PID_FLOATS,
    PID_INTS,
    SAFE,
    SLOPE,
    SMOOTHING,
    STARTED,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernels.types import Floats, Ints

    Gains = tuple[float, float, float]

# The derivative passes two low-pass stages, each this much faster than the derivative time.
_FILTER_RATIO = 10


def filter_time(kp: float, ki: float, kd: float) -> float:
    """The time constant of each stage of the derivative's filter."""
    # Where kp is small, as for a resonant plant, the derivative takes over from the integral.
    times = ([abs(kd / kp)] if kp else []) + ([abs(kd / ki) ** 0.5] if ki else [])
    return min(times) / _FILTER_RATIO if times else 0.0


def sample_time(dt: "Any") -> float:
    if not 1e-9 <= dt <= 1e9:
        raise ValueError("dt must be a positive number of seconds")
    return float(dt)


def interval(name: str, pair: "Any") -> "tuple[float, float]":
    """(low, high), where None or an infinity leaves that side open."""
    try:
        low, high = (None, None) if pair is None else pair
        low = -1e30 if low is None or low < -1e30 else low
        high = 1e30 if high is None or high > 1e30 else high
        if low < high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise ValueError("%s must be (low, high), with low below high" % name)


def _store_inward(f: "Floats", slot: int, limit: float, inward: int) -> None:
    """Rounding a limit to float32 must not widen it."""
    f[slot] = float(limit)
    if (float(f[slot]) - limit) * inward < 0:
        f[slot] = limit + inward * abs(limit) * 6e-8


class Controller:
    """What `PID` and `SelfTuningPID` share: the state of kernels/pid.py, and its settings."""

    def __init__(
        self, dt: float, limits: "Any", safe_output: "float | None", floats: int, ints: int
    ) -> None:
        self.dt = sample_time(dt)
        self.limits = low, high = interval("limits", limits)
        if safe_output is None:
            safe_output = min(max(0.0, low), high)
        elif not low <= safe_output <= high:
            raise ValueError("safe_output must be within the limits")
        self.safe_output = safe_output
        self._f: Floats = _backend.floats(floats)
        self._k: Ints = _backend.ints(ints)
        f = self._f
        _store_inward(f, LOW, low, 1)
        _store_inward(f, HIGH, high, -1)
        f[SAFE] = min(max(float(safe_output), f[LOW]), f[HIGH])
        self._start_from(f[SAFE])

    def _start_from(self, u: float) -> None:
        f = self._f
        f[OUTPUT] = f[INTEGRAL] = min(max(float(u), f[LOW]), f[HIGH])
        self._k[STARTED] = 0

    def _apply(self, gains: "Gains", weight: float) -> None:
        """Change the gains, moving the integral so that the output does not jump."""
        try:
            usable = len(gains) == 3 and sum(abs(gain) for gain in gains) < 1e20
        except TypeError:
            usable = False
        if not usable:
            raise ValueError("gains must be three finite numbers: kp, ki, kd")
        kp, ki, kd = gains[0], gains[1] * self.dt, gains[2] / self.dt
        f = self._f
        if self._k[STARTED]:
            error = f[LAST_SETPOINT] - f[LAST_READING]
            f[INTEGRAL] += (f[KP] - kp) * error - (f[KD] - kd) * f[SLOPE]
        f[KP] = float(kp)
        f[KI] = ki
        f[KD] = kd
        f[SMOOTHING] = 1 / (1 + filter_time(kp, ki, kd))
        f[KICK] = kp * (1.0 - weight)


class PID(Controller):
    """u = kp e + ki (integral of e) - kd dy/dt, within `limits`, with time in seconds.

        pid = PID(kp=2.0, ki=0.5, kd=0.1, dt=0.01, limits=(0, 1))
        u = pid.step(setpoint, y)  # on every tick
        pid.gains = (3.0, 0.8, 0.1)  # at any time, without a bump

    The gains are negative for a plant whose output falls as u rises. A `setpoint_weight` under 1
    softens the answer to set-point changes alone. The output is held through 25 NaN readings in a
    row; then it is `safe_output` (by default the u nearest 0) until readings return.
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
    ) -> None:
        super().__init__(dt, limits, safe_output, PID_FLOATS, PID_INTS)
        if not 0 <= setpoint_weight <= 1:
            raise ValueError("setpoint_weight must be from 0 to 1")
        self._weight = setpoint_weight
        self._step = _backend.kernels("pid").step
        self.gains = (kp, ki, kd)

    @property
    def gains(self) -> "Gains":
        """(kp, ki, kd)."""
        return self._gains

    @gains.setter
    def gains(self, gains: "Gains") -> None:
        self._apply(gains, self._weight)
        self._gains = (gains[0], gains[1], gains[2])

    def step(self, setpoint: float, y: float) -> float:
        """The output for this tick."""
        f = self._f
        self._step(f, self._k, setpoint, y)
        return f[OUTPUT]

    def reset(self, u: "float | None" = None) -> None:
        """Forget the past, and start from the output `u`, as when taking over from manual."""
        self._start_from(self.safe_output if u is None else u)
