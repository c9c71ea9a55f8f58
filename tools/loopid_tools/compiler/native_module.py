"""The whole compiler: a family's source in, a native module out."""

from loopid_tools.compiler.entries import BIND
from loopid_tools.compiler.machine_code import machine_code
from loopid_tools.compiler.mpy import mpy_file
from loopid_tools.compiler.program import Program
from loopid_tools.compiler.signatures import signature
from loopid_tools.compiler.source import Module
from loopid_tools.compiler.targets import Target

METHOD = "update"  # the entry that `shortcut` can put in place of a method


def compile_family(family: Module, target: Target) -> bytes:
    """An .mpy file that defines the family's entries."""
    program = Program(target)
    exports = family.exports()
    entries = {name: program.export(function) for name, function in exports.items()}
    entries["as_integers"] = program.entries.as_integers()
    shortcuts = {}
    if METHOD in exports and signature(exports[METHOD]).needs_frame:
        shortcut = program.entries.shortcut(entries[METHOD], signature(exports[METHOD]))
        shortcuts[f"{METHOD}_shortcut"] = shortcut
    linked = machine_code(program.llvm, target)
    assert linked.offsets[BIND] == 0, "the firmware enters new functions at the first byte"
    functions, numbers = (
        {name: linked.offsets[function.name] for name, function in group.items()}
        for group in (entries, shortcuts)
    )
    return mpy_file(target, linked.code, functions, numbers)
