"""Where kernels and their state come from: here, the Python source and plain lists."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernels.types import Floats, Ints

NATIVE = False


def kernels(family: str) -> "Any":
    return __import__("uloopid.kernels." + family, None, None, ("update",))


def floats(size: int) -> "Floats":
    return [0.0] * size


def ints(size: int) -> "Ints":
    return [0] * size


def shortcut(learner: "Any", method: "Any", arguments: "Any") -> None:
    """Let `learner.update` skip its Python `method`, which only compiled kernels can."""
