"""A fitted process model, and how well the record fixes each thing that follows from it."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

import numpy as np

from loopid.identify.candidate import DIFFERENCE, Fit, Problem, jacobian
from loopid.identify.uncertainty import T_95, covariance
from loopid.logs.log import Floats
from loopid.models.linear import Coefficients
from loopid.models.process import ProcessModel

# The step response is judged over this many plant times.
HORIZON = 4
NEVER_NEGATIVE = ("dead_time", "friction", "second_lag")


class Estimate:
    """Standard errors by the delta method, from the models one small step away."""

    def __init__(self, problem: Problem, fit: Fit) -> None:
        self.problem, self.fit = problem, fit
        plant = replace(fit.plant, whole=False)
        x = problem.packed(plant)
        columns = problem.regression(plant).columns
        # A unit of each parameter of the numerator moves the errors by about their own size.
        units = np.sqrt(len(fit.errors) / (np.sum(columns**2, axis=1) + 1e-300))

        def errors(x: Floats) -> Floats:
            target, columns = problem.regression(problem.unpacked(plant, x))
            return target - fit.numerator @ columns

        slopes = np.vstack([jacobian(errors, x), -units[:, None] * columns])
        self._covariance = covariance(slopes, fit.errors)
        steps = DIFFERENCE * np.eye(len(slopes))
        self._near = [
            (problem.unpacked(plant, x + step[: len(x)]), fit.numerator + units * step[len(x) :])
            for step in steps
        ]

    @cached_property
    def model(self) -> ProcessModel:
        return self.problem.model(self.fit.plant, self.fit.numerator)

    @cached_property
    def _near_models(self) -> list[ProcessModel]:
        return [self.problem.model(*near) for near in self._near]

    def stderr(self, quantity: Callable[[ProcessModel], Any]) -> Floats:
        values = np.array([quantity(model) for model in self._near_models])
        slopes = (values - quantity(self.model)) / DIFFERENCE
        return np.sqrt(np.abs(np.sum(slopes * (self._covariance @ slopes), axis=0)))

    @property
    def gain_doubt(self) -> float:
        """The relative standard error of the gain, or of the slope if the plant integrates."""
        return float(self.stderr(lambda model: model.slope)) / abs(self.model.slope)

    @property
    def response_doubt(self) -> float:
        """The same for the step response, in rms, as far as the record could have shown it."""
        model = self.model
        ticks = int(min(HORIZON * model.plant_time, self._span))
        if model.unstable:
            ticks = int(min(ticks, model.dead_time + 2 + abs(model.time_constant)))
        error = self.stderr(lambda model: model.step_response(ticks))
        return float(np.linalg.norm(error) / (np.linalg.norm(model.step_response(ticks)) + 1e-300))

    def coefficient_errors(self) -> Coefficients:
        nb = self.model.nb
        return Coefficients(
            self.stderr(lambda model: model.a),
            self.stderr(lambda model: np.append(model.b, 0.0)[:nb]),
            np.zeros(0),
            self.stderr(lambda model: model.offset),
        )

    def intervals(self) -> dict[str, tuple[float, float]]:
        found = {name: self._about(attrgetter(name), 0.0) for name in NEVER_NEGATIVE}
        found |= {name: self._reciprocal(attrgetter(name)) for name in ("slope", "time_constant")}
        for i, name in enumerate(("kS", "kV", "kA")):
            found[name] = self._about(partial(lambda i, model: model.feedforward(1.0)[i], i))
        found["gain"] = found["slope"]
        if self.model.integrators:
            # A lag as long as the record would have shown; a longer one might not.
            least = min(found["slope"], key=abs) * self._span**self.model.integrators
            found["gain"] = min(least, self.model.gain), max(least, self.model.gain)
        return found

    @property
    def _span(self) -> float:
        return len(self.problem.record) * self.problem.stride

    def _about(
        self, quantity: Callable[[ProcessModel], float], least: float = -math.inf
    ) -> tuple[float, float]:
        value, reach = quantity(self.model), T_95 * float(self.stderr(quantity))
        return max(value - reach, least), value + reach

    def _reciprocal(self, quantity: Callable[[ProcessModel], float]) -> tuple[float, float]:
        """For what grows without bound as a pole nears 0, where its reciprocal is well behaved."""
        value = quantity(self.model)
        share = T_95 * float(self.stderr(quantity)) / abs(value) if value else 0.0
        far = value / (1 - share) if share < 1 else math.copysign(math.inf, value)
        return min(value / (1 + share), far), max(value / (1 + share), far)
