"""The known-answer check of a build with compiled kernels, where it is uloopid/_native_check."""

import sys
from array import array


def why_not() -> "str | None":
    """Why the kernels cannot run here, if they cannot. Nothing of this check stays in the heap."""
    unload("_native_check")
    out = [0.0]
    try:
        # The firmware itself refuses code for another architecture or .mpy version.
        from uloopid.native_probe import probe

        unload("native_probe")
        total = probe(array("f", out * 3), array("i", [5]), (1, 2), array("f", [-0.25]), 3.0, out)
    except Exception as error:
        return "%s: run `loopid flash` again" % error
    return None if total == 7 and out[0] == 0.25 else "compiled code failed a check"


def unload(name: str) -> None:
    del sys.modules["uloopid." + name]
    delattr(sys.modules["uloopid"], name)
