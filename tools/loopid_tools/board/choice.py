"""Which of the package's features go on a board whose filesystem will not hold them all."""

import sys
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from loopid_tools.board.info import BoardInfo
from loopid_tools.board.install import Room
from loopid_tools.board.package import Package, package_of
from loopid_tools.packing.features import ESSENTIALS, FEATURES, MOST_FILES, SAVING

USERS_BYTES = 2048  # are left for a main.py
# Each file wastes half a block, and repeats some names, so on average one should be this large.
FILE_BLOCKS, FILE_BYTES = 3, 3072
NO_ROOM = "the filesystem has no room for the compiled kernels of all these"


def choose(
    info: BoardInfo,
    why_lists: str | None,
    room: Room | None,
    only: Sequence[str] = (),
    first: Sequence[str] = ESSENTIALS,
) -> Package:
    """`only` those, fitting or not. Or else the `first`, and as many of the others as fit."""
    wanted = [*only, SAVING] if only else FEATURES
    whole = package_of(info, why_lists, wanted)
    if room is None or room.shortfall(whole.files) <= 0:
        return whole
    file_bytes = max(FILE_BLOCKS * room.block_bytes, FILE_BYTES)
    most_files = min(room.blocks * room.block_bytes // file_bytes, MOST_FILES)
    if only:
        return package_of(info, why_lists, wanted, most_files)
    print("The whole package does not fit; finding what does", file=sys.stderr)
    order = list(dict.fromkeys([*first, *FEATURES]))

    @cache
    def package(count: int, why: str | None) -> Package:
        return package_of(info, why, order[:count], most_files)

    def is_too_large(count: int) -> bool:
        return room.shortfall(package(count, why_lists).files) > -USERS_BYTES

    if whole.target and is_too_large(len(first)):
        why_lists = NO_ROOM
    fitting = bisect_left(range(1, len(order) + 1), True, key=is_too_large)
    return package(max(fitting, 1), why_lists)
