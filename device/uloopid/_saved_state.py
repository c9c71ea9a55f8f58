"""An estimator's or a model's state as bytes. docs/device.md gives the format."""

import struct
from binascii import crc32
from io import BytesIO

from uloopid.kernels.layout import BUSY, SETTINGS, N

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid._learner import Learner

MAGIC = b"LPID"
VERSION = 1
HEADER = "<4sBB"  # magic, version, bytes in a float
CODES = {4: "<f", 8: "<d"}
FOREIGN = "data was saved by another kind of estimator, or with other sizes or settings"


def save(learner: "Learner") -> bytes:
    learner._check()
    updates = learner.count + learner.rejected
    size = 8 if isinstance(learner._f, list) and 1.0 + 1e-10 != 1.0 else 4
    stream = BytesIO()
    stream.write(struct.pack(HEADER, MAGIC, VERSION, size))
    for f, k in learner._arrays():
        for values, code in ((k, "<i"), (f, CODES[size])):
            if isinstance(values, list):
                for value in values:
                    stream.write(struct.pack(code, value))
            else:
                # As bytes: on some boards a float object has fewer bits than an array's float.
                stream.write(values)  # type: ignore[arg-type]
    if updates != learner.count + learner.rejected:
        raise RuntimeError("an update ran during save(): pause the timer first")
    stream.write(struct.pack("<I", crc32(stream.getvalue())))
    return stream.getvalue()


def restore(learner: "Learner", data: bytes) -> None:
    size = _float_size(data)
    if len(data) != _length(learner, size):
        raise ValueError(FOREIGN)
    _check_fit(learner, data, size)
    stream = BytesIO(data)
    learner._k[BUSY] = 1
    at = struct.calcsize(HEADER)
    for f, k in learner._arrays():
        for i in range(k is learner._k, N):
            k[i] = struct.unpack_from("<i", data, at + 4 * i)[0]
        at += 4 * len(k)
        if size == 4 and not isinstance(f, list):
            stream.seek(at + 4 * SETTINGS)
            stream.readinto(memoryview(f)[SETTINGS:])  # type: ignore[arg-type]
        else:
            for i in range(SETTINGS, len(f)):
                f[i] = struct.unpack_from(CODES[size], data, at + size * i)[0]
        at += size * len(f)
    learner._k[BUSY] = 0


def _length(learner: "Learner", size: int) -> int:
    arrays = sum(4 * len(k) + size * len(f) for f, k in learner._arrays())
    return struct.calcsize(HEADER) + arrays + 4


def _float_size(data: bytes) -> int:
    """Check that `data` is whole and ours."""
    if len(data) < struct.calcsize(HEADER) + 4 or bytes(data[:4]) != MAGIC:
        raise ValueError("data is not a saved state")
    _, version, size = struct.unpack_from(HEADER, data)
    if struct.unpack_from("<I", data, len(data) - 4)[0] != crc32(memoryview(data)[:-4]):
        raise ValueError("data is torn or damaged: its checksum is wrong")
    if version != VERSION or size not in CODES:
        raise ValueError("data has format version %d: update uloopid" % version)
    return size


def _check_fit(learner: "Learner", data: bytes, size: int) -> None:
    """Compiled kernels index by these ints, so none is taken on trust."""
    at = struct.calcsize(HEADER)
    for f, k in learner._arrays():
        for i in range(len(k)):
            saved = struct.unpack_from("<i", data, at + 4 * i)[0]
            if i >= N and saved != k[i]:
                raise ValueError(FOREIGN)
            if i < N and not 0 <= saved < (1 if i == BUSY else 1_000_000_000):
                raise ValueError("data holds an impossible counter")
        at += 4 * len(k)
        for i in range(SETTINGS):
            saved = struct.unpack_from(CODES[size], data, at + size * i)[0]
            # Boards of either precision round a setting a little differently.
            if not abs(saved - f[i]) <= 1e-6 * abs(f[i]):
                raise ValueError(FOREIGN)
        at += size * len(f)
