"""Each architecture's weakest core and its calling convention, from the ABI documents."""

from dataclasses import dataclass, replace

import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv
from unicorn import x86_const as x86

PAGE = 0x1000
STACK_TOP = 0x100000


class Fault(AssertionError):
    """What native code must never do."""


@dataclass(frozen=True)
class Core:
    number: int  # of the architecture, in an .mpy header
    family: int
    mode: int
    model: int
    arguments: tuple
    result: int
    counter: int
    stack: int
    link: int | None  # None where a call pushes its return address
    preserved: tuple
    return_instruction: bytes
    setup: tuple = ()  # (register, value) pairs that an operating system would have set
    word: int = 4
    thumb: int = 0
    stack_alignment: int = 16

    def instructions(self, code):
        """How many a block holds. Thumb and RISC-V both tell a length by its first halfword."""
        at = count = 0
        while at < len(code):
            is_long = code[at + 1] >> 3 >= 0b11101 if self.thumb else code[at] & 3 == 3
            at += 4 if is_long else 2
            count += 1
        return count


@dataclass(frozen=True)
class XtensaCore:
    model: str  # as QEMU names it
    number: int = 10
    word: int = 4
    stack_alignment: int = 16


def _registers(module, prefix, names):
    return tuple(getattr(module, f"{prefix}{name}") for name in names)


_M0 = Core(
    number=4,
    family=unicorn.UC_ARCH_ARM,
    mode=unicorn.UC_MODE_THUMB,
    model=arm.UC_CPU_ARM_CORTEX_M0,
    arguments=_registers(arm, "UC_ARM_REG_R", range(4)),
    result=arm.UC_ARM_REG_R0,
    counter=arm.UC_ARM_REG_PC,
    stack=arm.UC_ARM_REG_SP,
    link=arm.UC_ARM_REG_LR,
    preserved=_registers(arm, "UC_ARM_REG_R", range(4, 12)),
    return_instruction=b"\x70\x47",
    thumb=1,
    stack_alignment=8,
)
_WITH_FPU = _M0.preserved + _registers(arm, "UC_ARM_REG_S", range(16, 32))

CORES = {
    "x64": Core(
        number=2,
        family=unicorn.UC_ARCH_X86,
        mode=unicorn.UC_MODE_64,
        model=x86.UC_CPU_X86_QEMU64,
        arguments=_registers(x86, "UC_X86_REG_", ["RDI", "RSI", "RDX", "RCX"]),
        result=x86.UC_X86_REG_RAX,
        counter=x86.UC_X86_REG_RIP,
        stack=x86.UC_X86_REG_RSP,
        link=None,
        preserved=_registers(x86, "UC_X86_REG_", ["RBX", "RBP", "R12", "R13", "R14", "R15"]),
        return_instruction=b"\xc3",
        setup=((x86.UC_X86_REG_CR4, 0x600),),  # enables SSE
        word=8,
    ),
    "armv6m": _M0,
    "armv7m": replace(_M0, number=5, model=arm.UC_CPU_ARM_CORTEX_M3),
    "armv7em": replace(_M0, number=6, model=arm.UC_CPU_ARM_CORTEX_M3),
    "armv7emsp": replace(_M0, number=7, model=arm.UC_CPU_ARM_CORTEX_M4, preserved=_WITH_FPU),
    "armv7emdp": replace(_M0, number=8, model=arm.UC_CPU_ARM_CORTEX_M7, preserved=_WITH_FPU),
    "rv32imc": Core(
        number=11,
        family=unicorn.UC_ARCH_RISCV,
        mode=unicorn.UC_MODE_RISCV32,
        model=riscv.UC_CPU_RISCV32_SIFIVE_E31,
        arguments=_registers(riscv, "UC_RISCV_REG_A", range(4)),
        result=riscv.UC_RISCV_REG_A0,
        counter=riscv.UC_RISCV_REG_PC,
        stack=riscv.UC_RISCV_REG_SP,
        link=riscv.UC_RISCV_REG_RA,
        preserved=_registers(riscv, "UC_RISCV_REG_", ["GP", "TP", *(f"S{i}" for i in range(12))]),
        return_instruction=b"\x82\x80",
    ),
    "xtensawin": XtensaCore("sample_controller"),  # as the S2, with no floats, booleans or loops
    "xtensawin-fpu": XtensaCore("de233_fpu"),
}
