"""LLVM's RISC-V assembly as tuples, and which registers each instruction leaves in use."""

import re
from typing import Any

from loopid_tools.compiler.xtensa.signatures import IN_REGISTERS, Signature
from loopid_tools.errors import CommandError

Instruction = tuple[Any, ...]  # the name, then the operands as written: ("lw", "a0", 8, "sp")

ARGUMENTS = tuple(f"a{number}" for number in range(IN_REGISTERS))
SAVED = tuple(f"s{number}" for number in range(6))
CALLS, TAIL_CALLS = ("call", "jalr"), ("tail", "jr")
STORES = ("sb", "sh", "sw", "fsw")


def unknown(instruction: Instruction) -> CommandError:
    return CommandError(f"the compiler has no Xtensa code for `{' '.join(map(str, instruction))}`")


def functions(assembly: str) -> dict[str, list[Instruction]]:
    bodies: dict[str, list[Instruction]] = {}
    body: list[Instruction] = []
    for line in assembly.splitlines():
        words = re.findall(r'[^\s,()":]+', line.partition("#")[0])
        if line.startswith(".LBB"):
            body.append(("label", words[0]))
        elif re.match(r"\t\.(word|half|byte|zero|quad|asci)", line):  # data
            raise unknown(tuple(words))
        elif words and not words[0].startswith("."):
            if line.startswith("\t"):
                body.append(tuple(int(w) if re.fullmatch(r"-?\d+", w) else w for w in words))
            else:
                body = bodies[words[0]] = []
    return bodies


def is_float(operand: Any) -> bool:
    return bool(re.fullmatch(r"f[tsa]\d+", str(operand)))


def is_branch(instruction: Instruction) -> bool:
    """Conditional or not."""
    return instruction[0] != "label" and str(instruction[-1]).startswith(".LBB")


def written(instruction: Instruction) -> str | None:
    name, *operands = instruction
    if not operands or is_branch(instruction) or name in ("label", *STORES, *CALLS, *TAIL_CALLS):
        return None
    return operands[0]


def read(instruction: Instruction, own: Signature, known: dict[str, Signature]) -> set[Any]:
    """The registers, among other operands that no register is mistaken for."""
    name, *operands = instruction
    if name in (*CALLS, *TAIL_CALLS):
        count = known[operands[0]].registers if operands[0] in known else IN_REGISTERS
        return {*operands, *ARGUMENTS[:count]}
    if name == "ret":
        return set(ARGUMENTS[: own.returns])
    return set(operands[1:] if written(instruction) else operands)


def live(body: list[Instruction], own: Signature, known: dict[str, Signature]) -> list[set[str]]:
    """The integer registers that may yet be read, before each instruction and at the end."""
    registers = {"ra", *ARGUMENTS, *SAVED}
    labels = {item[1]: index for index, item in enumerate(body) if item[0] == "label"}
    steps = []
    for index, item in enumerate(body):
        onward = [labels[item[-1]]] if is_branch(item) else []
        if item[0] not in ("j", "ret", *TAIL_CALLS):
            onward.append(index + 1)
        lost = {"ra", *ARGUMENTS} if item[0] in CALLS else {written(item)}
        steps.append((index, onward, lost, read(item, own, known) & registers))
    before: list[set[str]] = [set() for _ in range(len(body) + 1)]
    changed = True
    while changed:
        changed = False
        for index, onward, lost, needed in reversed(steps):
            now = set().union(*(before[after] for after in onward)) - lost | needed
            changed |= now != before[index]
            before[index] = now
    return before
