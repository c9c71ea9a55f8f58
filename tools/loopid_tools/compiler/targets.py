"""The architectures that the compiler writes for, named as mpy-cross names them."""

import re
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Target:
    number: int  # MP_NATIVE_ARCH_*, as it stands in an .mpy header
    triple: str
    cpu: str
    features: str = ""
    word_bits: int = 32
    has_fpu: bool = False
    has_divide: bool = True
    has_long_product: bool = True
    has_leading_zeros: bool = True
    has_float_divide: bool = True  # in its FPU
    is_xtensa: bool = False


# Xtensa code is translated from RISC-V's, which is left the 14 registers that a window can offer.
_WITHHELD = "".join(f",+reserve-x{number}" for number in (5, 6, 7, 16, 17, *range(22, 32)))
_XTENSA = Target(
    10,
    "riscv32-unknown-elf",
    "generic-rv32",
    "+m,+zba,+zbb" + _WITHHELD,
    has_long_product=False,
    is_xtensa=True,
)

TARGETS = {
    "x64": Target(2, "x86_64-unknown-linux-gnu", "x86-64", word_bits=64, has_fpu=True),
    "armv6m": Target(
        4,
        "thumbv6m-none-eabi",
        "cortex-m0",
        has_divide=False,
        has_long_product=False,
        has_leading_zeros=False,
    ),
    "armv7m": Target(5, "thumbv7m-none-eabi", "cortex-m3"),
    # Firmware reports armv7em for any Thumb-2 core without an FPU, a Cortex-M3 included.
    "armv7em": Target(6, "thumbv7m-none-eabi", "cortex-m3"),
    # The hard-float convention holds only between our own functions: no float reaches the
    # firmware. A Cortex-M33 may lack the DSP extension, and reports these all the same.
    "armv7emsp": Target(7, "thumbv7em-none-eabihf", "cortex-m4", "-dsp", has_fpu=True),
    "armv7emdp": Target(8, "thumbv7em-none-eabihf", "cortex-m4", "-dsp", has_fpu=True),
    "rv32imc": Target(
        11, "riscv32-unknown-elf", "generic-rv32", "+m,+c,+relax", has_leading_zeros=False
    ),
    "xtensawin": _XTENSA,
    # This FPU divides in steps that QEMU does not carry out, so no test could check them.
    "xtensawin-fpu": replace(
        _XTENSA, features=_XTENSA.features + ",+f", has_fpu=True, has_float_divide=False
    ),
}

# The ESP32 and the S3, alone or in a package. The S2 reports the same architecture, and a float
# instruction resets it, so a chip that is not named here gets software floats.
XTENSA_WITH_FPU = re.compile(r".* with ESP32(-?S3(\D.*)?|-(PICO|D[02]WD|U4WD|UNICORE).*)?")


def target_name(arch: str, machine: str) -> str:
    """The target for a board, from its architecture and its name, which ends "with <chip>"."""
    if arch == "xtensawin" and XTENSA_WITH_FPU.fullmatch(machine):
        return "xtensawin-fpu"
    return arch
