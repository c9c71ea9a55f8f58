"""Feeds vectors from the link to `Replay`, which is sent first, against the board's own package.

The host's calls are flat, as the parser needs a larger free block for each level of brackets.
"""

import gc
from binascii import a2b_base64
from io import BytesIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from loopid_golden import Replay

replay: "Replay"


def begin(classes: object, single: bool) -> None:
    global replay
    replay = Replay(classes, single)
    gc.collect()


def feed(text: bytes) -> None:
    replay.play(BytesIO(a2b_base64(text)))


def finish() -> None:
    print(replay.rows, replay.error, replay.limit, replay.verdict())
