"""Flashing as the user sees it: progress, what changed, and how the package will run."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import uloopid
from loopid_tools.board.choice import choose
from loopid_tools.board.connection import Board
from loopid_tools.board.install import Installer, Progress
from loopid_tools.board.package import FORGET_PACKAGE, NAME, NO_NATIVE
from loopid_tools.board.trial import TrialFailed, try_kernels
from loopid_tools.errors import CommandError
from loopid_tools.packing.features import ESSENTIALS, FEATURES

STEPS_IN_A_LOG = 4


def flash(
    board: Board,
    native: bool = True,
    only: Sequence[str] = (),
    first: Sequence[str] = ESSENTIALS,
    resets_next: bool = False,
) -> None:
    """Installs `only` some features, or else all that fit, beginning with the `first`.

    `resets_next` says that a hard reset follows at once, so that a watchdog may be started.
    """
    try:
        _flash(board, None if native else NO_NATIVE, only, first, resets_next)
    except TrialFailed as failure:
        print(f"Installing lists instead: {failure}")
        _flash(board, str(failure), only, first, resets_next)


def _flash(
    board: Board, why_lists: str | None, only: Sequence[str], first: Sequence[str], watchdog: bool
) -> None:
    installer = Installer(board)
    package = choose(board.info, why_lists, installer.room, only, first)
    trial = partial(try_kernels, board, names=package.features, watchdog=watchdog)
    with _progress_display() as progress:
        done = installer.install(package.files, progress, trial if package.target else None)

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
    if left_out := [name for name in FEATURES if name not in package.features]:
        why = "as asked" if only else "for lack of room (choose with --only)"
        print(f"Left out {why}: {', '.join(left_out)}")
    if package.target:
        print(f"It runs on kernels compiled for {package.target}, which passed their trial here")
    else:
        print(f"It runs on lists: {package.why_lists}")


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
