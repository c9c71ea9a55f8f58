"""`loopid watch`: follow a running loop without disturbing it, and record it."""

import argparse
import sys
import time
from contextlib import closing
from pathlib import Path

from loopid_tools.board import add_port_argument, board_port
from loopid_tools.errors import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_port_argument(parser)
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="the recording, which must not exist yet (default: loopid-DATE-TIME.csv)",
    )
    parser.add_argument("--seconds", type=float, help="stop after this long (default: at Ctrl-C)")
    parser.add_argument("--plot", action="store_true", help="draw the recording at the end")
    parser.add_argument(
        "--draw", type=Path, metavar="FILE", help="only draw an earlier recording, with no board"
    )
    parser.add_argument(
        "--baud", type=int, default=115200, help="for a console on a UART (default: 115200)"
    )


def run(args: argparse.Namespace) -> int:
    try:
        if args.draw:
            _draw(args.draw)
        else:
            _watch(args)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"{error.filename or 'the recording'}: {error.strerror}") from None
    return 0


def _watch(args: argparse.Namespace) -> None:
    from loopid_tools.watch.listener import listen
    from loopid_tools.watch.session import Session
    from loopid_tools.watch.view import showing

    if args.baud <= 0 or not (args.seconds is None or args.seconds > 0):
        raise CommandError("--baud and --seconds must be above 0")
    path = args.output or Path(time.strftime("loopid-%Y%m%d-%H%M%S.csv"))
    if args.output and path.exists():
        raise CommandError(f"{path} exists, and a recording never replaces a file")
    if not path.parent.is_dir():
        raise CommandError(f"there is no folder {path.parent}")
    session = Session(path)
    try:
        with closing(session), board_port(args.port) as port:
            print(f"Watching {port}; Ctrl-C ends the watch, not the loop", file=sys.stderr)
            with showing(session) as feed:
                listen(port, args.baud, args.seconds, feed)
    finally:
        for recording in session.recordings:
            print(f"Recorded {recording.rows:,} ticks in {recording.path}")
            if args.plot:
                _draw(recording.path)
    if not session.recordings:
        printed = "".join(f"\n  {line}" for line in session.printed)
        raise CommandError(
            "no telemetry came, so nothing was recorded. The board's main.py must call run_loop or "
            "Telemetry.send; reset the board to start it" + (printed and f". It printed:{printed}")
        )


def _draw(recording: Path) -> None:
    from loopid_tools.watch.picture import draw

    print(f"Drew {draw(recording)}")
