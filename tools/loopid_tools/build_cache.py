"""Built files, kept in the user's cache with a digest of all that went into them."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

Files = dict[str, bytes]


def cached(name: str, settings: object, inputs: Iterable[Path], make: Callable[[], Files]) -> Files:
    """What `make` returns. New inputs replace the one archive of that name and settings."""
    digest = hashlib.sha256(repr(settings).encode())
    name += "-" + digest.hexdigest()[:8]
    for path in sorted(inputs):
        digest.update(path.name.encode() + path.read_bytes())
    mark = digest.hexdigest().encode()
    path = user_cache_path("loopid") / "built" / f"{name}.zip"
    # A torn archive fails its checksums, so it can be written in place, with no file left over.
    with (
        suppress(OSError, EOFError, ValueError, zipfile.BadZipFile),
        zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive,
    ):
        if archive.comment == mark:
            return {member: archive.read(member) for member in archive.namelist()}

    files, content = make(), io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.comment = mark
        for member, data in files.items():
            archive.writestr(zipfile.ZipInfo(member), data)
    with suppress(OSError):  # a cache that cannot be written only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.getvalue())
    return files
