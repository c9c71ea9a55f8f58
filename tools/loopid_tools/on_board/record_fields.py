"""`saved_state._fields` for lowered records. compiler/lowering.py puts one of these beside it.

`names` has a string for each class of record: "name:kind" for each field, where the kind is a
letter of compiler/layout.py, or the number of a class.
"""

from loopid_tools.on_board.records import _table, _vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _lists_fields(record: "Any", names: "Any", prefix: str, found: "list[Any]") -> None:
    def setter(at: int, convert: "Any") -> "Any":
        def store(value: "Any") -> None:
            record[at] = convert(value)

        return store

    for at, word in enumerate(names[record[-1]].split()):
        name, kind = (prefix + word).split(":")
        if kind.isdigit():
            _lists_fields(record[at], names, name + ".", found)
        elif kind in "bif":
            convert = (bool, int, float)["bif".index(kind)]
            found.append((name, [[convert(record[at])]], setter(at, convert)))
        else:
            found.append((name, [record[at]] if kind in "VI" else record[at], None))


def _packed_fields(record: "Any", names: "Any", prefix: str, found: "list[Any]") -> int:
    """Returns the offset at which the record ends."""
    floats, ints, at, number = record
    root = floats, ints, 1
    for word in names[number].split():
        name, kind = (prefix + word).split(":")
        if kind.isdigit():
            at = _packed_fields((floats, ints, at, int(kind)), names, name + ".", found)
            continue
        if kind in "bif":
            rows, size = [(memoryview(floats) if kind == "f" else ints)[at + 1 : at + 2]], 1
        elif kind in "VI":
            rows, size = [_vector(root, at, kind == "I")], 2
        elif kind == "M":
            rows, size = _table(root, at), 3
        else:
            rows, size = [row[i + 1 :] for i, row in enumerate(_table(root, at, True))], 3
        found.append((name, rows, None))
        at += size
    return at
