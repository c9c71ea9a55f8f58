"""How far to trust a model, and the likely cause where that is not far."""

from dataclasses import dataclass

import numpy as np

from loopid.identify.decimation import activity
from loopid.identify.feedback import Loop
from loopid.identify.holdout import moves_throughout
from loopid.identify.record import Record, standardised
from loopid.identify.response import Response
from loopid.logs.log import Floats

GOOD_FIT, FAIR_FIT, NO_FIT = 80, 55, 15
# Time constants that a log must span after the input first moves: y has then gone 86% of the way.
SETTLED = 2
GOOD_GAIN_ERROR, FAIR_GAIN_ERROR = 0.1, 0.25
ROWS_PER_PARAMETER = 8
# The share of the error that a curve in the simulated y explains, where the plant is nonlinear.
CURVED = 0.15
LITTLE_EXCITATION = (
    "under feedback, too little excites the plant; step the set-point or add a PRBS to the input"
)
GRADES = ("good", "fair", "poor")


@dataclass(frozen=True)
class Verdict:
    grade: str
    """One of GRADES."""
    causes: list[str]
    """The gravest first; none for a good model."""


@dataclass(frozen=True)
class Evidence:
    record: Record
    simulated: Floats
    fit: float
    """The lowest free-run fit: of any output, on the whole record or on the rows held out."""
    response: Response
    parameters: int
    loop: Loop
    linear: bool
    unit: str


def judge(evidence: Evidence) -> Verdict:
    found = [
        finding for check in (_settling, _accuracy, _certainty) if (finding := check(evidence))
    ]
    found.sort(key=lambda finding: -GRADES.index(finding[0]))
    return Verdict(found[0][0] if found else "good", [cause for _, cause in found])


def _settling(evidence: Evidence) -> tuple[str, str] | None:
    record, response, unit = evidence.record, evidence.response, evidence.unit
    if not response.stable:
        return "poor", (
            "the model is unstable, so its free run proves nothing. Unless the plant is too, "
            "the log is too short or too noisy to pin down its slow dynamics"
        )
    moved = int(np.argmax(activity(record) > 0))
    span = (len(record) - moved) * record.dt - min(response.dead_time)
    if span < SETTLED * min(response.time_constant, response.period or np.inf):
        return "poor", (
            f"the log is too short to pin down the slow dynamics: it runs {span:.3g} {unit} after "
            f"the input first acts, and the time constant is about {response.time_constant:.3g} "
            f"{unit}. Log until the output settles"
        )
    if response.integrating and not moves_throughout(record):
        return "fair", (
            "the output never settles. That is right for a position or a level; for any other "
            "plant the log is too short"
        )
    return None


def _accuracy(evidence: Evidence) -> tuple[str, str] | None:
    if not evidence.loop.excited:
        return "poor", LITTLE_EXCITATION
    if evidence.fit >= GOOD_FIT or not evidence.response.stable:
        return None
    return "fair" if evidence.fit >= FAIR_FIT else "poor", _cause_of_error(evidence)


def _cause_of_error(evidence: Evidence) -> str:
    covered = np.isfinite(evidence.simulated).all(axis=1)
    if np.isinf(evidence.simulated).any() or np.abs(evidence.simulated[covered]).max() > 1e100:
        return "its free run diverges; try lower orders"
    y, run = evidence.record.y[covered], evidence.simulated[covered]
    worst = int(np.argmax((y - run).var(axis=0) / (y.var(axis=0) + 1e-300)))
    error, run = standardised(y - run)[:, worst], standardised(run)[:, worst]
    if evidence.fit < NO_FIT and evidence.loop.feedback:
        return f"{LITTLE_EXCITATION}. Check too that the input is logged with its sign"
    if evidence.fit < NO_FIT:
        return (
            "the input explains little of the output. Check that --input and --output name the "
            "right columns, that the input is logged with its sign, and that it moves far enough"
        )
    if abs(np.mean(error[1:] * error[:-1])) < 0.3:
        return "noise is large beside the response; move the input further, or log for longer"
    if evidence.loop.controlled:
        return (
            "under feedback, disturbances or friction move the output about as much as the "
            "excitation does; use larger set-point steps, or log in open loop"
        )
    curve = np.vander(run, 4)
    explained = np.var(curve @ np.linalg.lstsq(curve, error)[0])
    advice = "keep to a smaller range, or try --method narmax"
    if evidence.linear and explained > CURVED:
        return f"the plant looks nonlinear (saturation, friction or a dead zone); {advice}"
    nonlinear = f", or the plant is nonlinear; {advice}" if evidence.linear else ""
    return f"something that was not logged also moves the output{nonlinear}"


def _certainty(evidence: Evidence) -> tuple[str, str] | None:
    record, response = evidence.record, evidence.response
    # A gain near 0, as a resonance may have, is judged beside the swing that the log shows.
    swing = 0 if response.integrating else record.y.std(axis=0)[:, None] / record.u.std(axis=0)
    doubt = np.nan_to_num(response.gain_stderr / np.maximum(np.abs(response.gain), swing)).max()
    if doubt > GOOD_GAIN_ERROR:
        return "fair" if doubt <= FAIR_GAIN_ERROR else "poor", (
            f"the gain is uncertain by {100 * min(doubt, 9.99):.0f}%; hold the input at each level "
            "until the output settles"
        )
    rows = len(record) - record.assumed
    if rows < ROWS_PER_PARAMETER * evidence.parameters:
        return "fair", f"{rows} rows are few for {evidence.parameters} parameters"
    return None
