"""`loopid verify`: compare the device package on a board with the host reference."""

import argparse

from loopid_tools.board import add_board_arguments, open_board


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_board_arguments(parser, mount=True)


def run(args: argparse.Namespace) -> int:
    from loopid_tools.verify import verify_board

    with open_board(args) as board:
        return 0 if verify_board(board) else 1
