"""The steps from an evenly sampled record to a judged model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from loopid.errors import UndeterminedError
from loopid.identify import scoring
from loopid.identify.equations import Equations, Hints, Settings
from loopid.identify.feedback import UNEXCITED, Loop
from loopid.identify.findings import Findings
from loopid.identify.output_error import Known
from loopid.identify.predictor import Drive, Start
from loopid.identify.process.estimate import Estimate
from loopid.identify.process.fitting import FEWEST_ROWS, fit_pairs, held_out_error
from loopid.identify.record import Record, activity
from loopid.identify.response import describe, describe_process
from loopid.identify.spikes import without_spikes
from loopid.identify.thinning import busiest, decimate
from loopid.identify.verdict import GOOD_MISFIT
from loopid.logs.log import Floats
from loopid.models.base import Model

# A difference equation replaces the process model if its misfit on held-out rows is under this
# share of that one's: the second share where that one is good, and never below the third.
CLEARLY_BETTER, FAR_BETTER, GOOD_ENOUGH = 0.8, 0.5, 0.1
# A difference equation gets so many samples: in the plant's time; in its quickest lag, since that
# or a resonance may ride on a slow response; and in all.
IN_PLANT_TIME, IN_QUICKEST_LAG, FEWEST_SAMPLES = 25, 3, 150
SMALLEST_DECIMATION = 4
HORIZON_ROWS = 20_000


def identify(
    record: Record,
    settings: Settings,
    setpoint: Floats | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> Findings:
    """Raises UndeterminedError, with the reason, for a record that cannot give a model."""
    if len(record) < FEWEST_ROWS:
        raise UndeterminedError(f"too few rows: a model needs at least {FEWEST_ROWS}")
    record, spikes = without_spikes(record)
    if not np.ptp(record.y, axis=0).all():
        raise UndeterminedError("the output never changes, but for isolated spikes")
    with threadpool_limits(1), np.errstate(all="ignore"):
        progress("fitting the process model")
        pairs, loop = fit_pairs(record, setpoint)
        if not loop.excited:
            raise UndeterminedError(UNEXCITED)
        survey = _Survey(record, pairs, loop)
        if len(pairs) == len(pairs[0]) == 1 and settings in (Settings(), Settings("process")):
            found = survey.process()
            if settings.method == "auto":
                progress("trying higher orders")
                found = survey.challenged(found)
        else:
            progress("choosing the orders")
            found = survey.equation(settings)
    return replace(found, spikes=spikes)


@dataclass(frozen=True)
class _Survey:
    record: Record
    pairs: list[list[Estimate]]
    """The process model from each input to each output."""
    loop: Loop

    def process(self) -> Findings:
        [[estimate]], record = self.pairs, self.record
        model, problem, start = estimate.model, estimate.problem, estimate.fit.plant.start
        a, drive = problem.equation(estimate.fit.plant, estimate.fit.numerator)
        ahead = scoring.forecast(problem.record, a, [drive], start)
        return Findings(
            model=model,
            linear=model,
            method="process",
            record=record,
            decimate=1,
            loop=self.loop,
            simulated=scoring.simulated(model, record, start),
            held_out_misfit=held_out_error(record, estimate),
            forecast=ahead._replace(samples=ahead.samples * problem.stride),
            response=describe_process(estimate, record.dt),
            uncertainty=estimate,
            curvature=estimate.curvature() if model.stable else 0.0,
        )

    def challenged(self, found: Findings) -> Findings:
        """Only an input that keeps moving leaves rows that are a fair test of a higher order."""
        usual = found.held_out_misfit
        if not found.response.settles:
            usual = min(usual, found.forecast.misfit)
        if not scoring.moves_throughout(self.record) or min(usual, found.misfit[0]) < GOOD_ENOUGH:
            return found
        try:
            rival = self.equation(Settings("oe"))
        except UndeterminedError:
            return found
        if rival.linear.na <= 2 and rival.linear.nb <= 3 and rival.linear.delays[0]:
            return found  # It is a process model too, and won by chance.
        # Means of several rows are less noisy, so the process model is scored on the same means.
        run = replace(self.record, y=np.nan_to_num(found.simulated, posinf=1e100))
        run = self._decimated(run, rival.decimate)
        whole = scoring.misfit(rival.record.y, run.y)[0]
        usual *= whole / (found.misfit[0] + 1e-300)
        # A process model that is already good is worth more than a slightly better fit.
        share = CLEARLY_BETTER if usual > GOOD_MISFIT else FAR_BETTER
        better = rival.held_out_misfit < share * usual
        if found.response.settles:
            better &= rival.misfit[0] < whole
        else:  # With no free run to check it, spare terms could hide a wrong slope.
            better &= rival.forecast.misfit < GOOD_MISFIT
        if self.loop.feedback or not found.response.settles:
            better &= rival.forecast.misfit < share * found.forecast.misfit
        # The inverse of a controller would fit well too, but has the opposite sign.
        if self.loop.feedback and rival.response.gain.item() * found.response.gain.item() < 0:
            return found
        # What looked like a curve may have been the dynamics that the process model missed.
        curved = rival.misfit[0] > FAR_BETTER * whole
        return replace(rival, curvature=found.curvature * curved) if better else found

    def equation(self, settings: Settings) -> Findings:
        # A delay that the user fixed counts the log's own rows.
        factor = settings.decimate or (1 if settings.delays else self._decimation())
        record = self._decimated(self.record, factor)
        if not (activity(record).any() and np.ptp(record.y, axis=0).all()):
            raise UndeterminedError(f"decimating by {factor} leaves a signal that never changes")
        equations = Equations(record, settings, self._hints(factor))
        method = equations.default if settings.method in ("auto", "narmax") else settings.method
        # Extended least squares is too slow to search with, and shares A and B with the default.
        orders = equations.orders(equations.default if method == "armax" else method)
        uncertainty = equations.output_error(orders) if method == "oe" else None
        linear = uncertainty.model if uncertainty else equations.linear(method, orders)
        model: Model = linear
        if settings.method == "narmax":
            method, (model, error) = "narmax", equations.nonlinear(orders.delays)
        else:
            error = equations.error(method, orders)
        ahead = scoring.Forecast()
        if linear.outputs == 1 and model is linear:
            part, b = busiest(record, HORIZON_ROWS), linear.b.reshape(linear.nb, -1).T
            drives = list(map(Drive, part.u.T, part.before.T, b, linear.delays))
            ahead = scoring.forecast(part, np.append(1.0, linear.a), drives, self._start)
        return Findings(
            model=model,
            linear=linear,
            method=method,
            record=record,
            decimate=factor,
            loop=self.loop,
            simulated=scoring.simulated(model, record, self._start),
            held_out_misfit=error,
            forecast=ahead,
            response=describe(linear, record.dt, uncertainty),
            uncertainty=uncertainty,
        )

    @cached_property
    def _clearest(self) -> list[Estimate]:
        """For each input, the pair in which it shows best."""
        return [min(column, key=lambda e: e.doubt) for column in zip(*self.pairs, strict=True)]

    @cached_property
    def _start(self) -> Start:
        """Only a step test depends on its rest; any other record can afford a free start."""
        moving = any(estimate.fit.plant.start for estimate in self._clearest)
        moving |= scoring.moves_throughout(self.record)
        return Start.MOVING if moving else Start.AT_REST

    def _decimation(self) -> int:
        longest = max(rows.stop - rows.start for rows in self.record.stretches)
        models = [estimate.model for estimate in self._clearest]
        limits = [model.plant_time / IN_PLANT_TIME for model in models]
        limits += [1 / abs(rate) / IN_QUICKEST_LAG for model in models for rate in model.rates]
        factor = int(min(longest / FEWEST_SAMPLES, *limits))
        return factor if factor >= SMALLEST_DECIMATION else 1

    def _decimated(self, record: Record, factor: int) -> Record:
        if factor == 1:
            return record
        if max(rows.stop - rows.start for rows in record.stretches) < factor * FEWEST_ROWS:
            raise UndeterminedError(f"too few rows to decimate by {factor}")
        # Two samples at rest keep an early step from being smoothed into the first one.
        at_rest = self._start == Start.AT_REST or record.at_rest
        return decimate(record.padded(2 * factor) if at_rest else record, factor)

    def _hints(self, factor: int) -> Hints:
        first, feedback = self._clearest[0], self.loop.feedback
        known = Known(
            corner=first.problem.corner * factor if feedback or not first.model.stable else 0.0,
            start=self._start,
            time_constant=max(e.model.time_constant for e in self._clearest) / factor,
            integrators=first.model.integrators if len(self._clearest) == 1 else 0,
            unstable=first.model.unstable,
        )
        return Hints(
            delays=tuple(1 + round(e.model.dead_time / factor) for e in self._clearest),
            least_delay=int(feedback),
            known=known,
        )
