"""`loopid board`: run the virtual board, for use with plain mpremote."""

import argparse
import re
import sys
from contextlib import suppress

from loopid_tools.board.interrupts import sigterm_as_interrupt
from loopid_tools.board.virtual import DEFAULT_HEAP, share_virtual_board
from loopid_tools.errors import CommandError

SMALLEST_HEAP, LARGEST_HEAP = 16 * 1024, 1024**3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--heap",
        type=_heap_size,
        default=DEFAULT_HEAP,
        help=f"the size of the board's heap, such as 32K (default: {DEFAULT_HEAP})",
    )


def run(args: argparse.Namespace) -> int:
    with (
        suppress(KeyboardInterrupt),
        sigterm_as_interrupt(),
        share_virtual_board(args.heap) as board,
    ):
        print(board.port, flush=True)
        print(
            f"The virtual board keeps its files in {board.files}\n"
            f"Try `mpremote connect {board.port} repl`, or `--port virtual`. Ctrl-C stops it.",
            file=sys.stderr,
        )
        board.wait()
        raise CommandError("the virtual board stopped")
    return 0


def _heap_size(text: str) -> int:
    if match := re.fullmatch(r"([0-9]+) ?([KM]?)B?", text.upper()):
        size = int(match[1]) * {"": 1, "K": 1024, "M": 1024**2}[match[2]]
        if SMALLEST_HEAP <= size <= LARGEST_HEAP:
            return size
    raise argparse.ArgumentTypeError(f"{text!r} is not a size from 16K to 1024M")
