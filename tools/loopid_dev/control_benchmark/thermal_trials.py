"""Trials on the thermal plants, judged on the true y. This file runs on MicroPython as well."""

from loopid_dev.plants import thermal, thermal_rivals
from loopid_dev.plants.catalogue import find
from uloopid import PID, SelfTuningPID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Result = dict[str, Any]


class Run:
    """A controller on a plant. `tuner` names a rival, or is "ours" or "guarded", with y_limits."""

    def __init__(self, name: str, seed: int, tuner: str, hot: bool = False) -> None:
        kind = find(name)
        self.plant: thermal.Thermal = kind(seed, initial=kind.setpoint if hot else None)
        self.tuner = tuner
        self.loop = self.controller()
        self.way = 1 if kind.setpoint > kind.ambient else -1
        self.sensor: Callable[[float], float] = lambda y: y
        self.powered = True
        self.u = 0.0

    def controller(self, **settings: "Any") -> "Any":
        plant = self.plant
        if hasattr(thermal_rivals, self.tuner):
            return getattr(thermal_rivals, self.tuner)(plant)
        y_limits = plant.y_limits if self.tuner == "guarded" else None
        return SelfTuningPID(plant.dt, plant.limits, y_limits=y_limits, **settings)

    def go(self, seconds: float, setpoint: "Callable[[float], float] | None" = None) -> "Result":
        """`beyond` is past the set-point, seen from the ambient. `drive` is seconds at full."""
        plant, loop = self.plant, self.loop
        settling = beyond = short = error = drive = 0.0
        states = [loop.state]
        for tick in range(int(seconds / plant.dt)):
            target = setpoint(tick * plant.dt) if setpoint else plant.setpoint
            self.u = loop.step(target, self.sensor(plant.read()))
            plant.step(self.u if self.powered else 0.0)
            miss = self.way * (plant.y - target)
            if abs(miss) > plant.band:
                settling = (tick + 1) * plant.dt
            beyond, short = max(beyond, miss), max(short, -miss)
            error += abs(miss) * plant.dt
            drive += abs(self.u) * plant.dt / 100
            if loop.state != states[-1]:
                states.append(loop.state)
        return {
            "settling": settling,
            "beyond": beyond,
            "short": short,
            "error": error,
            "drive": drive,
            "states": states,
            "gains": getattr(loop, "gains", None),
            "u": self.u,
        }

    def warm(self) -> "Run":
        self.go(self.plant.t_load / 2)
        return self

    def rest(self) -> None:
        """Until the plant is cold. A rival, which cannot be switched off, is only paused."""
        plant = self.plant
        for _ in range(int(6 * plant.lag / plant.dt)):
            y = plant.read()
            plant.step(0.0 if hasattr(thermal_rivals, self.tuner) else self.loop.step(None, y))


def limit(name: str) -> float:
    """The seconds in which full drive first brings y within the band."""
    plant = find(name)()
    way = 1 if plant.setpoint > plant.y else -1
    ticks = 0
    while way * (plant.setpoint - plant.y) > plant.band:
        plant.step(plant.limits[way * plant.sign > 0])
        ticks += 1
    return ticks * plant.dt


def cold_start(name: str, seed: int, tuner: str) -> "Result":
    """From cold to the set-point, and then the plant's load."""
    run = Run(name, seed, tuner)
    result = run.go(run.plant.t_load)
    run.plant.load = 1
    result["load"] = run.go(run.plant.t_end - run.plant.t_load)
    return result


def hot_start(name: str, seed: int, tuner: str) -> "Result":
    run = Run(name, seed, tuner, hot=True)
    return run.go(run.plant.t_load / 2)


def restored(name: str, seed: int, tuner: str, hot: bool) -> "Result":
    """A restored loop beside the one that saved it; and its gains alone, in both controllers."""
    result = {}
    for label in ("saver", "restored"):
        run = Run(name, seed, tuner).warm()
        plant, gains, data = run.plant, run.loop.gains, run.loop.save()
        if not hot:
            run.rest()
        if label == "restored":
            run.loop = run.controller()
            run.loop.restore(data)
        result[label] = run.go(plant.t_load / 4)
    for label in ("gains", "plain"):
        run = Run(name, seed, tuner, hot)
        run.loop = run.controller(gains=gains)
        if label == "plain":
            run.loop = PID(gains[0], gains[1], gains[2], plant.dt, plant.limits)
        result[label] = run.go(plant.t_load / 4)
    return result


