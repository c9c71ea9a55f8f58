"""The form of the device package that suits a board, and running it from this computer."""

import hashlib
from pathlib import Path

import platformdirs

import uloopid
from loopid_tools.board.connection import Board
from loopid_tools.board.info import BoardInfo
from loopid_tools.build import ARCHITECTURES, build_package

NAME = "uloopid"
NATIVE_FORMAT = (6, 3)
# boot.py may have imported another copy.
FORGET_PACKAGE = (
    f"import sys\n[sys.modules.pop(m) for m in list(sys.modules) if m.split('.')[0]=={NAME!r}]"
)


def why_not_native(info: BoardInfo) -> str | None:
    """What keeps this board from loading our compiled kernels, if anything does."""
    if info.mpy_version < NATIVE_FORMAT and info.version < (1, 23):
        return "compiled kernels need MicroPython 1.23 or later"
    if info.arch is None:
        return "this firmware loads no native code"
    if info.mpy_version != NATIVE_FORMAT:
        return "this firmware has .mpy format {}.{}, not {}.{}".format(
            *info.mpy_version, *NATIVE_FORMAT
        )
    if info.arch not in ARCHITECTURES:
        return f"there are no compiled kernels for {info.arch}"
    return None


def package_for(info: BoardInfo, native: bool = True) -> dict[str, bytes]:
    """Contents by their path on the board; source where our bytecode would not load."""
    if info.mpy_version[0] != NATIVE_FORMAT[0]:
        folder = Path(uloopid.__file__).parent
        return {
            path.relative_to(folder.parent).as_posix(): path.read_bytes()
            for path in sorted(folder.rglob("*.py"))
        }
    reason = why_not_native(info) if native else "flashed with --no-native"
    return build_package(None, reason) if reason else build_package(info.arch)


def mount_package(board: Board) -> None:
    """Makes `import uloopid` on the board read this computer's copy."""
    board.mount(_cached_folder(package_for(board.info)))
    board.exec(FORGET_PACKAGE)


def _cached_folder(files: dict[str, bytes]) -> Path:
    """The files on disk, for mpremote to serve. A temporary folder would outlive a kill."""
    from filelock import FileLock

    mounts = platformdirs.user_cache_path("loopid", ensure_exists=True) / "mounts"
    folder = mounts / hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]
    with FileLock(f"{mounts}.lock"):
        for name, contents in files.items():
            path = folder / name
            if not path.exists() or path.read_bytes() != contents:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(contents)
    return folder
