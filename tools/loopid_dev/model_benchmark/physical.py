"""ProcessModel beside a plain PI or PID, on the physical plants."""

from math import pi

from loopid_dev.model_benchmark.audit import Audit
from loopid_dev.plants import motion, thermal
from loopid_dev.plants.motion_rivals import Pid
from loopid_dev.plants.plant import clip
from uloopid import ProcessModel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

SPEEDS = (motion.N20, motion.N20Fine, motion.TT, motion.Flywheel)
POSITIONS = (motion.Servo, motion.Arm, motion.BallBeam, motion.Balancer)
_LAPS = 4
_POSITION_GAINS = {motion.Servo: (0.02, 0.02, 0.0005), motion.Arm: (0.012, 0.03, 0.0012)}


def _learn(plant: "Any", pid: Pid) -> ProcessModel:
    model = ProcessModel()
    for setpoint in plant.setpoints * _LAPS:
        for _ in range(int(plant.hold / plant.dt)):
            y = plant.read()
            u = pid.step(setpoint, y)
            model.update(u, y)
            plant.step(u)
    return model


def _volts(motor: "Any") -> float:
    """For each unit of u beyond the dead band."""
    return motor.volts / (1 - motor.dead_band)


def speed(kind: "Any", seed: int) -> "list[float] | None":
    """The learned kS, kV and kA over the true ones; None if it is not ready."""
    motor = kind(seed)
    kV, kA = (k / _volts(motor) / motion.RPM for k in (motor.kV, motor.kA))
    truth = (motor.dead_band + motor.kS / _volts(motor), kV, kA)
    model = _learn(motor, Pid(motor, 1.5 * kV, 1.5 * kV * kV / kA))
    learned = model.feedforward(motor.dt) if model.ready else None
    return learned and [learned[i] / truth[i] for i in range(3)]


def position(kind: "Any", seed: int) -> "list[float] | None":
    """The learned acceleration for each unit of u, over the true one; None if it is not ready."""
    plant = kind(seed)
    if kind is motion.BallBeam:
        truth = 7007 * pi / 180
    elif kind is motion.Balancer:
        truth = 180 / pi / 0.15
    else:
        truth = _volts(plant) / plant.kA * 180 / pi
    model = _learn(plant, Pid(plant, *(_POSITION_GAINS.get(kind) or plant.gains)))
    kA = model.feedforward(plant.dt)[2] if model.ready else 0
    return [1 / (kA * truth)] if kA else None


class _Pi:
    """Skogestad's PI for a plant's steepest tangent, detuned twofold."""

    def __init__(self, plant: thermal.Thermal, response: "list[float]") -> None:
        slope, at = max((abs(response[i + 1] - response[i]), i) for i in range(len(response) - 1))
        delay = at - abs(response[at]) / slope + 2
        self.kp = plant.sign / (4 * delay * slope)
        self.ki = self.kp / min(16 * delay, abs(response[-1]) / slope)
        self.limits, self.integral = plant.limits, 0.0

    def step(self, error: float) -> float:
        wanted = self.kp * error + self.integral
        u = clip(wanted, *self.limits)
        if u == wanted:
            self.integral += self.ki * error
        return u


def local_response(kind: "Any") -> "list[float]":
    """The sensor's answer to a small step, from rest at the set-point, for three of its lags."""
    ticks = int(3 * kind.lag / kind.dt)
    low, high = kind.limits
    for _ in range(12):
        u = (low + high) / 2
        plant = kind(1, initial=kind.setpoint, window=0)
        for _ in range(2 * ticks):
            plant.step(u)
        low, high = (u, high) if (plant.y - kind.setpoint) * kind.sign < 0 else (low, u)
    start, response = plant.sensor, []
    for _ in range(ticks):
        response.append(plant.sensor - start)
        plant.step(u + 1)
    return response


def heating(kind: "Any", seed: int, truth: "list[float]") -> Audit:
    """From cold to the set-point, and then steps about it of up to 8% of that way."""
    plant = kind(seed)
    pi = _Pi(plant, truth)

    def rows() -> "Iterator[tuple[float, float]]":
        way = plant.setpoint - plant.y
        for share in (0, 0, 0.08, -0.04, 0.05, -0.08, 0.02, 0.08, -0.05, 0.04, -0.06, 0):
            for _ in range(int(2 * plant.lag / plant.dt)):
                y = plant.read()
                u = pi.step(plant.setpoint + share * way - y)
                yield u, y
                plant.step(u)

    return Audit(truth).feed(rows())
