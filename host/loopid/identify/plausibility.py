"""Two ways in which a fit can follow one record closely and be no model of the plant."""

import numpy as np

from loopid.identify.numerics import solve_normal, through
from loopid.identify.output_error import OutputError, Run
from loopid.identify.record import lag_rows
from loopid.logs.log import Floats

# A mode lasts if the record spans fewer of its time constants than this.
LASTING = 10
# The share of the response to the input that the lasting modes must make.
DRIVEN_SHARE = 0.25
# A start from measured samples may cost this share of y's spread, or this many times the error.
START_SHARE, START_ERRORS = 0.5, 10


def traces_a_disturbance(problem: OutputError, run: Run, step_test: bool) -> bool:
    """A lasting mode that the input barely drives is there to follow a drift.

    After a single step it may follow a ripple too, which a moving input would put out of phase.
    """
    poles = np.roots([1, *run.a])
    decay = 1 - np.abs(poles) if step_test else np.abs(poles - 1)
    lasting = decay * len(problem.y) < LASTING
    # One at a time, so that a true slow pole does not shelter a false one.
    for pole in poles[lasting & (poles.imag >= 0)]:
        others = poles[(poles != pole) & (poles != pole.conjugate())]
        if len(others) and _share_lost(problem, run, np.poly(others).real[1:]) < DRIVEN_SHARE:
            return True
    return False


def _share_lost(problem: OutputError, run: Run, a: Floats) -> float:
    """How much of the run's response to the input no B can give over this A."""

    def responses(a: Floats) -> Floats:
        nb, inputs = problem.orders.nb, through(a, problem.drives[:-1])
        pairs = zip(inputs, problem.orders.delays, strict=True)
        return np.vstack([lag_rows(x, range(d, d + nb)) for x, d in pairs])[:, problem.rows]

    whole = run.linear[:-1] @ responses(run.a)
    columns = np.vstack([responses(a), np.ones(len(whole))])
    left = whole - solve_normal(columns @ columns.T, columns @ whole) @ columns
    return float(left.std() / (whole.std() + 1e-300))


def hangs_on_its_start(problem: OutputError, run: Run) -> bool:
    """Several slow poles can trace any curve from a contrived state, and fail from any other."""
    na = len(run.a)
    if na - problem.orders.integrating < 2:
        return False
    error = run.error[problem.rows]
    noise = np.diff(error, 2).std() / np.sqrt(6)
    # The drive that each of the na samples before the start leaves behind.
    drives = np.zeros((na, len(error)))
    for lag, drive in enumerate(drives):
        drive[: na - lag] = run.a[lag:]
    cost = noise * np.linalg.norm(through(run.a, drives)) / np.sqrt(len(error))
    return bool(cost > max(START_SHARE, START_ERRORS * error.std()))
