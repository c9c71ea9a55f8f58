"""`loopid flash`: install the device package on a board."""

import argparse

from loopid_tools.board import add_board_arguments, open_board
from loopid_tools.board.flash import flash
from loopid_tools.packing.features import FEATURES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board_arguments(parser)
    parser.add_argument(
        "--no-native",
        action="store_true",
        help="leave out the compiled kernels: the package is smaller, and runs on lists",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        choices=FEATURES,
        metavar="NAME",
        help=f"install only these, of {', '.join(FEATURES)} (default: all that fit)",
    )


def run(args: argparse.Namespace) -> int:
    with open_board(args) as board:
        print(board.info)
        flash(board, not args.no_native, args.only or (), resets_next=not args.no_reset)
    return 0
