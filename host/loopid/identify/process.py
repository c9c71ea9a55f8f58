"""`process_model`: a record to the process model, with no settings."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from loopid.arguments import same_rows, table
from loopid.errors import UndeterminedError
from loopid.identify.candidate import Fit, Problem
from loopid.identify.estimate import Estimate
from loopid.identify.feedback import examine
from loopid.identify.record import Record, activity
from loopid.identify.selection import Selection
from loopid.identify.spikes import without_spikes
from loopid.identify.thinning import block_means, busiest
from loopid.identify.uncertainty import EARNED, evidence
from loopid.models.process import ProcessModel

FEWEST_ROWS = 12
# The shape is chosen on at most the first number of samples, and fitted on at most the second.
SEARCH_SAMPLES, FINAL_SAMPLES = 2000, 50_000
SAMPLES_PER_PLANT_TIME = 20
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
    before = None if input_before is None else table("input_before", [input_before])[0]
    weights = None if known.all() else known[rows].astype(float)
    record = Record(inputs[held], filled[:, None], 1.0, before=before, weights=weights)
    record, _ = without_spikes(record)
    if not activity(record)[:-1].any():
        raise UndeterminedError("u is constant, so the data do not determine a model")
    if not np.ptp(record.y):
        raise UndeterminedError("y is constant, so the data do not determine a model")
    with threadpool_limits(1):
        estimate = fit_process(record)
        loop = examine(record)
    if not loop.excited:
        estimate.model.reason = "u only answers y: step the set-point, or add a PRBS to u"
    return estimate.model


def fit_process(record: Record) -> Estimate:
    """Its `model` has intervals, and times in rows."""
    record = replace(record, dt=1.0)
    selection = _selection(record)
    fit = selection.choose()
    stride = min(math.ceil(len(record) / FINAL_SAMPLES), int(selection.record.dt))
    problem = Problem(busiest(block_means(record, stride), FINAL_SAMPLES), selection.problem.corner)
    estimate = Estimate(problem, _with_whole_dead_time(problem, problem.refined(fit.plant)))

    model = estimate.model
    noise = problem.spread * math.sqrt(stride * estimate.fit.cost / len(problem.record))
    model.record_fit(estimate.coefficient_errors(), np.array([noise]))
    model.holding, model.intervals = False, estimate.intervals()
    if not estimate.response_doubt < READY_DOUBT:
        model.reason = "y has not yet answered u clearly enough: move u further, or for longer"
    return estimate


def _selection(record: Record) -> Selection:
    """On block means, as long as the record needs and no longer than the plant allows."""
    longest = max(rows.stop - rows.start for rows in record.stretches)
    stride = min(math.ceil(len(record) / SEARCH_SAMPLES), math.ceil(longest / FEWEST_ROWS**2))
    while True:
        selection = Selection(busiest(block_means(record, stride), SEARCH_SAMPLES))
        allowed = math.ceil(selection.plant_time / SAMPLES_PER_PLANT_TIME)
        if stride <= 2 * allowed:
            return selection
        stride = allowed


def _with_whole_dead_time(problem: Problem, fit: Fit) -> Fit:
    """A fraction of a tick has to earn its place too."""
    whole = problem.refined(replace(fit.plant, dead_time=round(fit.plant.dead_time), whole=True))
    return fit if evidence(whole.errors, fit.errors) > EARNED else whole
