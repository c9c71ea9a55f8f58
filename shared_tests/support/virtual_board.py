"""A private virtual board for a test. The user's own is never touched.

with virtual_board(tmp_path, files={"main.py": "print(1)"}, heap="64K") as virtual:
    main(["flash", "--port", virtual.port])    # any command; or, for a board.exec():
    with connect(virtual) as board: ...
    virtual.files                              # the folder that is its filesystem
    virtual.unplug()
"""

from argparse import Namespace
from pathlib import Path

from loopid_tools.board import open_board
from loopid_tools.board.virtual import DEFAULT_HEAP, VirtualBoard


def virtual_board(folder, files=None, heap=DEFAULT_HEAP):
    """Starts a board in folder/board that holds `files`: text or bytes by path.

    For one that is already flashed, give {"lib/" + path: data} from `build_package`.
    """
    root = Path(folder, "board")
    for name, contents in (files or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return VirtualBoard(root, heap)


def connect(virtual, mount=False, reset=False):
    """`open_board` on that board."""
    return open_board(Namespace(port=virtual.port, mount=mount, no_reset=not reset))
