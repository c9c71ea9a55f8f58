"""Fits the functions of optimised IR to Xtensa's calls, which pass six words in registers.

LLVM would want RISC-V's eight. So each further argument is stored to a small address before the
call, and loaded from it by the callee. `frame` turns those addresses into places on the stack.
"""

import re
from typing import NamedTuple

IN_REGISTERS = 6
FIRST_SURPLUS = 4  # the seventh argument's address: at 0, LLVM would see a null pointer

# A definition or a direct call. Attributes such as `range(i32 0, 2)` put brackets in the list.
_HEAD = re.compile(
    r'^(?P<start>(?:define|.*\bcall) .*@"?(?P<name>[\w.]+)"?\()'
    r"(?P<list>(?:[^()\n]|\((?:[^()\n]|\([^()\n]*\))*\))*)"
    r"(?P<end>\).*\n(?:[\w.]+:\n)?)",
    re.MULTILINE,
)
_SEPARATOR = re.compile(r", (?=ptr |float |i\d+ )")
_VALUE = re.compile(r"(inttoptr \(.*\)|\S+)$")


class Signature(NamedTuple):
    registers: int  # how many hold arguments
    returns: bool


def signatures(llvm: str) -> dict[str, Signature]:
    return {
        head["name"]: Signature(min(len(_items(head)), IN_REGISTERS), " void " not in head["start"])
        for head in _HEAD.finditer(llvm)
        if head["start"].startswith("define")
    }


def conventional(llvm: str) -> str:
    """The optimiser's `fastcc` goes too: it passes arguments in any register."""
    return _HEAD.sub(_shortened, llvm.replace(" fastcc ", " "))


def _items(head: re.Match[str]) -> list[str]:
    return _SEPARATOR.split(head["list"]) if head["list"] else []


def _shortened(head: re.Match[str]) -> str:
    items = _items(head)
    text = head["start"] + ", ".join(items[:IN_REGISTERS]) + head["end"]
    for index, item in enumerate(items[IN_REGISTERS:]):
        kind, value = item.split()[0], _VALUE.findall(item)[0]
        address = f"ptr inttoptr (i32 {FIRST_SURPLUS + 4 * index} to ptr)"
        if head["start"].startswith("define"):
            text += f"  {value} = load volatile {kind}, {address}\n"
        else:
            text = f"  store volatile {kind} {value}, {address}\n" + text
    return text
