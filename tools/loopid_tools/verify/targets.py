"""Where a vector runs: on a board, over its link, or in this process."""

import base64
import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple, Protocol

import uloopid
from loopid_golden import Replay, runner
from loopid_tools.board import Board, program_text
from loopid_tools.board.connection import BoardError
from loopid_tools.errors import CommandError
from loopid_tools.golden.blocks import split

# Each part is in the board's heap three times over while it is compiled and decoded.
PART_BYTES = 384
MEND = "Run `loopid flash`, or add --mount to test this computer's copy"


class Outcome(NamedTuple):
    """`error` and `limit` are those of the worst check. `fault` is empty for a pass."""

    rows: int
    error: float
    limit: float
    fault: str


class Target(Protocol):
    description: str

    def run(self, vector: bytes) -> Outcome: ...


class BoardTarget:
    """Whatever `import uloopid` finds on a board. Nothing is written to its filesystem."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._loaded: bytes | None = None
        board.exec(program_text(str(Path(runner.__file__).with_suffix(""))))
        board.exec(program_text("verifier"))
        board.exec("unload()")  # boot.py may have imported another copy
        try:
            installed = board.eval("installed()")
        except BoardError as error:
            raise CommandError(
                f"uloopid on the board does not load ({error.cause}). {MEND}"
            ) from None
        if installed is None:
            raise CommandError(f"uloopid is not on the board. {MEND}")
        folder, version, native, reason = installed
        self._single = native or board.info.precision == "single"
        path = "compiled kernels, in single precision" if native else f"lists: {reason}"
        self.description = f"{board.info}\nuloopid {version} in {folder} runs on {path}"
        if version != uloopid.__version__:
            self.description += f"\nThe vectors are those of version {uloopid.__version__}"

    def run(self, vector: bytes) -> Outcome:
        self._board.exec(f"unload()\nbegin({self._single})")
        for part in _parts(vector):
            self._board.exec(f"feed({base64.b64encode(part)!r})")
        rows, error, limit, fault = self._board.eval("finish()")
        return Outcome(rows, float(error), float(limit), fault)


class LocalTarget:
    """The device package under CPython."""

    def __init__(self, single: bool) -> None:
        self._single = single
        precision = "single" if single else "double"
        self.description = (
            f"CPython {sys.version.split()[0]}, {precision} precision\n"
            f"uloopid {uloopid.__version__} runs on lists"
        )

    def run(self, vector: bytes) -> Outcome:
        from loopid_tools.single_precision import single_precision

        replay = Replay(uloopid, self._single)
        with single_precision() if self._single else nullcontext():
            replay.play(io.BytesIO(vector))
        return Outcome(replay.rows, replay.error, replay.limit, replay.verdict())


def _parts(vector: bytes) -> Iterator[bytes]:
    """The vector in runs of whole blocks."""
    part = b""
    for block in split(vector):
        if part and len(part) + len(block) > PART_BYTES:
            yield part
            part = b""
        part += block
    yield part
