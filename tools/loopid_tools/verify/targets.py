"""Where a vector runs: on a board, over its link, or in this process."""

import base64
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple, Protocol

from mpremote.transport_serial import SerialTransport

import uloopid
from loopid_golden import Replay, runner
from loopid_tools.board import Board
from loopid_tools.board.connection import BoardError
from loopid_tools.board.package import FORGET_PACKAGE, mount_package
from loopid_tools.errors import CommandError
from loopid_tools.packing.package import LEFT_OUT
from loopid_tools.verify.blocks import split, subject

# Each part is in the board's heap three times over while it is compiled and decoded.
PART_BYTES = 384
PARTS_WORTH_A_BAR = 30
MAKING = {runner.START, runner.RESUME}
MEND = "Run `loopid flash`, or add --mount to test this computer's copy"


class Outcome(NamedTuple):
    """`error` and `limit` are those of the worst check. `fault` is empty for a pass."""

    rows: int
    error: float
    limit: float
    fault: str

    @property
    def out_of_memory(self) -> bool:
        return "MemoryError" in self.fault

    @property
    def excuse(self) -> str:
        """Why the vector could not run, where that says nothing against the package."""
        if LEFT_OUT in self.fault:
            return "not installed"
        return "it needs a larger heap" if self.out_of_memory else ""


class Target(Protocol):
    description: str

    def run(self, vector: bytes) -> Outcome: ...


class BoardTarget:
    """Whatever `import uloopid` finds on a board. Nothing is written to its filesystem."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._cramped = False
        self._send_runner()
        board.exec(FORGET_PACKAGE)
        try:
            board.exec("import uloopid")
            folder, version, native, reason = board.eval(
                "(uloopid.__path__,uloopid.__version__,uloopid.NATIVE,uloopid.NATIVE_REASON)"
            )
        except BoardError as error:
            if error.cause.startswith("MemoryError"):
                raise
            missing = error.cause == "ImportError: no module named 'uloopid'"
            fault = "is not on the board" if missing else f"does not load there ({error.cause})"
            raise CommandError(f"uloopid {fault}. {MEND}") from None
        self._mounted = folder.startswith(SerialTransport.fs_hook_mount)
        self._single = native or board.info.precision == "single"
        path = "compiled kernels, in single precision" if native else f"lists: {reason}"
        self.description = f"{board.info}\nuloopid {version} in {folder} runs on {path}"
        if version != uloopid.__version__:
            self.description += f"\nThe vectors are those of version {uloopid.__version__}"

    def run(self, vector: bytes) -> Outcome:
        outcome = self._attempt(vector)
        if outcome.out_of_memory and not self._cramped:
            self._cramped = True
            outcome = self._attempt(vector)
        if LEFT_OUT in outcome.fault and outcome.rows:  # the class is there, but `save` is not
            return self._attempt(b"".join(b for b in split(vector) if b[0] != runner.RESUME))
        return outcome

    def read(self, expression: str) -> list[float]:
        """An expression in `m`, the last vector's estimator or model, as a flat list."""
        texts = self._board.eval(f"[str(value) for value in replay.evaluate({expression!r})]")
        return [float(text) for text in texts]

    def _attempt(self, vector: bytes) -> Outcome:
        board = self._board
        try:
            classes = self._make_first(vector) if self._cramped else "uloopid"
            board.exec(f"begin({classes},{self._single})")
            for part in _with_progress(list(_parts(vector))):
                board.exec(f"feed({base64.b64encode(part)!r})")
            rows, error, limit, fault = board.exec("finish()").splitlines()[-1].split(" ", 3)
        except BoardError as problem:
            return Outcome(0, 0.0, 0.0, problem.cause)
        return Outcome(int(rows), float(error), float(limit), fault)

    def _make_first(self, vector: bytes) -> str:
        """Make a vector's objects in an empty heap, and name a class that hands them out.

        A small heap has no room for a constructor's code beside the runner's, and only a soft reset
        frees the machine code and the names of earlier cases.
        """
        board = self._board
        board.take_control()
        if self._mounted:
            mount_package(board)
        board.exec(FORGET_PACKAGE)
        # Garbage between the objects that stay would leave the heap in pieces. This is slow.
        board.exec("import gc\ngc.threshold(256)\nimport uloopid\nmade=[]")
        name, arguments = subject(vector)
        for block in split(vector):
            if block[0] in MAKING:
                call = f"({arguments})" if name[0].isupper() else ""  # a module is used as it is
                board.exec(f"made+=uloopid.{name}{call},")
        board.exec(f"class Made:{name}=lambda*args,**key:made.pop()")
        self._send_runner()
        return "Made"

    def _send_runner(self) -> None:
        self._board.load(str(Path(runner.__file__).with_suffix("")))
        self._board.load("verifier")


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


def _with_progress(parts: list[bytes]) -> Iterable[bytes]:
    if len(parts) < PARTS_WORTH_A_BAR or not sys.stderr.isatty():
        return parts
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    return rich.progress.track(parts, "Sending", console=console, transient=True)


def _parts(vector: bytes) -> Iterator[bytes]:
    """The vector in runs of whole blocks. Making an object takes the most heap, so goes alone."""
    part = b""
    for block in split(vector):
        if part and (len(part) + len(block) > PART_BYTES or {part[0], block[0]} & MAKING):
            yield part
            part = b""
        part += block
    yield part
