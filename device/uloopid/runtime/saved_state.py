"""Records as bytes, field by field under their names. docs/device.md gives the format.

`fixed` and `omit` hold names with spaces between, and each stands for any field or nested record so
called. A fixed field is a setting, which `restore` compares and never writes. An omitted one is not
saved.
"""

import struct
from array import array
from io import BytesIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAGIC = b"LPID"
VERSION = 2
FOREIGN = "data was saved by another class, or with other sizes or settings"
TORN = "data is torn or damaged: its checksum is wrong"
_PRIME = 4294967291  # the largest of 32 bits


def save(kind: str, records: "Any", omit: str = "") -> bytes:
    """`kind` names the class that the records belong to."""
    stream = BytesIO()
    stream.write(MAGIC + bytes((VERSION,)) + kind.encode() + b"\0")
    for _, heading, _, code, rows, _ in _entries(records, omit):
        stream.write(heading + code.encode())
        for row in rows:
            if not isinstance(row, list):
                stream.write(row)  # on some boards a float object has fewer bits than an array's
                continue
            for value in row[_missing(row) :]:
                stream.write(struct.pack("<" + code, value))
    stream.write(_checksum(stream.getvalue()))
    return stream.getvalue()


def restore(
    data: bytes, kind: str, records: "Any", fixed: str = "", omit: str = "", largest: float = 0
) -> None:
    """Raises ValueError, and changes nothing, unless `data` is whole and fits the records.

    `largest`, if given, bounds every number.
    """
    if len(data) < 10 or bytes(data[:4]) != MAGIC:
        raise ValueError("data is not a saved state")
    if data[4] != 1 and bytes(data[-4:]) != _checksum(memoryview(data)[:-4]):
        raise ValueError(TORN)
    if data[4] > VERSION:
        raise ValueError("data has format version %d: update uloopid" % data[4])
    for writing in (False, True):
        at = _expect(data, 4, bytes((VERSION,)) + kind.encode() + b"\0")
        for name, heading, count, ours, rows, store in _entries(records, omit):
            at = _expect(data, at, heading) + 1
            code, is_setting = chr(data[at - 1]), _is_among(name, fixed)
            end = at + count * (8 if code == "d" else 4)
            # From source a float field can hold an int, and so pass for an int field.
            if end > len(data) - 4 or code not in ("i" if ours == "i" and not store else "ifd"):
                raise ValueError(FOREIGN)
            for value in struct.unpack_from("<%d%s" % (count, code), data, at) if largest else ():
                if not abs(value) < largest:
                    raise ValueError("data holds an impossible number")
            if is_setting != writing:
                _take(data, at, code, rows, writing)
                if writing and store:
                    store(rows[0][0])
            at = end
        if at != len(data) - 4:
            raise ValueError(FOREIGN)


def check_setting(saved: float, ours: float) -> None:
    """Boards of either precision round a float a little differently."""
    margin = 0 if isinstance(saved, int) and isinstance(ours, int) else 1e-6 * abs(ours)
    if not (saved == ours or abs(saved - ours) <= margin):
        raise ValueError(FOREIGN)


def _fields(record: "Any", prefix: str, found: "list[Any]") -> None:
    """Adds (name, rows, store) for each field. A number is one row of one, which `store` sets.

    On MicroPython a bool is no int.
    """
    for name in dir(record):
        if name[0] == "_":
            continue
        value = getattr(record, name)
        if isinstance(value, (list, array)):
            is_table = value and isinstance(value[0], list)
            found.append((prefix + name, value if is_table else [value], None))
        elif isinstance(value, (bool, int, float)) or hasattr(value, "__float__"):
            found.append((prefix + name, [[value]], _setter(record, name, value)))
        else:
            _fields(value, prefix + name + ".", found)


def _setter(record: "Any", name: str, old: "Any") -> "Any":
    return lambda new: setattr(record, name, type(old)(new) if isinstance(new, int) else new)


def _entries(records: "Any", omit: str) -> "Iterator[Any]":
    for record in records:
        found: list[Any] = []
        _fields(record, "", found)
        for name, rows, store in sorted(found, key=lambda field: field[0]):
            if not _is_among(name, omit):
                count = sum(len(row) - _missing(row) for row in rows)
                heading = name.encode() + b"\0" + struct.pack("<I", count)
                yield name, heading, count, _code(rows, store) if count else "f", rows, store


def _code(rows: "Any", is_number: "Any") -> str:
    """The values' letter for `struct`. Lists have the firmware's precision."""
    value, in_list = rows[0][-1], isinstance(rows[0], list)
    if isinstance(value, (bool, int)) and (is_number or not in_list):
        return "i"
    return "d" if in_list and isinstance(value, (int, float)) and 1.0 + 1e-10 != 1.0 else "f"


def _missing(row: "Any") -> int:
    """A triangle's row starts with a None for each element that it lacks."""
    return row.count(None) if isinstance(row, list) else 0


def _take(data: bytes, at: int, code: str, rows: "Any", writing: bool) -> None:
    size = 8 if code == "d" else 4
    for row in rows:
        if writing and not isinstance(row, list) and len(row) and code == _code([row], False):
            at += BytesIO(data[at : at + 4 * len(row)]).readinto(row)
            continue
        for i in range(_missing(row), len(row)):
            value = struct.unpack_from("<" + code, data, at)[0]
            at += size
            if writing:
                row[i] = value
            else:
                check_setting(value, row[i])


def _expect(data: bytes, at: int, text: bytes) -> int:
    if bytes(data[at : at + len(text)]) != text:
        raise ValueError(FOREIGN)
    return at + len(text)


def _checksum(data: "Any") -> bytes:
    """The bytes as one number, modulo a prime. Long division needs no loop over single bytes."""
    rest = 0
    for at in range(0, len(data), 256):
        piece = bytes(data[at : at + 256])
        rest = ((rest << 8 * len(piece)) + int.from_bytes(piece, "big")) % _PRIME
    return struct.pack("<I", rest)


def _is_among(name: str, names: str) -> bool:
    names = " " + names + " "
    return any(" " + part + " " in names for part in name.split("."))
