"""The native modules that `loopid build` writes, run under Unicorn with a stand-in firmware.

    with compiled_for("armv6m") as machine:
        est = uloopid.RLS(4)  # the device's own classes, on that architecture's machine code

Any access outside an array, a clobbered register or a deep stack raises `Fault`.
"""

from array import array
from contextlib import contextmanager
from functools import cache, partial
from unittest.mock import patch

from loopid_tools.build import build_package
from loopid_tools.compiler.native_module import compile_family
from loopid_tools.compiler.source import Package
from loopid_tools.compiler.targets import TARGETS
from support.emulator.cores import Fault
from support.emulator.machine import Machine
from uloopid import _backend

__all__ = ["Fault", "Machine", "built", "compile_source", "compiled_for"]

built = cache(build_package)


def compile_source(source, folder, arch):
    """A native module from one file of source."""
    path = folder / "family.py"
    path.write_text(source, encoding="utf-8")
    return compile_family(Package(folder).module(path), TARGETS[arch])


def _shortcut(learner, method, arguments):
    if type(learner).update is method:
        family = learner._kernels
        plan = (family.update, learner.update, learner._refuse, *arguments)
        learner.update = partial(family.shortcut, plan=plan)


@contextmanager
def compiled_for(arch):
    machine = Machine(arch)
    with patch.multiple(
        _backend,
        kernels=cache(lambda family: machine.load(built(arch)[f"uloopid/native_{family}.mpy"])),
        floats=lambda size: array("f", bytes(4 * size)),
        shortcut=_shortcut,
        ints=lambda size: array("i", bytes(4 * size)),
    ):
        yield machine
    machine.check_conventions()
