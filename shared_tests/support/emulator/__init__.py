"""The native modules that `loopid build` writes, run on an emulated core with a stand-in firmware.

    with compiled_for("armv6m") as machine:
        est = uloopid.RLS(4)
        est.update(x, y)  # the device's own classes, on that architecture's machine code

Records stay the source's objects: each call packs them, and unpacks them afterwards. Any access
outside an array, a clobbered register or a deep stack raises `Fault`.
"""

import sys
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module

from loopid_tools.build import build_package, families
from loopid_tools.compiler.layout import Record
from loopid_tools.compiler.native_module import compile_family
from loopid_tools.compiler.signatures import signature
from loopid_tools.compiler.source import Package
from loopid_tools.compiler.targets import TARGETS
from support.emulator.cores import Fault
from support.emulator.machine import Machine
from support.emulator.mirror import Mirror
from uloopid import kernel

__all__ = [
    "Entry",
    "Fault",
    "Machine",
    "built",
    "compile_source",
    "compiled_for",
    "families",
    "machine_code",
]

built, families = cache(build_package), cache(families)


@cache
def machine_code(family, arch):
    return compile_family(family, TARGETS[arch])


def compile_source(source, folder, arch):
    """A native module from one file of source."""
    path = folder / "family.py"
    path.write_text(source, encoding="utf-8")
    return compile_family(Package(folder).module(path), TARGETS[arch])


class Entry:
    """Called as the source's function is."""

    def __init__(self, function, load):
        self.function, self._load = function, load
        self._kinds = list(signature(function).parameters.values())
        self._mirrors = {}  # by id; each keeps its record alive

    def __call__(self, *arguments):
        with self._packed(arguments) as packed:
            return getattr(self._load(), self.function.node.name)(*packed)

    def shortcut(self, owner, method, *bound):
        def update(*arguments, **keywords):
            if keywords or len(arguments) > len(self._kinds):
                return method(owner, *arguments, **keywords)
            refused = []
            with self._packed(bound) as packed:
                native = self._load()
                plan = (native.update, None, lambda *given: refused.append(given), *packed)
                result = native.update_shortcut(*arguments, plan=plan)
            return owner._refuse(*refused[0]) if refused else result

        if type(owner).update is method:
            owner.update = update

    @contextmanager
    def _packed(self, arguments):
        packed, mirrors = list(arguments), []
        for index, (argument, kind) in enumerate(zip(arguments, self._kinds, strict=False)):
            if isinstance(kind, Record):
                if id(argument) not in self._mirrors:
                    self._mirrors[id(argument)] = Mirror(argument, kind), argument
                mirrors.append(self._mirrors[id(argument)][0])
                packed[index] = mirrors[-1].pack()
        try:
            yield packed
        finally:
            for mirror in mirrors:
                mirror.unpack()


@contextmanager
def compiled_for(arch):
    machine = Machine(arch)
    load = cache(lambda family: machine.load(machine_code(family, arch)))
    swaps = {kernel.shortcut: lambda owner, method, entry, *a: entry.shortcut(owner, method, *a)}
    for family in families():
        source = import_module(family.name)
        for name, function in family.exports().items():
            swaps[getattr(source, name)] = Entry(function, partial(load, family))
    _swap(swaps)
    try:
        yield machine
    finally:
        # A module that was first imported inside has taken the stand-ins too.
        _swap({new: old for old, new in swaps.items()})
    machine.check_conventions()


def _swap(swaps):
    """Replace functions wherever the device package names them."""
    by_id = {id(old): new for old, new in swaps.items()}
    for name, module in list(sys.modules.items()):
        if name.startswith("uloopid."):
            names = vars(module)
            names.update({key: by_id[id(each)] for key, each in names.items() if id(each) in by_id})
