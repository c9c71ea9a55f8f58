"""Puts the package on a board so that no moment exposes a mixture of versions, or untried code.

Changed files go to a staging folder and are checked there, while the old package goes on working.
The board then takes the package out of reach by renaming it, and swaps the files. After its trial
it is renamed back. Wherever this stops, `import uloopid` finds the whole old package, the whole
new one, or nothing, and the next run carries on from the files that it finds.
"""

import base64
import hashlib
import posixpath
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from loopid_tools.board.connection import Board, BoardError
from loopid_tools.board.package import NAME
from loopid_tools.build_cache import Files
from loopid_tools.errors import CommandError

SMALLEST_CHUNK, LARGEST_CHUNK = 256, 8192
HEAP_PER_CHUNK_BYTE = 16  # it is held several times over, in a heap that fragments
BLOCKS_PER_FOLDER = 2  # on littlefs
SPARE_BLOCKS = 1  # littlefs copies a file's last block to add to it
POINTER_BYTES = 8  # that littlefs keeps in each block of a file
FAT_SECTOR = 512
ENTRY_BYTES = 96  # that a file takes in its folder: on FAT, with a long name
_FULL = ("OSError: 28", "OSError: [Errno 28]")
_READ_ONLY = ("OSError: 30", "OSError: [Errno 30]")

Progress = Callable[[int, int], object]  # bytes done, bytes in all


class Module(NamedTuple):
    size: int
    digest: str
    is_ours: bool


Survey = dict[str, Module]  # by path within a folder


