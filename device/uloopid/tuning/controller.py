"""The base of the tuner that runs on kernels/pid.py."""

from uloopid import _backend
from uloopid.control.pid import filter_time, interval, sample_time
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
