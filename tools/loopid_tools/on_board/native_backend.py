"""What a build with compiled kernels adds to the end of uloopid/_backend.py.

The source package never loads native code, so .py files installed over an older flash cannot meet
stale kernels.
"""

from array import array

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def probe() -> "str | None":
    """Why the kernels cannot run here, if they cannot. Nothing of this check stays in the heap."""
    import sys

    out = [0.0]
    try:
        # The firmware itself refuses code for another architecture or .mpy version.
        from uloopid.native_probe import probe

        del sys.modules["uloopid.native_probe"]
        delattr(sys.modules["uloopid"], "native_probe")
        total = probe(array("f", out * 3), array("i", [5]), (1, 2), array("f", [-0.25]), 3.0, out)
    except Exception as error:
        return "%s: run `loopid flash` again" % error
    return None if total == 7 and out[0] == 0.25 else "compiled code failed a check"


NATIVE_REASON = probe()
NATIVE = not NATIVE_REASON
del probe

if NATIVE:

    def kernels(family: str) -> "Any":
        return __import__("uloopid.native_" + family, None, None, "_")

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
            learner.update = family.bind(plan, family.shortcut)
