"""The form of the device package that suits a board, and running it from this computer."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from loopid_tools.board.connection import Board
from loopid_tools.board.info import BoardInfo
from loopid_tools.build import ARCHITECTURES, build_package, native_modules
from loopid_tools.build_cache import Files
from loopid_tools.compiler.targets import target_name
from loopid_tools.errors import CommandError
from loopid_tools.packing.features import BRINGS, FEATURES, MOST_FILES

NAME = "uloopid"
NATIVE_FORMAT = (6, 3)
NO_NATIVE = "flashed with --no-native"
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


@dataclass(frozen=True)
class Package:
    """`target` names what its kernels are compiled for; with none, `why_lists` says why."""

    files: Files
    features: tuple[str, ...]
    target: str | None
    why_lists: str | None


def package_of(
    info: BoardInfo,
    why_lists: str | None = None,
    features: Collection[str] = FEATURES,
    most_files: int = MOST_FILES,
) -> Package:
    """With compiled kernels, unless `why_lists` is given, or the board or this computer has one."""
    features = {*features, *(BRINGS.get(name) or name for name in features)}
    features = tuple(name for name in FEATURES if name in features)
    why_lists = why_lists or why_not_native(info)
    target = None if why_lists else target_name(info.arch or "", info.name)
    try:
        if target:
            native_modules(target)
    except CommandError as error:
        target, why_lists = None, str(error)
    as_source = info.mpy_version[0] != NATIVE_FORMAT[0]
    files = build_package(target, why_lists, features, most_files, as_source)
    return Package(files, features, target, why_lists)


def package_for(info: BoardInfo, native: bool = True) -> Files:
    """The whole package's contents, by their path on the board."""
    return package_of(info, None if native else NO_NATIVE).files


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
