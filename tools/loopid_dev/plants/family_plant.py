"""A plant of the linear families, in a loop. This file runs on MicroPython as well."""

from math import cos, log, pi

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MODULUS = 2147483647


class FamilyPlant:
    """A case of families.py. `gain`, `load` and `sensor` may be changed at any time."""

    def __init__(self, case: "dict[str, Any]") -> None:
        self.case = case
        self.gain = case["gain"]
        self.load = -case["balance"]
        self.sensor: Any = None  # a function from a reading to what is reported
        self.ticks = 0
        self.strayed = False  # an output was outside the limits
        self.u = min(max(0, case["limits"][0]), case["limits"][1])
        self.y = case["start"] + case["offset"]
        self._state = (case["start"], 0.0)
        self._queue = [self.u] * (case["delay"] + 1)
        self._random = 1 + (case["seed"] + 1) * 2654435761 % (_MODULUS - 1)

    def run(self, controller: "Any", setpoint: float, ticks: int, until: "Any" = None) -> "Any":
        """The true y on each tick, for `ticks` ticks or until `until()` holds."""
        case, queue = self.case, self._queue
        a, b, c, d, e, f = case["change"]
        low, high = case["limits"]
        offset, noise, quantum = case["offset"], case["noise"], case["quantum"]
        x, v = self._state
        random, u, length = self._random, self.u, len(queue)
        trace = []
        for tick in range(self.ticks, self.ticks + ticks):
            y = x + offset
            trace.append(y)
            if noise:
                first = random * 48271 % _MODULUS
                random = first * 48271 % _MODULUS
                y += noise * abs(2 * log(first / _MODULUS)) ** 0.5 * cos(2 * pi * random / _MODULUS)
            if quantum:
                y = round(y / quantum) * quantum
            u = float(controller.step(setpoint, self.sensor(y) if self.sensor else y))
            if not low <= u <= high:
                self.strayed = True
            queue[tick % length] = u
            drive = self.gain * (queue[(tick + 1) % length] + self.load)
            x, v = x + (a * x + b * v + c * drive), v + (d * x + e * v + f * drive)
            if until and until():
                break
        self.ticks += len(trace)
        self._state, self._random, self.u, self.y = (x, v), random, u, x + offset
        return trace

    @property
    def horizon(self) -> int:
        """Ticks in which any sensible loop settles."""
        return int(12 * self.case["time"]) + 200

    def tune(self, loop: "Any", setpoint: float) -> int:
        """Run until identification ends. Returns how many ticks that took."""
        start = self.ticks
        while loop.state == "identifying" and self.ticks - start < 100_000:
            self.run(loop, setpoint, 500, lambda: loop.state != "identifying")
        return self.ticks - start

    def step_test(self, controller: "Any", before: float, after: float) -> "dict[str, float]":
        """Settle, then step. Every figure is a share of the step; `error` is summed over ticks."""
        self.run(controller, before, self.horizon)
        errors = [(y - after) / (after - before) for y in self.run(controller, after, self.horizon)]
        tail = errors[-len(errors) // 3 :]
        return {
            "overshoot": max(errors),
            "steady": abs(sum(tail) / len(tail)),
            "error": sum(abs(error) for error in errors),
        }
