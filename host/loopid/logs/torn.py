"""Telling a first or last row that has lost characters, yet still reads as numbers."""

import re

import numpy as np

from loopid.logs.log import Floats

NEIGHBOURS = 20
FEWEST_NEIGHBOURS = 4
# A torn number is off by far more than the steps between its neighbours.
JUMP = 10


def lost_its_start(cells: list[str], values: Floats) -> bool:
    """Given the first cell of the first rows: "20" before "4736" and "4751"."""
    if len(cells) <= FEWEST_NEIGHBOURS:
        return False
    if _decimals_differ(cells) and _decimals(cells[0]) == 0 and values[0] != 0:
        return len(cells[0]) <= _decimals(cells[1])
    # A signal may really step after the first row. A clock does not.
    steadily_rising = bool(np.all(np.diff(values[1:]) > 0))
    no_whole_part = cells[0].startswith(".") and not cells[1].startswith(".")
    return no_whole_part or (steadily_rising and _short_and_far(cells, values))


def lost_its_end(cells: list[str], values: Floats) -> bool:
    """Given the last cell of the last rows, last first: "68" or "685.7" after "685.714"."""
    if len(cells) <= FEWEST_NEIGHBOURS:
        return False
    if _decimals_differ(cells):
        return _decimals(cells[0]) < _decimals(cells[1])
    return _short_and_far(cells, values)


def _decimals(cell: str) -> int:
    """Characters after the decimal mark, counting any exponent or unit."""
    return len(re.sub(r"^[^.,]*[.,]?", "", cell))


def _decimals_differ(cells: list[str]) -> bool:
    """The neighbours are printed to a fixed number of places, and this cell is not."""
    usual = {_decimals(cell) for cell in cells[1:]}
    return len(cells) > NEIGHBOURS / 2 and len(usual) == 1 and _decimals(cells[0]) not in usual


def _short_and_far(cells: list[str], values: Floats) -> bool:
    shorter = len(cells[0]) < min(map(len, cells[1:]))
    return shorter and bool(abs(values[0] - values[1]) > JUMP * np.abs(np.diff(values[1:])).max())
