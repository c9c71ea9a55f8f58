"""From Xtensa instructions with labels to one block of code that runs at any aligned address."""

from collections.abc import Iterator
from typing import Any

from loopid_tools.compiler.linker import MachineCode
from loopid_tools.compiler.xtensa.encodings import BRANCHES, OPPOSITE, encode
from loopid_tools.compiler.xtensa.listing import Instruction, unknown

WORD = 4
WIDE = 3  # bytes, in all but the narrow instructions


def assemble(functions: dict[str, list[Instruction]]) -> MachineCode:
    """The operand of an `l32r` is the constant to load."""
    items = list(_laid_out(functions))
    # A branch starts short and grows until it reaches. None shrinks, so this ends.
    codes = [_first_guess(item) for item in items]
    while True:
        places, labels = _addresses(items, codes)
        sizes = list(map(len, codes))
        for index, (item, place) in enumerate(zip(items, places, strict=True)):
            if _refers(item):
                codes[index] = _reaching(item, place, labels[item[-1]], sizes[index])
        if sizes == list(map(len, codes)):
            break
    block = bytearray()
    for place, code in zip(places, codes, strict=True):
        block += bytes(place - len(block)) + code
    return MachineCode(bytes(block), {name: labels[name] for name in functions})


def _laid_out(functions: dict[str, list[Instruction]]) -> Iterator[Instruction]:
    """An `l32r` reaches only backwards, so a constant goes before the first function to use it."""
    placed: set[int] = set()
    for name, body in functions.items():
        yield ("align",)
        for constant in sorted({item[-1] for item in body if item[0] == "l32r"} - placed):
            placed.add(constant)
            yield from (("label", constant), ("word", constant))
        yield from (("label", name), *body)


def _refers(item: Instruction) -> bool:
    return item[0] in BRANCHES or item[0] in ("j", "call8", "l32r")


def _first_guess(item: Instruction) -> bytes:
    name, *operands = item
    if name in ("align", "label"):
        return b""
    if name == "word":
        return operands[0].to_bytes(WORD, "little", signed=True)
    return bytes(WIDE - 1) if _refers(item) else _encoded(name, *operands)


def _addresses(items: list[Instruction], codes: list[bytes]) -> tuple[list[int], dict[Any, int]]:
    place, places, labels = 0, [], {}
    for item, code in zip(items, codes, strict=True):
        if item[0] == "align":
            place += -place % WORD
        elif item[0] == "label":
            labels[item[1]] = place
        places.append(place)
        place += len(code)
    return places, labels


def _reaching(item: Instruction, place: int, target: int, least: int) -> bytes:
    name, *operands, _ = item
    if name == "l32r":
        return _encoded(name, *operands, target - (place + WORD - 1 & -WORD))
    distance = target - (place & -WORD if name == "call8" else place) - WORD
    if name not in BRANCHES:
        return _encoded(name, distance)
    if code := encode(name, [*operands, distance], least):
        return code
    over_a_jump = _encoded(OPPOSITE[name], *operands, 2 * WIDE - WORD, least=WIDE)
    return over_a_jump + _encoded("j", distance - WIDE)


def _encoded(name: str, *operands: int, least: int = 0) -> bytes:
    code = encode(name, operands, least)
    if code is None:
        raise unknown((name, *operands))
    return code
