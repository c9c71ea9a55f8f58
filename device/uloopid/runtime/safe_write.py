"""Tells a `SlowPWM` that its u is a loop's safe output, through whatever function wraps it."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable


class SafeWrite:
    heeded = False  # a SlowPWM exists; if not, a loop need not ask each tick whether it rests
    threads: "list[int]" = []  # that are writing a safe output now


def _thread_namer() -> "Callable[[], int]":
    try:
        from _thread import get_ident
    except ImportError:
        return int
    return get_ident


this_thread = _thread_namer()


def write_safely(write: "Callable[[Any], Any]", u: "Any") -> None:
    SafeWrite.threads.append(this_thread())
    try:
        write(u)
    finally:
        SafeWrite.threads.remove(this_thread())
