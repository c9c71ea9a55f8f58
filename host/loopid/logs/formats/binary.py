"""Binary formats that are not read: the refusal names each, with the way to a table."""

import re

from loopid.logs.log import LogError

_EXPORT = "export it as CSV"
_UNPACK = "unpack it"
# How each begins, its name and the remedy.
KNOWN = [
    (rb"\xd0\xcf\x11\xe0", "an old or encrypted Excel file", "save it as .xlsx or .csv"),
    (rb"MATLAB 7\.3 MAT-file", "a MATLAB 7.3 file", "save it with -v7"),
    (rb"\x89HDF\r\n", "an HDF5 file", _EXPORT),
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb"TDS[mh].\0\0\0", "a LabVIEW TDMS file", "export it as .lvm or CSV"),
    (rb"WPILOG\0", "a WPILib data log", _EXPORT),
    (rb"ULog\x01\x12\x35", "a PX4 ULog file", "convert it with ulog2csv"),
    (rb"\xa3\x95\x80", "an ArduPilot log", _EXPORT),
    (rb"H Product:Blackbox", "a Betaflight blackbox log", "convert it with blackbox_decode"),
    (rb"#ROSBAG V", "a ROS bag", _EXPORT),
    (rb"\x89MCAP", "an MCAP file", _EXPORT),
    (rb"MDF {5}\d\.", "an ASAM MDF file", _EXPORT),
    (rb"PAR1\x15", "a Parquet file", _EXPORT),
    (rb"ARROW1\0", "an Arrow file", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\x80[\x02-\x05][\x95c}\](]", "a Python pickle", "save it with numpy.save or as CSV"),
    (rb"RIFF....WAVE", "a WAV file", _EXPORT),
    (rb"\x1f\x8b\x08", "a gzip file", _UNPACK),
    (rb"BZh\d1AY", "a bzip2 file", _UNPACK),
    (rb"\xfd7zXZ\0", "an xz file", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"%PDF-", "a PDF document", "give the table itself"),
    (rb"\x89PNG\r\n", "a PNG image", "give the table itself"),
    (rb"\xff\xd8\xff", "a JPEG image", "give the table itself"),
    # It has no signature, but begins with five small integers and a name.
    (rb"[\0-\x33]\0\0\0.{8}[\0\x01]\0\0\0.\0\0\0[A-Za-z]", "a MATLAB 4 file", "save it with -v7"),
]
# Control codes that text has no use for. They are a tenth of arbitrary bytes, and of a real
# log far fewer, even with a board's noise at each reset.
_CODES = bytes([*range(1, 9), *range(14, 26), *range(28, 32)])
CODES_IN_BINARY = 0.03
CODES_IN_NOISE = 20


def refuse(data: bytes, suffix: str) -> None:
    """Raise unless this may be text."""
    for start, name, remedy in KNOWN:
        if re.match(start, data, re.DOTALL):
            raise LogError(f"this is {name}: {remedy}")
    codes = len(data) - len(data.translate(None, _CODES))
    if codes > CODES_IN_NOISE + CODES_IN_BINARY * len(data):
        raise LogError(f"this is a binary {suffix + ' ' if suffix else ''}file: {_EXPORT}")
