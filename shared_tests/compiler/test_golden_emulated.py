"""Every golden vector on the machine code of every architecture."""

import pytest

import uloopid
from loopid_golden import Replay, names, path
from loopid_tools.build import ARCHITECTURES
from support.emulator import compiled_for

QUICK = ("armv7emsp", "xtensawin-fpu")


@pytest.mark.parametrize(
    "arch",
    [
        arch if arch in QUICK else pytest.param(arch, marks=pytest.mark.long)
        for arch in ARCHITECTURES
    ],
)
def test_every_vector_passes(arch):
    faults = {}
    for name in names():
        with compiled_for(arch) as machine, open(path(name), "rb") as stream:
            replay = Replay(uloopid, single=True)
            replay.play(stream)
        assert machine.stack_depth > 0, "the vector never reached the machine code"
        if not replay.passed():
            faults[name] = replay.fault
    assert names()
    assert faults == {}
