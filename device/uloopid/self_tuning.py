"""A PID that finds its own gains, and keeps them right."""

from uloopid import _backend
from uloopid.kernels.pid_layout import INTEGRAL, OUTPUT, SAFE
from uloopid.kernels.tuner_layout import (
    AGE,
    BEYOND_LIMITS,
    BLOCK,
    CAPACITY,
    CHANGED,
    CLOSED,
    DITHER,
    DRIVE,
    ERROR_SMOOTHING,
    EVENT,
    LAST_SIZE,
    LEFT,
    LEVEL,
    NO_READINGS,
    NO_RESPONSE,
    NOTHING,
    OPEN,
    OSCILLATING,
    PROBING,
    PUSH,
    RATIO,
    READINGS,
    RECORD,
    RECORDING,
    RING_SIZE,
    STALLS,
    STEPPED,
    STOPPED,
    SWING_BAND,
    TOLERANCE,
    TRIAL,
    TUNER_INTS,
    U_ORIGIN,
    WATCH,
    Y_HIGH,
    Y_LOW,
)
from uloopid.pid import Controller, interval
from uloopid.tuning import thresholds
from uloopid.tuning.experiment import Experiment, TuningError, noise
from uloopid.tuning.fit import Regression
from uloopid.tuning.identification import Identification

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.pid import Gains
    from uloopid.tuning.fit import Fit
    from uloopid.tuning.model import PlantModel
    from uloopid.tuning.search import Search

