"""Checks the device package against the host reference, on a board or under CPython."""

from loopid_tools.verify.suite import verify_board, verify_here

__all__ = ["verify_board", "verify_here"]
