"""A fitted process model, and how well the record fixes each thing that follows from it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from loopid.identify.optimiser import DIFFERENCE, jacobian
from loopid.identify.predictor import prediction, regress
from loopid.identify.process.candidate import Fit, Problem
from loopid.identify.uncertainty import T_95, Uncertainty, covariance
from loopid.models.process import ProcessModel

NEVER_NEGATIVE = ("dead_time", "friction", "second_lag")
# A curve that explains less of the errors than this is standing in for something else.
CURVED = 0.1


class Estimate(Uncertainty[ProcessModel]):
    def __init__(self, problem: Problem, fit: Fit) -> None:
        self.problem, self.fit = problem, fit
        plant, numerator = replace(fit.plant, whole=False), fit.numerator
        x, regression = problem.packed(plant), problem.regression(plant)
        slopes = jacobian(
            lambda x: problem.regression(problem.unpacked(plant, x)).errors(numerator), x
        )
        near = [
            (problem.unpacked(plant, x + step), numerator) for step in DIFFERENCE * np.eye(len(x))
        ]
        near += [(plant, numerator + step) for step in DIFFERENCE * np.diag(regression.units)]
        model, *others = (problem.model(*member) for member in [(plant, numerator), *near])
        super().__init__(model, others, slopes, regression, numerator, problem.stride)

    @property
    def doubt(self) -> float:
        return self.response_doubt(self.model.plant_time, self.model.time_constant)

    def curvature(self) -> float:
        """The share by which the gain at either end of y's range clearly differs from the model's.

        A term in y squared is added to u, which is what a loss that grows with y would do.
        """
        problem, plant = self.problem, self.fit.plant
        half = np.ptp(problem.y) / 2
        predicted = problem.y - problem.spread * self.errors  # which has less of y's noise
        square = ((predicted - problem.y.min() - half) / half) ** 2
        a, drive = problem.equation(plant, self.fit.numerator)
        bend = drive._replace(signal=square, before=square[list(problem.record.starts)])
        column = prediction(problem.record, a, [bend], problem.corner * self.stride, plant.start)
        slopes = np.vstack([self.slopes, column.columns / problem.spread])
        weights = regress(slopes, self.errors)
        left = self.errors - weights @ slopes
        stderr = math.sqrt(abs(covariance(slopes, left)[-1, -1]))
        size = abs(weights[-1])
        clear = size > T_95 * stderr and left @ left < (1 - CURVED) * self.fit.cost
        return 2 * size * abs(self.model.gain) / half if clear else 0.0

    def intervals(self) -> dict[str, tuple[float, float]]:
        found = {name: self._about(attrgetter(name), 0.0) for name in NEVER_NEGATIVE}
        found |= {name: self._reciprocal(attrgetter(name)) for name in ("slope", "time_constant")}
        for i, name in enumerate(("kS", "kV", "kA")):
            found[name] = self._about(partial(lambda i, model: model.feedforward(1.0)[i], i))
        found["gain"] = found["slope"]
        if self.model.integrators:
            # A lag as long as the record would have shown; a longer one might not.
            least = min(found["slope"], key=abs) * self.span**self.model.integrators
            found["gain"] = min(least, self.model.gain), max(least, self.model.gain)
        return found

    def _reach(self, quantity: Callable[[ProcessModel], float]) -> float:
        """Half an interval. What the model's form misses does not average out, so it is added."""
        reach = T_95 * math.hypot(self.stderr(quantity), self.missed_share * quantity(self.model))
        return math.inf if math.isnan(reach) else reach

    def _about(
        self, quantity: Callable[[ProcessModel], float], least: float = -math.inf
    ) -> tuple[float, float]:
        value, reach = quantity(self.model), self._reach(quantity)
        return max(value - reach, least), value + reach

    def _reciprocal(self, quantity: Callable[[ProcessModel], float]) -> tuple[float, float]:
        """For what grows without bound as a pole nears 0, where its reciprocal is well behaved."""
        value = quantity(self.model)
        share = self._reach(quantity) / abs(value) if value else 0.0
        far = value / (1 - share) if share < 1 else math.copysign(math.inf, value)
        return min(value / (1 + share), far), max(value / (1 + share), far)
