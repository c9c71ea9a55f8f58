"""Long records through the compiled kernels on the unix port: true float32, a microsecond a row."""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from loopid_tools.build import build_package
from support import micropython
from support.learners import IMPORTS

PROGRAM = """
from array import array
from uloopid import NATIVE
assert NATIVE
learner = {learner}
x, y = array("f", [0] * {width}), array("f", [0])
out = array("f", learner.theta + [0, 0])
model = hasattr(learner, "ready")
with open({given!r}, "rb") as given, open({found!r}, "wb") as found:
    while given.readinto(x) and given.readinto(y):
        learner.update(x[0] if model else x, y[0])
        learner.read_into(out)
        if model:
            out[-2], out[-1] = learner.ready, learner.holding
        found.write(out)
"""


@cache
def _package():
    return build_package("x64")


def write_package(folder):
    for name, content in _package().items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)


def long_run(learner, record):
    """(theta, ready, holding) after each row, for a learner given as source."""
    rows = np.column_stack(record).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        write_package(folder)
        given, found = str(Path(folder, "given")), str(Path(folder, "found"))
        rows.tofile(given)
        program = PROGRAM.format(learner=learner, width=rows.shape[1] - 1, given=given, found=found)
        micropython.run(IMPORTS + program, [folder], timeout=1800)
        out = np.fromfile(found, np.float32).reshape(len(rows), -1)
    return out[:, :-2].astype(float), out[:, -2] > 0, out[:, -1] > 0