@dataclass(frozen=True)
class Room:
    """A filesystem's `blocks` for the package, once an old one has gone."""

    block_bytes: int
    blocks: int

    def taken_by(self, sizes: Collection[int]) -> int:
        contents = sum(-(-size // (self.block_bytes - POINTER_BYTES)) for size in sizes)
        return contents + len(sizes) * ENTRY_BYTES // self.block_bytes

    def shortfall(self, files: Files) -> int:
        """In bytes; zero or less where they fit."""
        needed = self.taken_by([len(data) for data in files.values()])
        return (needed - self.blocks) * self.block_bytes


@dataclass(frozen=True)
class Installation:
    folder: str
    written: int
    unchanged: int
    removed: int


class Installer:
    """One installation. `room` is None where the board does not tell."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._names_before = board.eval("list(globals())")
        board.load("installer")
        home, search_path, heap, self._has_sha256, self._has_deflate = board.eval("facts()")
        self._chunk = min(max(heap // HEAP_PER_CHUNK_BYTE, SMALLEST_CHUNK), LARGEST_CHUNK)
        self._library, self._searched_earlier = _library(home, search_path)
        self._live = f"{self._library}/{NAME}"
        # With a dot in their names, these cannot be imported by accident.
        self._staging = f"{self._live}.new"
        self._hidden = f"{self._live}.swap"
        self._files: Files = {}
        with self._explaining_faults():
            board.exec(f"merge({self._hidden!r},{self._staging!r})")  # a swap was cut short
        self._installed, self._staged = self._survey(self._live), self._survey(self._staging)
        self.room = self._room()

    def install(
        self, files: Files, progress: Progress, trial: Callable[[str], object] | None = None
    ) -> Installation:
        """Makes the package exactly `files`, whose paths begin with its name.

        `trial` gets the folder where they lie out of reach, and keeps them there by raising.
        """
        self._files = {path.removeprefix(f"{NAME}/"): data for path, data in files.items()}
        if self.room and (shortfall := self.room.shortfall(files)) > 0:
            raise _full(f" by {-(-shortfall // 1024)} KB, and nothing was changed")
        live, staging, hidden = self._live, self._staging, self._hidden
        outdated, unwanted = self._outdated(self._installed), self._outdated(self._staged)
        unchanged = self._installed.keys() - outdated
        missing = sorted(self._files.keys() - unchanged - (self._staged.keys() - unwanted))
        if foreign := sorted(name for name in outdated if not self._installed[name].is_ours):
            print(f"Removing from {live} what flash did not write: {', '.join(foreign)}")
        hide = f"merge({live!r},{hidden!r})\nremove({hidden!r},{outdated!r})\n"
        show = f"import os\nos.rename({hidden!r},{live!r})"
        with self._explaining_faults():
            self._remove(staging, unwanted)
            if missing and not self._has_room_for_both(outdated):
                self._board.exec(f"{hide}merge({hidden!r},{staging!r})")
                hide = ""
            self._upload(missing, progress)
            if trial or missing or outdated or self._staged:
                # One request, which the board finishes even if this computer goes away.
                self._board.exec(f"{hide}merge({staging!r},{hidden!r})\n{'' if trial else show}")
            self._move_shadows_aside()
        self._board.exec(
            f"[globals().pop(n) for n in list(globals()) if n not in {self._names_before!r}]"
        )
        if trial:
            trial(hidden)
            self._board.exec(show)
        return Installation(
            folder=live,
            written=len(self._files) - len(unchanged),
            unchanged=len(unchanged),
            removed=len(set(outdated) - self._files.keys()),
        )

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except BoardError as error:
            if error.cause.startswith(_FULL):
                # Gives the space back to the user's program.
                self._remove(self._staging, list(self._survey(self._staging)))
                raise _full("") from None
            if error.cause.startswith(_READ_ONLY):
                raise CommandError("the board's filesystem is read-only") from None
            raise

    def _survey(self, folder: str) -> Survey:
        """Its modules. Any other file in the package's folder is the user's, and is kept."""
        listing = self._board.exec(f"survey({folder!r})")
        found = re.findall(r"file (\d+) (\w+) (\w+) (.*\.m?py)\n", listing)
        return {name: Module(int(size), mark, ours == "True") for size, mark, ours, name in found}

    def _room(self) -> Room | None:
        parent = posixpath.dirname(self._library)
        space = self._board.eval(f"space({self._library!r}) or space({parent!r})")
        if not space or not space[0]:
            return None
        free = Room(*space)
        sizes = [module.size for module in [*self._installed.values(), *self._staged.values()]]
        blocks = free.blocks + free.taken_by(sizes) - SPARE_BLOCKS
        folders = 2 * BLOCKS_PER_FOLDER  # lib, and ours
        if not sizes:
            blocks -= folders
        elif free.block_bytes > FAT_SECTOR:
            blocks += folders  # littlefs reports a folder's blocks as used twice over
        return Room(free.block_bytes, blocks)

    def _has_room_for_both(self, outdated: list[str]) -> bool:
        if not self.room:
            return True
        sizes = [*map(len, self._files.values()), *(self._installed[n].size for n in outdated)]
        return self.room.taken_by(sizes) + BLOCKS_PER_FOLDER <= self.room.blocks

    def _outdated(self, survey: Survey) -> list[str]:
        return [
            name
            for name, module in survey.items()
            if name not in self._files or module[:2] != self._describe(name)
        ]

    def _describe(self, name: str) -> tuple[int, str]:
        data = self._files[name]
        if self._has_sha256:
            return len(data), hashlib.sha256(data).hexdigest()[:16]
        return len(data), f"{zlib.adler32(data):08x}"

    def _remove(self, folder: str, names: list[str]) -> None:
        self._board.exec(f"remove({folder!r},{names!r})")

    def _upload(self, names: list[str], progress: Progress) -> None:
        files = {name: self._files[name] for name in names}
        total, done = sum(map(len, files.values())), 0
        for pieces, chunk in _chunks(files, self._chunk):
            self._board.exec(f"put({self._staging!r},{pieces!r},{self._encode(chunk)})")
            done += len(chunk)
            progress(done, total)
        written = self._survey(self._staging)
        for name in names:
            if name not in written or written[name][:2] != self._describe(name):
                raise CommandError(
                    f"{name} reads back from the board with other contents than were sent. "
                    "Flash again; if this stays, the board's filesystem or the cable is faulty"
                )

    def _encode(self, chunk: bytes) -> str:
        if self._has_deflate:
            window_bits = max((len(chunk) - 1).bit_length(), 9)
            packed = zlib.compress(chunk, 9, wbits=-window_bits)
            if len(packed) < len(chunk):
                return f"{base64.b64encode(packed)!r},{window_bits}"
        return repr(base64.b64encode(chunk))

    def _move_shadows_aside(self) -> None:
        """Renames copies that would be imported instead of ours: they may hold the user's edits."""
        candidates = [
            posixpath.join(folder, NAME + suffix)
            for folder in self._searched_earlier
            for suffix in ("", ".py", ".mpy")
        ]
        for path in self._board.eval(f"[p for p in {candidates!r} if kind(p)]"):
            new = self._board.eval(f"move({path!r},{path + '.old'!r})")
            print(f"Renamed {path} to {new}: the board would have imported it instead")


def _chunks(files: dict[str, bytes], size: int) -> Iterator[tuple[list[tuple[str, int]], bytes]]:
    """The files end to end, which compress better so, with the name and length of each piece."""
    pieces, chunk = [], b""
    for name, data in files.items():
        while True:
            piece, data = data[: size - len(chunk)], data[size - len(chunk) :]
            pieces.append((name, len(piece)))
            chunk += piece
            if len(chunk) == size:
                yield pieces, chunk
                pieces, chunk = [], b""
            if not data:
                break
    if pieces:
        yield pieces, chunk


def _library(home: str, search_path: list[str]) -> tuple[str, list[str]]:
    """The folder that mip would install into, and the writable ones searched before it."""
    folders = [
        posixpath.normpath(posixpath.join(home, entry))
        for entry in search_path
        if entry != ".frozen" and entry.split("/")[:2] != ["", "rom"]
    ]
    for index, folder in enumerate(folders):
        if folder.endswith("/lib"):
            return folder, list(dict.fromkeys(folders[:index]))
    raise CommandError(
        "the board has no lib folder in sys.path, so it may have no filesystem. "
        "`verify` and `bench` run without one if given --mount"
    )


def _full(detail: str) -> CommandError:
    return CommandError(
        f"the board's filesystem is too full{detail}. Delete some of its files, "
        "or flash less with --only or --no-native"
    )
