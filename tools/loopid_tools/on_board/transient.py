"""What a flashed package's `__init__` gains, to call constructors: see packing/constructors.py."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _transient(main: str, value: str) -> "Any":
    """The function `value` of the file `main`: these names cost no heap."""

    def send(*args: "Any", **key: "Any") -> "Any":
        try:
            return getattr(__import__("uloopid." + main, None, None, "_"), value)(*args, **key)
        finally:
            for name in list(globals()):
                if name.startswith("_new"):
                    del globals()[name], __import__("sys").modules["uloopid." + name]

    return send
