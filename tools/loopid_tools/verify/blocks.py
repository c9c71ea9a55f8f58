"""Writes and compares the blocks that `loopid_golden.runner` describes and reads."""

import itertools
import struct
from collections.abc import Iterator, Sequence

import numpy as np

from loopid.arguments import Array
from loopid_golden.runner import CHECK, ROWS, START, VERSION, read_text

HEAD = struct.Struct("<BH")
CHECK_HEAD = struct.Struct("<fff")
# A board with a 32 KB heap holds a block three times over while it decodes it.
ROW_BYTES = 360
# Fewer equal rows than this are cheaper to write out than to give a block of their own.
SHORTEST_REPEAT = 12
MOST_PASSES = 0xFFFF
# Another BLAS moves an expected value by far less than this share of its limit in double.
LAST_DIGITS = 0.01
# The same for an optimiser's answer, whose limit is the same in either precision.
OPTIMISER_DIGITS = 0.2


def block(kind: int, body: bytes = b"") -> bytes:
    return HEAD.pack(kind, len(body)) + body


def text(expression: str) -> bytes:
    encoded = expression.encode()
    return bytes([len(encoded)]) + encoded


def start_block(name: str, arguments: str) -> bytes:
    return block(START, bytes([VERSION]) + text(name) + text(arguments))


def check_block(expression: str, expected: Array, scale: float, limits: Sequence[float]) -> bytes:
    values = expected.astype("<f8").tobytes()
    return block(CHECK, CHECK_HEAD.pack(scale, *limits) + text(expression) + values)


def row_blocks(rows: Array, lengths: Sequence[int], checked: int, flags: int) -> Iterator[bytes]:
    """Float32 rows that share their flags, each column in the narrowest type that holds it."""
    layout = "<" + "".join(_narrowest(column) for column in rows.T)
    shape = bytes([checked, flags]) + text(layout) + bytes([len(lengths), *lengths])
    kinds = [float if code == "f" else int for code in layout[1:]]
    packed = [
        struct.pack(layout, *(kind(value) for kind, value in zip(kinds, row, strict=True)))
        for row in rows.tolist()
    ]
    most = max(ROW_BYTES // struct.calcsize(layout), 1)
    for passes, run in _repeats(packed):
        for at in range(0, len(run), most):
            yield block(ROWS, struct.pack("<H", passes) + shape + b"".join(run[at : at + most]))


def split(vector: bytes) -> Iterator[bytes]:
    """A vector's blocks."""
    at = 0
    while at < len(vector):
        end = at + HEAD.size + HEAD.unpack_from(vector, at)[1]
        yield vector[at:end]
        at = end


def subject(vector: bytes) -> tuple[str, str]:
    """The class that a vector tests, and its arguments."""
    name, at = read_text(vector, HEAD.size + 1)
    return name, read_text(vector, at)[0]


def same_vector(one: bytes, other: bytes) -> bool:
    """Whether two vectors are equal but for the last digits of their expected values."""
    return len(one) == len(other) and all(map(_same_block, split(one), split(other)))


def _same_block(one: bytes, other: bytes) -> bool:
    if one[0] != CHECK or one[: HEAD.size] != other[: HEAD.size]:
        return one == other
    scale, in_single, limit = CHECK_HEAD.unpack_from(one, HEAD.size)
    allowed = limit * (OPTIMISER_DIGITS if limit == in_single else LAST_DIGITS)
    limits_at, text_at = HEAD.size + 4, HEAD.size + CHECK_HEAD.size
    values_at = text_at + 1 + one[text_at]
    if one[limits_at:values_at] != other[limits_at:values_at]:
        return False
    gap = np.frombuffer(one[values_at:], "<f8") - np.frombuffer(other[values_at:], "<f8")
    same_scale = abs(CHECK_HEAD.unpack_from(other, HEAD.size)[0] / scale - 1) <= 1e-6 + allowed
    return bool(same_scale and np.linalg.norm(gap) <= allowed * scale)


def _narrowest(column: Array) -> str:
    with np.errstate(invalid="ignore"):
        return next((code for code in "bh" if (column.astype(code) == column).all()), "f")


def _repeats(rows: list[bytes]) -> Iterator[tuple[int, list[bytes]]]:
    """The rows as (passes, rows), with each long run of one row folded."""
    plain: list[bytes] = []
    for row, group in itertools.groupby(rows):
        count = len(list(group))
        if count < SHORTEST_REPEAT:
            plain += [row] * count
            continue
        yield 1, plain
        plain = []
        for done in range(0, count, MOST_PASSES):
            yield min(count - done, MOST_PASSES), [row]
    yield 1, plain
