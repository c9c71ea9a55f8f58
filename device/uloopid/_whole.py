"""The check on every setting that counts something."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def whole(name: str, value: "Any", low: int, high: int) -> int:
    try:
        if low <= value <= high and value == int(value):
            return int(value)
    except TypeError:
        pass
    raise ValueError("%s must be a whole number from %d to %d" % (name, low, high))
