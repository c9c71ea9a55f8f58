"""The demo on the board: a self-tuning loop around a simulated plant whose gain changes midway.

It reports in lines that demo/record.py reads. The loop knows nothing of the plant.
"""

from math import exp

from uloopid import PID, SelfTuningPID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

DT = 0.1
LIMITS = (0, 100)
TIMID_GAINS = (0.15, 0.05, 0.0)
PLANT_GAINS = (1.0, 4.0)
SLOW, FAST = 25, 6  # the plant's time constants, in ticks
DELAY = 4
NOISE = 0.1
SETPOINTS = (40, 55)
TICKS_FOR_A_PLANT = 1350
TICKS_FOR_A_SETPOINT = 300
TICKS_FOR_A_REPORT = 3  # a UART is slow
STEP_TICKS = 250


class Plant:
    """Two lags and a delay, at rest at the output y."""

    def __init__(self, gain: "float", y: "float") -> None:
        self.gain = gain
        self.middle = self.y = y
        self.queue = [y / gain] * (DELAY - 1)
        self.poles = exp(-1 / FAST), exp(-1 / SLOW)

    def step(self, u: "float") -> None:
        self.queue.append(u)
        self.middle += (1 - self.poles[0]) * (self.gain * self.queue.pop(0) - self.middle)
        self.y += (1 - self.poles[1]) * (self.middle - self.y)


def step_response(report: "Callable", gain: "float", gains: "Any", weight: "float") -> None:
    """From the lower set-point to the higher, on a copy of the plant without noise."""
    low, high = SETPOINTS
    plant = Plant(gain, low)
    pid = PID(gains[0], gains[1], gains[2], DT, LIMITS, weight)
    pid.reset(low / gain)
    pid.step(low, low)
    report("trial %.4g %.4g %.4g" % tuple(gains))
    for _ in range(STEP_TICKS):
        report("step %.4g" % ((plant.y - low) / (high - low)))
        plant.step(pid.step(high, plant.y))


def demo(report: "Callable" = print) -> None:
    loop = SelfTuningPID(DT, LIMITS, TIMID_GAINS)
    plant = Plant(PLANT_GAINS[0], 0.0)
    tick, seed, state = 0, 1, None
    for gain in PLANT_GAINS:
        plant.gain = gain
        before = loop.gains, loop.setpoint_weight
        for _ in range(TICKS_FOR_A_PLANT):
            setpoint = SETPOINTS[tick // TICKS_FOR_A_SETPOINT % 2]
            seed = seed * 75 % 65537  # the same noise on every board
            y = plant.y + NOISE * (seed / 32768 - 1)
            u = loop.step(setpoint, y)
            plant.step(u)
            if state != (loop.state, loop.reason):
                state = loop.state, loop.reason
                report("state %d %s %s" % (tick, loop.state, loop.reason))
            if tick % TICKS_FOR_A_REPORT == 0:
                model = loop.model
                estimates = "%.4g %.4g" % (model.gain, model.time_constant) if model else "nan nan"
                report("tick %d %d %.4g %.4g %s" % (tick, setpoint, y, u, estimates))
            tick += 1
        model = loop.model
        found = ""
        if model:
            found = "%g %g %r" % (model.gain, model.time_constant, (model.delay, model.a, model.b))
        report("stage %s %s" % (loop.state, found))
        step_response(report, gain, *before)
        step_response(report, gain, loop.gains, loop.setpoint_weight)
