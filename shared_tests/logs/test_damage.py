"""A damaged file gives signals or a refusal, and no small file can ask for much memory."""

import contextlib
import random
import struct
import tracemalloc
import zlib

import numpy as np
import pytest

from loopid.logs import LogError, log
from loopid.logs.formats import archive
from loopid.logs.formats import mat as mat_format
from loopid_tools.errors import CommandError
from support.log_files import FORMATS, TABLE, mat, written, zipped
from support.log_forms import NAMED, NAMELESS

pytestmark = pytest.mark.filterwarnings("error")
MEGABYTE = 10**6
PIECES = [
    *(bytes([byte]) for byte in b'\n\0\t ,;"()[]{}:=#.-e09\x01\x0e\x0f\x7f\xff'),
    *(b"1e308", b"1e999", b"nan", b"9" * 30, b"\xff\xff\xff\x7f", b"12:00:01 -> ", b"31/02/2024 "),
]


def mutated(data, dice):
    if data.startswith(b"PK") and dice.random() < 0.7:  # Get past the archive's checksums.
        members = archive.unpack(data)
        name = dice.choice(sorted(members))
        return zipped(members | {name: mutated(members[name], dice)})
    data = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(min(len(data), dice.choice([300, len(data)])) + 1)
        copy = data[dice.randrange(len(data) + 1) :][:80]
        piece = dice.choice([b"", copy, dice.randbytes(1), *dice.choices(PIECES, k=3)])
        data[at : at + dice.choice([0, 1, 40, len(piece), len(piece)])] = piece
    return bytes(data)


@pytest.mark.parametrize("rounds", [300, pytest.param(30_000, marks=pytest.mark.long)])
def test_damaged_files(saved, signals_of, rounds):
    files = [*FORMATS.values()] * 2 + [*NAMED.values(), *NAMELESS.values()]
    files = [file if isinstance(file, bytes) else file.encode() for file in files]
    dice, read = random.Random(rounds), 0
    for _ in range(rounds):
        with contextlib.suppress(CommandError):
            got = signals_of(saved(mutated(dice.choice(files), dice)))
            assert np.isfinite([got.u, got.y]).all() and 0 < got.dt < np.inf
            read += 1
    assert rounds / 4 < read < rounds


def inflating_mat():
    packed = zlib.compress(struct.pack("<II", 14, 50 * MEGABYTE) + bytes(50 * MEGABYTE), 1)
    return mat()[:128] + struct.pack("<II", 15, len(packed)) + packed


def understated_zip():
    data = zipped({"u.npy": bytes(50 * MEGABYTE)})
    return data.replace(struct.pack("<I", 50 * MEGABYTE), struct.pack("<I", 100))


def workbook_with(old, new, more=None):
    members = archive.unpack(FORMATS["xlsx"])
    return zipped({name: data.replace(old, new) for name, data in members.items()} | (more or {}))


def repeated_text():
    strings = {"xl/sharedStrings.xml": f"<sst><si><t>{'a' * 300_000}</t></si></sst>"}
    return workbook_with(b't="n"', b't="s"', strings)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: written(np.save, TABLE).replace(b"(40, 3), }     ", b"(4000000, 3), }"), "npy"),
        (lambda: mat(False, x=TABLE).replace(b"(\0\0\0\3", b"\xff\xff\xff\x7f\3"), "damaged"),
        (inflating_mat, "the limit"),
        (lambda: zipped({"u.npy": bytes(50 * MEGABYTE)}), "the limit"),
        (understated_zip, "not a readable"),
        (lambda: workbook_with(b'r="C41"', b'r="CQ999999"'), "reaches cell CQ999999"),
        (repeated_text, "the limit"),
        (lambda: "[" * 100_000, "line 1 has 100,000 characters"),
    ],
)
def test_what_a_file_asks_for_is_not_reserved(read, monkeypatch, make, message):
    for module in (log, mat_format):
        monkeypatch.setattr(module, "MAX_BYTES", MEGABYTE)
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(LogError, match=message):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 10 * MEGABYTE
    finally:
        tracemalloc.stop()
