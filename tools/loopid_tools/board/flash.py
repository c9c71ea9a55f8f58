"""Flashing as the user sees it: progress, what changed, and how the package will run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import uloopid
from loopid_tools.board.connection import Board
from loopid_tools.board.install import Progress, install
from loopid_tools.board.package import FORGET_PACKAGE, NAME, package_for
from loopid_tools.errors import CommandError

STEPS_IN_A_LOG = 4


def flash(board: Board, native: bool = True) -> None:
    files = package_for(board.info, native)
    with _progress_display() as progress:
        done = install(board, files, progress)
    for old, new in done.moved_aside.items():
        print(f"Renamed {old} to {new}: the board would have imported it instead")

    board.exec(f"{FORGET_PACKAGE}\nimport {NAME}")
    origin = board.eval(f"{NAME}.__path__")
    if not done.folder.endswith(origin) or origin == NAME:
        raise CommandError(
            f"{NAME} is now in {done.folder}, but the board imports a copy that is built into its "
            "firmware. Rebuild the firmware without it, or put the lib folder first in sys.path"
        )
    print(
        f"{NAME} {uloopid.__version__} is in {done.folder}: {done.written} files written and "
        f"checked, {done.unchanged} unchanged, {done.removed} removed"
    )
    is_native, reason = board.eval(f"({NAME}.NATIVE,{NAME}.NATIVE_REASON)")
    if is_native:
        print(f"It runs on kernels compiled for {board.info.arch}")
    else:
        print(f"It runs on lists: {reason}")


@contextmanager
def _progress_display() -> Iterator[Progress]:
    """A bar on a terminal, and a few plain lines elsewhere."""
    if sys.stderr.isatty():
        import rich.console
        import rich.progress

        with rich.progress.Progress(console=rich.console.Console(stderr=True)) as bar:
            task = bar.add_task("Writing", visible=False)
            yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)
        return
    shown = 0

    def print_step(done: int, total: int) -> None:
        nonlocal shown
        if (step := STEPS_IN_A_LOG * done // max(total, 1)) > shown:
            shown = step
            print(f"Written {done:,} of {total:,} bytes", file=sys.stderr)

    yield print_step
