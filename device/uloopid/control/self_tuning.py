"""A PID that finds its own gains, and keeps them right."""

from uloopid import _backend
from uloopid.control.pid import interval
from uloopid.kernels.pid_layout import OUTPUT
from uloopid.kernels.tuner_layout import CAPACITY, END, RECORD, SNAPSHOT, TUNER_INTS, Y_HIGH, Y_LOW
from uloopid.tuning.controller import Controller

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.control.pid import Gains
    from uloopid.tuning.model import PlantModel


class SelfTuningPID(Controller):
    """Identifies the plant, designs a PID for it, and retunes when the plant changes.

        loop = SelfTuningPID(dt=0.1, limits=(0, 1), y_limits=(0, 90))
        u = loop.step(setpoint, y)  # on every tick
        print(loop.state, loop.reason, loop.gains, loop.model)

    `state` is "identifying", "tuned" or "failed", and `reason` says why. With starting `gains`
    (kp, ki, kd) it identifies in closed loop. A reading beyond `y_limits`, or a sensor that does
    not answer the drive, stops it at `safe_output` (by default the u nearest 0) until `retune()`.
    `patience` is how many seconds of full drive may pass with no sign of a response.
    """

    state: str
    reason: str

    def __init__(
        self,
        dt: float,
        limits: "tuple[float, float]",
        gains: "Gains | None" = None,
        y_limits: "Any" = None,
        safe_output: "float | None" = None,
        patience: "float | None" = None,
    ) -> None:
        # The large blocks of memory come first, before the tuner's many small modules split it up.
        self._kernels = _backend.kernels("tuner")
        self._step = self._kernels.step
        super().__init__(dt, limits, safe_output, RECORD + 3 * CAPACITY, TUNER_INTS)
        self._g = _backend.floats(SNAPSHOT + 3 * CAPACITY)
        self._j = _backend.ints(END + 1)
        from uloopid.tuning.supervisor import Supervisor

        if not self.limits[1] - self.limits[0] < 1e12:
            raise ValueError("limits must both be finite")
        self._f[Y_LOW], self._f[Y_HIGH] = [float(y) for y in interval("y_limits", y_limits)]
        if patience is None:
            ticks = min(max(20 / dt, 200), 1000)
        elif 0 < patience < 1e7 * dt:
            ticks = max(patience / dt, 50)
        else:
            raise ValueError("patience must be a positive number of seconds, under 1e7 ticks")
        self.gains: Gains | None = None
        self.setpoint_weight = 1.0
        self.margin: float | None = None
        self._supervisor = Supervisor(self, gains, int(ticks))

    @property
    def model(self) -> "PlantModel | None":
        """The latest model, or None before the first. It is provisional while identifying."""
        return self._supervisor.model()

    def step(self, setpoint: float, y: float) -> float:
        """The output for this tick, always within the limits."""
        f = self._f
        if self._step(f, self._k, self._g, self._j, setpoint, y):
            self._supervisor.attend()
        return f[OUTPUT]

    def retune(self) -> None:
        """Identify the plant again. This is also the way out of "failed"."""
        self._supervisor.retune()
