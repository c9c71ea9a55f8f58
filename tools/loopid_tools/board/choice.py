"""Which of the package's features go on a board whose filesystem will not hold them all."""

from collections.abc import Sequence

from loopid_tools.board.info import BoardInfo
from loopid_tools.board.install import Room
from loopid_tools.board.package import Package, package_of
from loopid_tools.packing.features import ESSENTIALS, FEATURES, MOST_FILES, SELF_TUNING

USERS_BYTES = 4096  # are left for a main.py
BLOCKS_PER_FILE = 3  # on average, since each file wastes half a block
NO_ROOM = "the filesystem has no room for compiled kernels"


def choose(
    info: BoardInfo, why_lists: str | None, only: Sequence[str], room: Room | None
) -> Package:
    """What was asked for, fitting or not; or else the most wanted features that fit."""
    if room is None:
        return package_of(info, why_lists, only or FEATURES)
    fewer_files = min(room.blocks // BLOCKS_PER_FILE, MOST_FILES)
    for most_files in (MOST_FILES, fewer_files):
        package = package_of(info, why_lists, only or FEATURES, most_files)
        if room.shortfall(package.files) <= 0:
            return package
    if only:
        return package

    def fitting(features: Sequence[str], why: str | None) -> Package | None:
        package = package_of(info, why, features, fewer_files)
        return package if room.shortfall(package.files) <= -USERS_BYTES else None

    best = fitting(SELF_TUNING, why_lists) or fitting(ESSENTIALS, why_lists)
    if not best and package.target:
        best = fitting(ESSENTIALS, NO_ROOM)
    why_lists = best.why_lists if best else why_lists
    for name in FEATURES:
        chosen = best.features if best else ()
        if name not in chosen:
            best = fitting([*chosen, name], why_lists) or best
    return best or package_of(info, why_lists, FEATURES[:1], fewer_files)
