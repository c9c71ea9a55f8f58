"""Trials on the linear families, most with a mishap. This file runs on MicroPython as well."""

from math import sin

from loopid_dev.plants.family_plant import FamilyPlant
from uloopid import SelfTuningPID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Result = dict[str, Any]

_NAN = float("nan")


class Trial:
    """A loop on its plant, counting how often it goes back to identifying."""

    def __init__(self, case: "dict[str, Any]", y_limits: "Any" = None) -> None:
        self.case = case
        self.plant = FamilyPlant(case)
        self.loop = SelfTuningPID(case["dt"], case["limits"], case["gains"], y_limits)
        self.setpoint, self.other = case["setpoints"]
        self.retunes = 0

    def settle(self) -> "Trial":
        self.plant.tune(self.loop, self.setpoint)
        self.run(self.plant.horizon)
        return self

    def step(self, setpoint: float, y: float) -> float:
        tuned = self.loop.state == "tuned"
        u = self.loop.step(setpoint, y)
        self.retunes += tuned and self.loop.state == "identifying"
        return u

    def run(self, ticks: int, until: "Any" = None) -> "list[float]":
        return self.plant.run(self, self.setpoint, ticks, until)

    def swap(self) -> None:
        self.setpoint, self.other = self.other, self.setpoint

    def finish(self, step_test: bool = True, **result: "Any") -> "Result":
        loop, plant = self.loop, self.plant
        if step_test:
            plant.tune(loop, self.setpoint)
            result.update(plant.step_test(self, self.setpoint, self.other))
        result.update(state=loop.state, reason=loop.reason, gains=loop.gains, retunes=self.retunes)
        result.update(strayed=plant.strayed, safe=plant.u == loop.safe_output, gain=plant.gain)
        return result


def plain(case: "dict[str, Any]") -> "Result":
    trial = Trial(case)
    ticks = trial.plant.tune(trial.loop, trial.setpoint)
    return trial.finish(ticks=ticks, first_gains=trial.loop.gains)


def gain_changes(case: "dict[str, Any]", factor: float, steps: int) -> "Result":
    """The gain changes; then the set-point takes `steps` steps before the one that is scored."""
    trial = Trial(case)
    if factor < 1:
        # Set-points that the weaker plant can still reach.
        trial.setpoint, trial.other = [
            case["offset"] + factor * (y - case["offset"]) for y in case["setpoints"]
        ]
    trial.settle()
    trial.plant.gain *= factor
    trial.run(2 * trial.plant.horizon)
    for _ in range(steps):
        trial.swap()
        trial.run(2 * trial.plant.horizon)
    return trial.finish()


def sensor_lost(case: "dict[str, Any]", when: str, how: str) -> "Result":
    """`when` is "start", "identifying", "tuned" or "stepping", which is tuned with a busy
    set-point. The reading is `how`: "frozen", "ambient", "fading" to that, or "wandering"."""
    trial = Trial(case)
    plant, loop = trial.plant, trial.loop
    ambient = plant.y
    if when == "identifying":
        trial.run(100)
    elif when != "start":
        trial.settle()
    last = [plant.y, 0]

    def sensor(_: float) -> float:
        if how == "frozen":
            return last[0]
        last[1] += 1
        jitter = 1.4 * case["noise"] * sin(last[1] ** 2)
        if how == "wandering":
            last[0] += (ambient - last[0]) / 2000 + 0.3 * jitter
        else:
            last[0] += (ambient - last[0]) / (1 if how == "ambient" else case["time"])
        return last[0] + 1.4 * case["noise"] * sin(2 * last[1] ** 2)

    def stopped() -> bool:
        return loop.state == "failed" and "sensor" in loop.reason and plant.u == loop.safe_output

    plant.sensor = sensor
    start = plant.ticks
    # A frozen reading at the set-point asks for no drive, so the set-point moves at least once.
    trial.swap()
    while not stopped() and plant.ticks - start < 100_000:
        trial.run(int(2 * case["time"]), stopped)
        if when == "stepping":
            trial.swap()
    ticks = plant.ticks - start
    trial.run(50)
    return trial.finish(False, ticks=ticks)


def restless(case: "dict[str, Any]") -> "Result":
    """The set-point never rests, and the load changes while the plant is being identified."""
    trial = Trial(case)
    for i in range(40):
        if i == 3:
            trial.plant.load += case["load"] / 2
        trial.swap()
        trial.run(60 + int(case["time"] * (1 + i % 3)))
    return trial.finish()


def bad_readings(case: "dict[str, Any]", spikes: bool) -> "Result":
    """One reading in 20 is NaN, with an outage of 300 once tuned; or one in 200 is far off."""
    trial = Trial(case)
    count = [0]

    def sensor(y: float) -> float:
        count[0] += 1
        draw = count[0] * count[0] * 7919 % 1009
        if spikes:
            return y + 50 * case["noise"] if count[0] % 200 == 57 else y
        return _NAN if draw < 50 else y

    trial.plant.sensor = sensor
    trial.settle()
    trial.plant.sensor = lambda y: _NAN
    trial.run(300)
    safe = trial.plant.u == trial.loop.safe_output
    trial.plant.sensor = sensor
    trial.run(10)
    return trial.finish(safe_in_outage=safe)


def long_hold(case: "dict[str, Any]", ticks: int, wander: float) -> "Result":
    """At one set-point, under a load that wanders by this share of the output's span."""
    trial = Trial(case).settle()
    size = wander * (case["limits"][1] - case["limits"][0])
    base = trial.plant.load
    stretch = int(case["time"]) if wander else 1000
    worst = 0.0
    for i in range(ticks // stretch):
        trial.plant.load = base + size * (sin(0.05 * i) + sin(0.31 * i) + sin(i * i)) / 3
        worst = max([worst] + [abs(y - trial.setpoint) for y in trial.run(stretch)])
    trial.plant.load = base
    trial.run(trial.plant.horizon)
    return trial.finish(worst=worst / abs(trial.setpoint - trial.other))


def overpowered(case: "dict[str, Any]", by_load: bool) -> "Result":
    """For a long while, the set-point or the load is more than the drive can meet."""
    trial = Trial(case).settle()
    plant, setpoint = trial.plant, trial.setpoint
    span = case["limits"][1] - case["limits"][0]
    direction = 1 if case["seed"] % 2 else -1
    if by_load:
        plant.load -= direction * span
    else:
        trial.setpoint += direction * 1.5 * span * case["gain"]
    trial.run(4 * plant.horizon)
    plant.load, trial.setpoint = -case["balance"], setpoint
    return trial.finish()


def narrow_y_limits(case: "dict[str, Any]") -> "Result":
    """y may go only a little beyond where it starts and the two set-points."""
    ends = [case["start"] + case["offset"]] + case["setpoints"]
    room = 0.15 * abs(case["gain"]) * (case["limits"][1] - case["limits"][0])
    return Trial(case, (min(ends) - room, max(ends) + room)).finish()
