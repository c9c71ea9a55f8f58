"""Puts the package on a board so that no moment exposes a mixture of two versions.

Changed files go to a staging folder and are checked there, while the old package goes on working.
The board then takes the package out of reach by renaming it, swaps the files, and renames it back.
Wherever this stops, `import uloopid` finds the whole old package, the whole new one, or nothing,
and the next run carries on from the files that it finds.
"""

import base64
import hashlib
import posixpath
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from loopid_tools.board.connection import Board, BoardError
from loopid_tools.board.package import NAME
from loopid_tools.errors import CommandError

SMALLEST_CHUNK, LARGEST_CHUNK = 256, 8192
HEAP_PER_CHUNK_BYTE = 16  # it is held several times over, in a heap that fragments
BLOCKS_PER_FOLDER = 2  # on littlefs
_FULL = ("OSError: 28", "OSError: [Errno 28]")
_READ_ONLY = ("OSError: 30", "OSError: [Errno 30]")

Survey = dict[str, tuple[int, str]]  # size and digest, by path within a folder
Progress = Callable[[int, int], object]  # bytes done, bytes in all


@dataclass(frozen=True)
class Installation:
    folder: str
    written: int
    unchanged: int
    removed: int
    moved_aside: dict[str, str]


def install(board: Board, files: dict[str, bytes], progress: Progress) -> Installation:
    """Makes the board's package exactly `files`, whose paths begin with the package's name."""
    names_before = board.eval("list(globals())")
    board.load("installer")
    installer = _Installer(board, files)
    try:
        installation = installer.run(progress)
    except BoardError as error:
        if error.cause.startswith(_FULL):
            installer.discard_staged()
            raise _full("") from None
        if error.cause.startswith(_READ_ONLY):
            raise CommandError("the board's filesystem is read-only") from None
        raise
    board.exec(f"[globals().pop(n) for n in list(globals()) if n not in {names_before!r}]")
    return installation


class _Installer:
    def __init__(self, board: Board, files: dict[str, bytes]) -> None:
        self._board = board
        self._files = {path.removeprefix(f"{NAME}/"): data for path, data in files.items()}
        home, search_path, heap, self._has_sha256, self._has_deflate = board.eval("facts()")
        self._chunk = min(max(heap // HEAP_PER_CHUNK_BYTE, SMALLEST_CHUNK), LARGEST_CHUNK)
        self._library, self._searched_earlier = _library(home, search_path)
        self._live = f"{self._library}/{NAME}"
        # With a dot in their names, these cannot be imported.
        self._staging = f"{self._live}.new"
        self._hidden = f"{self._live}.swap"

    def run(self, progress: Progress) -> Installation:
        live, staging, hidden = self._live, self._staging, self._hidden
        self._board.exec(f"merge({hidden!r},{staging!r})")  # from a swap that was cut short
        installed, staged = self._survey(live), self._survey(staging)
        outdated = self._outdated(installed)
        unchanged = installed.keys() - outdated
        self._remove(staging, self._outdated(staged))
        missing = sorted(self._files.keys() - unchanged - (staged.keys() - self._outdated(staged)))
        hide = f"merge({live!r},{hidden!r})\nremove({hidden!r},{outdated!r})\n"
        if self._must_make_room(missing, [installed[name][0] for name in outdated]):
            self._board.exec(hide)
            hide = ""
        self._upload(missing, progress)
        if missing or outdated or staged:
            # One request, which the board finishes even if this computer goes away.
            self._board.exec(f"{hide}merge({staging!r},{hidden!r})\nmerge({hidden!r},{live!r})")
        return Installation(
            folder=live,
            written=len(self._files) - len(unchanged),
            unchanged=len(unchanged),
            removed=len(set(outdated) - self._files.keys()),
            moved_aside=dict(self._move_shadows_aside()),
        )

    def discard_staged(self) -> None:
        """Gives the space back to the user's program."""
        self._remove(self._staging, list(self._survey(self._staging)))

    def _survey(self, folder: str) -> Survey:
        """Its modules. Any other file in the package's folder is the user's, and is kept."""
        listing = self._board.exec(f"survey({folder!r})")
        found = re.findall(r"file (\d+) (\w+) (.*\.m?py)\n", listing)
        return {name: (int(size), digest) for size, digest, name in found}

    def _outdated(self, survey: Survey) -> list[str]:
        return [
            name
            for name, about in survey.items()
            if name not in self._files or about != self._describe(name)
        ]

    def _describe(self, name: str) -> tuple[int, str]:
        data = self._files[name]
        if self._has_sha256:
            return len(data), hashlib.sha256(data).hexdigest()[:16]
        return len(data), f"{zlib.adler32(data):08x}"

    def _remove(self, folder: str, names: list[str]) -> None:
        self._board.exec(f"remove({folder!r},{names!r})")

    def _must_make_room(self, missing: list[str], outdated_sizes: list[int]) -> bool:
        """Whether the old files have to go first. Refuses, in good time, if that will not do."""
        parent = posixpath.dirname(self._library)
        space = missing and self._board.eval(f"space({self._library!r}) or space({parent!r})")
        if not space or not space[0]:
            return False
        block, free = space

        def blocks(sizes: Iterable[int]) -> int:
            return sum(-(-size // block) for size in sizes)

        folders = {posixpath.dirname(name) for name in missing} | {""}
        needed = blocks(len(self._files[name]) for name in missing)
        needed += BLOCKS_PER_FOLDER * (len(folders) + 1)
        short = needed - free - blocks(outdated_sizes)
        if short > 0:
            raise _full(f" by {-(-short * block // 1024)} KB, and nothing was changed")
        return needed > free

    def _upload(self, names: list[str], progress: Progress) -> None:
        files = {name: self._files[name] for name in names}
        total, done = sum(map(len, files.values())), 0
        for pieces, chunk in _chunks(files, self._chunk):
            self._board.exec(f"put({self._staging!r},{pieces!r},{self._encode(chunk)})")
            done += len(chunk)
            progress(done, total)
        written = self._survey(self._staging)
        for name in names:
            if written.get(name) != self._describe(name):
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

    def _move_shadows_aside(self) -> Iterator[tuple[str, str]]:
        """Renames copies that would be imported instead of ours: they may hold the user's edits."""
        candidates = [
            posixpath.join(folder, NAME + suffix)
            for folder in self._searched_earlier
            for suffix in ("", ".py", ".mpy")
        ]
        for path in self._board.eval(f"[p for p in {candidates!r} if kind(p)]"):
            yield path, self._board.eval(f"move({path!r},{path + '.old'!r})")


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
        "or flash with --no-native, which takes less"
    )
