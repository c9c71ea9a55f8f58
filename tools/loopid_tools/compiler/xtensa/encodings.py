"""The bits of each Xtensa instruction that the compiler writes, for a little-endian core.

The ESP32, S2 and S3 have them all, but for the S2's lack of those on floats and booleans. They
also have a product's upper half, which is left out since no core of QEMU's could check it.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Field(NamedTuple):
    places: Sequence[int]  # of the code's bits in the instruction, from the lowest
    values: Sequence[int]
    code: Callable[[int], int] = int


class Form(NamedTuple):
    bits: int
    fields: Sequence[Field] = ()
    size: int = 3

    def encode(self, operands: Sequence[int]) -> bytes | None:
        """None if an operand does not fit."""
        bits = self.bits
        for field, value in zip(self.fields, operands, strict=True):
            if value not in field.values:
                return None
            code = field.code(value)
            bits |= sum((code >> bit & 1) << place for bit, place in enumerate(field.places))
        return bits.to_bytes(self.size, "little")


def _signed(places: Sequence[int], step: int = 1) -> Field:
    half = step << len(places) - 1
    return Field(places, range(-half, half, step), lambda value: value // step)


def _unsigned(places: Sequence[int], step: int = 1) -> Field:
    return Field(places, range(0, step << len(places), step), lambda value: value // step)


def _listed(places: Sequence[int], values: Sequence[int]) -> Field:
    return Field(places, values, values.index)


def _numbered(bits: int, shift: int, fields: Sequence[Field], **codes: int) -> dict[str, Form]:
    """Instructions that differ in one field of their opcode. A name's `_` is the manual's `.`."""
    return {
        name.rstrip("_").replace("_", "."): Form(bits | code << shift, fields)
        for name, code in codes.items()
    }


T, S, R = (_unsigned(range(low, low + 4)) for low in (4, 8, 12))  # as the manual names them
BYTE = range(16, 24)
WORDS = _unsigned(BYTE, 4)
NEAR, FAR = _signed(BYTE), _signed(range(12, 24))  # a branch's reach
BIT = _unsigned([*T.places, 12])
COMPARED = _listed(R.places, (-1, *range(1, 9), 10, 12, 16, 32, 64, 128, 256))
COMPARED_UNSIGNED = _listed(R.places, (32768, 65536, *COMPARED.values[2:]))

# Each branch is next to the one with the opposite condition.
BRANCHES = (
    _numbered(0x07, 12, (S, T, NEAR), beq=1, bne=9, blt=2, bge=10, bltu=3, bgeu=11, bnone=0, bany=8)
    | _numbered(0x07, 12, (S, BIT, NEAR), bbci=6, bbsi=14)
    | _numbered(0x16, 6, (S, FAR), beqz=0, bnez=1, bltz=2, bgez=3)
    | _numbered(0x26, 6, (S, COMPARED, NEAR), beqi=0, bnei=1, blti=2, bgei=3)
    | _numbered(0x36, 6, (S, COMPARED_UNSIGNED, NEAR), bltui=2, bgeui=3)
    | _numbered(0x76, 12, (S, NEAR), bf=0, bt=1)
)
OPPOSITE = {name: [*BRANCHES][index ^ 1] for index, name in enumerate(BRANCHES)}

WIDE = (
    BRANCHES
    | _numbered(0x00000, 20, (R, S, T), and_=1, or_=2, xor=3, sub=12, addx2=9, addx4=10, addx8=11)
    | _numbered(0x10000, 20, (R, S, T), src=8)
    | _numbered(0x20000, 20, (R, S, T), mull=8, quou=12, quos=13, remu=14, rems=15)
    | _numbered(0x30000, 20, (R, S, T), min=4, max=5, minu=6, maxu=7, movt=13)
    | _numbered(0xA0000, 20, (R, S, T), add_s=0, sub_s=1, mul_s=2)
    | _numbered(0xA0000, 20, (R, S), trunc_s=9, float_s=12, ufloat_s=13)  # with no scaling
    | _numbered(0xB0000, 20, (R, S, T), un_s=1, oeq_s=2, olt_s=4, ole_s=6, movt_s=13)
    | _numbered(0xFA0000, 4, (R, S), mov_s=0, abs_s=1, rfr=4, wfr=5, neg_s=6)
    | _numbered(0x2, 12, (T, S, _unsigned(BYTE)), l8ui=0, s8i=4)
    | _numbered(0x2, 12, (T, S, _unsigned(BYTE, 2)), l16ui=1, l16si=9, s16i=5)
    | _numbered(0x2, 12, (T, S, WORDS), l32i=2, s32i=6)
    | _numbered(0x3, 12, (T, S, WORDS), lsi=0, ssi=4)
    | {
        "addi": Form(0xC002, (T, S, _signed(BYTE))),
        "addmi": Form(0xD002, (T, S, _signed(BYTE, 256))),
        "movi": Form(0xA002, (T, _signed([*BYTE, *S.places]))),
        "neg": Form(0x600000, (R, T)),
        "nsau": Form(0x40F000, (T, S)),
        "sext": Form(0x230000, (R, S, _listed(T.places, range(7, 23)))),
        "extui": Form(
            0x040000, (R, T, _unsigned([*S.places, 16]), _listed(range(20, 24), range(1, 17)))
        ),
        "slli": Form(0x010000, (R, S, Field([*T.places, 20], range(1, 32), lambda n: 32 - n))),
        "srai": Form(0x210000, (R, T, _unsigned([*S.places, 20]))),
        "srli": Form(0x410000, (R, T, S)),
        "ssr": Form(0x400000, (S,)),
        "ssl": Form(0x401000, (S,)),
        "sll": Form(0xA10000, (R, S)),
        "srl": Form(0x910000, (R, T)),
        "sra": Form(0xB10000, (R, T)),
        "l32r": Form(0x1, (T, _listed(range(8, 24), range(-1 << 18, 0, 4)))),
        "j": Form(0x06, (_signed(range(6, 24)),)),
        "call8": Form(0x25, (_signed(range(6, 24), 4),)),
        "callx8": Form(0xE0, (S,)),
        "entry": Form(0x136, (_unsigned(range(12, 24), 8),)),  # on a1, the stack pointer
        "ill": Form(0),
    }
)

_SKIP = _unsigned([*R.places, 4, 5])
NARROW = {
    "l32i": Form(0x8, (T, S, _unsigned(R.places, 4)), 2),
    "s32i": Form(0x9, (T, S, _unsigned(R.places, 4)), 2),
    "add": Form(0xA, (R, S, T), 2),
    "addi": Form(0xB, (R, S, _listed(T.places, (-1, *range(1, 16)))), 2),
    "movi": Form(0xC, (S, Field([*R.places, 4, 5, 6], range(-32, 96))), 2),
    "beqz": Form(0x8C, (S, _SKIP), 2),
    "bnez": Form(0xCC, (S, _SKIP), 2),
    "mov": Form(0xD, (T, S), 2),
    "retw": Form(0xF01D, (), 2),
}


def encode(name: str, operands: Sequence[int], least: int = 0) -> bytes | None:
    """The shortest form of at least `least` bytes that holds the operands, if there is one."""
    forms = (table[name] for table in (NARROW, WIDE) if name in table)
    codes = (form.encode(operands) for form in forms if form.size >= least)
    return next(filter(None, codes), None)
