"""`process_model`: a record to the process model, with no settings."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from loopid.arguments import same_rows, table
from loopid.errors import UndeterminedError
from loopid.identify import scoring
from loopid.identify.feedback import Loop, examine
from loopid.identify.process.candidate import Problem
from loopid.identify.process.estimate import Estimate
from loopid.identify.process.selection import Selection, first_look, select
from loopid.identify.record import Record, activity
from loopid.identify.spikes import without_spikes
from loopid.identify.thinning import block_means, busiest
from loopid.identify.uncertainty import EARNED, evidence
from loopid.logs.log import Floats
from loopid.models.process import ProcessModel

FEWEST_ROWS = 12
# The shape is chosen on at most the first number of samples, and fitted on at most the second.
SEARCH_SAMPLES, FINAL_SAMPLES = 2500, 50_000
SAMPLES_PER_PLANT_TIME, FEWEST_BLOCKS = 12, 144
# With this standard error, a step response is 20% off at four standard errors.
READY_DOUBT = 0.05


def process_model(u: ArrayLike, y: ArrayLike, input_before: float | None = None) -> ProcessModel:
    """Fit gain, lags, dead time and friction to one input and one output, in open or closed loop.

    Rows with NaN or None, and isolated spikes, are skipped. `input_before` says that the plant was
    at rest under that input before the first row. Check `ready`, and `reason` where it is False.
    """
    inputs, outputs = table("u", u, finite=False), table("y", y, finite=False)
    same_rows("u", inputs, "y", outputs)
    if inputs.shape[1] > 1 or outputs.shape[1] > 1:
        raise ValueError("process_model takes one input and one output; use arx for several")
    known = np.isfinite(inputs[:, 0]) & np.isfinite(outputs[:, 0])
    if known.sum() < FEWEST_ROWS:
        raise UndeterminedError(f"too few rows: a model needs at least {FEWEST_ROWS}")
    rows = np.arange(known.argmax(), len(known) - known[::-1].argmax())
    held = np.maximum.accumulate(np.where(np.isfinite(inputs[rows, 0]), rows, 0))
    filled = np.interp(rows, np.flatnonzero(known), outputs[known, 0])
    weights = None if known.all() else known[rows].astype(float)
    record = Record(inputs[held], filled[:, None], 1.0, weights=weights)
    if input_before is not None:
        record = record.after_rest(table("input_before", [input_before])[0])
    record, _ = without_spikes(record)
    if not activity(record)[:-1].any():
        raise UndeterminedError("u is constant, so the data do not determine a model")
    if not np.ptp(record.y):
        raise UndeterminedError("y is constant, so the data do not determine a model")
    with threadpool_limits(1), np.errstate(all="ignore"):
        [[estimate]], loop = fit_pairs(record)
    if not loop.excited:
        estimate.model.reason = "u only answers y: step the set-point, or add a PRBS to u"
    return estimate.model


def fit_pairs(record: Record, setpoint: Floats | None = None) -> tuple[list[list[Estimate]], Loop]:
    """The process model from each input to each output, with times in rows; and the feedback.

    Among several signals a pair only gives a time scale and a delay, so a first look will do.
    """
    record = replace(record, dt=1.0)
    inputs, outputs = record.u.shape[1], record.y.shape[1]
    pairs = [[record.pair(i, j) for j in range(inputs)] for i in range(outputs)]
    search = select if inputs == outputs == 1 else first_look
    chosen = [[search(_thinned(pair)) for pair in row] for row in pairs]
    loop = examine(record, np.array([[one.fit.push for one in row] for row in chosen]), setpoint)
    finish = partial(_estimate, loop=loop)
    return [list(map(finish, *row)) for row in zip(pairs, chosen, strict=True)], loop


def _estimate(record: Record, selection: Selection, loop: Loop) -> Estimate:
    """The chosen shape, fitted to the whole record."""
    selection.take_surest_corner(loop.feedback)
    stride = min(math.ceil(len(record) / FINAL_SAMPLES), int(selection.record.dt))
    problem = Problem(busiest(block_means(record, stride), FINAL_SAMPLES), selection.problem.corner)
    estimate = Estimate(problem, problem.refined(selection.fit.plant))
    intervals, plant = estimate.intervals(), estimate.fit.plant
    # A fraction of a tick has to earn its place too, but the intervals allow for it either way.
    whole = problem.refined(replace(plant, dead_time=round(plant.dead_time), whole=True))
    if evidence(whole.errors, estimate.errors) < EARNED:
        estimate = Estimate(problem, whole)
        for name, (low, high) in estimate.intervals().items():
            intervals[name] = min(low, intervals[name][0]), max(high, intervals[name][1])
    model = estimate.model
    estimate.record_fit(problem.spread)
    model.holding, model.intervals = False, intervals
    if not estimate.doubt < READY_DOUBT:
        model.reason = "y has not yet answered u clearly enough: move u further, or for longer"
    return estimate


def held_out_error(record: Record, estimate: Estimate) -> float:
    """The misfit of the free run, on rows that a model of this shape was not fitted to."""
    stride = int(estimate.stride)
    record = busiest(replace(record, dt=1.0), FINAL_SAMPLES * stride)
    held = scoring.held_out(record)
    training = replace(record, weights=record.counted * ~held)
    problem = Problem(block_means(training, stride), estimate.problem.corner)
    fit = problem.refined(estimate.fit.plant)
    run = scoring.simulated(problem.model(fit.plant, fit.numerator), training, fit.plant.start)
    return float(scoring.misfit(record.y, run, held)[0])


def _thinned(record: Record) -> Record:
    """Block means, as long as the record needs and no longer than the plant allows."""
    longest = max(rows.stop - rows.start for rows in record.stretches)
    stride = min(math.ceil(len(record) / SEARCH_SAMPLES), math.ceil(longest / FEWEST_BLOCKS))
    while True:
        thinned = busiest(block_means(record, stride), SEARCH_SAMPLES)
        if stride <= 2:
            return thinned
        seen = first_look(thinned)
        time = min(seen.fit.bare.plant_time - seen.fit.plant.dead_time, seen.pace)
        if stride <= 2 * (allowed := math.ceil(time / SAMPLES_PER_PLANT_TIME)):
            return thinned
        stride = allowed
