"""A serial cable between a command and a virtual board, with the faults of real ones."""

import os
import select
import threading
import time
import tty


class Cable:
    """Relays bytes between its own `port` and the board's, and counts them.

    `stop_after` bytes to the board, it carries nothing more, sets `stopped` and calls `on_stop`.
    For `deaf_seconds` it loses all bytes, as a booting board does. `baud` paces it.
    """

    def __init__(self, board_port, stop_after=None, on_stop=None, deaf_seconds=0.0, baud=None):
        self._board = os.open(board_port, os.O_RDWR | os.O_NOCTTY)
        self._host, self._port = os.openpty()
        tty.setraw(self._port)
        self.port = os.ttyname(self._port)
        self.sent = self.received = 0
        self.stopped = threading.Event()
        self.stop_after, self.on_stop, self._baud = stop_after, on_stop, baud
        self._deaf_until = time.monotonic() + deaf_seconds
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def _relay(self):
        while not self.stopped.is_set():
            for end in select.select([self._host, self._board], [], [], 0.02)[0]:
                data = os.read(end, 256)
                if time.monotonic() < self._deaf_until:
                    continue
                if self._baud:
                    time.sleep(10 * len(data) / self._baud)
                if end == self._board:
                    self.received += os.write(self._host, data)
                    continue
                if self.stop_after is not None:
                    data = data[: self.stop_after - self.sent]
                self.sent += os.write(self._board, data)
                if self.sent == self.stop_after:
                    self.stopped.set()
                    if self.on_stop:
                        self.on_stop(self)
                    return

    def pull_out(self):
        """The command's port goes away; the board keeps its power."""
        self.stopped.set()
        if threading.current_thread() is not self._thread:
            self._thread.join()
        if self._host is not None:
            host, self._host = self._host, None
            os.close(host)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.pull_out()
        os.close(self._port)
        os.close(self._board)
