"""A command's use of a board, from its options to the closing reset."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from loopid_tools.board.connection import Board
from loopid_tools.board.interrupts import deferred_interrupts, sigterm_as_interrupt
from loopid_tools.board.ports import VIRTUAL, add_port_argument, board_port


def add_board_arguments(
    parser: argparse.ArgumentParser, mount: bool = False, default_port: str | None = None
) -> None:
    add_port_argument(parser, default_port)
    if mount:
        parser.add_argument(
            "--mount",
            action="store_true",
            help="run from this computer's copy of the package, and write nothing to the board",
        )
    parser.add_argument(
        "--no-reset",
        action="store_true",
        help="leave the board at its prompt, with its program stopped and its pins as they are",
    )


@contextmanager
def open_board(args: argparse.Namespace) -> Iterator[Board]:
    """The board that the options name, in a fresh interpreter; reset however the block ends."""
    reset = not getattr(args, "no_reset", False)
    with sigterm_as_interrupt(), board_port(args.port) as port:
        board = Board(port)
        try:
            name = "the virtual board" if args.port == VIRTUAL else port
            ending = "it restarts with a hard reset afterwards" if reset else "it stays stopped"
            print(f"Stopping the program on {name}; {ending}", file=sys.stderr, flush=True)
            board.take_control()
            if getattr(args, "mount", False):
                from loopid_tools.board.package import mount_package

                mount_package(board)
            yield board
        finally:
            with deferred_interrupts():
                board.leave(reset)
