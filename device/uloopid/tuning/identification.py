"""From an experiment to gains: fit, test on newer data, and design once the model holds."""

from uloopid.kernels.pid_layout import HIGH, KP, LOW
from uloopid.kernels.tuner_layout import BLOCK, BLOCKS, CLOSED, DRIVE, DROPPED, QUANTUM
from uloopid.tuning.experiment import TuningError, noise
from uloopid.tuning.model import WHOLE_TURN, PlantModel
from uloopid.tuning.response import margin, sweep
from uloopid.tuning.search import Search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    from uloopid.kernels.types import Floats, Ints
    from uloopid.tuning.experiment import Experiment
    from uloopid.tuning.fit import Fit, Regression
    from uloopid.tuning.response import Response

WAITING = True  # yielded where there is nothing more to do on this tick

_MOST_ROUNDS = 12  # of fitting, with a response as clear as it will get
_SIGNIFICANT = 5  # standard errors
_PRECISE = 0.08  # a standard error, as a share of its parameter
_JITTER = 0.06  # the rms noise allowed on u, as a share of its span
_LEAST_NOMINAL_MARGIN = 0.45


class Identification:
    """`run` yields after each short piece of work. `fit` is the best model so far.

    `proven` says that there is an earlier model, by which the watch can tell a lost sensor.
    """

    def __init__(
        self,
        f: "Floats",
        k: "Ints",
        regression: "Regression",
        experiment: "Experiment",
        proven: bool,
    ) -> None:
        self._f = f
        self._k = k
        self._regression = regression
        self._experiment = experiment
        self._proven = proven
        self._taken = (0, 0, 0)  # the cycles, restarts and ticks in the last record
        self.fit: Fit | None = None

    def run(self, caution: int) -> "Generator[Any, None, Search]":
        fit = yield from self._trusted_fit()
        fit = self.fit = yield from self._simplest(fit)
        model = fit.model
        # What the record cannot resolve may be delay.
        doubt = min(2 * fit.dead_time_error, model.rise_time) + self._regression.block / 4
        dead_time = (model.dead_time + doubt) * (1 + caution)
        response = yield from _response(model, dead_time)
        f = self._f
        span = float(f[HIGH]) - float(f[LOW])
        search = Search(response, _JITTER * span / noise(f) / (1 + caution), True)
        try:
            yield from search.run()
        except ValueError as error:
            raise TuningError(str(error))
        del response
        nominal = yield from _response(model, model.dead_time)
        search.margin = yield from margin(nominal, search.gains)
        if search.margin < _LEAST_NOMINAL_MARGIN:
            raise TuningError("the best PID for this model has too little stability margin")
        yield WAITING  # adopting the gains gets a tick to itself
        return search

    def _trusted_fit(self) -> "Generator[Any, None, Fit]":
        experiment = self._experiment
        fit = None
        rounds = 0
        while rounds < _MOST_ROUNDS:
            first_unseen = yield from self._new_data()
            hold, grown, overdue = experiment.hold, experiment.grown, experiment.overdue
            # Late rounds settle for less: no real plant is quite linear or undisturbed.
            slack = 1 + rounds / 6
            passed = fit is not None and (yield from self._predicts(fit, first_unseen, slack))
            fit = yield from self._refit(fit, passed, hold)

            model = fit.model
            if abs(model.push) > _SIGNIFICANT * fit.push_error:
                self.fit = fit
                experiment.model = model
            precise = abs(model.push) * _PRECISE * slack > fit.push_error
            longest = experiment.longest = self._longest_hold(model) if precise or passed else 1e9
            # The leak must be known, or be too small to matter within a pulse.
            leak_known = fit.leak_error < slack * max(_PRECISE * model.leak, 0.02 / hold)
            long_enough = hold > 1.2 * model.rise_time and (leak_known or hold >= longest)
            if hold >= longest and rounds > 1:
                precise = precise or abs(model.push) > _SIGNIFICANT * fit.push_error
            if passed and precise and long_enough and hold <= 3 * longest:
                return fit
            if grown:
                puzzling = fit.misfit > 2 * self._floor() and not passed and rounds > 0
                experiment.strengthen(
                    not precise or puzzling, (not long_enough or puzzling) and hold < longest
                )
                # Long pulses at full drive are not spent lightly on a reading that ignores them.
                rounds += 3 if overdue and not passed else 1
        if not self.fit:
            raise TuningError(
                "the reading does not follow the drive: check the sensor", not self._proven
            )
        raise TuningError("no model predicted the plant: it may be disturbed or far from linear")

    def _new_data(self) -> "Generator[Any, None, int]":
        """Wait for a cycle that no fit has seen, and take the record. Returns its first new row."""
        experiment, k = self._experiment, self._k
        cycles, restarts, seen = self._taken
        while True:
            if experiment.restarts != restarts:
                seen = 0
            recorded = (k[BLOCKS] + k[DROPPED]) * k[BLOCK]
            enough = experiment.cycles > cycles and recorded >= seen + 2 * experiment.hold
            if enough and experiment.moved:
                break
            yield WAITING
        self._regression.take(self._f, k)
        self._taken = (experiment.cycles, experiment.restarts, recorded)
        return seen // k[BLOCK] - k[DROPPED]

    def _predicts(self, fit: "Fit", first: int, slack: float) -> "Generator[None, None, bool]":
        if not fit.model.push:
            return False
        first = max(first, int(fit.model.dead_time / self._regression.block) + 2)
        ratio, misfit, response = yield from self._regression.predicts(fit.model, first)
        floor = self._floor()
        return (
            abs(ratio - 1) < 0.2 * slack
            and misfit < max(1.5 * floor, 0.15 * slack * response)
            and response > 1.5 * floor / slack
        )

    def _refit(self, fit: "Fit | None", passed: bool, hold: int) -> "Generator[None, None, Fit]":
        """Improve the last fit, and start afresh too if that may be in the wrong valley."""
        regression = self._regression
        if fit:
            fit = yield from regression.refine(fit.model)
            if passed or fit.misfit < 1.3 * self._floor():
                return fit
        fresh = yield from regression.refine((yield from regression.guess(hold)))
        return fit if fit and fit.misfit < fresh.misfit else fresh

    def _longest_hold(self, model: PlantModel) -> float:
        longest = 3 * (model.rise_time + 1 / (model.leak + 1e-9))
        if self._k[DRIVE] == CLOSED:
            # Longer pulses mean longer blocks, which would blur the controller's own moves.
            bandwidth = abs(float(self._f[KP]) * model.push) + 1e-9
            longest = min(longest, max(8 / bandwidth, 3 * model.rise_time))
        return max(longest, 12)

    def _simplest(self, fit: "Fit") -> "Generator[None, None, Fit]":
        """First order, unless the record shows a second lag. Delay is the safer thing to assume."""
        model = fit.model
        if model.lag < max(6 * fit.lag_error, self._regression.block):
            start = PlantModel(model.leak, 0.0, model.dead_time + model.lag)
            simple = yield from self._regression.refine(start)
            if simple.misfit < (1.06 if model.dead_time > 0 else 1.2) * fit.misfit:
                fit = simple
        model = fit.model
        dead_time = max(model.dead_time, 0.5)
        fit.model = PlantModel(model.leak, model.lag, dead_time, model.push, model.drift)
        return fit

    def _floor(self) -> float:
        return block_noise(self._f, self._regression.block)


def _response(model: PlantModel, dead_time: float) -> "Generator[None, None, Response]":
    return sweep(lambda w: model.response(w, dead_time), WHOLE_TURN / dead_time)


def block_noise(f: "Floats", block: int) -> float:
    """Averaging takes out white noise, but the sensor's steps only where noise dithers them."""
    quantum = float(f[QUANTUM])
    sigma = noise(f)
    return max(sigma / block**0.5, 0.25 * quantum if sigma < 0.5 * quantum else 0.0)
