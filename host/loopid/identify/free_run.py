"""A model's free run and one-step prediction over a record with gaps."""

import numpy as np

from loopid.identify.record import Record
from loopid.logs.log import Floats
from loopid.models import quality
from loopid.models.base import Model
from loopid.models.linear import LinearModel
from loopid.models.recurrence import run_recurrence

# The share of a stretch that settles its starting state.
OPENING = 0.1


def predicted(model: Model, record: Record) -> Floats:
    """(rows, outputs); NaN in the rows that only start the model."""
    values = np.full(record.y.shape, np.nan)
    for rows in _runs(model, record):
        values[rows][model.max_lag :] = model.predict(record.u[rows], record.y[rows])[
            model.max_lag :
        ]
    return values


def simulated(model: Model, record: Record) -> Floats:
    """Like `predicted`, from u alone.

    A start from a few noisy samples would spoil the run of a good slow model, so a linear model
    starts from the state that suits the opening of each stretch.
    """
    values = np.full(record.y.shape, np.nan)
    for rows in _runs(model, record):
        run = model.simulate(record.u[rows], record.y[rows])[model.max_lag :]
        if isinstance(model, LinearModel) and model.na and np.isfinite(run).all():
            run += _better_start(model, record.y[rows][model.max_lag :] - run)
        values[rows][model.max_lag :] = np.where(np.isfinite(run), run, np.inf)
    return values


def _runs(model: Model, record: Record) -> list[slice]:
    stretches = record.stretches
    stretches[0] = slice(max(record.assumed - model.max_lag, 0), stretches[0].stop)
    return [rows for rows in stretches if rows.stop - rows.start > model.max_lag]


def _better_start(model: LinearModel, error: Floats) -> Floats:
    m, states = model.outputs, model.na * model.outputs
    opening = max(int(OPENING * len(error)), 3 * model.na)
    a = model.a.reshape(model.na, m, m)
    # The tiny drive keeps a decayed response clear of slow subnormal numbers.
    drive = np.full((states, *error.shape), 1e-100)
    with np.errstate(all="ignore"):
        free = run_recurrence(a, drive, np.eye(states).reshape(states, model.na, m))
        if not np.isfinite(free).all():
            return np.zeros_like(error)
        basis = free[:, :opening].reshape(states, -1).T
        return np.tensordot(np.linalg.lstsq(basis, error[:opening].ravel(), 1e-8)[0], free, 1)


def fit_percent(record: Record, estimate: Floats) -> Floats:
    """For each output, over the rows that the estimate covers."""
    covered = ~np.isnan(estimate[:, 0])
    return np.atleast_1d(quality.fit_percent(record.y[covered], estimate[covered]))
