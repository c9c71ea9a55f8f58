"""One function's stack and registers, under Xtensa's windowed calls.

`call8` keeps the caller's a0 to a7, and the callee sees the caller's a10 to a15 as its a2 to a7.
From the stack pointer up, a frame holds the surplus arguments of its calls, LLVM's own slots, the
floats that found no register, and the room where the processor saves windows.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from loopid_tools.compiler.xtensa import listing
from loopid_tools.compiler.xtensa.listing import ARGUMENTS, SAVED, STORES, Instruction, is_float
from loopid_tools.compiler.xtensa.signatures import FIRST_SURPLUS

STACK, INCOMING, LINK, SCRATCH, OUTGOING = 1, 2, 8, 9, 10  # Xtensa's registers, by number
FLOAT_REGISTERS = 16  # RISC-V has 32, and LLVM cannot be told to leave any alone
STAND_INS = ("ft98", "ft99")  # for the floats in the frame, while an instruction works on them
WINDOW_ROOM = 32
ALIGNMENT = 16


class Frame:
    def __init__(self, body: list[Instruction]) -> None:
        body, slots = _without_saves(body)
        body, self._slots = _with_fewer_floats(body, slots)
        surplus = [item[2] for item in body if item[0] in STORES and item[3] == "zero"]
        self._outgoing = max(surplus, default=0)
        self.size = -(-(self._outgoing + self._slots + WINDOW_ROOM) // ALIGNMENT) * ALIGNMENT
        body = list(map(self._placed, body))

        floats = {name: number for number, name in enumerate(_floats_by_use(body))}
        self.registers = {"sp": STACK, "ra": LINK} | floats
        self.is_leaf = not any(item[0] in listing.CALLS for item in body)
        if self.is_leaf:
            arguments, saved = INCOMING, dict(enumerate(SAVED, OUTGOING))
        else:
            body, saved = _with_arguments_kept(body)
            arguments = OUTGOING
        for number, name in (*enumerate(ARGUMENTS, arguments), *saved.items()):
            self.registers[name] = number
        self.body = body

    def _placed(self, item: Instruction) -> Instruction:
        match item:
            case name, value, int(address), "zero":
                start = 0 if name in STORES else self.size
                return name, value, start + address - FIRST_SURPLUS, "sp"
            case name, value, int(offset), "sp" if 0 <= offset < self._slots:
                return name, value, offset + self._outgoing, "sp"
            case "addi", value, "sp", offset:
                return "addi", value, "sp", offset + self._outgoing
            case "mv", value, "sp":
                return "addi", value, "sp", self._outgoing
        if "sp" in item:
            raise listing.unknown(item)
        return item


def _without_saves(body: list[Instruction]) -> tuple[list[Instruction], int]:
    """Drop the prologue and the epilogues, which windows replace. Also gives the slots' size."""
    moves = [item for item in body if item[:3] == ("addi", "sp", "sp")]
    if not moves:
        return body, 0
    sizes = {abs(item[3]) for item in moves}
    if len(sizes) > 1:
        raise listing.unknown(moves[-1])
    size, saves, unsaved = sizes.pop(), {}, {"ra", *SAVED}
    for item in _straight(body[body.index(("addi", "sp", "sp", -size)) :]):
        if item[0] == "sw" and item[1] in unsaved and item[3] == "sp":
            saves[item[1]] = item[2]
            unsaved.remove(item[1])
        unsaved.discard(listing.written(item))
    dropped = {(name, *save, "sp") for save in saves.items() for name in ("sw", "lw")}
    kept = [item for item in body if item not in dropped and item not in moves]
    return kept, min(saves.values(), default=size)


def _with_fewer_floats(body: list[Instruction], slots: int) -> tuple[list[Instruction], int]:
    floats = _floats_by_use(body)
    if len(floats) <= FLOAT_REGISTERS:
        return body, slots
    homeless = floats[FLOAT_REGISTERS - len(STAND_INS) :]
    homes = {name: slots + 4 * index for index, name in enumerate(homeless)}

    def through_memory(item: Instruction) -> Iterator[Instruction]:
        words, result, stand_ins = list(item), listing.written(item), iter(STAND_INS)
        for index in range(2 if result else 1, len(item)):
            if item[index] in homes:
                words[index] = next(stand_ins)
                yield "flw", words[index], homes[item[index]], "sp"
        if result in homes:
            yield words[0], STAND_INS[0], *words[2:]
            yield "fsw", STAND_INS[0], homes[result], "sp"
        else:
            yield tuple(words)

    return [new for item in body for new in through_memory(item)], slots + 4 * len(homes)


def _with_arguments_kept(body: list[Instruction]) -> tuple[list[Instruction], dict[int, str]]:
    """Number the saved registers. One that begins as a copy of an argument is where that came."""
    saved: dict[int, str] = {}
    copies = set()
    changed: set[str | None] = set()
    for index, item in enumerate(_straight(body)):
        if item[0] == "mv" and item[1] in SAVED and item[2] in ARGUMENTS:
            number = INCOMING + ARGUMENTS.index(item[2])
            if number not in saved and not changed & {*item[1:]}:
                saved[number] = item[1]
                copies.add(index)
        changed.add(listing.written(item))
    numbers = (number for number in range(INCOMING, LINK) if number not in saved)
    saved |= dict(zip(numbers, (name for name in SAVED if name not in saved.values()), strict=True))
    return [item for index, item in enumerate(body) if index not in copies], saved


def _straight(body: list[Instruction]) -> Iterator[Instruction]:
    """Up to the first label, branch or call."""
    ends = ("label", *listing.CALLS)
    return takewhile(lambda item: item[0] not in ends and not listing.is_branch(item), body)


def _floats_by_use(body: list[Instruction]) -> list[str]:
    uses = Counter(word for item in body for word in item[1:] if is_float(word))
    return [name for name, _ in uses.most_common()]
