"""What a self-tuning loop decides: when to identify, and which gains to adopt, restore or drop."""

from uloopid.kernels.pid_layout import INTEGRAL, OUTPUT, SAFE
from uloopid.kernels.tuner_layout import (
    BEYOND_LIMITS,
    BLOCK,
    CHANGED,
    CLOSED,
    DITHER,
    DRIVE,
    ERROR_SMOOTHING,
    EVENT,
    LAST_SIZE,
    LEVEL,
    NO_READINGS,
    NO_RESPONSE,
    NOTHING,
    OPEN,
    OSCILLATING,
    PUSH,
    RATIO,
    READINGS,
    RECORDING,
    STOPPED,
    SWING_BAND,
    TOLERANCE,
    TRIAL,
    WATCH,
    WINDOW,
)
from uloopid.tuning.experiment import Experiment, TuningError, noise
from uloopid.tuning.fit import Regression
from uloopid.tuning.identification import Identification
from uloopid.tuning.thresholds import forget_window, watch_model, watch_without_model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.control.pid import Gains
    from uloopid.control.self_tuning import SelfTuningPID
    from uloopid.tuning.fit import Fit
    from uloopid.tuning.model import PlantModel
    from uloopid.tuning.search import Search

# A piece of fitting or design takes about half this on a Pico, so the work keeps within its tick.
_SECONDS_FOR_A_PIECE = 0.004
_TRIAL_WINDOWS = 6
_MOST_STRIKES = 3  # oscillations in a row, before tuning is given up
_CUT = 4  # what oscillating gains are divided by
_TOLERANCE = 1.5


