"""What each kind of computer installs, and how the command ends when its disk is full."""

import runpy
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.manual import ROOT
from support.virtual_board import LOOPID

TOOLS = {"llvmlite", "mpy-cross", "py-rattler"}


@pytest.mark.parametrize(
    ("tag", "system", "machine", "python", "tools"),
    [
        ("manylinux_2_28_x86_64", "linux", "x86_64", "3.11", TOOLS),
        ("manylinux_2_28_aarch64", "linux", "aarch64", "3.13", TOOLS),
        ("manylinux_2_28_armv7l", "linux", "armv7l", "3.11", {"mpy-cross"}),
        ("manylinux_2_28_armv7l", "linux", "aarch64", "3.11", {"mpy-cross"}),
        ("linux_armv6l", "linux", "armv6l", "3.11", set()),
        ("musllinux_1_2_x86_64", "linux", "x86_64", "3.12", set()),
        ("macosx_14_0_arm64", "darwin", "arm64", "3.14", TOOLS),
        ("macosx_13_0_x86_64", "darwin", "x86_64", "3.13", TOOLS),
        ("macosx_13_0_x86_64", "darwin", "x86_64", "3.14", TOOLS - {"llvmlite"}),
        ("win_amd64", "win32", "AMD64", "3.11", {"llvmlite", "mpy-cross"}),
        ("win_arm64", "win32", "ARM64", "3.12", {"llvmlite"}),
        ("win_arm64", "win32", "ARM64", "3.11", set()),
    ],
)
def test_a_computer_is_asked_only_for_tools_that_have_wheels(tag, system, machine, python, tools):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    lists = project["tool"]["hatch"]["metadata"]["hooks"]["custom"]
    chosen = runpy.run_path(str(ROOT / "hatch_build.py"))["dependencies"](lists, [tag])
    computer = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    names = [
        r.name for r in map(Requirement, chosen) if not r.marker or r.marker.evaluate(computer)
    ]
    assert len(names) == len(set(names))
    assert set(names) & (TOOLS | {"numpy"}) == tools | {"numpy"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_the_output_is_one_line(tmp_path):
    with open("/dev/full", "w") as full:
        command = [*LOOPID, "build", str(tmp_path)]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "loopid: No space left on device\n")
