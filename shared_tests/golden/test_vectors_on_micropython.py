"""The runner reads the vectors from their files on the unix port, with no board in between."""

from pathlib import Path

import pytest

import loopid_golden
from support import micropython
from support.long_run import write_package

PROGRAM = """
import uloopid
from loopid_golden import Replay, names, path

print(uloopid.NATIVE)
for name in names():
    replay = Replay(uloopid, uloopid.NATIVE)
    with open(path(name), "rb") as stream:
        replay.play(stream)
    print(name, replay.verdict() or "ok")
"""
GOLDEN = Path(loopid_golden.__file__).parents[1]
ALL_PASS = [f"{name} ok" for name in loopid_golden.names()]


@pytest.mark.parametrize("version", [None, micropython.OLDEST])
def test_on_lists(version):
    printed = micropython.run(PROGRAM, path=[micropython.DEVICE, GOLDEN], version=version)
    assert printed.splitlines() == ["False", *ALL_PASS]


def test_compiled(tmp_path):
    write_package(tmp_path)
    assert micropython.run(PROGRAM, path=[tmp_path, GOLDEN]).splitlines() == ["True", *ALL_PASS]
