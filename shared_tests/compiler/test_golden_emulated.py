"""Every golden vector on the machine code of every architecture."""

import pytest

import uloopid
from loopid_golden import Replay, names, path
from loopid_tools.build import ARCHITECTURES
from support.emulator import compiled_for


@pytest.mark.parametrize("arch", ARCHITECTURES)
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
