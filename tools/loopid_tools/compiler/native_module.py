"""The whole compiler: a family's source in, a native module out."""

from loopid_tools.compiler.glue import BIND
from loopid_tools.compiler.machine_code import machine_code
from loopid_tools.compiler.mpy import mpy_file
from loopid_tools.compiler.program import Program
from loopid_tools.compiler.source import Module
from loopid_tools.compiler.targets import Target


def compile_family(family: Module, target: Target) -> bytes:
    """An .mpy file that defines the functions in the family's `__all__`."""
    program = Program(target)
    symbols = {name: program.export(function) for name, function in family.exports().items()}
    linked = machine_code(program.llvm, target)
    assert linked.offsets[BIND] == 0, "the firmware enters new functions at the first byte"
    entries = {name: linked.offsets[symbol] for name, symbol in symbols.items()}
    return mpy_file(target, linked.code, entries)
