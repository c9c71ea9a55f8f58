"""Zip archives, which workbooks and numpy's .npz files are."""

import io
import zipfile
import zlib

from loopid.logs.log import LogError, check_bytes

SIGNATURE = b"PK\x03\x04"
# Only these two are unpacked no further than asked.
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def unpack(data: bytes) -> dict[str, bytes]:
    """The members. One that is longer than it states fails its checksum."""
    members = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()))
            for member in archive.infolist():
                if member.compress_type not in METHODS or member.filename in members:
                    raise LogError("this is a zip archive: unpack it")
                with archive.open(member) as part:
                    members[member.filename] = part.read(member.file_size + 1)
    except LogError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise LogError(f"this is not a readable .xlsx, .npz or zip file ({error})") from error
    return members