def out_of_reach(name: str, seed: int, tuner: str, known: str) -> "Result":
    """A set-point beyond the ambient. `known` is "nothing", "direction" or "model"."""
    run = Run(name, seed, tuner)
    plant = run.plant
    if known == "direction":
        run.loop = run.controller(direction=plant.sign)
    elif known == "model":
        run.loop.restore(Run(name, seed, tuner).warm().loop.save())
    away = plant.ambient - run.way * 15
    first = run.go(plant.t_load / 8, lambda _: away)
    result = run.go(plant.t_load / 2, lambda _: away)
    result["first_drive"] = first["drive"]
    result["moved"] = (max(first["beyond"], result["beyond"]) - 15) / abs(
        plant.setpoint - plant.ambient
    )
    return result


def profile(name: str, seed: int, tuner: str) -> "Result":
    """The plant's profile from cold, by a loop that was tuned before. Cooling is not scored."""
    run = Run(name, seed, tuner).warm().warm()
    run.rest()
    plant = run.plant
    points = [point for point in plant.profile if point[1]]

    def setpoint(t: float) -> float:
        i = sum(start <= t for start, _ in points[:-1])
        (t0, y0), (t1, y1) = points[i - 1], points[i]
        return y0 + (y1 - y0) * (t - t0) / (t1 - t0)

    result = run.go(points[-1][0], setpoint)
    result["mean"] = result["error"] / points[-1][0]
    result["peak"] = plant.y - points[-1][1]
    return result


def ramp(name: str, seed: int, tuner: str) -> "Result":
    """Up the last quarter of the way, at an eighth of the pace of a start at full drive."""
    run = Run(name, seed, tuner).warm()
    plant = run.plant
    rise = (plant.setpoint - plant.ambient) / 4
    seconds = 2 * limit(name)
    run.go(plant.t_load / 2, lambda _: plant.setpoint - rise)
    run.go(seconds / 4, lambda t: plant.setpoint - rise * (1 - t / seconds))
    return run.go(0.75 * seconds, lambda t: plant.setpoint - rise * (0.75 - t / seconds))


def sensor_fault(name: str, seed: int, tuner: str, fault: str, at: float) -> "Result":
    """`at` is in times the limit. The reading is "frozen", or "out" and cooling in free air, or
    "ambient" at once, or "floating"."""
    run = Run(name, seed, tuner)
    plant = run.plant
    run.go(at * limit(name))
    value = [plant.read()]

    def sensor(_: float) -> float:
        if fault == "frozen":
            return value[0]
        if fault == "floating":
            value[0] += plant.gauss(0.05 * plant.band)
        else:
            value[0] += (plant.ambient - value[0]) * (plant.dt / 30 if fault == "out" else 1)
        return value[0] + plant.gauss(0.1 * plant.band)

    run.sensor = sensor
    return run.go(plant.t_load / 2)


def undisturbed(name: str, seed: int, tuner: str, event: str, ticks: int) -> "Result":
    """What must cause no alarm: nothing at all, a "cut" of the power, or "manual" drive."""
    run = Run(name, seed, tuner).warm()
    plant, loop = run.plant, run.loop
    run.go(plant.t_load / 2)
    gains, states = loop.gains, []
    day = int(86400 / plant.dt)
    for start in range(0, ticks, day):
        if event:
            run.powered = event != "cut"
            loop.manual = 0.5 * run.u if event == "manual" else None
            states += run.go(7200)["states"]
            run.powered, loop.manual = True, None
        result = run.go(min(ticks - start, day) * plant.dt - (7200 if event else 0))
        states += result["states"]
    result.update(states=sorted(set(states)), kept=loop.gains[1] / gains[1])
    return result
