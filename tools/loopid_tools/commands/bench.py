"""`loopid bench`: time and heap use on a board, beside the baselines."""

import argparse
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from loopid_tools.bench.cases import CASES
from loopid_tools.bench.measure import measure
from loopid_tools.bench.table import INSTRUCTIONS, MICROSECONDS, format_report
from loopid_tools.board import add_board_arguments, open_board
from loopid_tools.errors import CommandError

JSON_FORMAT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board_arguments(parser, mount=True)
    parser.add_argument(
        "--only",
        action="append",
        metavar="NAME",
        help="only the calls whose name starts so, such as RLS or 'ARX(2, 2)'; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with times in us")
    parser.add_argument("--plot", type=Path, metavar="PNG", help="also draw a chart")
    parser.add_argument("--force", action="store_true", help="let --plot replace a file")
    parser.add_argument(
        "--instructions",
        action="store_true",
        help="show instructions, for an emulator whose clock counts one as a nanosecond",
    )


def run(args: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.progress import Progress

    starts = tuple(map(_plain, args.only or [""]))
    for start in starts:
        if not any(_plain(case.name).startswith(start) for case in CASES):
            names = "; ".join(case.name for case in CASES)
            raise CommandError(f"--only {start} matches none of: {names}")
    cases = [case for case in CASES if _plain(case.name).startswith(starts)]
    if args.plot and not args.plot.parent.is_dir():
        raise CommandError(f"there is no folder {args.plot.parent}")
    if args.plot and os.path.lexists(args.plot) and not args.force:
        raise CommandError(f"{args.plot} exists; choose another name, or add --force")

    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with open_board(args) as board, progress:
        task = progress.add_task("Preparing", total=len(cases))
        report = measure(
            board,
            cases,
            args.mount,
            lambda case: progress.update(task, description=case.name, completed=cases.index(case)),
        )
    unit = INSTRUCTIONS if args.instructions else MICROSECONDS
    if args.json:
        print(json.dumps({"format": JSON_FORMAT, **asdict(report)}, indent=2))
    else:
        print(report.board, format_report(report, unit), sep="\n")
    if args.plot:
        from loopid_tools.bench.chart import draw

        draw(report, unit, args.plot)
        print(f"Drew {args.plot}", file=sys.stderr)
    return 0


def _plain(name: str) -> str:
    return name.replace(" ", "").lower()
