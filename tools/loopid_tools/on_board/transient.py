"""What a flashed package's `__init__` gains, to call constructors: see packing/constructors.py."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _transient(*main: str) -> "Any":
    """The function main[1] of the file main[0]. Such names, in one cell, save heap."""

    def send(*args: "Any", **key: "Any") -> "Any":
        try:
            module = __import__("uloopid." + main[0], None, None, "_")
            value = getattr(module, main[1])(*args, **key)
        finally:
            for name in list(globals()):
                if name.startswith("_new"):
                    del globals()[name], __import__("sys").modules["uloopid." + name]
        return value  # inside the `try`, this crashes MicroPython 1.19

    return send
