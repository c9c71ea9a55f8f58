"""A conversation with MicroPython's raw REPL, on mpremote's serial transport."""

import ast
import itertools
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport, fs_hook_code
from serial import SerialTimeoutException, serial_for_url

from loopid_tools.board import ports
from loopid_tools.board.info import BoardInfo
from loopid_tools.board.link import DeadlineError, Link
from loopid_tools.board.mount import REQUEST, MountedLink
from loopid_tools.board.source import program_parts
from loopid_tools.errors import CommandError

OLDEST_MICROPYTHON = (1, 19)
ANSWER_SECONDS = 10.0  # for a board that restarts when its port opens, and boots slowly
RETRY_SECONDS = 1.2  # a hasty second Ctrl-C could cut short a program's `finally`
BOOT_SECONDS = 5.0  # a boot.py that takes longer is interrupted
RESTART_SECONDS = 0.5
EXEC_SECONDS = 60.0
MOUNTED_ATTEMPTS = 3

_RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n"
_FRIENDLY_HINT = 'Type "help()" for more information'
_CTRL_A, _CTRL_B, _CTRL_C, _CTRL_D = b"\x01", b"\x02", b"\x03", b"\x04"
# With no folder to search, `machine` is the firmware's own, and no mounted folder is asked.
_HARD_RESET = b"import sys\nsys.path[:]=['.frozen']\nimport machine\nmachine.reset()"
_ANSWER = "loopid-answer:"


class BoardError(CommandError):
    """Code on the board raised an exception. `cause` is its traceback's last line."""

    def __init__(self, traceback: str) -> None:
        traceback = traceback.replace("\r\n", "\n").strip()
        self.cause = traceback.rpartition("\n")[2]
        if self.cause.startswith("MemoryError"):
            super().__init__(f"the board ran out of memory ({self.cause})")
        else:
            super().__init__(f"the board reported an error:\n{traceback}")


