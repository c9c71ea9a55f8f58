"""The vectors for ProcessModel. They compare what users read, once the record has ended."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import RandomState

from loopid_dev.golden.estimator_cases import Case
from loopid_dev.golden.scenarios import Record, signs
from loopid_tools.verify import limits
from loopid_tools.verify.vector import Vector

ROWS = 1400
LAST = [ROWS - 1]
STEP = 1000.0  # in whole counts, which keep the vectors small
NOISE = 3.0
SHOWN_TICKS = 12  # of the step response, evenly spread


def cases() -> Iterator[Case]:
    u, y = _record(_lags(-2.5, [12], dead_time=4), lambda level, y: level, hold=25)
    y[[150, 151, 380]], y[300] = np.nan, 12 * STEP
    vector = _responding(Record(u + 20000, y + 10000), ticks=72)
    yield "processmodel_gaps_and_a_spike", _lagging(vector, plant_time=16)

    vector = _responding(_record(_lags(1.5, [20, 6], dead_time=2), _pi(0.8, 0.04), hold=70), 108)
    yield "processmodel_in_a_loop", _lagging(vector, plant_time=28).resume(ROWS // 2)

    vector = _responding(_record(_motor(), lambda level, y: level, hold=30), ticks=48)
    vector.check("m.friction", limits.TRADED, at=LAST)
    yield "processmodel_friction", _lagging(vector, plant_time=10)

    yield "processmodel_integrator", _responding(_record(_tank(), _pi(1, 0), hold=50), ticks=48)


def _responding(record: Record, ticks: int) -> Vector:
    vector = Vector(record, "ProcessModel").check("m.ready", limits.EXACT, at=LAST)
    every = ticks // SHOWN_TICKS
    samples = f"[y for t,y in enumerate(m.step_response({ticks})) if t%{every}==0]"
    return vector.check(samples, limits.RESPONSE, at=LAST)


def _lagging(vector: Vector, plant_time: float) -> Vector:
    vector.check("m.gain", limits.RESPONSE, at=LAST).check("m.time_constant", limits.TRADED, LAST)
    return vector.check("m.dead_time", limits.TRADED, at=LAST, scale=plant_time)


def _record(
    plant: Callable[[float], float], drive: Callable[[float, float], float], hold: int
) -> Record:
    """`drive` gives u from y and a level that switches between two sizes of either sign."""
    random = RandomState(0)
    levels = STEP * signs(random, ROWS, hold) * (0.75 + 0.25 * signs(random, ROWS, hold))
    levels[:10] = 0.0
    u, y = np.zeros((2, ROWS))
    output = 0.0
    for t, level in enumerate(levels):
        y[t] = round(output + NOISE * random.randn())
        u[t] = round(drive(level, y[t]))
        output = plant(u[t])
    return Record(u, y)


def _lags(gain: float, lags: list[float], dead_time: int) -> Callable[[float], float]:
    pipe, states = [0.0] * dead_time, [0.0] * len(lags)

    def step(u: float) -> float:
        pipe.append(gain * u)
        drive = pipe.pop(0)
        for i, lag in enumerate(lags):
            states[i] = drive = drive + (states[i] - drive) * np.exp(-1 / lag)
        return drive

    return step


def _motor() -> Callable[[float], float]:
    """A speed, with Coulomb friction of a fifth of a step."""
    lag, speed = _lags(2, [10], dead_time=0), [0.0]

    def step(u: float) -> float:
        speed[0] = lag(u - 0.2 * STEP * np.sign(speed[0]))
        return speed[0]

    return step


def _tank() -> Callable[[float], float]:
    valve, level = _lags(0.06, [4], dead_time=1), [0.0]

    def step(u: float) -> float:
        level[0] += valve(u)
        return level[0]

    return step


def _pi(kp: float, ki: float) -> Callable[[float, float], float]:
    integral = [0.0]

    def step(setpoint: float, y: float) -> float:
        integral[0] += ki * (setpoint - y)
        return kp * (setpoint - y) + integral[0]

    return step
