"""The usual ways to tune a thermal plant. Each has `step(setpoint, y)` and a `state`."""

from math import pi

from loopid_dev.plants.plant import clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopid_dev.plants.thermal import Hotend, Thermal


class FixedPid:
    """As in Klipper: the integral is bounded, and stands still while the output is at a limit."""

    state = "identifying"
    gains = (0.0, 0.0, 0.0)

    def __init__(self, plant: "Thermal") -> None:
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

    def __init__(self, plant: "Thermal") -> None:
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


class Simc(FixedPid):
    """A full-drive step for 60% of the way, its steepest tangent, and Skogestad's PI rule for a
    lag-dominant plant with tau_c = theta. It is told the gain's sign."""

    def __init__(self, plant: "Thermal") -> None:
        super().__init__(plant)
        self.log: list[float] = []

    def experiment(self, setpoint: float, y: float) -> float:
        log, dt = self.log, self.plant.dt
        log.append(y)
        way = 1 if setpoint > log[0] else -1
        u = self.plant.limits[1 if way * self.plant.sign > 0 else 0]
        if (y - log[0]) / (setpoint - log[0]) > 0.6:
            n = max(2, min(len(log) // 5, 60))
            rise, i = max((way * (log[i + n] - log[i]), i) for i in range(len(log) - n))
            slope = way * rise / n / dt
            theta = max(i * dt - (log[i] - log[0]) / slope, 2 * dt)
            kp = u / slope / (2 * theta)
            self.gains, self.state = (kp, kp / (8 * theta), 0.0), "tuned"
        return u


class HotendMpc:
    """After Marlin's MPC: a block-and-sensor model that is told the fan and the filament.

    It is given the plant's constants, so its own autotune (M306 T) is not simulated.
    """

    state = "tuned"

    def __init__(self, plant: "Hotend") -> None:
        self.plant, self.watts = plant, 0.0
        self.block = self.sensor = plant.sensor
        self.air = min(plant.sensor, 30)

    def step(self, setpoint: float, y: float) -> float:
        dt, loss = self.plant.dt, self.plant.loss()
        change = (self.watts - loss * (self.block - self.air)) * dt / 16.7
        self.block += change
        self.sensor += 0.22 * (self.block - self.sensor) * dt
        miss = 0.5 * (y - self.sensor)
        self.block += miss
        self.sensor += miss
        if 0 < self.watts < 40 or abs(change + miss) < 0.5 * dt:
            self.air += max(miss, dt) if miss > 0 else min(miss, -dt)
        self.watts = clip((setpoint - self.block) * 16.7 / 2 + loss * (setpoint - self.air), 0, 40)
        return self.watts * 2.5
