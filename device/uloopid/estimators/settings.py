"""Checks on the settings that constructors take."""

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


def forgetting_factor(forgetting: float, memory: "float | None") -> float:
    if memory is not None:
        if not memory > 1:
            raise ValueError("memory must be more than 1 sample")
        return 1 - 1 / memory
    if not 0 < forgetting <= 1:
        raise ValueError("forgetting must be above 0 and at most 1")
    return forgetting
