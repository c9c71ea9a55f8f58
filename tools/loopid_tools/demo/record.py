"""The run of on_board/demo_loop.py, gathered from its lines, and the runs to compare it with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from loopid_tools.demo.relay import Relay
from loopid_tools.on_board.demo_loop import FIRST_STEP_TICKS, TICKS, Oven


class Sample(NamedTuple):
    tick: float
    y: float
    u: float


class StateChange(NamedTuple):
    tick: int
    state: str
    reason: str


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass
class Record:
    samples: list[Sample] = field(default_factory=list)
    changes: list[StateChange] = field(default_factory=list)
    model: dict[str, Estimate] = field(default_factory=dict)
    gains: tuple[float, ...] = ()

    def add(self, line: str) -> None:
        """Takes one line. Any that is not the demo's, as from a timer in boot.py, is ignored."""
        match line.split():
            case ["tick", tick, y, u]:
                self.samples.append(Sample(float(tick), float(y), float(u)))
            case ["state", tick, state, *reason]:
                self.changes.append(StateChange(int(tick), state, " ".join(reason)))
            case ["model", name, value, low, high]:
                self.model[name] = Estimate(float(value), float(low), float(high))
            case ["gains", *gains]:
                self.gains = tuple(map(float, gains))


def relay_run() -> list[Sample]:
    return _run(Relay(Oven()).step, TICKS)


def full_drive_run() -> list[Sample]:
    """Until y first comes within the band, which no controller can do sooner."""
    samples = _run(lambda *_: Oven.limits[1], FIRST_STEP_TICKS)
    near = Oven().setpoint(0) - Oven.band
    return samples[: 1 + sum(sample.y < near for sample in samples)]


def _run(control: Callable[[float, float], float], ticks: int) -> list[Sample]:
    oven, samples = Oven(), []
    for tick in range(ticks):
        u = control(oven.setpoint(tick), oven.read())
        samples.append(Sample(tick, oven.y, u))
        oven.step(u)
    return samples
