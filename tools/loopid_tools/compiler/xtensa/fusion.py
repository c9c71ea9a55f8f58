"""Pairs of RISC-V instructions that are one step on Xtensa, given names of their own."""

from collections.abc import Iterator

from loopid_tools.compiler.xtensa.encodings import COMPARED, COMPARED_UNSIGNED
from loopid_tools.compiler.xtensa.listing import Instruction, is_branch, written

WIDEST_FIELD = 16  # bits, for `extui`


def fused(body: list[Instruction], live: list[set[str]]) -> Iterator[Instruction]:
    labels = {item[1]: index for index, item in enumerate(body) if item[0] == "label"}
    index = 0
    while index < len(body):
        first, second = (*body[index : index + 2], ("end",))[:2]
        one = _as_one(first, second)
        if one and written(second) != first[1]:
            onward = [index + 2, labels[second[-1]]] if is_branch(second) else [index + 2]
            if any(first[1] in live[after] for after in onward):
                one = None
        yield one or first
        index += 2 if one else 1


def _as_one(first: Instruction, second: Instruction) -> Instruction | None:
    """What does the work of both, if nothing else reads the first's result."""
    match first, second:
        case ("lui", t, high), ("addi", d, u, low) if t == u:
            return "li", d, (high << 12) + low
        case ("slli", t, s, up), ("srli", d, u, down) if t == u:
            if up <= down and 32 - down <= WIDEST_FIELD:
                return "extui", d, s, down - up, 32 - down
        case ("feq.s" | "flt.s" | "fle.s", t, a, b), ("beqz" | "bnez", u, label) if t == u:
            return f"{second[0]}.{first[0]}", a, b, label
        case ("and", t, a, b), ("beqz" | "bnez", u, label) if t == u:
            return "bnone" if second[0] == "beqz" else "bany", a, b, label
        case ("andi", t, s, mask), ("beqz" | "bnez", u, label) if t == u:
            if mask > 0 and mask.bit_count() == 1:
                return "bbci" if second[0] == "beqz" else "bbsi", s, mask.bit_length() - 1, label
        case ("slli", t, s, up), ("bgez" | "bltz", u, label) if t == u:
            return "bbci" if second[0] == "bgez" else "bbsi", s, 31 - up, label
        case ("li", t, k), ("beq" | "bne" | "blt" | "bge" | "bltu" | "bgeu" as name, a, b, label):
            if a == t != b and name not in ("beq", "bne"):  # k < b is b >= k + 1
                name = {"blt": "bge", "bge": "blt"}[name[:3]] + name[3:]
                a, b, k = b, a, k + 1
            allowed = COMPARED_UNSIGNED if name.endswith("u") else COMPARED
            if a != t == b and k in allowed.values:
                return f"{name}i", a, k, label
    return None
