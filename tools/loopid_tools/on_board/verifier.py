"""Feeds vectors from the link to `Replay`, which is sent first, against the board's own package."""

import gc
import sys
from binascii import a2b_base64
from io import BytesIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopid_golden import Replay

replay: "Replay"


def installed() -> "tuple[str, str, bool, str | None] | None":
    """The package's folder, its version, and whether it runs compiled; None if there is none."""
    try:
        import uloopid
    except ImportError:
        return None
    return str(uloopid.__path__), uloopid.__version__, uloopid.NATIVE, uloopid.NATIVE_REASON


def begin(single: bool) -> None:
    global replay
    replay = Replay(__import__("uloopid"), single)


def feed(text: str) -> None:
    replay.play(BytesIO(a2b_base64(text)))


def finish() -> "tuple[int, str, str, str]":
    global replay
    outcome = replay.rows, "%g" % replay.error, "%g" % replay.limit, replay.verdict()
    del replay
    gc.collect()
    return outcome


def unload() -> None:
    """A small heap cannot hold the code of all the classes at once."""
    for name in list(sys.modules):
        if name.split(".")[0] == "uloopid":
            del sys.modules[name]
    gc.collect()
