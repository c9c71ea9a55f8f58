"""Boards, real and virtual: choosing a port, talking to MicroPython, installing the package."""

from loopid_tools.board.connection import Board
from loopid_tools.board.info import BoardInfo
from loopid_tools.board.ports import VIRTUAL, add_port_argument, board_port, open_error
from loopid_tools.board.session import add_board_arguments, open_board
from loopid_tools.board.source import program_text

__all__ = [
    "VIRTUAL",
    "Board",
    "BoardInfo",
    "add_board_arguments",
    "add_port_argument",
    "board_port",
    "open_board",
    "open_error",
    "program_text",
]
