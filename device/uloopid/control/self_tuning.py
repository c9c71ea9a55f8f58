"""A PID that finds its own gains, and keeps them right."""

import sys

from uloopid.control.feedback import BLIND, LARGEST, MANUAL, OFF, TRIPPED, regulate
from uloopid.control.pid import Controller
from uloopid.control.pid_search import Design, design_on
from uloopid.control.tuner import DESIGN, FORGET, RECORD, REGULATE, tune
from uloopid.control.tuner_state import EXPLORING, FOLLOWING, SETTLING, TESTING, TUNED, Tuner
from uloopid.control.vigil import ANSWERING
from uloopid.models.process import ProcessModel
from uloopid.runtime.backend import NATIVE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.control.pid import Gains
    from uloopid.models.process.process import Process

# For each phase.
_REASONS = (
    "looking for the plant's response",
    "learning under the starting gains: a set-point change teaches it most",
    "learning on the way to the set-point",
    "testing with small steps",
    "trying new gains",
    "the gains suit the model",
    "full drive moved nothing: check the sensor and the actuator",
    "the reading does not follow the drive: check the sensor",
    "the loop oscillates with every gain that was tried",
)
# Seconds of a tick for each slice of the fit or the design: a fifth of a 100 MHz core with an FPU.
_SLICE = 0.002
_NO_FPU = (4, 5, 6, 11)  # MicroPython's numbers for armv6m, armv7m, armv7em and rv32imc
_MOST_EFFORT = 64
_RAMP = 1.0  # seconds from the safe output to a limit, plus 20 ticks, up to 200
_LONGEST_CUT = 6 * 3600  # seconds for which it waits for the power, but at most 80,000 ticks
_NAN = float("nan")


def _slowness() -> int:
    """How much longer a slice takes on this board than compiled, with an FPU."""
    if sys.platform in ("linux", "darwin", "win32"):
        return 1
    if not NATIVE:
        return 200
    return 10 if getattr(sys.implementation, "_mpy", 0) >> 10 & 15 in _NO_FPU else 1


