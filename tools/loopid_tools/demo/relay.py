"""Relay autotuning, the usual rival. It runs on MicroPython too.

A `plant` here is anything with `dt`, `limits`, `band` and the gain's `sign`.
"""

from math import pi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def clip(x: float, low: float, high: float) -> float:
    return low if x < low else high if x > high else x


class FixedPid:
    """As in Klipper: the integral is bounded, and stands still while the output is at a limit."""

    state = "identifying"
    gains = (0.0, 0.0, 0.0)

    def __init__(self, plant: "Any") -> None:
        self.plant = plant
        self.integral = self.slope = 0.0
        self.last: float | None = None

    def step(self, setpoint: float, y: float) -> float:
        if self.state != "tuned":
            return self.experiment(setpoint, y)
        (kp, ki, kd), (low, high), dt = self.gains, self.plant.limits, self.plant.dt
        rate = 0 if self.last is None else (y - self.last) / dt
        self.slope += (rate - self.slope) * min(1, dt / max(2, kd / kp / 8))
        self.last = y
        integral = clip(self.integral + ki * (setpoint - y) * dt, low, high)
        u = kp * (setpoint - y) + integral - kd * self.slope
        if low <= u <= high:
            self.integral = integral
        return clip(u, low, high)

    def experiment(self, setpoint: float, y: float) -> float:
        """u while there are no gains."""
        raise NotImplementedError


class Relay(FixedPid):
    """As Marlin's M303: five cycles at the set-point with an adapting bias, then Ziegler-Nichols.

    It is told the gain's sign, and has half the band as hysteresis.
    """

    def __init__(self, plant: "Any") -> None:
        super().__init__(plant)
        self.up: bool | None = None
        self.edges: list[float] = []
        self.t, self.bias, self.top, self.bottom = 0.0, sum(plant.limits) / 2, -1e9, 1e9

    def experiment(self, setpoint: float, y: float) -> float:
        plant = self.plant
        (low, high), error = plant.limits, (setpoint - y) * plant.sign
        depth = min(high - self.bias, self.bias - low)
        self.t += plant.dt
        self.top, self.bottom = max(self.top, y), min(self.bottom, y)
        if self.up is None:
            self.up = error > 0
        elif (error < -plant.band / 2) if self.up else (error > plant.band / 2):
            self.up = not self.up
            self.edges.append(self.t)
            if len(self.edges) > 2 and len(self.edges) % 2:
                a, b, c = self.edges[-3:]
                if len(self.edges) == 11:
                    kp = plant.sign * 0.6 * 8 * depth / pi / (self.top - self.bottom)
                    self.gains = (kp, 2 * kp / (c - a), kp * (c - a) / 8)
                    self.state, self.integral = "tuned", self.bias
                shift = depth * (a + c - 2 * b) / (c - a) * (-1 if self.up else 1)
                edge = 0.08 * (high - low)
                self.bias = clip(self.bias + shift, low + edge, high - edge)
                self.top, self.bottom = y, y
        return self.bias + (depth if self.up else -depth)
