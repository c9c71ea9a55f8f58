"""Checking an estimator's settings and laying out its state.

Only constructors need this, so they import it when they run and `finish` unloads it.
"""

import sys

from uloopid import _backend
from uloopid._whole import whole
from uloopid.kernels.layout import FORGETTING, ROW, N

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernels.types import Floats, Ints


def finish(learner: "Any", method: "Any", *arguments: "Any") -> None:
    """Connect `update` to its kernel, and give the constructors' code back to a board's heap."""
    learner._update = learner._kernels.update
    _backend.shortcut(learner, method, arguments)
    if sys.implementation.name == "micropython":
        for name in ("_setup", "_whole", "_window", "_wiring"):
            if sys.modules.pop("uloopid." + name, None):
                delattr(sys.modules["uloopid"], name)


def sizes(n: int, outputs: int) -> "tuple[int, int]":
    return whole("n", n, 1, 128), whole("outputs", outputs, 1, 16)


def forgetting_factor(forgetting: float, memory: "float | None") -> float:
    if memory is not None:
        if not memory > 1:
            raise ValueError("memory must be more than 1 sample")
        return 1 - 1 / memory
    if not 0 < forgetting <= 1:
        raise ValueError("forgetting must be above 0 and at most 1")
    return forgetting


def allocate(
    n: int, outputs: int, forgetting: float, width: int, rest: int, shape: "Any" = ()
) -> "tuple[Floats, Ints]":
    """The arrays of kernels/layout.py, with `rest` more floats and `shape` as further ints."""
    parameters = ROW + n + outputs
    error = parameters + n * outputs
    floor = error + outputs
    factor = floor + min(n, width)
    end = factor + (width and n * width - n * (n - 1) // 2)
    f = _backend.floats(end + rest)
    f[FORGETTING] = float(forgetting)
    head = (n, outputs, parameters, error, factor, width, floor, end)
    k = _backend.ints(N + len(head) + len(shape))
    at = N
    for part in (head, shape):
        for value in part:
            k[at] = value
            at += 1
    return f, k


def allocate_rls(n: int, outputs: int, forgetting: float) -> "tuple[Floats, Ints]":
    return allocate(n, outputs, forgetting, n, (n + 1) * outputs)
