"""Saying what a long fit is doing. A quick one stays silent."""

import sys
import threading
import time

QUIET_SECONDS = 2.5
REMIND_SECONDS = 5.0
POLL_SECONDS = 0.1


class Progress:
    """Prints the step to standard error when it changes, and now and then while it lasts."""

    def __init__(self) -> None:
        self._step = "starting"
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> "Progress":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()

    def step(self, name: str) -> None:
        self._step = name

    def _report(self) -> None:
        began = said_at = time.monotonic()
        said, pause = None, QUIET_SECONDS
        while not self._done.wait(pause):
            now, pause = time.monotonic(), POLL_SECONDS
            if said != self._step or now - said_at > REMIND_SECONDS:
                said, said_at = self._step, now
                print(f"[{now - began:3.0f} s] {said}", file=sys.stderr)
