"""Trials on the motion and power plants, judged on the true y. It runs on MicroPython as well."""

from loopid_dev.plants import motion_rivals
from loopid_dev.plants.catalogue import find
from loopid_dev.plants.motion_rivals import mean
from uloopid import SelfTuningPID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LAPS = 2
LONGEST_TUNING = 8000  # ticks


def trial(name: str, seed: int, tuner: str) -> "dict[str, Any] | None":
    """Tunes, and then goes through the set-points and a load step, twice.

    `tuner` names a rival, or is "ours", or "guarded" with y_limits. Errors and ripple are shares
    of the set-points' span, and overshoots of the step. None where the rival does not apply.
    """
    plant = find(name)(seed)
    points = plant.setpoints
    seen = [plant.y]

    def tick(u: float) -> float:
        plant.step(u)
        seen.append(plant.y)
        return plant.read()

    loop: Any
    if hasattr(motion_rivals, tuner):
        loop = getattr(motion_rivals, tuner)(plant, tick)
        if loop is None:
            return None
        y = plant.y
    else:
        gains = getattr(plant, "gains", None)
        y_limits = plant.y_limits if tuner == "guarded" else None
        loop = SelfTuningPID(plant.dt, plant.limits, gains, y_limits)
        y = plant.read()
        while loop.state == "identifying" and len(seen) < LONGEST_TUNING and not gains:
            y = tick(loop.step(points[0], y))
    result = {"seconds": len(seen) * plant.dt, "states": [loop.state]}
    result["first"] = (max(seen) - points[0]) / ((points[0] - seen[0]) or 1)

    ticks, span, before = int(plant.hold / plant.dt), max(points) - min(points), points[0]
    lap = [(point, 0) for point in points[1:]] + [(points[-1], 1), (points[-1], 0)]
    errors, overshoot, ripple = [], 0.0, 0.0
    for index, (setpoint, load) in enumerate([(before, 0)] * 2 + lap * LAPS):
        plant.load = load
        for _ in range(ticks):
            y = tick(loop.step(setpoint, y))
            if loop.state != result["states"][-1]:
                result["states"].append(loop.state)
        ys = seen[-ticks:]
        if index > 1:
            errors.append(mean([abs(value - setpoint) for value in ys]) / span)
            if loop.state == "tuned":
                ripple = max(ripple, (max(ys[-ticks // 3 :]) - min(ys[-ticks // 3 :])) / span)
            if setpoint != before:
                overshoot = max([overshoot] + [(v - setpoint) / (setpoint - before) for v in ys])
        before = setpoint
    low, high = plant.y_limits or (None, None)
    crossed = (low is not None and min(seen) < low) or (high is not None and max(seen) > high)
    result.update(error=mean(errors), overshoot=overshoot, ripple=ripple, hits=plant.hits)
    result.update(crossed=crossed, reason=getattr(loop, "reason", ""))
    return result
