"""Serves mpremote's mounted filesystem, and never leaves a request half answered.

A board that gets half an answer while importing a .mpy file can spin in its firmware, deaf to
Ctrl-C and so out of reach of the closing reset.
"""

from pathlib import Path

from mpremote.transport import TransportError
from mpremote.transport_serial import PyboardCommand

from loopid_tools.board.interrupts import deferred_interrupts
from loopid_tools.board.link import Link

REQUEST = b"\x18"


class MountedLink:
    """A link that answers the board's requests for files as they come up in its output."""

    def __init__(self, link: Link, folder: Path) -> None:
        self._link = link
        self._server = PyboardCommand(link, link, str(folder))
        self.write = link.write
        self.inWaiting = link.inWaiting

    def read(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if self._link.peek() == REQUEST:
                with deferred_interrupts():
                    operation = self._link.read(2)[1]
                    if operation not in PyboardCommand.cmd_table:
                        raise TransportError("not a request for a file")
                    self._link.write(REQUEST)
                    PyboardCommand.cmd_table[operation](self._server)
            else:
                data += self._link.read(1)
        return data
