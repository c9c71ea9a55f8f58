"""numpy's .npy and .npz. The array is a view of the file's bytes: nothing is ever unpickled."""

import io
import math
import tokenize
import warnings

import numpy as np
from numpy.lib import format as npy_format

from loopid.logs.formats.arrays import Arrays
from loopid.logs.log import LogError

SIGNATURE = npy_format.MAGIC_PREFIX


def read(data: bytes, name: str = "") -> Arrays:
    """The array; or its fields, if it is structured."""
    stream = io.BytesIO(data)
    try:
        # `numpy.load` would first reserve whatever the header asks for.
        first_version = npy_format.read_magic(stream) == (1, 0)
        header = (
            npy_format.read_array_header_1_0 if first_version else npy_format.read_array_header_2_0
        )
        with warnings.catch_warnings(action="ignore"):  # Headers from Python 2 read well enough.
            shape, fortran_order, dtype = header(stream)
        if dtype.hasobject:
            raise ValueError("it holds pickled objects, which could run code")
        array = np.frombuffer(data, dtype, math.prod(shape), stream.tell())
        array = array.reshape(shape, order="F" if fortran_order else "C")
    except (ValueError, TypeError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise LogError(f"this is not a readable .npy array ({error})") from error
    if dtype.names:
        return {f"{name}.{field}".lstrip("."): array[field] for field in dtype.names}
    return {name: array}


def read_members(members: dict[str, bytes]) -> Arrays:
    if not all(data.startswith(SIGNATURE) for data in members.values()):
        if b"opendocument" in members.get("mimetype", b"") or "xl/workbook.bin" in members:
            raise LogError("this is an .ods or .xlsb workbook: save it as .xlsx or .csv")
        raise LogError("this is a zip archive: unpack it")
    arrays: Arrays = {}
    for name, data in members.items():
        arrays |= read(data, name.removesuffix(".npy"))
    return arrays
