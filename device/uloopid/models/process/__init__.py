"""The model of a plant that needs no setting. docs/process-model.md follows a tick through it."""

from uloopid.kernel import shortcut
from uloopid.models.process.process import Process, forget, update
from uloopid.models.process.transfer import OF_U, slowest_pole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_KIND = "ProcessModel"
_QUESTIONS = "x answer"  # fields that hold nothing from one call to the next
# For each verdict.
_REASONS = (
    "",
    "u has not moved",
    "y has not clearly answered u: step u, or the set-point",
    "the fit has not settled",
    "y has not levelled off, so the gain is still open",
    "the steps are too few, or too small beside the noise and the load",
    "y answers u within a tick, which hides its lags",
)


class ProcessModel:
    """Learns a plant's gain, lags, dead time and friction inside any loop. Times are in ticks.

        model = ProcessModel()
        while True:
            y = read_sensor()
            u = control(y)
            model.update(u, y)
            print((model.gain, model.time_constant) if model.ready else model.reason)

    `state` is the record that the kernels work on, for those of a controller to read.
    """

    def __init__(self) -> None:
        self.state = Process()
        forget(self.state)
        shortcut(self, ProcessModel.update, update, self.state, 1)

    def update(self, u: "Any", y: "Any", ticks: int = 1) -> bool:
        """Take one tick: y as measured, and the u applied after that. False if either is missing.

        `ticks` have passed since the last call, with its u held.
        """
        return update(self.state, u, y, ticks) or self._refuse(u, y, ticks)

    def _refuse(self, u: "Any", y: "Any", ticks: int = 1) -> bool:
        if ticks < 1:
            raise ValueError("ticks must be at least 1")
        return False

    def __repr__(self) -> str:
        values = (self.gain, self.time_constant, self.dead_time, self.friction, self.ready)
        text = (
            "ProcessModel(gain=%.4g, time_constant=%.4g, dead_time=%.3g, friction=%.3g, ready=%s)"
        )
        return text % values

    @property
    def ready(self) -> bool:
        """The data have determined a model. Until then the values are provisional."""
        return self.state.search.ready

    @property
    def holding(self) -> bool:
        """The model is the last well-determined one, as recent data say less."""
        return self.state.search.holding

    @property
    def reason(self) -> str:
        """Why it is not ready; empty once it is."""
        return "" if self.ready else _REASONS[self.state.search.verdict]

    @property
    def fits(self) -> int:
        """Changes whenever the model may have."""
        return self.state.search.fits

    @property
    def effort(self) -> int:
        """Slices of the fit's work in each update: 1 suits any loop, and 0 only records."""
        return self.state.effort

    @effort.setter
    def effort(self, effort: int) -> None:
        if effort not in range(1001):
            raise ValueError("effort must be a whole number from 0 to 1000")
        self.state.effort = int(effort)

    @property
    def gain(self) -> float:
        """How far y settles for each unit of u; infinite for a plant that integrates."""
        plant = self.state.search.published.plant
        return plant.b0 / plant.a0 if plant.a0 else plant.b0 and plant.b0 * float("inf")

    @property
    def time_constant(self) -> float:
        """The slowest lag, an integrator aside; negative for an unstable plant."""
        pole = slowest_pole(self.state.search.published.plant)
        return 1 / pole if pole else float("inf")

    @property
    def dead_time(self) -> float:
        """The delay beyond one tick."""
        return self.state.search.published.plant.dead_time

    @property
    def friction(self) -> float:
        """The part of u that moves nothing."""
        return self.state.search.published.plant.friction

    @property
    def a(self) -> "list[float]":
        return self._arx_form()[0]

    @property
    def b(self) -> "list[float]":
        return self._arx_form()[1]

    @property
    def delay(self) -> int:
        return self._arx_form()[2]

    @property
    def offset(self) -> float:
        return self._arx_form()[3]

    def _arx_form(self) -> "tuple[list[float], list[float], int, float]":
        from uloopid.models.process.response import arx_form

        return arx_form(self.state)

    def interval(self, name: str) -> "tuple[float, float]":
        """(low, high) at 95%, for "gain", "time_constant", "dead_time" or "friction"."""
        from uloopid.models.process.intervals import interval

        return interval(self.state, name)

    def step_response(self, ticks: int) -> "list[float]":
        """y's change at ticks 0, 1, ... after u rises by 1 at tick 0, friction aside."""
        from uloopid.models.process.response import step_response

        return step_response(self.state, ticks)

    def feedforward(self, dt: float) -> "tuple[float, float, float]":
        """(kS, kV, kA) of u = kS sign(v) + kV v + kA dv/dt, with `dt` seconds in a tick.

        v is y, or y's rate where y is a position.
        """
        from uloopid.models.process.motor import feedforward

        return feedforward(self.state, dt)

    def reset(self) -> None:
        """Forget all but the effort."""
        forget(self.state)

    def start_from(
        self,
        gain: "float | None" = None,
        time_constant: float = 0.0,
        dead_time: float = 0.0,
        friction: float = 0.0,
        offset: float = 0.0,
        numerator: "Sequence[float] | None" = None,
        denominator: "Sequence[float] | None" = None,
    ) -> None:
        """Reset, and hold this plant until the data determine one.

        Give `gain` and `time_constant`, or (b1, b0) and (a2, a1, a0) of its transfer function in s.
        """
        b1, b0 = numerator or (0.0, gain or 0.0)
        a2, a1, a0 = denominator or (0.0, max(time_constant, 0.01), 1.0)
        top = a2 or a1
        size = sum(abs(x) for x in (b1, b0, a2, a1, a0, time_constant, friction, offset))
        is_causal = 0 <= dead_time <= 1e6 and min(time_constant, friction) >= 0 and (a2 or not b1)
        if not (b0 and top and size < 1e30 and is_causal):
            raise ValueError("a plant needs a gain, a lag, and no negative or infinite time")
        forget(self.state)
        search = self.state.search
        estimate = search.published
        plant = estimate.plant
        plant.a2, plant.a1, plant.a0 = a2 / top, a1 / top, a0 / top
        plant.b1, plant.b0 = b1 / top, b0 / top
        plant.dead_time, plant.friction = float(dead_time), float(friction)
        plant.direction = OF_U if friction else 0
        plant.load = offset * plant.b0 / (sum(self.b) or 1)
        estimate.variance = estimate.side = 0.0
        search.ready = search.holding = True

    def save(self) -> bytes:
        """The whole state, for `restore`."""
        from uloopid.runtime.saved_state import save

        now = self.state.search.now
        data = save(_KIND, (self.state,), _QUESTIONS)
        if now != self.state.search.now:
            raise RuntimeError("an update ran during save(): pause the timer first")
        return data

    def restore(self, data: bytes) -> None:
        """Continue from saved state. Raises ValueError, and changes nothing, if it does not fit."""
        from uloopid.runtime.saved_state import restore

        restore(data, _KIND, (self.state,), "", _QUESTIONS)
