"""The golden vectors, and the one runner that every target executes.

for name in names():
    with open(path(name), "rb") as stream:
        replay = Replay(uloopid, single=False)
        replay.play(stream)
"""

import os

from .runner import Replay

__all__ = ["FOLDER", "SUFFIX", "Replay", "names", "path"]

# MicroPython imports this file too, and has neither pathlib nor os.path.
FOLDER = __file__[: -len("__init__.py")] + "vectors"
SUFFIX = ".bin"


def names() -> "list[str]":
    """The stored vectors. Each name starts with that of its class, in lower case."""
    return sorted(name[: -len(SUFFIX)] for name in os.listdir(FOLDER) if name.endswith(SUFFIX))


def path(name: str) -> str:
    return FOLDER + "/" + name + SUFFIX
