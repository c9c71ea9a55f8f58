"""Verdicts and gains, judged on the simulated machines that the logs came from."""

from collections import Counter

import pytest

from loopid.identify.equations import Settings
from loopid.identify.procedure import identify
from loopid.identify.record import Record
from loopid.identify.verdict import judge
from loopid_tools.fit.gains import suggest
from support.plant_logs import Case

# A second mass after a step, the arm, a resonance that the model lacks, a dead band, a coarse
# encoder under feedback, and a step in the second row.
HARD = [8, 17, 19, 51, 146, 163]
# One step from 0 through the LED's knee shows a seventh of the gain above it, and nothing of that.
KNOWN_FAULTS = {"Led 187, open loop: unstable"}
# Stiction and integral action make a servo hunt by about its backlash, which is no instability.
HUNTING = 0.2


@pytest.mark.parametrize("numbers", [HARD, pytest.param(range(200), marks=pytest.mark.long)])
@pytest.mark.timeout(1800)
def test_good_is_never_wrong_and_gains_never_unstable(numbers):
    tally, faults = Counter(), []
    for case in map(Case, numbers):
        found = identify(Record(case.u[:, None], case.y[:, None], case.dt), Settings())
        verdict = judge(found)
        tally[verdict.grade] += 1
        if verdict.grade == "good" and case.step_error(found.linear, found.decimate) > 0.2:
            faults.append(f"{case}: good, and wrong")
        try:
            *gains, weight = suggest(found, verdict)
        except ValueError:
            continue
        tally["gains"] += 1
        if case.swing(gains, weight) > HUNTING:
            faults.append(f"{case}: unstable")
    print(tally)
    assert set(faults) <= KNOWN_FAULTS
    assert tally["gains"] >= 0.85 * len(numbers)
