"""Copying and clearing stretches of state."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats


def copy(source: "Floats", start: int, target: "Floats", at: int, count: int) -> None:
    at -= start
    for i in range(start, start + count):
        target[at + i] = source[i]


def clear(f: "Floats", at: int, count: int) -> None:
    for i in range(at, at + count):
        f[i] = 0.0