class Board:
    """An open port. `open_board` gives one that is also in the raw REPL, with its `info`."""

    info: BoardInfo

    def __init__(self, port: str) -> None:
        self.port = port
        self._open()

    def _open(self) -> None:
        self._transport = _open_transport(self.port)
        self._link = self._transport.serial = Link(self._transport.serial)
        self._transport.is_pty = True  # makes mpremote wait in our read, not poll every 10 ms
        self._answered = False
        self._at_prompt = False

    @property
    def serial(self) -> Any:
        """The pyserial port, for listening to a board without taking control of it."""
        return self._link.port

    def take_control(self) -> None:
        """Stops the board's program, and starts a fresh interpreter in the raw REPL."""
        with self._explaining_faults(ANSWER_SECONDS):
            if not (self._interrupt(ANSWER_SECONDS) and self._soft_reset()):
                raise CommandError(
                    f"the board at {self.port} does not answer as MicroPython does. Check the "
                    "port and the firmware, or press the board's reset button and try again"
                )
        self._transport.serial = self._link  # a mount ends with its interpreter
        self.load("describe")
        self.info = BoardInfo.decode(*self.eval("describe()"))
        self.exec("del describe")
        if self.info.version < OLDEST_MICROPYTHON:
            raise CommandError(
                f"the board has MicroPython {self.info.release}; loopid needs 1.19 or later"
            )

    def exec(
        self,
        code: str,
        timeout: float = EXEC_SECONDS,
        on_line: Callable[[str], object] | None = None,
    ) -> str:
        """Runs code and returns what it printed, with "\\n" for line ends. Globals persist.

        `timeout` bounds the whole call, and `on_line` gets each line as it arrives.
        """
        lines: list[str] = []
        pending = bytearray()

        def receive(byte: bytes) -> None:
            if byte != _CTRL_D:
                pending.extend(byte)
            if pending and byte in (b"\n", _CTRL_D):
                lines.append(pending.decode(errors="replace").replace("\r\n", "\n"))
                pending.clear()
                if lines[-1].startswith(_FRIENDLY_HINT):
                    raise CommandError(
                        f"the board at {self.port} restarted in the middle of the command. "
                        "A watchdog or a weak power supply can do that"
                    )
                if on_line:
                    on_line(lines[-1].removesuffix("\n"))

        with self._explaining_faults(timeout):
            self._at_prompt = False
            _, traceback = self._transport.exec_raw(code, timeout=None, data_consumer=receive)
            self._at_prompt = True
        if traceback:
            raise BoardError(traceback.decode(errors="replace"))
        return "".join(lines)

    def eval(self, expression: str, timeout: float = EXEC_SECONDS) -> Any:
        """The value of an expression whose repr is a literal, whatever else the board prints."""
        printed = self.exec(f"print({_ANSWER!r}+repr({expression}))", timeout)
        try:
            return ast.literal_eval(printed.partition(_ANSWER)[2].partition("\n")[0])
        except (SyntaxError, ValueError):
            raise self._garbled() from None

    def load(self, name: str) -> None:
        """Runs a program of on_board/, in parts that compile in a small heap."""
        for part in program_parts(name):
            self.exec(part)

    def mount(self, folder: Path) -> None:
        """Makes the board import from a folder on this computer before any of its own."""
        home = self.eval("__import__('os').getcwd()")
        # In one piece, as mpremote sends it, this would not compile in a small heap.
        for definition in re.split(r"\n(?=class )", fs_hook_code):
            self.exec(definition)
        self._transport.serial = MountedLink(self._link, folder)
        self.exec(
            f"__mount()\nimport sys\nos.chdir({home!r})\n"
            f"sys.path.insert(0,{self._transport.fs_hook_mount!r})"
        )

    def leave(self, reset: bool) -> None:
        """Hands the board back as far as it still answers, and closes the port."""
        if not self._link.port.is_open:
            return  # `reconnect` has failed
        vanished = False
        try:
            mounted = self._transport.serial is not self._link
            if self._answered and mounted and not self._at_prompt:
                self._stop_while_serving_files()
            if self._answered and (self._at_prompt or self._interrupt(3 * RETRY_SECONDS)):
                if reset:
                    vanished = self._hard_reset()
                else:
                    if mounted:
                        self._soft_reset()  # or the board would go on asking us for files
                    self._link.write(b"\r" + _CTRL_B)
        except OSError:
            pass  # the command has already reported the lost board, or has finished its work
        finally:
            self._transport.serial = self._link.port
            with suppress(OSError):
                self._transport.close()
            self._link.port.close()  # mpremote does not get this far where DTR cannot be set
        if vanished:
            ports.wait_for_return(self.port)

    def reconnect(self, reset: bool) -> None:
        """Takes control anew, of a board that may have restarted and taken its port with it."""
        self.leave(reset)
        self._open()
        self.take_control()

    def _stop_while_serving_files(self) -> None:
        """A Ctrl-C that meets a request for a file is lost, so it is repeated."""
        for _ in range(MOUNTED_ATTEMPTS):
            self._link.write(_CTRL_C)
            self._link.allow(RETRY_SECONDS)
            with suppress(DeadlineError):
                self._transport.read_until(1, _CTRL_D + b">", timeout=None)
                return

    def _interrupt(self, seconds: float) -> bool:
        """Reaches the raw REPL's prompt. It keeps asking, since a booting board is deaf."""
        deadline = time.monotonic() + seconds
        # A board that a killed command left waiting for a mounted file ignores Ctrl-C. It gives up
        # once its request is acknowledged and a second of silence follows.
        messages = itertools.cycle([b"\r" + _CTRL_C + b"\r" + _CTRL_A, REQUEST])
        while time.monotonic() < deadline:
            self._link.write(next(messages))
            if self._link.skip_past(_RAW_BANNER, RETRY_SECONDS):
                # Earlier requests may each still bring a banner: read up to a known answer.
                self._link.write(b"0" + _CTRL_D)
                if self._skip_past_each(b"OK", _CTRL_D, _CTRL_D):
                    self._answered = True
                    return True
        return False

    def _skip_past_each(self, *texts: bytes) -> bool:
        return all(self._link.skip_past(text, RETRY_SECONDS) for text in texts)

    def _soft_reset(self) -> bool:
        self._link.write(_CTRL_D)
        rebooted = self._link.skip_past(b"soft reboot\r\n", BOOT_SECONDS)
        if rebooted and self._link.skip_past(_RAW_BANNER, BOOT_SECONDS):
            return True
        return self._interrupt(ANSWER_SECONDS)

    def _hard_reset(self) -> bool:
        """Returns whether the port vanished, as that of a board with its own USB does."""
        try:
            # It fails in a full heap, which a soft reset empties, or without a machine.reset.
            if self._hard_reset_fails() and self._soft_reset() and self._hard_reset_fails():
                self._link.write(_CTRL_B + _CTRL_D)  # a soft reset from here starts main.py
        except (DeadlineError, TransportError):
            pass  # it boots in silence, or went before it had acknowledged
        except OSError:
            return True
        return False

    def _hard_reset_fails(self) -> bool:
        self._link.allow(RETRY_SECONDS)
        self._transport.exec_raw_no_follow(_HARD_RESET)
        self._link.allow(RESTART_SECONDS)
        return self._link.read(1) == _CTRL_D and self._skip_past_each(_CTRL_D)

    @contextmanager
    def _explaining_faults(self, seconds: float) -> Iterator[None]:
        self._link.allow(seconds)
        try:
            yield
        except (DeadlineError, SerialTimeoutException):
            raise CommandError(
                f"the board at {self.port} stopped answering. If its program starts a watchdog, "
                "that may have reset it"
            ) from None
        except TransportError:
            raise self._garbled() from None
        except BrokenPipeError:
            raise  # our own output was closed, under `on_line`
        except OSError:
            self._answered = False
            raise CommandError(f"lost the board at {self.port}: was it unplugged?") from None

    def _garbled(self) -> CommandError:
        return CommandError(
            f"the board at {self.port} gave a garbled answer: it may have restarted, "
            "or another program may be using the port"
        )


def _open_transport(port: str) -> SerialTransport:
    deadline = time.monotonic() + ports.RETURN_SECONDS
    while True:
        try:
            with suppress(TransportError):
                return SerialTransport(port)
            if time.monotonic() > deadline:
                serial_for_url(port, 115200, exclusive=True).close()  # mpremote hides why
                return SerialTransport(port)
        except (OSError, ValueError, TransportError) as error:
            raise ports.open_error(port, error) from None
        time.sleep(ports.POLL_SECONDS)
