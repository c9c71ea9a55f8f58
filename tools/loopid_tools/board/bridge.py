"""Makes the unix port behave as a board on a serial port.

Run as `python bridge.py MICROPYTHON ARGUMENTS...` in the board's folder, it prints the port's name
and relays bytes until its standard input closes. It supplies what the unix port lacks: Ctrl-C
while code runs, and a restart after a reset. It imports only the standard library, to start fast.
"""

import os
import select
import signal
import sys
import time
import tty
from contextlib import suppress

# From on_board/virtual_startup.py.
READY_FOR_SIGNAL = {b"\x0e": signal.SIGQUIT, b"\x10": signal.SIGINT}  # the one that interrupts
BOOT_PY_DONE = b"\x0f"
HARD_RESET = 82

RAW_BANNER = b"raw REPL; CTRL-B to exit"
FRIENDLY_BANNER = b'Type "help()"'
MOUNT_REQUEST = b"\x18"
CTRL_A, CTRL_C = b"\x01", b"\x03"
STALL_SECONDS = 0.5  # as over USB, output that nobody reads for this long is dropped
BLOCK = 4096


def catches_sigint(pid: int) -> bool:
    """The unix port has a handler exactly while a board would treat Ctrl-C as an interrupt."""
    if sys.platform == "darwin":
        import ctypes

        query = (ctypes.c_int * 4)(1, 14, 1, pid)  # CTL_KERN, KERN_PROC, KERN_PROC_PID
        kinfo_proc = ctypes.create_string_buffer(648)
        size = ctypes.c_size_t(len(kinfo_proc))
        ctypes.CDLL(None).sysctl(query, 4, kinfo_proc, ctypes.byref(size), None, ctypes.c_size_t())
        caught = int.from_bytes(kinfo_proc.raw[236:240], sys.byteorder)  # kp_proc.p_sigcatch
    else:
        with open(f"/proc/{pid}/status") as status:
            caught = int(status.read().partition("SigCgt:")[2].split()[0], 16)
    return bool(caught >> (signal.SIGINT - 1) & 1)


class Interpreter:
    """One life of the unix port, from a reset to the next."""

    def __init__(self, command: list[str], raw: bool) -> None:
        self.terminal, far_end = os.openpty()
        tty.setraw(far_end)
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.login_tty(far_end)  # so that it is hung up on if the bridge is killed
                signal.signal(signal.SIGHUP, signal.SIG_DFL)
                scripts = ["boot.py"] if raw else ["boot.py", "main.py"]
                os.execve(command[0], command + scripts, {})  # no HOME, so no history file
            finally:
                os._exit(1)
        os.close(far_end)
        self.raw = raw
        self._status: int | None = None
        self._entering_raw = raw
        self._hiding = False
        self._mounted = False
        self._recent = b""
        self._interrupting_signal = self._await_filesystem()
        os.set_blocking(self.terminal, False)

    def _await_filesystem(self) -> signal.Signals:
        """Until then the interpreter sees the host's files, so it must be sent nothing."""
        printed = b""
        while (byte := self._read(1)) not in READY_FOR_SIGNAL:
            printed += byte
            if not byte or printed.endswith(b">>> "):
                self.stop()
                sys.exit(printed.decode(errors="replace").partition("MicroPython ")[0].strip())
        return READY_FOR_SIGNAL[byte]

    def _read(self, count: int) -> bytes:
        try:
            return os.read(self.terminal, count)
        except OSError:  # how Linux reports the end of a terminal
            return b""

    def output(self) -> bytes | None:
        """What a board would have sent, or None once the interpreter has ended."""
        data = self._read(BLOCK)
        if not data:
            return None
        if self._entering_raw:
            return self._without_friendly_banner(data)
        seen = self._recent + data
        self._recent = seen[-len(RAW_BANNER) :]
        if RAW_BANNER in seen or FRIENDLY_BANNER in seen:
            self.raw = seen.rfind(RAW_BANNER) > seen.rfind(FRIENDLY_BANNER)
        self._mounted |= MOUNT_REQUEST in data
        if self.raw or self._mounted:
            return data  # may be binary
        # A board prints "\r\n" for "\n". The unix port leaves that to a terminal.
        cooked = data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        return cooked[1:] if seen[: -len(data)].endswith(b"\r") and data[:1] == b"\n" else cooked

    def _without_friendly_banner(self, data: bytes) -> bytes:
        """A board reset in the raw REPL comes back in it; the unix port has to be led there."""
        shown = b""
        if not self._hiding:
            shown, mark, data = data.partition(BOOT_PY_DONE)
            if not mark:
                return shown
            self._hiding = True
            os.write(self.terminal, CTRL_A)
        self._recent += data
        _, banner, rest = self._recent.partition(RAW_BANNER)
        if banner:
            self._entering_raw = False
            self._recent = b""
        return shown + banner + rest

    def interrupt(self) -> bool:
        """Raises KeyboardInterrupt in running code; False if none runs."""
        if self._status is not None or not catches_sigint(self.pid):
            return False
        # Frozen, it cannot finish its code between our look and our signal.
        os.kill(self.pid, signal.SIGSTOP)
        _, status = os.waitpid(self.pid, os.WUNTRACED)
        if not os.WIFSTOPPED(status):
            self._status = status
            return True
        running = catches_sigint(self.pid)
        if running:
            os.kill(self.pid, self._interrupting_signal)
        os.kill(self.pid, signal.SIGCONT)
        return running

    def stop(self) -> int:
        """Ends the process if it has not ended, and returns its exit status."""
        if self._status is None:
            os.kill(self.pid, signal.SIGKILL)
            self._status = os.waitpid(self.pid, 0)[1]
        os.close(self.terminal)
        return os.waitstatus_to_exitcode(self._status)


