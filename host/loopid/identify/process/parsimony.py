"""Whether a process model with more parameters has earned them.

On a real record some further parameter always fits something. So beyond an F test, each has to
show that it stands for what it claims to, and not for a drift, the sensor or the log's first rows.
"""

import numpy as np

from loopid.identify.process.candidate import Fit, Problem
from loopid.identify.process.estimate import Estimate
from loopid.identify.record import activity
from loopid.identify.uncertainty import EARNED, evidence

# A drift or stiction can pass for an unstable or very slow pole, so one must halve the cost.
DRIFT_MARGIN = 2.0
# A zero or a free start can explain a step away. Then the response's doubt is above this.
STEP_LOST = 0.1
# A zero that changes the step response by less than this is a detail of the sampling.
ZERO_MATTERS = 0.03
IDLE = 0.1  # of the range of y
# More rows than this, in which y moves by under this share of its spread, show it to be at rest.
STILL_ROWS, STILL = 4, 0.02
SOON = 0.1  # of the plant's time
HOPELESS = 10.0  # times the cost of a free start, which refutes a rest whatever else suggests it


def beats(problem: Problem, rival: Fit, holder: Fit) -> bool:
    if rival.plant.unstable and min(rival.plant.monic) >= 0:
        return False
    if rival.plant.losses and not _is_friction(problem, rival):
        return False
    simple, rich = sorted((holder, rival), key=lambda fit: fit.plant.size)
    return (rich if _earns(problem, simple, rich) else simple) is rival


def drifts(problem: Problem, fit: Fit) -> bool:
    """A zero beside a lag too slow for the record is a drift, and would set the gain."""
    return fit.plant.zero and fit.bare.time_constant > problem.span / 2


def _earns(problem: Problem, simple: Fit, rich: Fit) -> bool:
    few, many, lag = simple.plant, rich.plant, rich.bare.time_constant
    settles = few.integrators > many.integrators
    # A drive of one sign is a heater's or a pump's, so a lag that the record spans is real.
    if settles and problem.one_sided and rich.bare.stable and lag < problem.span:
        return rich.cost < simple.cost
    creeps = many.unstable > few.unstable or (settles and lag > problem.span / 4)
    return (
        evidence(simple.errors, rich.errors) > EARNED * (many.size - few.size)
        and (not creeps or rich.cost < simple.cost / DRIFT_MARGIN)
        and (many.zero <= few.zero or _zero_matters(problem, simple, rich))
        and (many.start <= few.start or _rest_is_refuted(problem, simple, rich))
    )


def _is_friction(problem: Problem, fit: Fit) -> bool:
    """It opposes the motion, and a drive too small to overcome it leaves y at its far end."""
    if fit.plant.friction.coulomb and fit.plant.push != fit.push:
        return False
    if not problem.one_sided or not fit.bare.stable:
        return True
    model, way = problem.model(fit.plant, fit.numerator), fit.push * np.sign(problem.u.mean())
    idle = model.offset / (1 + model.a.sum())
    return bool(way * idle < np.min(way * problem.y) + IDLE * np.ptp(problem.y))


def _zero_matters(problem: Problem, simple: Fit, rich: Fit) -> bool:
    record, free_run = problem.record, Problem(problem.record, 0.0)
    if rich.bare.stable and free_run.fit(rich.plant).cost > free_run.fit(simple.plant).cost:
        return False  # It only models the noise.
    if drifts(problem, rich) and rich.bare.time_constant > 2 * simple.bare.time_constant:
        return False
    # Where u answers every reading, what passes straight to y is the sensor's own noise.
    instant = max(map(abs, rich.bare.rates), default=0) * problem.stride > 1
    if instant and record.moves.sum() > len(record) / 2:
        return False
    ticks = int(min(4 * simple.bare.plant_time, problem.span))
    old, new = (fit.bare.step_response(ticks) for fit in (simple, rich))
    changes = np.linalg.norm(new - old) > ZERO_MATTERS * np.linalg.norm(old)
    return bool(changes) and _keeps_the_step(problem, simple, rich)


def _rest_is_refuted(problem: Problem, simple: Fit, rich: Fit) -> bool:
    """A step soon after the start looks just like a plant that is still settling."""
    moved = np.flatnonzero(activity(problem.record)) + 1
    if not len(moved) or moved[-1] < max(
        STILL_ROWS, SOON * simple.bare.plant_time / problem.stride
    ):
        return False  # With no later move, a free start would leave nothing to show the gain.
    before = moved[0]
    noise, hopeless = np.mean(rich.errors**2) + STILL**2, simple.cost > HOPELESS * rich.cost
    if before > STILL_ROWS and np.var(problem.y[:before] / problem.spread) < 2 * noise:
        return hopeless and bool(np.mean(rich.errors[:before] ** 2) < 4 * noise)
    return hopeless or _keeps_the_step(problem, simple, rich)


def _keeps_the_step(problem: Problem, simple: Fit, rich: Fit) -> bool:
    doubt = Estimate(problem, rich).doubt
    return doubt < STEP_LOST or doubt < 2 * Estimate(problem, simple).doubt
