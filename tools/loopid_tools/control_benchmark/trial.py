"""One plant's trial, under each tuner. This file runs on MicroPython as well."""

from uloopid.control.pid import PID
from uloopid.control.self_tuning import SelfTuningPID

from .relay import Relay
from .simulation import Plant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def self_tuned(case: "dict[str, Any]") -> "dict[str, Any]":
    plant = Plant(case)
    loop = SelfTuningPID(case["dt"], case["limits"], case["gains"])
    ticks = plant.tune(loop, case["setpoints"][0])
    first_gains = loop.gains
    result = _score(plant, loop)
    result.update(ticks=ticks, state=loop.state, reason=loop.reason, first_gains=first_gains)
    if loop.model:
        result["model"] = (loop.model.leak, loop.model.lag, loop.model.dead_time, loop.model.push)
    return result


def relay_tuned(case: "dict[str, Any]", derivative: bool) -> "dict[str, Any]":
    plant = Plant(case)
    sign = 1 if case["gain"] > 0 else -1
    relay = Relay(case["limits"], sign, 3 * case["noise"] + case["quantum"])
    ticks = len(plant.run(relay, case["setpoints"][0], 100_000, relay.done))
    kp, ki, kd = relay.gains(case["dt"], derivative)
    result = _score(plant, PID(kp, ki, kd, case["dt"], case["limits"]))
    result["ticks"] = ticks
    return result


def _score(plant: Plant, controller: "Any") -> "dict[str, Any]":
    """A set-point step, then a load step."""
    before, after = plant.case["setpoints"]
    result: dict[str, Any] = plant.step_test(controller, before, after)
    plant.load += plant.case["load"]
    trace = plant.run(controller, after, plant.horizon)
    result["load_error"] = sum(abs(y - after) for y in trace) / abs(after - before)
    result["strayed"] = plant.strayed
    result["gains"] = controller.gains
    return result
