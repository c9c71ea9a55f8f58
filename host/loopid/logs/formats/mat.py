"""MATLAB's level 5 files (-v6 and -v7): numeric arrays, and the structs and cells that hold them.

A file is a header and then elements, each a type, a length and its bytes. `scipy.io.loadmat`
believes those: a damaged file can crash it, or make it reserve any amount of memory.
"""

import struct
import zlib
from collections.abc import Iterator

import numpy as np

from loopid.logs.formats.arrays import Arrays
from loopid.logs.log import MAX_BYTES, LogError, check_bytes

HEADER = 128
BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
# Types of element
NUMBERS = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
MATRIX, COMPRESSED = 14, 15
# Classes of matrix
CELL, STRUCT, NUMERIC = 1, 2, range(6, 16)
COMPLEX_FLAG = 0x800
MAX_ELEMENTS = 1_000_000
DEEPEST = 10
LONGEST_NAME = 63


def is_level_5(data: bytes) -> bool:
    return data[HEADER - 4 : HEADER] in BYTE_ORDERS


def read(data: bytes) -> Arrays:
    try:
        arrays = dict(_File(BYTE_ORDERS[data[HEADER - 4 : HEADER]]).variables(data))
    except LogError:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError, struct.error, zlib.error) as error:
        raise LogError("this MATLAB file is damaged") from error
    if not arrays:
        raise LogError(
            "this MATLAB file has no plain arrays. If it holds a table, a timeseries, an iddata "
            "or a Simulink log, save their columns as arrays"
        )
    return arrays


class _File:
    def __init__(self, order: str) -> None:
        self._order = order
        self._elements = self._unpacked = 0

    def variables(self, data: bytes) -> Iterator[tuple[str, np.ndarray]]:
        for kind, body in self._split(memoryview(data)[HEADER:]):
            if kind == COMPRESSED:
                unpacked = zlib.decompressobj().decompress(body, MAX_BYTES + 1 - self._unpacked)
                self._unpacked += len(unpacked)
                check_bytes(self._unpacked)
                ((kind, body),) = self._split(memoryview(unpacked))
            if kind == MATRIX:
                yield from self._matrix(body, None, 0)

    def _split(self, data: memoryview) -> Iterator[tuple[int, memoryview]]:
        while data:
            self._elements += 1
            if self._elements > MAX_ELEMENTS:
                raise LogError(f"it has more than {MAX_ELEMENTS:,} parts, which is the limit")
            kind, length = struct.unpack_from(f"{self._order}II", data)
            if kind >> 16:  # Up to four bytes share the eight with their type and length.
                yield kind & 0xFFFF, data[4:8][: kind >> 16]
                length = 0
            elif 8 + length > len(data):
                raise ValueError("cut short")
            else:
                yield kind, data[8 : 8 + length]
            data = data[8 + length + (0 if kind == COMPRESSED else -length % 8) :]

    def _numbers(self, element: tuple[int, memoryview]) -> np.ndarray:
        return np.frombuffer(element[1], self._order + NUMBERS[element[0]])

    def _matrix(
        self, body: memoryview, name: str | None, depth: int
    ) -> Iterator[tuple[str, np.ndarray]]:
        parts = list(self._split(body))
        flags = int(self._numbers(parts[0])[0]) if parts else 0
        kind = flags & 0xFF
        if kind not in (CELL, STRUCT, *NUMERIC) or flags & COMPLEX_FLAG or depth > DEEPEST:
            return
        shape = self._numbers(parts[1]).tolist()
        # A variable with no name holds the insides of MATLAB's objects.
        if not (name := name or _text(parts[2][1])):
            return
        if kind in NUMERIC:
            yield name, self._numbers(parts[3]).reshape(shape, order="F")
            return
        fields, members = [""], parts[3:]
        if kind == STRUCT:
            length, names = int(self._numbers(parts[3])[0]), parts[4][1]
            starts = range(0, len(names), length)[: len(parts)]
            fields, members = [f".{_text(names[at : at + length])}" for at in starts], parts[5:]
        for i, (_, member) in enumerate(members):
            index = f"({i // len(fields) + 1})" if len(members) > len(fields) else ""
            yield from self._matrix(member, name + index + fields[i % len(fields)], depth + 1)


def _text(name: memoryview) -> str:
    return bytes(name[:LONGEST_NAME]).partition(b"\0")[0].decode("latin-1")
