"""Writing the picture and the model, without harm to any file that is already there."""

import argparse
import itertools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from loopid_tools.errors import CommandError
from loopid_tools.fit.outcome import Outcome

PICTURE_FORMATS = (".png", ".svg", ".pdf")


def check_destinations(args: argparse.Namespace) -> None:
    """Refuse a named file before the work, and not after it."""
    named = [path for path in (args.plot, args.save) if path]
    for path in named:
        if os.path.exists(path) and os.path.exists(args.log) and path.samefile(args.log):
            raise CommandError(f"{path} is the log itself, which is never overwritten")
        if os.path.exists(path) and not os.path.isfile(path):
            raise CommandError(f"{path} is not a file")
        if os.path.lexists(path) and not args.force:
            raise CommandError(f"{path} exists; choose another name, or add --force")
        if not os.path.isdir(path.parent):
            raise CommandError(f"cannot write {path}: there is no folder {path.parent}")
    if len({os.path.realpath(path) for path in named}) < len(named):
        raise CommandError("--plot and --save name the same file")
    if args.plot and args.plot.suffix.lower() not in PICTURE_FORMATS:
        raise CommandError(f"--plot takes a name that ends in {', '.join(PICTURE_FORMATS)}")


def write_all(
    outcome: Outcome, args: argparse.Namespace, progress: Callable[[str], None]
) -> tuple[dict[str, Path], CommandError | None]:
    """The files written, and the failure to report once the result has been printed."""

    def draw(path: Path) -> None:
        from loopid_tools.fit.picture import save_picture  # matplotlib is slow to import

        progress("drawing")
        save_picture(outcome, path)

    written, failure = {}, None
    for kind, named, unwanted, ending, make in (
        ("model", args.save, args.no_save, "model.json", outcome.found.model.save),
        ("picture", args.plot, args.no_plot, "fit.png", draw),
    ):
        path = named or Path(f"{args.log.stem}.{ending}")
        if unwanted:
            continue
        try:
            with tempfile.TemporaryDirectory(prefix=".loopid-", dir=path.parent) as folder:
                draft = Path(folder, "draft" + path.suffix)
                make(draft)
                written[kind] = draft.replace(path) if named and args.force else _add(draft, path)
        except OSError as error:
            failure = CommandError(f"cannot write {path}: {error.strerror}")
    return written, failure


def _add(draft: Path, path: Path) -> Path:
    """Put the draft at `path` or else path-2, path-3 and so on, unless it is already there."""
    content = draft.read_bytes()
    for number in itertools.count(1):
        target = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        try:
            target.touch(exist_ok=False)
        except FileExistsError:
            if not (target.is_file() and target.stat().st_size == len(content)):
                continue
            if target.read_bytes() == content:
                break
        else:
            draft.replace(target)
            break
    return target
