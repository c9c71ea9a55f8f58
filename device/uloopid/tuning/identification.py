"""From an experiment to gains: fit, test on newer data, and design once the model holds."""

from uloopid.kernels.pid_layout import HIGH, LOW
from uloopid.kernels.tuner_layout import BLOCK, BLOCKS, DROPPED, QUANTUM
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
_JITTER = 0.06  # the rms noise allowed on u, as a share of its span
_LEAST_NOMINAL_MARGIN = 0.45


class Identification:
    """`run` yields after each short piece of work. `fit` is the best model so far."""

    def __init__(
        self, f: "Floats", k: "Ints", regression: "Regression", experiment: "Experiment"
    ) -> None:
        self._f = f
        self._k = k
        self._regression = regression
        self._experiment = experiment
        self.fit: Fit | None = None

    def run(self, caution: int) -> "Generator[Any, None, Search]":
        fit = yield from self._trusted_fit()
        fit = self.fit = yield from self._simplest(fit)
        model = fit.model
        # What the record cannot resolve may be delay.
        doubt = min(2 * fit.dead_time_error, model.rise_time) + self._regression.block / 4
        dead_time = (max(model.dead_time, 0.5) + doubt) * (1 + caution)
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
        return search

    def _trusted_fit(self) -> "Generator[Any, None, Fit]":
        experiment, regression, k = self._experiment, self._regression, self._k
        fit = None
        rounds = cycles = restarts = seen = 0
        responded = False
        while rounds < _MOST_ROUNDS:
            # Test on at least one whole cycle that the last fit has not seen.
            while (
                not experiment.moved
                or experiment.cycles <= cycles
                or self._recorded()
                < (seen if experiment.restarts == restarts else 0) + 2 * experiment.hold
            ):
                yield WAITING
            regression.take(self._f, k)
            first = seen // k[BLOCK] - k[DROPPED] if experiment.restarts == restarts else 0
            cycles, restarts, seen = experiment.cycles, experiment.restarts, self._recorded()
            hold, grown = experiment.hold, experiment.grown
            # Late rounds settle for less: no real plant is quite linear or undisturbed.
            slack = 1 + rounds / 6

            passed = False
            if fit and fit.model.push:
                first = max(first, int(fit.model.dead_time / regression.block) + 2)
                ratio, misfit, signal = yield from regression.predicts(fit.model, first)
                floor = self._floor()
                passed = (
                    abs(ratio - 1) < 0.2 * slack
                    and misfit < max(1.5 * floor, 0.15 * slack * signal)
                    and signal > 1.5 * floor / slack
                )
            if fit:
                fit = yield from regression.refine(fit.model)
            if not (passed or (fit and fit.misfit < 1.3 * self._floor())):
                fresh = yield from regression.refine((yield from regression.guess(hold)))
                if not fit or not fit.misfit < fresh.misfit:
                    fit = fresh
            assert fit is not None

            model = fit.model
            significant = abs(model.push) > _SIGNIFICANT * fit.push_error
            if significant:
                self.fit = fit
                responded = True
                experiment.model = model
            precise = abs(model.push) * 0.08 * slack > fit.push_error
            long_enough = hold > 1.2 * model.rise_time and (
                fit.leak_error < slack * max(0.08 * model.leak, 0.02 / hold)
            )
            settling = model.rise_time + 1 / (model.leak + 1e-9)
            experiment.longest = max(3 * settling, 12) if precise else 1e9
            if passed and precise and long_enough and hold <= 3 * experiment.longest:
                return fit
            if grown:
                puzzling = fit.misfit > 2 * self._floor() and not passed and rounds > 0
                experiment.strengthen(
                    not precise or puzzling,
                    (not long_enough or puzzling) and hold < experiment.longest,
                )
                rounds += 1 if responded else 3
        if not responded:
            raise TuningError("the reading does not follow the drive: check the sensor", True)
        raise TuningError("no model predicted the plant: it may be disturbed or far from linear")

    def _simplest(self, fit: "Fit") -> "Generator[None, None, Fit]":
        """First order, unless the record shows a second lag. Delay is the safer thing to assume."""
        model = fit.model
        if model.lag > 6 * fit.lag_error and model.lag > self._regression.block:
            return fit
        simple = yield from self._regression.refine(
            PlantModel(model.leak, 0.0, model.dead_time + model.lag)
        )
        return simple if simple.misfit < 1.06 * fit.misfit else fit

    def _recorded(self) -> int:
        k = self._k
        return (k[BLOCKS] + k[DROPPED]) * k[BLOCK]

    def _floor(self) -> float:
        return block_noise(self._f, self._regression.block)


def _response(model: PlantModel, dead_time: float) -> "Generator[None, None, Response]":
    dead_time = max(dead_time, 0.5)
    return sweep(lambda w: model.response(w, dead_time), WHOLE_TURN / dead_time)


def block_noise(f: "Floats", block: int) -> float:
    """Averaging takes out white noise, but the sensor's steps only where noise dithers them."""
    quantum = float(f[QUANTUM])
    sigma = noise(f)
    return max(sigma / block**0.5, 0.25 * quantum if sigma < 0.5 * quantum else 0.0)