class Supervisor:
    """Runs whenever the kernel asks, and keeps the loop's `state`, `reason` and `gains`."""

    def __init__(self, loop: "SelfTuningPID", gains: "Gains | None", patience: int) -> None:
        self._loop = loop
        self._f, self._k = loop._f, loop._k
        self._patience = patience
        self._pieces = int(min(max(loop.dt / _SECONDS_FOR_A_PIECE, 2), 40))
        self._regression = Regression(loop._kernels, loop._g, loop._j)
        self._fit: Fit | None = None  # what the last design rests on
        self._identification: Identification | None = None
        self._fallback: tuple[Gains, float] | None = None
        self._strikes = 0
        self._false_alarm = False  # the last retuning found the plant as it was
        self._swing = 0.0  # the size of the oscillation that began this identification
        self._paused: tuple[str, str, int] | None = None
        if gains is not None:
            self._use(gains, 1.0)
            if not (gains[0] or gains[1]):
                raise ValueError("gains must have a kp or a ki")
        self._f[TOLERANCE] = _TOLERANCE
        self._identify("finding a first model")

    def model(self) -> "PlantModel | None":
        fit = (self._identification and self._identification.fit) or self._fit
        return fit.model if fit else None

    def retune(self) -> None:
        self._strikes = 0
        if self._k[DRIVE] != CLOSED:
            self._loop._start_from(self._loop.safe_output)
        self._identify("asked to retune")

    def attend(self) -> None:
        k = self._k
        event, k[EVENT] = k[EVENT], 0
        try:
            if event == BEYOND_LIMITS:
                self._fail("y left y_limits", True)
            elif event == NO_RESPONSE:
                self._fail("the drive moved nothing: check the sensor and the actuator", True)
            elif event == NO_READINGS:
                self._pause()
            elif self._paused:
                self._resume(*self._paused)
            elif event == OSCILLATING:
                self._back_off()
            elif event == CHANGED:
                self._follow_change()
            else:
                self._work()
        except TuningError as error:
            self._fail(error.reason, error.stop)
        except BaseException as error:
            # A generator that has raised cannot go on, and would leave its pulse standing.
            self._fail("tuning was stopped by %r" % error, False)
            if not isinstance(error, (ArithmeticError, MemoryError)):
                raise

    def _work(self) -> None:
        next(self._pulses)
        if self._loop.gains and not self._fit:
            self._f[SWING_BAND] = 8 * noise(self._f)
        try:
            for _ in range(self._pieces):
                if next(self._design):
                    break
        except StopIteration as done:
            self._adopt(done.value)

    def _identify(self, reason: str) -> None:
        f, k, loop = self._f, self._k, self._loop
        patience = self._patience
        former = self._fit.model if self._fit else None
        if former:
            patience = min(patience, max(100, int(8 * former.rise_time), k[BLOCK] * WINDOW // 2))
        else:
            f[ERROR_SMOOTHING] = 0.5
            f[SWING_BAND] = 1e30
        self._end_experiment()
        k[DRIVE] = CLOSED if loop.gains else OPEN
        k[RECORDING] = 1
        k[WATCH] = NOTHING
        k[READINGS] = min(k[READINGS], 16)  # so that the noise is soon measured afresh
        experiment = Experiment(f, k, loop._kernels, patience, former)
        self._identification = Identification(f, k, self._regression, experiment, bool(former))
        self._pulses: Any = experiment.run()
        self._design: Any = self._identification.run(self._strikes)
        loop.state, loop.reason = "identifying", reason

    def _end_experiment(self) -> None:
        self._f[PUSH] = self._f[DITHER] = 0.0
        self._k[RECORDING] = 0
        self._identification = self._pulses = self._design = self._paused = None

    def _use(self, gains: "Gains", weight: float) -> None:
        loop = self._loop
        loop._apply(gains, weight)
        loop.gains = (gains[0], gains[1], gains[2])
        loop.setpoint_weight = weight
        loop.margin = None

    def _adopt(self, search: "Search") -> None:
        f, k, loop = self._f, self._k, self._loop
        assert self._identification and self._identification.fit
        old, fit = self._fit, self._identification.fit
        self._end_experiment()
        self._fallback = (loop.gains, loop.setpoint_weight) if loop.gains else None
        self._fit = fit
        loop._start_from(fit.model.holding_output(float(f[LEVEL])))
        kp, ki, kd = search.gains
        self._use((kp, ki / loop.dt, kd * loop.dt), search.weight)
        loop.margin = search.margin
        # An alarm that found the same plant again must be harder to raise.
        self._false_alarm = old is not None and 0.75 < fit.model.push / old.model.push < 1.33
        f[TOLERANCE] = min(1.15 * f[TOLERANCE], 2.2) if self._false_alarm else _TOLERANCE
        watch_model(f, k, self._regression, fit, self._swing * self._false_alarm)
        self._swing = 0.0
        k[TRIAL] = _TRIAL_WINDOWS
        k[DRIVE] = CLOSED
        loop.state, loop.reason = "tuned", "the model predicts well and the margins hold"

    def _switch(self, gains: "Gains", weight: float, divisor: float) -> None:
        # Halfway through a swing, a bumpless change would leave the swing in the integral.
        self._loop._start_from(self._f[INTEGRAL])
        self._use((gains[0] / divisor, gains[1] / divisor, gains[2] / divisor), weight)

    def _follow_change(self) -> None:
        loop = self._loop
        assert loop.gains
        if loop.state == "tuned":
            self._strikes = 0
            self._switch(loop.gains, loop.setpoint_weight, max(1.0, float(self._f[RATIO])))
        self._identify("the plant has changed")

    def _back_off(self) -> None:
        f, loop = self._f, self._loop
        assert loop.gains
        self._swing = float(max(f[LAST_SIZE], f[LAST_SIZE + 1]))
        on_trial = loop.state == "tuned" and self._k[TRIAL]
        # Gains that served through their trial are not to blame: the plant has changed.
        blameless = loop.state == "tuned" and not on_trial and not self._false_alarm
        self._strikes = 0 if blameless else self._strikes + 1
        if self._strikes > _MOST_STRIKES:
            loop.gains = None
            raise TuningError("the loop oscillates with every gain that was tried")
        if on_trial and self._fallback:
            self._switch(self._fallback[0], self._fallback[1], 1)
            reason = "the new gains oscillated, and were rolled back"
        else:
            self._switch(loop.gains, loop.setpoint_weight, _CUT)
            reason = "the loop oscillated, so its gains were cut"
        self._fallback = None
        if self._strikes == _MOST_STRIKES:
            raise TuningError(reason)
        self._identify(reason)

    def _fail(self, reason: str, stop: bool) -> None:
        f, k, loop = self._f, self._k, self._loop
        self._end_experiment()
        loop.state, loop.reason = "failed", reason
        # Stopped first, so that it stays stopped if setting up the watch raises.
        k[DRIVE] = STOPPED
        if stop or not loop.gains:
            f[OUTPUT] = f[SAFE]
            return
        if self._fit and loop.gains[1]:
            f[TOLERANCE] *= 1.3
            watch_model(f, k, self._regression, self._fit, 0.0)
        else:
            watch_without_model(f, k, self._patience)
        k[DRIVE] = CLOSED

    def _pause(self) -> None:
        loop = self._loop
        if not self._paused:
            self._paused = (loop.state, loop.reason, self._k[RECORDING])
            loop.state, loop.reason = "failed", "y or the set-point is NaN or infinite"
            self._k[RECORDING] = 1  # so that the kernel calls back with the first good reading

    def _resume(self, state: str, reason: str, recording: int) -> None:
        """The readings are back, after a spell at the safe output."""
        if recording:
            self._identify(reason)
            return
        self._end_experiment()
        self._loop.state, self._loop.reason = state, reason
        forget_window(self._k)
