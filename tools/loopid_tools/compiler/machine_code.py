"""From an LLVM module to one block of machine code that runs at any address."""

import io
import re
import struct
from dataclasses import dataclass
from functools import cache

from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_ARM, ENUM_RELOC_TYPE_x64
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection
from llvmlite import binding, ir

from loopid_tools.compiler.targets import Target
from loopid_tools.errors import CommandError

# The code lives in the board's heap, so size counts; and it must bring everything it uses, so
# LLVM may call no memset and build no table.
ATTRIBUTES = 'nounwind minsize optsize "no-builtins" "no-jump-tables"="true" "frame-pointer"="none"'

X64_RELATIVE = {ENUM_RELOC_TYPE_x64[name] for name in ("R_X86_64_PC32", "R_X86_64_PLT32")}
THUMB_BRANCH = {ENUM_RELOC_TYPE_ARM[name] for name in ("R_ARM_THM_CALL", "R_ARM_THM_JUMP24")}
RISCV_CALL = {18, 19}  # R_RISCV_CALL and R_RISCV_CALL_PLT


@dataclass(frozen=True)
class MachineCode:
    code: bytes
    offsets: dict[str, int]  # of each function


def machine_code(module: ir.Module, target: Target) -> MachineCode:
    _start_llvm()
    machine = binding.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, reloc="pic", codemodel="small"
    )
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    # llvmlite's builder knows none of LLVM's quoted attributes.
    text = re.sub(r"^define .*", rf"\g<0> {ATTRIBUTES}", str(module), flags=re.MULTILINE)
    parsed = binding.parse_assembly(text)
    parsed.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_interleaving = False
    tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(parsed, passes)
    return _link(ELFFile(io.BytesIO(machine.emit_object(parsed))))


@cache
def _start_llvm() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    # Strength reduction sets up pointers for loops that mostly run a handful of times: without it
    # the kernels are both smaller and faster.
    binding.set_option("loopid", "--disable-lsr")


def _link(elf: ELFFile) -> MachineCode:
    """Lay the constants after the code, and settle the references between functions."""
    code, starts = bytearray(), {}
    sections = list(elf.iter_sections())
    for index, section in enumerate(sections):
        if section.name.startswith((".text", ".rodata")):
            code += bytes(-len(code) % section["sh_addralign"])
            starts[index] = len(code)
            code += section.data()
    symbols = [
        symbol
        for section in sections
        if isinstance(section, SymbolTableSection)
        for symbol in section.iter_symbols()
    ]
    thumb_bit = int(elf["e_machine"] == "EM_ARM")

    def offset(index: int) -> int:
        symbol = symbols[index]
        if symbol["st_shndx"] not in starts:
            raise CommandError(f"the compiled kernels need {symbol.name}, which no board provides")
        return starts[symbol["st_shndx"]] + (symbol["st_value"] & ~thumb_bit)

    for section in sections:
        if isinstance(section, RelocationSection) and section["sh_info"] in starts:
            for relocation in section.iter_relocations():
                place = starts[section["sh_info"]] + relocation["r_offset"]
                distance = offset(relocation["r_info_sym"]) - place
                if relocation.is_RELA():
                    distance += relocation["r_addend"]
                _patch(code, place, distance, elf["e_machine"], relocation["r_info_type"])
    offsets = {
        symbol.name: offset(index)
        for index, symbol in enumerate(symbols)
        if symbol["st_info"]["type"] == "STT_FUNC"
    }
    return MachineCode(bytes(code), offsets)


def _patch(code: bytearray, place: int, distance: int, machine: str, kind: int) -> None:
    if machine == "EM_X86_64" and kind in X64_RELATIVE:
        struct.pack_into("<i", code, place, distance)
    elif machine == "EM_ARM" and kind in THUMB_BRANCH:
        # Within 4 MB, the two J bits of BL and B.W are both set, whichever way it goes.
        halfwords = (distance - 4) >> 1
        first, second = struct.unpack_from("<HH", code, place)
        first = first & 0xF800 | halfwords >> 11 & 0x7FF
        second = second & 0xD000 | 0x2800 | halfwords & 0x7FF
        struct.pack_into("<HH", code, place, first, second)
    elif machine == "EM_RISCV" and kind in RISCV_CALL:
        auipc, jalr = struct.unpack_from("<II", code, place)
        auipc = auipc & 0xFFF | (distance + 0x800) & 0xFFFFF000
        jalr = jalr & 0xFFFFF | (distance & 0xFFF) << 20
        struct.pack_into("<II", code, place, auipc, jalr)
    else:
        raise CommandError(f"the compiled kernels need relocation {kind} of {machine}")
