"""A private virtual board for a test. The user's own is never touched.

with virtual_board(tmp_path, files={"main.py": "print(1)"}, heap="64K") as virtual:
    main(["flash", "--port", virtual.port])    # any command; or, for a board.exec():
    with connect(virtual) as board: ...
    virtual.files                              # the folder that is its filesystem
    virtual.unplug()
"""

import sys
import time
from argparse import Namespace
from pathlib import Path

from loopid_tools.board import open_board
from loopid_tools.board.virtual import DEFAULT_HEAP, VirtualBoard
from loopid_tools.build import build_package

LOOPID = [sys.executable, "-m", "loopid_tools"]


def virtual_board(folder, files=None, heap=DEFAULT_HEAP):
    """Starts a board in folder/board that holds `files`: text or bytes by path."""
    root = Path(folder, "board")
    for name, contents in (files or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return VirtualBoard(root, heap)


def flashed(arch="x64"):
    """The files of a board that already has the package."""
    return {f"lib/{path}": data for path, data in build_package(arch).items()}


def connect(virtual, mount=False, reset=False):
    """`open_board` on that board."""
    return open_board(Namespace(port=virtual.port, mount=mount, no_reset=not reset))


def contents(folder):
    """The bytes of each file under a folder, by relative path."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
