"""The usual ways to tune a thermal plant. Each has `step(setpoint, y)` and a `state`."""

from loopid_tools.demo.relay import FixedPid, clip
from loopid_tools.demo.relay import Relay as Relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopid_dev.plants.thermal import Hotend, Thermal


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