class Bridge:
    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._line, port = os.openpty()  # the port stays open here, so that clients come and go
        tty.setraw(port)
        os.set_blocking(self._line, False)
        self.port = os.ttyname(port)
        self._to_host = bytearray()
        self._to_board = bytearray()
        self._last_sent = time.monotonic()
        self.interpreter = Interpreter(command, raw=False)

    def relay(self) -> None:
        """Runs until standard input closes."""
        while True:
            terminal = self.interpreter.terminal
            stall_in = self._last_sent + STALL_SECONDS - time.monotonic()
            waiting_for_host = bool(self._to_host) and stall_in > 0
            readable, writable, _ = select.select(
                [0]
                + [self._line] * (len(self._to_board) < BLOCK * 256)
                + [terminal] * (not waiting_for_host),
                [self._line] * bool(self._to_host) + [terminal] * bool(self._to_board),
                [],
                stall_in if waiting_for_host else None,
            )
            if 0 in readable:
                return
            if self._line in writable:
                _send(self._line, self._to_host)
                self._last_sent = time.monotonic()
            if self._line in readable:
                self._from_host(os.read(self._line, BLOCK))
            if terminal in writable:
                _send(terminal, self._to_board)
            if terminal in readable:
                self._from_board(self.interpreter.output())

    def _from_host(self, data: bytes) -> None:
        first, *after_ctrl_c = data.split(CTRL_C)
        self._to_board += first
        interrupted = False
        for part in after_ctrl_c:
            interrupted = interrupted or self.interpreter.interrupt()
            if not interrupted:
                self._to_board += CTRL_C
            self._to_board += part

    def _from_board(self, data: bytes | None) -> None:
        if data is None:
            self._restart()
            return
        if not self._to_host:
            self._last_sent = time.monotonic()
        self._to_host[:] = data if len(self._to_host) > BLOCK else self._to_host + data

    def _restart(self) -> None:
        status = self.interpreter.stop()
        soft = status >= 0 and status != HARD_RESET  # a crash restarts a board too
        if soft:
            self._to_host += b"MPY: soft reboot\r\n"
        self._to_board.clear()
        self.interpreter = Interpreter(self._command, raw=soft and self.interpreter.raw)


def _send(terminal: int, pending: bytearray) -> None:
    with suppress(OSError):  # full for now, or ended, which the next read finds
        del pending[: os.write(terminal, pending)]


if __name__ == "__main__":
    bridge = Bridge(sys.argv[1:])
    print(bridge.port, flush=True)
    bridge.relay()
    bridge.interpreter.stop()
