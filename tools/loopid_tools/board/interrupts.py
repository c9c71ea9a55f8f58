"""When Ctrl-C and SIGTERM take effect, so that a command can always put its board in order."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


def sigterm_as_interrupt() -> AbstractContextManager[None]:
    """Lets `finally` blocks run when the command is told to stop."""
    return _handling([signal.SIGTERM], signal.default_int_handler)


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    """Holds both back until the block ends, which must be soon."""
    arrived: list[int] = []
    with _handling([signal.SIGINT, signal.SIGTERM], lambda number, _: arrived.append(number)):
        yield
    if arrived:
        signal.raise_signal(arrived[0])


@contextmanager
def _handling(numbers: list[signal.Signals], handler: Callable[[int, Any], Any]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        numbers = []  # signals reach only the main thread
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)
