"""The virtual board: the unix port behind a pseudo-terminal, with a folder for its files."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import platformdirs

from loopid_tools import programs
from loopid_tools.board import ports
from loopid_tools.board.source import program_text
from loopid_tools.errors import CommandError

_BRIDGE = Path(__file__).with_name("bridge.py")
DEFAULT_HEAP = "2M"


class VirtualBoard:
    """Runs from construction to `unplug()`, or until this process ends, however it ends."""

    def __init__(self, files: Path, heap: str | int = DEFAULT_HEAP) -> None:
        micropython = programs.micropython()
        files.mkdir(parents=True, exist_ok=True)
        self.files = files.absolute()
        startup = program_text("virtual_startup")
        firmware = [micropython, "-X", f"heapsize={heap}", "-i", "-c", startup]
        self._bridge = subprocess.Popen(
            [sys.executable, "-I", "-S", _BRIDGE, *map(str, firmware)],
            cwd=files,
            stdin=subprocess.PIPE,  # the bridge stops when this closes
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C is for the command, which still has a board to leave
        )
        assert self._bridge.stdout
        self.port = self._bridge.stdout.readline().strip()
        if not self.port:
            self.unplug()
            raise CommandError(f"the virtual board did not start on {micropython}")

    def wait(self) -> None:
        """Returns only if the board stops by itself."""
        self._bridge.wait()

    def unplug(self) -> None:
        if self._bridge.stdin and not self._bridge.stdin.closed:
            self._bridge.communicate()

    def __enter__(self) -> "VirtualBoard":
        return self

    def __exit__(self, *error: object) -> None:
        self.unplug()


def home() -> Path:
    """Holds the user's virtual board: its files/, and a lock that names its port."""
    chosen = os.environ.get("LOOPID_VIRTUAL_BOARD")
    return Path(chosen) if chosen else platformdirs.user_data_path("loopid") / "virtual-board"


@contextmanager
def users_virtual_board() -> Iterator[str]:
    """The port of the board that `loopid board` runs, or else of one started for the block."""
    with _claim() as (_, shared_port):
        if shared_port:
            yield shared_port
        else:
            with VirtualBoard(home() / "files") as board:
                yield board.port


@contextmanager
def share_virtual_board(heap: int) -> Iterator[VirtualBoard]:
    """Starts the user's virtual board so that `--port virtual` finds it."""
    with _claim() as (lock, shared_port):
        if shared_port:
            raise CommandError(f"the virtual board is already running, at {shared_port}")
        with VirtualBoard(home() / "files", heap) as board:
            print(board.port, file=lock, flush=True)
            try:
                yield board
            finally:
                lock.truncate(0)


@contextmanager
def _claim() -> Iterator[tuple[IO[str], str]]:
    """The lock file, and the port that its holder shares; or no port, if we now hold it."""
    programs.micropython()  # on Windows, this says that there is no virtual board
    import fcntl

    try:
        home().mkdir(parents=True, exist_ok=True)
        lock = (home() / "port").open("a+")
    except OSError as error:
        raise CommandError(f"cannot keep the virtual board in {home()}: {error.strerror}") from None
    deadline = time.monotonic() + ports.RETURN_SECONDS
    with lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.truncate(0)  # a killed holder's port may be anyone's terminal by now
                port = ""
                break
            except BlockingIOError:
                # Read only after a pause, by when a new holder has cleared the old port.
                time.sleep(ports.POLL_SECONDS)
                lock.seek(0)
                if port := lock.read().strip():
                    break
            if time.monotonic() > deadline:
                raise CommandError("the virtual board is busy with another loopid command")
        yield lock, port
