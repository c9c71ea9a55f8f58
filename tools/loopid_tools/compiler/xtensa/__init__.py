"""Xtensa machine code, translated from LLVM's RISC-V assembly one instruction at a time.

llvmlite has no Xtensa target. RISC-V with most of its registers withheld is near enough that LLVM's
choice of instructions and registers can be kept.

signatures -> (LLVM) -> listing -> frame -> fusion -> selection -> assembler (encodings)
"""

from collections.abc import Callable

from loopid_tools.compiler.linker import MachineCode
from loopid_tools.compiler.xtensa import listing, signatures
from loopid_tools.compiler.xtensa.assembler import assemble
from loopid_tools.compiler.xtensa.selection import translate


def machine_code(llvm: str, risc_v_assembly: Callable[[str], str]) -> MachineCode:
    """From optimised IR, given LLVM's code generator."""
    known = signatures.signatures(llvm)
    bodies = listing.functions(risc_v_assembly(signatures.conventional(llvm)))
    return assemble({name: translate(name, body, known) for name, body in bodies.items()})
