"""The run of on_board/demo_loop.py, gathered from the lines that it reports."""

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from loopid_tools.on_board import demo_loop


class Sample(NamedTuple):
    tick: float
    setpoint: float
    y: float
    u: float
    gain: float
    time_constant: float


class StateChange(NamedTuple):
    tick: int
    state: str
    reason: str


class Parameters(NamedTuple):
    """A plant as `ARX` describes one, with times in ticks."""

    gain: float
    time_constant: float
    delay: int
    a: list[float]
    b: list[float]


@dataclass
class Trial:
    """The response to a unit step of the set-point, under fixed (kp, ki, kd)."""

    gains: tuple[float, ...]
    response: list[float] = field(default_factory=list)

    @property
    def overshoot(self) -> float:
        return max(max(self.response) - 1, 0.0)

    @property
    def settling_ticks(self) -> int | None:
        """Until it stays within 5% of the set-point; None if that is not seen."""
        last_outside = max(tick for tick, y in enumerate(self.response) if abs(y - 1) > 0.05)
        return last_outside + 1 if last_outside < 0.9 * len(self.response) else None


@dataclass
class Stage:
    """How the loop ended its time with one plant; `trials` are before and after that time."""

    true: Parameters
    state: str
    identified: Parameters | None
    trials: list[Trial] = field(default_factory=list)


@dataclass
class Record:
    samples: list[Sample] = field(default_factory=list)
    changes: list[StateChange] = field(default_factory=list)
    stages: list[Stage] = field(default_factory=list)

    def add(self, line: str) -> None:
        """Takes one line. Any that is not the demo's, as from a timer in boot.py, is ignored."""
        match line.split(maxsplit=1):
            case ["tick", numbers]:
                self.samples.append(Sample(*map(float, numbers.split())))
            case ["state", rest]:
                tick, state, reason = rest.split(maxsplit=2)
                self.changes.append(StateChange(int(tick), state, reason))
            case ["stage", rest]:
                state, *model = rest.split(maxsplit=3)
                true = true_parameters(demo_loop.PLANT_GAINS[len(self.stages)])
                identified = None
                if model:
                    gain, time_constant, polynomials = model
                    identified = Parameters(
                        float(gain), float(time_constant), *ast.literal_eval(polynomials)
                    )
                self.stages.append(Stage(true, state, identified))
            case ["trial", gains]:
                self.stages[-1].trials.append(Trial(tuple(map(float, gains.split()))))
            case ["step", y]:
                self.stages[-1].trials[-1].response.append(float(y))


def true_parameters(gain: float) -> Parameters:
    fast, slow = demo_loop.Plant(gain, 0.0).poles
    return Parameters(
        gain,
        demo_loop.SLOW,
        demo_loop.DELAY,
        a=[-(fast + slow), fast * slow],
        b=[gain * (1 - fast) * (1 - slow)],
    )
