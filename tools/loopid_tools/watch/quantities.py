"""The figures that a status stands for, by their names in a recording."""

import math

from loopid.models.linear import LinearModel
from loopid_tools.watch.decoder import Status
from uloopid.runtime.telemetry import PROCESS

GAINS = ("kp", "ki", "kd")


def quantities(status: Status) -> dict[str, float]:
    """Times are in seconds. They are worked out here to spare the board."""
    groups = status.groups
    found = _response(status) if "b" in groups else {}
    if len(groups.get("process", ())) == len(PROCESS):
        tick = status.period_us / 1e6
        units = (1, tick, tick, 1)
        found = {k: v * unit for k, v, unit in zip(PROCESS, groups["process"], units, strict=True)}
    for group in ("a", "b", "c", "theta"):
        found |= {f"{group}{i}": value for i, value in enumerate(groups.get(group, ()), 1)}
    if "offset" in groups:
        found["offset"] = groups["offset"][0]
    return found | dict(zip(GAINS, groups.get("gains", ()), strict=False))


def _response(status: Status) -> dict[str, float]:
    a, b = status.groups.get("a", ()), status.groups["b"]
    step = status.period_us / 1e6 * status.decimate
    gain = time_constant = math.nan
    if all(map(math.isfinite, a + b)):
        model = LinearModel(a, b)
        gain = float(model.gain)
        slowest = max(map(abs, model.poles), default=0.0)
        time_constant = math.inf if slowest >= 1 else slowest and -step / math.log(slowest)
    # A delay of one sample is the sampling itself.
    dead_time = max(status.delay - 1, 0) * step
    return {"gain": gain, "time_constant": time_constant, "dead_time": dead_time}
