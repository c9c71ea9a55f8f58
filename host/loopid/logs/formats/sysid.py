"""WPILib SysId's JSON: four tests, each a list of rows, with positions in rotations."""

from typing import Any

import numpy as np

from loopid.logs.formats.arrays import from_lists
from loopid.logs.log import NO_ROWS, Log, LogError, Loop, log_of

TESTS = ("slow-forward", "slow-backward", "fast-forward", "fast-backward")
# A mechanism's rows, and a drivetrain's, by their lengths: the sides, and any further columns.
LAYOUTS = {4: ([""], []), 9: (["left ", "right "], ["angle", "angular rate"])}
QUANTITIES = ("voltage", "position", "velocity")


def read(document: dict[str, Any]) -> Log:
    tests = [from_lists(document[name]) for name in TESTS if document.get(name)]
    widths = {test.shape[1:] if test is not None else () for test in tests}
    if not tests:
        raise LogError(NO_ROWS)
    if widths not in [{(width,)} for width in LAYOUTS]:
        raise LogError("the rows of a SysId file must have 4 numbers each, or 9 for a drivetrain")
    sides, further = LAYOUTS[widths.pop()[0]]
    names = ["time", *(side + quantity for quantity in QUANTITIES for side in sides), *further]
    rows = sorted((test for test in tests if test is not None), key=lambda test: test[0, 0])
    notes = []
    with np.errstate(all="ignore"):
        for test in rows:
            for side in sides:
                voltage, velocity = (test[:, names.index(side + q)] for q in QUANTITIES[::2])
                if voltage @ velocity < 0:
                    voltage *= -1
                    notes = ["the voltage was given the sign of the velocity, as SysId does"]
        columns = dict(zip(names, np.vstack(rows).T, strict=True))
        distance, scale = str(document.get("units", "")).lower(), document.get("unitsPerRotation")
        units = {"time": "s"}
        for side in sides:
            units[f"{side}voltage"] = "V"
            for quantity, unit in (("position", distance), ("velocity", f"{distance}/s")):
                columns[side + quantity] *= scale if isinstance(scale, float) else 1.0
                units[side + quantity] = unit if distance else ""
    loops = [
        Loop(f"{side}voltage", f"{side}{y}") for y in ("velocity", "position") for side in sides
    ]
    return log_of(columns, units, notes=notes, loops=loops)