class SelfTuningPID(Controller):
    """Learns the plant on the way to the set-point, designs a PID for it, and keeps that right.

        loop = SelfTuningPID(dt=0.1, limits=(0, 1), y_limits=(0, 90))
        u = loop.step(setpoint, y)  # on every tick
        print(loop.state, loop.reason, loop.gains, loop.model)

    With starting `gains` (kp, ki, kd) it learns under those. `direction` is 1 where u raises y,
    and -1 where it lowers it. A reading beyond `y_limits`, or a sensor that does not answer the
    drive, stops it at `safe_output` until `retune()`. `patience` is the seconds that the plant may
    take to show a response. With `adapt=False` the gains stay as first tuned or restored.
    """

    def __init__(
        self,
        dt: float,
        limits: "tuple[float, float]",
        gains: "Gains | None" = None,
        y_limits: "Any" = None,
        safe_output: "float | None" = None,
        patience: "float | None" = None,
        direction: "int | None" = None,
        adapt: bool = True,
        wrap: "float | None" = None,
    ) -> None:
        self._model = ProcessModel()
        self._process: Process = self._model.state
        self._tuner: Tuner = Tuner()
        self._design: Design = self._tuner.redesign.design  # naming it on each tick would allocate
        super().__init__(dt, limits, safe_output, wrap, y_limits)
        if direction not in (None, 1, -1):
            raise ValueError("direction must be 1 or -1")
        if patience is None:
            patience = min(max(20, 200 * dt), 1000 * dt)
        elif not 0 < patience < 1e7 * dt:
            raise ValueError("patience must be a positive number of seconds, under 1e7 ticks")
        self._patience, self._direction = patience, direction
        self._revision = 0  # of the gains, when they were last read
        tuner = self._tuner
        tuner.probe.patience = float(max(patience / dt, 50))
        tuner.probe.ramp = min(20.0 + _RAMP / dt, 200.0)
        tuner.answer.least_time = tuner.probe.patience / 4
        tuner.answer.longest_wait = min(_LONGEST_CUT / dt, 80000.0)
        self.effort = int(min(max(dt / _SLICE / _slowness(), 1), _MOST_EFFORT))
        self.adapt = adapt
        self._resume(EXPLORING)
        if gains is not None:
            self.gains = gains

    patience = property(lambda self: self._patience)
    direction = property(lambda self: self._direction)

    @property
    def adapt(self) -> bool:
        return self._tuner.adapt

    @adapt.setter
    def adapt(self, adapt: bool) -> None:
        self._tuner.adapt = bool(adapt)

    @property
    def effort(self) -> int:
        """Slices of the fit and the design that one tick may do."""
        return self._tuner.effort

    @effort.setter
    def effort(self, effort: int) -> None:
        self._model.effort = effort
        self._tuner.effort = max(int(effort), 1)

    @property
    def gains(self) -> "Any":
        """(kp, ki, kd) in use, as `PID` takes them; None before there are any."""
        if self._revision != self._tuner.revisions:
            self._revision = self._tuner.revisions
            law = self._loop.law
            self._gains = law.kp, law.ki / self._dt, law.kd * self._dt
        return self._gains

    @gains.setter
    def gains(self, gains: "Any") -> None:
        if isinstance(gains, (tuple, list)) and len(gains) == 3 and not (gains[0] or gains[1]):
            raise ValueError("gains need a kp or a ki")
        self._set_gains(gains)
        tuner = self._tuner
        self._revision = tuner.revisions
        tuner.tuning.margin = 0.0
        if tuner.phase <= FOLLOWING:
            tuner.phase = FOLLOWING
            tuner.tuning.followed = True

    @property
    def margin(self) -> "float | None":
        """How near the model's Nyquist curve comes to -1; None until that is known."""
        return self._tuner.tuning.margin or None

    @property
    def model(self) -> "ProcessModel | None":
        """None until y has answered u. Its values are provisional until it is `ready`."""
        return self._model if self._model.gain else None

    @property
    def state(self) -> str:
        """One of "identifying", "tuned" and "failed"."""
        phase = self._tuner.phase
        if phase > TUNED or self._loop.mode in (BLIND, TRIPPED):
            return "failed"
        return "tuned" if phase == TUNED else "identifying"

    @property
    def reason(self) -> str:
        """Why it is in that state."""
        tuner = self._tuner
        reason = _REASONS[tuner.phase]
        if tuner.phase <= TUNED:
            if self._loop.mode in (MANUAL, OFF):
                reason = "manual" if self._loop.mode == MANUAL else "off"
            elif tuner.answer.state != ANSWERING:
                reason = "y does not answer, so u is held back: check the power and the sensor"
            elif tuner.phase == SETTLING and tuner.cuts:
                reason = "the loop oscillated, so the gains were lowered"
        return self._hindrance() or reason

    def step(
        self, setpoint: "float | None", y: "float | None", feedforward: float = 0, ticks: int = 1
    ) -> float:
        """The output, `ticks` after the last. A set-point of None is off; a y of None, missing."""
        loop = self._loop
        self._take(setpoint, y, feedforward, ticks)
        tuner = self._tuner
        chores = tune(tuner, loop, self._process)
        if chores & DESIGN:
            design_on(self._design, tuner.effort)
        elif chores & FORGET:
            self._model.reset()
        if chores & REGULATE:
            regulate(loop)
        u = loop.u
        self._model.update(u, loop.y if chores & RECORD else _NAN, loop.ticks)
        return u

    def retune(self) -> None:
        """Learn the plant again. This is also the way out of "failed"."""
        tuner = self._tuner
        gains = self.gains
        running = tuner.tuning.tuned and self.state != "failed"
        tuner.tuning.caution = tuner.tuning.easing = 1.0
        tuner.tuning.derivative = True
        self._model.reset()
        self._resume(TESTING if running else EXPLORING)
        if running:
            # The test is to stay on the side where the safe output would take y.
            side = (self._loop.safe - tuner.answer.hold) * tuner.reference.plant.b0
            tuner.probe.start = LARGEST if side > 0 else -LARGEST
            return
        self._restart(None)
        self._gains = None
        tuner.tuning.tuned = False
        if tuner.tuning.followed:
            self.gains = gains

    def save(self) -> bytes:
        """What it has learned, for `restore`."""
        tuner = self._tuner
        tuner.tuning.y = tuner.reference.anchor + self._origin
        tuner.tuning.ready = tuner.tuning.ready and tuner.reference.boost == 1
        tuner.tuning.hold = tuner.answer.hold
        return self._save("SelfTuningPID", (tuner.tuning, tuner.reference.plant))

    def restore(self, data: bytes) -> None:
        """Carry on from `save()`. Damaged or foreign data raise ValueError, and change nothing.

        A loop that was saved before it had tuned starts again.
        """
        tuner = self._tuner
        tuning = tuner.tuning
        self._restore(data, "SelfTuningPID", (tuning, tuner.reference.plant), "dt")
        self._model.reset()
        self._resume(TUNED if tuning.tuned else FOLLOWING if tuning.followed else EXPLORING)
        self._revision = tuner.revisions
        if tuner.phase == EXPLORING:
            self._gains = None
        self._loop.law.weight = tuning.weight
        tuner.reference.anchor = tuning.y - self._origin
        tuner.answer.hold = tuning.hold
        tuner.seated = tuner.missed = False
        tuner.steady = 0.0
        tuner.reference.boost = 1.0
        if tuning.tuned and tuning.ready:
            self._hold_model()

    def _hold_model(self) -> None:
        plant = self._tuner.reference.plant
        self._model.start_from(
            dead_time=plant.dead_time,
            friction=plant.friction,
            numerator=(plant.b1, plant.b0),
            denominator=(plant.a2, plant.a1, plant.a0),
        )
        held = self._process.search.published.plant
        held.direction, held.load = plant.direction, plant.load

    def _resume(self, phase: int) -> None:
        tuner, probe = self._tuner, self._tuner.probe
        tuner.phase = phase
        probe.direction = float(self._direction or 0)
        tuner.answer.strikes = tuner.tests = tuner.cuts = probe.failures = (
            tuner.redesign.design.stage
        ) = 0
        tuner.ticks = tuner.nudge = tuner.swings.ignored = probe.way = probe.ticks = (
            probe.refused
        ) = 0.0
        probe.spent = tuner.answer.ticks = 0.0
        probe.outrun = probe.complete = tuner.to_adopt = tuner.to_design = False
        tuner.answer.state = ANSWERING

    def _limit(self, limits: "Any", safe_output: "float | None") -> None:
        if not all(limit is not None and abs(limit) < 1e12 for limit in limits or (None,)):
            raise ValueError("limits must both be finite")
        super()._limit(limits, safe_output)
