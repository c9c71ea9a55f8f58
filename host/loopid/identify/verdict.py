"""Whether a model is good enough to control with, and the likely cause where it is not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from loopid.identify import scoring
from loopid.identify.findings import Findings
from loopid.identify.process.fitting import READY_DOUBT
from loopid.identify.record import activity

GRADES = ("good", "fair", "poor")
# Misfits: fits of 80%, 55% and 15%.
GOOD_MISFIT, FAIR_MISFIT, NO_FIT = 0.2, 0.45, 0.85
# The step response's standard error, where two of them use up the PID design's margin of 30%.
FAIR_DOUBT = 0.15
NEGLIGIBLE = 0.01
GOOD_CURVATURE = 0.2
# Time constants that a log must span after the input first moves: y has then gone 86% of the way.
SETTLED = 2
# An unstable plant that has not run away in this many of its e-folding times was being held.
HELD = 20
ROWS_PER_PARAMETER = 8
LITTLE_EXCITATION = (
    "under feedback, loads or friction move the output about as much as the excitation does; "
    "use larger set-point steps, or add a PRBS to the input"
)
SAME_ROW = (
    "the output moves with the input in the very same row. Either the plant is quicker than the "
    "log, or the input only follows the output"
)
UNHELD = (
    "the model is unstable, though no controller seems to hold the plant. The log is too short or "
    "too noisy to pin down its slow dynamics"
)
WRONG_WAY = (
    "the output first moves against the model's gain, and for so long that the gain's sign is in "
    "doubt. Hold the input at each level for longer"
)
NEVER_SETTLES = (
    "the output never settles. That is right for a position or a level; for any other plant the "
    "log is too short to show the gain"
)

Finding = tuple[str, str]
"""The best grade that it allows, and why."""


@dataclass(frozen=True)
class Verdict:
    grade: str
    """One of GRADES."""
    causes: list[str]
    """The gravest first; none for a good model."""


def judge(found: Findings, unit: str = "s") -> Verdict:
    findings = [*_accuracy(found), *_causality(found), *_coverage(found, unit), *_certainty(found)]
    findings.sort(key=lambda finding: -GRADES.index(finding[0]))
    return Verdict(findings[0][0] if findings else "good", [cause for _, cause in findings])


def _accuracy(found: Findings) -> Iterator[Finding]:
    """A load spoils the free run even of a right model, so prediction can make up for that."""
    response, free_run, ahead = found.response, _free_run_misfit(found), found.forecast.misfit
    if response.settles:
        good, best = (
            free_run <= GOOD_MISFIT,
            min(free_run, ahead) if free_run < NO_FIT else free_run,
        )
    else:
        best = min(free_run, ahead)
        good = best <= GOOD_MISFIT
    if not good or found.curvature > GOOD_CURVATURE:
        # A drift is easily taken for an unstable pole, so that needs a good prediction.
        fair = best <= FAIR_MISFIT and response.stable
        yield "fair" if fair else "poor", _cause_of_error(found, best)


def _free_run_misfit(found: Findings) -> float:
    """On the rows held out, once noise that the plant itself would smooth away is taken out."""
    record, raw = found.record, float(found.misfit.max())
    if raw > 1:
        return raw
    width = int(min(found.response.plant_time / record.dt / 2, len(record) / 20)) + 1
    y, run = (uniform_filter1d(signal, width, 0) for signal in (record.y, found.simulated))
    unseen = max(min(found.held_out_misfit, 1e6) ** 2 - raw**2, 0)
    return math.sqrt(scoring.misfit(y, run).max() ** 2 + unseen)


def _cause_of_error(found: Findings, misfit: float) -> str:
    if misfit > NO_FIT and not found.loop.feedback:
        return (
            "the input explains little of the output. Check that --input and --output name the "
            "right columns, that the input is logged with its sign, and that it moves far enough"
        )
    if misfit <= NO_FIT and found.curvature > GOOD_CURVATURE:
        return (
            f"the plant is nonlinear: its gain changes by about {min(found.curvature, 9.99):.0%} "
            "towards the ends of the output's range. Log near where it will work"
        )
    if found.loop.feedback:
        return LITTLE_EXCITATION
    return "something that was not logged also moves the output, or the plant is nonlinear"


def _causality(found: Findings) -> Iterator[Finding]:
    """A proportional controller's own law, y = -u / kp, would pass for a very quick plant."""
    record = found.record
    if found.loop.feedback and 0 in found.linear.delays:
        yield "poor", "under feedback, a delay of 0 fits the controller and not the plant"
    elif found.linear.inputs == found.linear.outputs == 1 and np.ptp(record.u):
        static = math.sqrt(max(1 - np.corrcoef(record.u[:, 0], record.y[:, 0])[0, 1] ** 2, 0))
        instant = found.response.plant_time < 3 * record.dt
        if instant and static < min(FAIR_MISFIT, found.misfit[0] + NEGLIGIBLE):
            yield "poor", SAME_ROW


def _coverage(found: Findings, unit: str) -> Iterator[Finding]:
    """What the log was too short, or too one-sided, to show."""
    record, response = found.record, found.response
    span = (len(record) - np.argmax(activity(record) > 0)) * record.dt - min(response.dead_time)
    if not response.stable:
        held = found.loop.feedback or span > -HELD * response.time_constant
        if not (held and found.forecast.samples > 0):
            yield "poor", UNHELD
    elif response.integrators:
        if not record.u.min() < 0 < record.u.max():
            yield "fair", NEVER_SETTLES
    elif span < SETTLED * min(response.time_constant, response.period or math.inf):
        cause = (
            f"the log is too short to pin down the gain: it runs {span:.3g} {unit} after the input "
            f"first acts, and the time constant is about {response.time_constant:.3g} {unit}. "
            "Log until the output settles"
        )
        yield "fair" if found.uncertainty else "poor", cause


def _certainty(found: Findings) -> Iterator[Finding]:
    linear, response, rows, dt = found.linear, found.response, len(found.record), found.record.dt
    if known := found.uncertainty:
        doubt = known.response_doubt(response.plant_time / dt, response.time_constant / dt)
        ticks = known.horizon(response.plant_time / dt, response.time_constant / dt)
        if response.stable and np.any(
            linear.step_response(ticks)[ticks // 2 :].sum(0) * response.gain < 0
        ):
            yield "poor", WRONG_WAY
        cause = f"the step response is uncertain by {min(2 * doubt, 9.99):.0%}"
        if doubt >= READY_DOUBT:
            yield (
                "fair" if doubt < FAIR_DOUBT else "poor",
                f"{cause}; move u further, or for longer",
            )
    parameters = linear.na * linear.outputs + (linear.nb + 1) * linear.inputs + 1
    if rows < ROWS_PER_PARAMETER * parameters:
        yield "fair", f"{rows} rows are few for {parameters} parameters"
