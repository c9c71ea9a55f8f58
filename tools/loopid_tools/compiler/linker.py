"""From an object file to one block of machine code that runs at any address."""

import io
import struct
from bisect import bisect_left
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from loopid_tools.errors import CommandError

X64_RELATIVE = {("EM_X86_64", 2), ("EM_X86_64", 4)}  # R_X86_64_PC32 and PLT32
THUMB_BRANCH = {("EM_ARM", 10), ("EM_ARM", 30)}  # R_ARM_THM_CALL and THM_JUMP24
RISCV_JAL, RISCV_CALL, RISCV_RELAX = ("EM_RISCV", 17), ("EM_RISCV", 19), ("EM_RISCV", 51)
JAL_OPCODE, LINK_REGISTER = 0x6F, 0xF80

# Which bit of the distance each bit of a RISC-V jump holds, from the top down; "." is none.
RISCV_JUMPS = {
    ("EM_RISCV", 16): "12 10 9 8 7 6 5 . . . . . . . . . . . . . 4 3 2 1 11 . . . . . . .",
    RISCV_JAL: "20 10 9 8 7 6 5 4 3 2 1 11 19 18 17 16 15 14 13 12 . . . . . . . . . . . .",
    ("EM_RISCV", 44): ". . . 8 4 3 . . . 7 6 2 1 5 . .",  # compressed branch
    ("EM_RISCV", 45): ". . . 11 4 9 8 10 6 7 3 2 1 5 . .",  # compressed jump
}


@dataclass(frozen=True)
class MachineCode:
    code: bytes
    offsets: dict[str, int]  # of each function


@dataclass(frozen=True)
class Reference:
    kind: tuple[str, int]  # the machine, and its number for this kind of relocation
    place: int
    target: int


def link(object_file: bytes) -> MachineCode:
    """Lay the constants after the code, and settle the references within it."""
    code, references, offsets = _laid_out(ELFFile(io.BytesIO(object_file)))

    # A RISC-V call is two instructions that reach anywhere; one JAL reaches all of a module.
    cuts = sorted(reference.place for reference in references if reference.kind == RISCV_CALL)
    for place in reversed(cuts):
        _, jalr = struct.unpack_from("<II", code, place)
        code[place : place + 8] = struct.pack("<I", jalr & LINK_REGISTER | JAL_OPCODE)

    def moved(offset: int) -> int:
        return offset - 4 * bisect_left(cuts, offset)

    for reference in references:
        place = moved(reference.place)
        kind = RISCV_JAL if reference.kind == RISCV_CALL else reference.kind
        _patch(code, kind, place, moved(reference.target) - place)
    return MachineCode(bytes(code), {name: moved(offset) for name, offset in offsets.items()})


def _laid_out(elf: ELFFile) -> tuple[bytearray, list[Reference], dict[str, int]]:
    code, starts, symbols = bytearray(), {}, []
    sections = list(elf.iter_sections())
    for index, section in enumerate(sections):
        if section.name.startswith((".text", ".rodata")):
            code += bytes(-len(code) % section["sh_addralign"])
            starts[index] = len(code)
            code += section.data()
        elif isinstance(section, SymbolTableSection):
            symbols = list(section.iter_symbols())
    machine = elf["e_machine"]
    thumb_bit = int(machine == "EM_ARM")

    def offset(index: int) -> int:
        symbol = symbols[index]
        if symbol["st_shndx"] not in starts:
            raise CommandError(f"the compiled kernels need {symbol.name}, which no board provides")
        return starts[symbol["st_shndx"]] + (symbol["st_value"] & ~thumb_bit)

    references = [
        Reference(
            (machine, entry["r_info_type"]),
            starts[section["sh_info"]] + entry["r_offset"],
            offset(entry["r_info_sym"]) + (entry["r_addend"] if entry.is_RELA() else 0),
        )
        for section in sections
        if isinstance(section, RelocationSection) and section["sh_info"] in starts
        for entry in section.iter_relocations()
        if (machine, entry["r_info_type"]) != RISCV_RELAX
    ]
    functions = {
        symbol.name: offset(index)
        for index, symbol in enumerate(symbols)
        if symbol["st_info"]["type"] == "STT_FUNC"
    }
    return code, references, functions


def _patch(code: bytearray, kind: tuple[str, int], place: int, distance: int) -> None:
    if kind in X64_RELATIVE:
        struct.pack_into("<i", code, place, distance)
    elif kind in THUMB_BRANCH:
        # Within 4 MB, the two J bits of BL and B.W are both set, whichever way it goes.
        halfwords = (distance - 4) >> 1
        first, second = struct.unpack_from("<HH", code, place)
        first = first & 0xF800 | halfwords >> 11 & 0x7FF
        second = second & 0xD000 | 0x2800 | halfwords & 0x7FF
        struct.pack_into("<HH", code, place, first, second)
    elif kind in RISCV_JUMPS:
        sources = RISCV_JUMPS[kind].split()[::-1]
        layout = "<I" if len(sources) == 32 else "<H"
        (instruction,) = struct.unpack_from(layout, code, place)
        for bit, source in enumerate(sources):
            if source != ".":
                instruction = instruction & ~(1 << bit) | (distance >> int(source) & 1) << bit
        struct.pack_into(layout, code, place, instruction)
    else:
        raise CommandError(f"the compiled kernels need relocation {kind[1]} of {kind[0]}")
