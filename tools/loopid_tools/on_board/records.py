"""Packed records, for the code that compiler/lowering.py writes. compiler/layout.py has the words.

While its `__init__` runs, a record is a *draft*: its fields' words alone, in a list.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _draft(size: int) -> "Any":
    words = [0] * (1 + size)
    return words, words, 0


def _pack(draft: "Any", letters: str, number: int, as_integers: "Any") -> "Any":
    """`as_integers` is native code, which any family has."""
    words = draft[0]
    # The widest comes last, so that the reach fits after every start without padding.
    blocks = sorted((words[at + 1], at, c) for at, c in enumerate(letters, 1) if c in "VIMT")
    filled = []
    end = start = len(words)
    for width, at, letter in blocks:
        if words[at]:
            filled.append((words[at], at, letter))
        words[0] = width
        words[at] = start = end
        if letter == "T":
            rows = min(words[at + 2], width)
            end += rows * (2 * width - 1 - rows) // 2
            words[at] -= 1
            words[at + 1] = 2 * width - 3
        else:
            end += width * words[at + 2] if letter == "M" else width
    # An array sizes itself from a range with no second copy in memory.
    floats = array("f", range(max(end, start + words[0])))
    ints = as_integers(memoryview(floats))
    for at in range(len(ints)):
        ints[at] = 0
    for at, letter in enumerate("i" + letters):
        (floats if letter == "f" else ints)[at] = words[at]
    record = floats, ints, 0, number
    for values, at, letter in filled:
        target = (_vector if letter in "VI" else _table)(record, at, letter in "IT")
        for i, value in enumerate(values):
            if letter in "VI":
                target[i] = value
            else:
                for j in range(i + 1 if letter == "T" else 0, len(value)):
                    target[i][j] = value[j]
    return record


def _vector(record: "Any", at: int, of_ints: bool = False) -> "Any":
    """To read and write in place."""
    floats, ints = record[0], record[1]
    at += record[2]
    if floats is ints:
        ints[at] = ints[at] or [0] * ints[at + 1]
        return ints[at]
    return (ints if of_ints else memoryview(floats))[ints[at] : ints[at] + ints[at + 1]]


def _table(record: "Any", at: int, is_triangle: bool = False) -> "Any":
    floats, ints = record[0], record[1]
    at += record[2]
    if floats is ints:
        ints[at] = ints[at] or [[0] * ints[at + 1] for _ in range(ints[at + 2])]
        return ints[at]
    return _Rows(memoryview(floats), ints[at], ints[at + 1], ints[at + 2], is_triangle)


class _Rows:
    def __init__(self, *shape: "Any") -> None:
        self.value = shape

    def __len__(self) -> int:
        return self.value[3]

    def __getitem__(self, i: int) -> "Any":
        words, start, stride, rows, is_triangle = self.value
        i = range(rows)[i]
        if is_triangle:
            start += i * (stride - i) >> 1
            return words[start : start + (stride + 3 >> 1)]
        return words[start + i * stride : start + (i + 1) * stride]


def _shortcut(
    bind: "Any", offset: int, owner: "Any", method: "Any", entry: "Any", *bound: "Any"
) -> None:
    if type(owner).update is method:
        owner.update = bind((entry, owner.update, owner._refuse) + bound, offset)