_SECONDS_FOR_A_PIECE = 0.002  # of design work, on a slow board
_TRIAL_WINDOWS = 6
_MOST_STRIKES = 3
_TOLERANCE = 1.5
_NO_READINGS = "the readings are NaN or infinite"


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

    def __init__(
        self,
        dt: float,
        limits: "tuple[float, float]",
        gains: "Gains | None" = None,
        y_limits: "Any" = None,
        safe_output: "float | None" = None,
        patience: "float | None" = None,
    ) -> None:
        super().__init__(dt, limits, safe_output, RECORD + 3 * CAPACITY, TUNER_INTS)
        if not self.limits[1] - self.limits[0] < 1e12:
            raise ValueError("limits must both be finite")
        f = self._f
        f[Y_LOW], f[Y_HIGH] = [float(y) for y in interval("y_limits", y_limits)]
        if patience is None:
            self._patience = int(min(max(20 / dt, 200), 1000))
        elif 0 < patience < 1e7 * dt:
            self._patience = max(int(patience / dt), 50)
        else:
            raise ValueError("patience must be a positive number of seconds")
        self._pieces = int(min(max(dt / _SECONDS_FOR_A_PIECE, 2), 64))
        self._kernels = _backend.kernels("tuner")
        self._step = self._kernels.step
        self._regression = Regression(self._kernels)
        self._g, self._j = self._regression._f, self._regression._k

        self.state = "identifying"
        self.reason = ""
        self.gains: Gains | None = None
        self.setpoint_weight = 1.0
        self.margin: float | None = None
        self._fit: Fit | None = None  # what the last design rests on
        self._identification: Identification | None = None
        self._fallback: tuple[Gains, float] | None = None
        self._strikes = 0
        self._swing = 0.0  # the size of the oscillation that began this identification
        self._paused: tuple[str, str] | None = None
        if gains is not None:
            self._use(gains, 1.0)
            if not (gains[0] or gains[1]):
                raise ValueError("gains must have a kp or a ki")
        f[TOLERANCE] = _TOLERANCE
        self._identify("finding a first model")

    @property
    def model(self) -> "PlantModel | None":
        """The latest model, or None before the first. It is provisional while identifying."""
        fit = (self._identification and self._identification.fit) or self._fit
        return fit.model if fit else None

    def step(self, setpoint: float, y: float) -> float:
        """The output for this tick, always within the limits."""
        f = self._f
        if self._step(f, self._k, self._g, self._j, setpoint, y):
            self._attend()
        return f[OUTPUT]

    def retune(self) -> None:
        """Identify the plant again. This is also the way out of "failed"."""
        self._strikes = 0
        if self._k[DRIVE] != CLOSED:
            self._start_from(self.safe_output)
        self._identify("asked to retune")

    def _attend(self) -> None:
        k = self._k
        event, k[EVENT] = k[EVENT], 0
        try:
            if event == BEYOND_LIMITS:
                raise TuningError("y left y_limits", True)
            if event == NO_RESPONSE:
                raise TuningError(
                    "the drive moved nothing: check the sensor and the actuator", True
                )
            if event == NO_READINGS:
                self._pause()
            elif self._paused:
                self._resume()
            elif event == OSCILLATING:
                self._back_off()
            elif event == CHANGED:
                self._follow_change()
            else:
                self._work()
        except TuningError as error:
            self._fail(error.reason, error.stop)
        except BaseException:
            # A generator that has raised cannot go on, and would leave a pulse standing.
            self._fail("tuning was interrupted by an exception", False)
            raise

    def _work(self) -> None:
        next(self._pulses)
        if self.gains and not self._fit:
            self._f[SWING_BAND] = 8 * noise(self._f)
        try:
            for _ in range(self._pieces):
                if next(self._design):
                    break
        except StopIteration as done:
            self._adopt(done.value)

    def _identify(self, reason: str) -> None:
        f, k = self._f, self._k
        patience = self._patience
        if self._fit:
            patience = min(patience, max(100, int(8 * self._fit.model.rise_time), k[BLOCK] * 24))
        self._end_experiment()
        k[DRIVE] = CLOSED if self.gains else OPEN
        k[RECORDING] = 1
        k[WATCH] = NOTHING
        k[READINGS] = min(k[READINGS], 16)
        if not self._fit:
            f[ERROR_SMOOTHING] = 0.5
            f[SWING_BAND] = 1e30
        experiment = Experiment(f, k, self._kernels, patience, self._fit and self._fit.model)
        self._identification = Identification(f, k, self._regression, experiment, bool(self._fit))
        self._pulses: Any = experiment.run()
        self._design: Any = self._identification.run(self._strikes)
        self._paused = None
        self.state, self.reason = "identifying", reason

    def _end_experiment(self) -> None:
        self._f[PUSH] = self._f[DITHER] = 0.0
        self._k[RECORDING] = 0
        self._identification = self._pulses = self._design = None

    def _use(self, gains: "Gains", weight: float) -> None:
        self._apply(gains, weight)
        self.gains = (gains[0], gains[1], gains[2])
        self.setpoint_weight = weight

    def _adopt(self, search: "Search") -> None:
        f, k = self._f, self._k
        assert self._identification and self._identification.fit
        old, fit = self._fit, self._identification.fit
        self._end_experiment()
        # An alarm that found the same plant again must be harder to raise.
        if old and 0.75 < fit.model.push / old.model.push < 1.33:
            f[TOLERANCE] *= 1.15
            f[SWING_BAND] = max(f[SWING_BAND], 1.5 * self._swing)
            self._strikes = 0
        else:
            f[TOLERANCE] = _TOLERANCE
            f[SWING_BAND] = 0.0
        self._swing = 0.0
        self._fallback = (self.gains, self.setpoint_weight) if self.gains else None
        self._fit = fit
        self.margin = search.margin
        u = f[OUTPUT]
        self._start_from(fit.model.holding_output(float(f[LEVEL])))
        f[OUTPUT] = u
        kp, ki, kd = search.gains
        self._use((kp, ki / self.dt, kd * self.dt), search.weight)
        thresholds.watch_model(f, k, self._regression, fit)
        k[TRIAL] = _TRIAL_WINDOWS
        k[DRIVE] = CLOSED
        self.state, self.reason = "tuned", "the model predicts well and the margins hold"

    def _weaken(self, factor: float) -> None:
        assert self.gains
        kp, ki, kd = self.gains
        f = self._f
        # Halfway through a swing, a bumpless change would leave the swing in the integral.
        self._start_from(f[U_ORIGIN] if self._k[RECORDING] else f[INTEGRAL])
        self._use((kp / factor, ki / factor, kd / factor), self.setpoint_weight)

    def _follow_change(self) -> None:
        if not self._k[TRIAL]:
            self._strikes = 0
        self._weaken(max(1.0, float(self._f[RATIO])))
        self._identify("the plant has changed")

    def _back_off(self) -> None:
        k = self._k
        self._swing = float(max(self._f[LAST_SIZE], self._f[LAST_SIZE + 1]))
        on_trial = self.state == "tuned" and k[TRIAL]
        if self.state == "tuned" and not on_trial:
            self._strikes = 0
        else:
            self._strikes += 1
        if self._strikes > _MOST_STRIKES:
            raise TuningError("the loop oscillates with every gain that was tried", True)
        if on_trial and self._fallback:
            self._weaken(1)
            self._use(*self._fallback)
            reason = "the new gains oscillated, and were rolled back"
        else:
            self._weaken(4)
            reason = "the loop oscillated, so its gains were cut"
        self._fallback = None
        if self._strikes == _MOST_STRIKES:
            raise TuningError(reason)
        self._identify(reason)

    def _fail(self, reason: str, stop: bool) -> None:
        f, k = self._f, self._k
        self._end_experiment()
        self._paused = None
        self.state, self.reason = "failed", reason
        if stop or not self.gains:
            k[DRIVE] = STOPPED
            f[OUTPUT] = f[SAFE]
        elif self._fit and self.gains[1]:
            f[TOLERANCE] *= 1.3
            thresholds.watch_model(f, k, self._regression, self._fit)
        else:
            thresholds.watch_without_model(f, k, self._patience)

    def _pause(self) -> None:
        if not self._paused:
            self._paused = (self.state, self.reason)
            self.state, self.reason = "failed", _NO_READINGS
            self._recording = self._k[RECORDING]
            self._k[RECORDING] = 1

    def _resume(self) -> None:
        """The readings are back, after a spell at the safe output."""
        assert self._paused
        (self.state, self.reason), self._paused = self._paused, None
        k = self._k
        k[RECORDING] = self._recording
        if self._recording:
            self._identify(self.reason)
        else:
            self._f[PUSH] = 0.0
            k[PROBING] = k[AGE] = k[STALLS] = k[STEPPED] = 0
            k[LEFT] = RING_SIZE - 1
