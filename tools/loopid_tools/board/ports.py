"""Which serial port a command uses, and why one would not open."""

import argparse
import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from serial.tools import list_ports

from loopid_tools.errors import CommandError

VIRTUAL = "virtual"
# After a reset, a USB port is first absent, then briefly without its permissions or busy.
RETURN_SECONDS = 3.0
POLL_SECONDS = 0.05


def add_port_argument(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    parser.add_argument(
        "--port",
        default=default,
        help=f"a serial port, such as /dev/ttyACM0 or COM3, or '{VIRTUAL}' for the virtual board "
        f"(default: {default or 'the one attached board'})",
    )


@contextmanager
def board_port(choice: str | None) -> Iterator[str]:
    """The port that `--port` means, not yet opened. The virtual board runs while this is held."""
    if choice == VIRTUAL:
        from loopid_tools.board.virtual import users_virtual_board

        with users_virtual_board() as port:
            yield port
    else:
        yield choice or _only_board()


def attached_boards() -> dict[str, str]:
    """USB serial ports with their descriptions. Other serial ports are seldom boards."""
    return {
        port.device: port.description
        for port in sorted(list_ports.comports())
        if port.vid is not None
    }


def wait_for_return(port: str) -> None:
    """Waits while a port that a reset took away comes back, lest the next command miss it."""
    deadline = time.monotonic() + RETURN_SECONDS
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        if os.path.exists(port) or port in attached_boards():
            return


def _only_board() -> str:
    deadline = time.monotonic() + RETURN_SECONDS
    while not (boards := attached_boards()) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    if len(boards) == 1:
        return next(iter(boards))
    problem = f"{len(boards)} boards are attached" if boards else "no board is attached"
    raise CommandError(f"{problem}. {_choices(boards)}")


def _choices(boards: dict[str, str]) -> str:
    choices = {**boards, VIRTUAL: "the virtual board, on this computer"}
    width = max(map(len, choices))
    lines = [f"  --port {port:{width}}  {about}" for port, about in choices.items()]
    return "\n".join(["The choices are:", *lines])


def open_error(port: str, error: Exception) -> CommandError:
    """The message for the error that pyserial raised on opening `port`."""
    number = getattr(error, "errno", None)
    if sys.platform == "win32":
        # pyserial leaves only text here, and Windows calls a port in use "access denied".
        number = errno.EBUSY if "PermissionError" in str(error) else errno.ENOENT
    if number == errno.ENOENT:
        return CommandError(f"there is no board at {port}. {_choices(attached_boards())}")
    if number in (errno.EBUSY, errno.EAGAIN):
        return CommandError(
            f"{port} is busy: close the program that is using it, such as Thonny, "
            "mpremote or a serial monitor"
        )
    if number in (errno.EACCES, errno.EPERM):
        return CommandError(
            f"no permission to open {port}: join the group that owns it (often with "
            "`sudo usermod -aG dialout $USER`), then log in again"
        )
    return CommandError(f"{port} does not open as a serial port: {error}")
