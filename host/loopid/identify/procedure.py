"""The steps from an evenly sampled record to a judged model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify import free_run, methods
from loopid.identify.decimation import activity, busiest, decimate, decimation_factor
from loopid.identify.feedback import Loop, examine
from loopid.identify.holdout import moves_throughout
from loopid.identify.orders import Settings
from loopid.identify.pilot import Pilot, pilot
from loopid.identify.record import Record
from loopid.identify.response import Response, describe, step_response
from loopid.identify.spikes import without_spikes
from loopid.identify.verdict import Evidence, Verdict, judge
from loopid.logs.log import Floats
from loopid.models.base import Model
from loopid.models.linear import LinearModel

FEWEST_ROWS = 12
# The orders are chosen on at most this many rows; the final fit takes them all.
SEARCH_ROWS = 3000
# Assumed rows at rest, in the model's samples beyond the dead time: more than any model's lags.
REST_ROWS = 16
# A plant that seemed to start at rest did not, if a free start cuts the error to this share.
NOT_AT_REST = 0.8
LATER_MOVES = 0.1  # of all the input's movement
# The inverse of a controller with integral action returns to 0 after a step.
NO_LASTING_EFFECT = 0.1
UNEXCITED = (
    "the log was taken under feedback, and nothing excites the plant: the input only answers the "
    "output, so a fit would return the controller, inverted. Step the set-point or add a PRBS to "
    "the input while logging"
)


@dataclass(frozen=True)
class Identified:
    model: Model
    linear: LinearModel
    """The model itself, or the best linear one beside a NARMAX model."""
    method: str
    record: Record
    """As fitted: decimated, and perhaps with assumed rows at rest."""
    decimate: int
    spikes: int
    """Glitches in y that were replaced."""
    loop: Loop
    simulated: Floats
    predicted: Floats
    fit_free_run: Floats
    fit_one_step: Floats
    """For each output."""
    fit_held_out: float
    response: Response
    verdict: Verdict


@dataclass(frozen=True)
class _Reading:
    """One view of how the log began, and the orders that it leads to."""

    record: Record
    factor: int
    choice: methods.Choice


def identify(
    record: Record,
    settings: Settings,
    has_setpoint: bool = False,
    unit: str = "s",
    progress: Callable[[str], None] = lambda step: None,
) -> Identified:
    """Raises UndeterminedError, with the reason, for a record that cannot give a model."""
    if len(record) - record.assumed < FEWEST_ROWS:
        raise UndeterminedError(f"too few rows: a model needs at least {FEWEST_ROWS}")
    record, spikes = without_spikes(record)
    if not np.ptp(record.y, axis=0).all():
        raise UndeterminedError("the output never changes, but for isolated spikes")
    progress("looking for feedback")
    loop = examine(record, has_setpoint)
    if loop.controlled and not loop.excited:
        raise UndeterminedError(UNEXCITED)
    if loop.feedback and 0 in (settings.delays or ()):
        raise UndeterminedError(
            "the log was taken under feedback, where a delay of 0 fits the controller and not "
            "the plant; use --delay 1 or more"
        )
    progress("choosing the orders")
    reading = _best_reading(record, settings, loop)
    record, choice = reading.record, reading.choice

    progress("fitting the whole record")
    linear, covariance = methods.refit(record, choice)
    if loop.feedback and _is_inverted_controller(linear, len(record)):
        raise UndeterminedError(UNEXCITED)
    model: Model = linear
    parameters = choice.trial.orders.size + 1
    if settings.method == "narmax":
        progress("choosing nonlinear terms")
        model, choice = methods.nonlinear(record, choice)

    simulated, predicted = free_run.simulated(model, record), free_run.predicted(model, record)
    fit = free_run.fit_percent(record, simulated)
    fit_held_out = 100 * (
        1 - choice.error / record.y[max(record.assumed - 1, 0) :].std(axis=0).mean()
    )
    response = describe(linear, record.dt, covariance)
    lowest = float(np.nan_to_num(min(fit.min(), fit_held_out)))
    evidence = Evidence(
        record, simulated, lowest, response, parameters, loop, model is linear, unit
    )
    return Identified(
        model=model,
        linear=linear,
        method=choice.settings.method,
        record=record,
        decimate=reading.factor,
        spikes=spikes,
        loop=loop,
        simulated=simulated,
        predicted=predicted,
        fit_free_run=fit,
        fit_one_step=free_run.fit_percent(record, predicted),
        fit_held_out=fit_held_out,
        response=response,
        verdict=judge(evidence),
    )


def _best_reading(record: Record, settings: Settings, loop: Loop) -> _Reading:
    """A step soon after the start looks just like a plant still settling from before the log.

    So a step test is read as starting at rest, unless the data clearly say otherwise.
    """
    before_move = int(np.argmax(activity(record) > 0))
    if record.assumed or moves_throughout(record) or before_move >= record.stretches[0].stop:
        return _read(record, settings, loop)
    rest = record.after_rest(record.u[0], record.y[:before_move].mean(axis=0), 1)
    at_rest = _read(rest, settings, loop)
    try:
        free = _read(record, replace(settings, decimate=at_rest.factor), loop)
    except UndeterminedError:
        return at_rest
    # A free starting state can mimic any response that begins before the rows that are scored.
    moves, orders = activity(free.record), free.choice.trial.orders
    telling = moves[orders.na + orders.nb + 1 :].sum() > LATER_MOVES * moves.sum()
    telling &= orders.lags <= before_move / free.factor + at_rest.choice.trial.orders.lags + 1
    return free if telling and free.choice.error < NOT_AT_REST * at_rest.choice.error else at_rest


def _read(record: Record, settings: Settings, loop: Loop) -> _Reading:
    first_look = pilot(record)
    # A delay that the user fixed counts the log's own rows.
    factor = settings.decimate or (
        1 if settings.delays else decimation_factor(record, first_look.time_constant)
    )
    if max(rows.stop - rows.start for rows in record.stretches) < factor * (
        FEWEST_ROWS if factor > 1 else 1
    ):
        raise UndeterminedError(f"too few rows to decimate by {factor}")
    delays = settings.delays or tuple(round(delay / factor) for delay in first_look.delays)
    if record.assumed:
        rows = (min(max(delays), len(record)) + REST_ROWS) * factor
        record = record.after_rest(record.u[0], record.y[0], rows)
    record = decimate(record, factor)
    if not np.ptp(np.hstack([record.u, record.y]), axis=0).all():
        raise UndeterminedError(f"decimating by {factor} leaves a signal that never changes")
    searched = busiest(record, max(SEARCH_ROWS, 4 * max(delays)))
    choice = methods.choose(
        searched, settings, loop, Pilot(first_look.time_constant / factor, delays)
    )
    return _Reading(record, factor, choice)


def _is_inverted_controller(model: LinearModel, rows: int) -> bool:
    response = np.abs(step_response(model, rows))
    return model.stable and bool(np.all(response[-1] < NO_LASTING_EFFECT * response.max(axis=0)))
