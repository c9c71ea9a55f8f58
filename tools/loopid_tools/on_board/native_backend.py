"""What a build with compiled kernels adds to the end of uloopid/_backend.py."""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NATIVE = True


def kernels(family: str) -> "Any":
    return __import__("uloopid.native_old_" + family, None, None, "_")


def floats(size: int, typecode: str = "f") -> "Any":
    zeros = array(typecode, range(size))  # a range sizes it with no second copy in memory
    for index in range(size):
        zeros[index] = 0
    return zeros


def ints(size: int) -> "Any":
    return floats(size, "i")


def shortcut(learner: "Any", method: "Any", arguments: "Any") -> None:
    if type(learner).update is method:
        family = learner._kernels
        plan = (family.update, learner.update, learner._refuse) + arguments
        learner.update = family.bind(plan, family.update_shortcut)
