"""What a build with compiled kernels adds to the end of uloopid/_backend.py.

The source package never loads native code, so .py files installed over an older flash cannot meet
stale kernels.
"""

import sys
from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _load(family: str) -> "Any":
    return __import__("uloopid.native_" + family, None, None, ("update",))


def _zeros(typecode: str, size: int) -> "Any":
    zeros = array(typecode, range(size))  # a range gives the size without a second copy in memory
    for i in range(size):
        zeros[i] = 0
    return zeros


def _obstacle() -> "str | None":
    """Why the kernels cannot run here, if they cannot. The probe is dropped after use."""
    try:
        probe = _load("probe").probe
        del sys.modules["uloopid.native_probe"]
        delattr(sys.modules["uloopid"], "native_probe")
        out = [0.0]
        total = probe(_zeros("f", 3), array("i", (5,)), (1, 2), array("f", (-0.25,)), 3.0, out)
    except (ImportError, ValueError, TypeError) as error:
        return "%s: run `loopid flash` again" % error
    return None if total == 7 and out[0] == 0.25 else "compiled code failed its self-test"


NATIVE_REASON = _obstacle()
NATIVE = not NATIVE_REASON
del _obstacle

if NATIVE:
    kernels = _load

    def floats(size: int) -> "Any":
        return _zeros("f", size)

    def ints(size: int) -> "Any":
        return _zeros("i", size)

    def shortcut(learner: "Any", method: "Any", arguments: "Any") -> None:
        if type(learner).update is method:
            family = learner._kernels
            plan = (family.update, learner.update, learner._refuse) + arguments
            learner.update = family.bind(plan, family.shortcut)
