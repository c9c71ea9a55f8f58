"""What a cell holds, judged by its shape: its text with every digit written as 1.

A million cells have a few dozen shapes, so the patterns here run a few dozen times.
"""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from loopid.logs.dates import MOMENT

AS_SHAPE = bytes.maketrans(b"0123456789", b"1111111111")
NO_CELL = "\0"
"""Stands where a line ends before its last cell."""
PADDING = " \t\u00a0\"'"
LONGEST_VALUE = 80
SPREADSHEET_ERROR = r"#(?:N/A|NV|[A-Z/01]+[!?])"

_GROUP_SPACES = " '\u00a0\u202f\u2009"
_UNIT = r"[A-Za-z%\u00b0\u00b5\u03bc\u03a9][A-Za-z/%\u00b0\u00b2\u00b3]*"
_NUMBER = re.compile(
    r"(?P<number>[-+]?(?:"
    r"(?:1+[.,]?1*|[.,]1+)(?:[eE][-+]?1+)?"
    rf"|1{{1,3}}(?P<group>[.,{_GROUP_SPACES}])111(?:(?P=group)111)*(?:(?!(?P=group))[.,]1+)?"
    rf"))\s?(?P<unit>{_UNIT}|)"
)
_EITHER_WAY = re.compile(r"[-+]?1{1,3}[.,]111")
_SWITCH = {"true": 1, "false": 0, "on": 1, "off": 0, "high": 1, "low": 0}
# "ovf" is what Arduino prints for a float too large.
_MISSING = re.compile(rf"(?i:[-+]?(?:nan|inf|infinity)|n/?a|none|null|ovf)|-*|{SPREADSHEET_ERROR}")
_MOMENT = re.compile(MOMENT)


class Kind(IntEnum):
    """From NUMBER on, the cell is a value."""

    ABSENT = 0
    MISSING = 1
    TEXT = 2
    NUMBER = 3
    SWITCH = 4
    MOMENT = 5


@dataclass(frozen=True)
class Shape:
    kind: Kind
    text: str = ""
    places: tuple[int, ...] = ()
    """Where the value's characters are in the cell: not its padding, unit or thousands marks."""
    unit: str = ""
    decimal: str = ""
    """The decimal mark that the number has, or that its thousands marks imply."""
    doubtful: bool = False
    """Like 1.234, whose mark may be either."""
    level: int = 0
    """A switch's."""


def is_value(cell: str, padding: str = PADDING) -> bool:
    return classify(cell.encode().translate(AS_SHAPE), padding).kind >= Kind.NUMBER


@lru_cache(maxsize=4096)
def classify(shape: bytes, padding: str) -> Shape:
    whole = shape.decode()
    text = whole.strip(padding)
    start = len(whole) - len(whole.lstrip(padding))
    if text == NO_CELL:
        return Shape(Kind.ABSENT)
    if len(text) > LONGEST_VALUE:
        return Shape(Kind.TEXT)
    if found := _NUMBER.fullmatch(text):
        number, group = found["number"], found["group"]
        places = tuple(start + i for i, letter in enumerate(number) if letter != group)
        marks = [mark for mark in ".," if mark != group and (mark in number or group in (".", ","))]
        doubtful = bool(_EITHER_WAY.fullmatch(number))
        return Shape(Kind.NUMBER, text, places, found["unit"], "".join(marks), doubtful)
    if text.lower() in _SWITCH:
        return Shape(Kind.SWITCH, text, level=_SWITCH[text.lower()])
    if _MOMENT.fullmatch(text):
        return Shape(Kind.MOMENT, text, tuple(range(start, start + len(text))))
    return Shape(Kind.MISSING if _MISSING.fullmatch(text) else Kind.TEXT, text)
