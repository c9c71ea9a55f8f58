"""Relay autotuning, after Astrom and Hagglund. This file runs on MicroPython as well."""

from math import pi

_SKIPPED = 2  # periods, while the oscillation builds
_MEASURED = 4


class Relay:
    """Switches the output between its limits until it knows the ultimate gain and period.

    It is told what `SelfTuningPID` must find out: the sign of the gain, and the sensor's noise.
    """

    def __init__(self, limits: "tuple[float, float]", sign: int, hysteresis: float) -> None:
        self._limits = limits
        self._sign = sign
        self._hysteresis = hysteresis
        self._up = True
        self._ticks = 0
        self._low = self._high = 0.0
        self._periods: list[tuple[int, float]] = []

    def step(self, setpoint: float, y: float) -> float:
        error = (setpoint - y) * self._sign
        self._ticks += 1
        self._low, self._high = min(self._low, error), max(self._high, error)
        if error < -self._hysteresis:
            self._up = False
        elif error > self._hysteresis and not self._up:
            self._up = True
            self._periods.append((self._ticks, (self._high - self._low) / 2))
            self._ticks = 0
            self._low = self._high = 0.0
        return self._limits[self._up]

    def done(self) -> bool:
        return len(self._periods) >= _SKIPPED + _MEASURED

    def gains(self, dt: float, derivative: bool) -> "tuple[float, float, float]":
        """Ziegler and Nichols's PID, or their PI."""
        periods = self._periods[-_MEASURED:]
        period = dt * sum(ticks for ticks, _ in periods) / _MEASURED
        amplitude = sum(size for _, size in periods) / _MEASURED
        ultimate = self._sign * 2 * (self._limits[1] - self._limits[0]) / (pi * amplitude)
        if derivative:
            return 0.6 * ultimate, 1.2 * ultimate / period, 0.075 * ultimate * period
        return 0.45 * ultimate, 0.54 * ultimate / period, 0.0
