"""Runs a program meant for a real board against simulated pins, timers and a plant.

with simulated_run(tmp_path, program, "RC", seconds=30) as (board, printed):
    board.eval("pid.state"), board.eval("fake_machine.duty")

The plants, in fake_machine.py, are "RC", "Heater", "Motor" and "Servo".
"""

from contextlib import contextmanager
from pathlib import Path

from loopid_tools.board import BoardInfo
from loopid_tools.board.package import package_for
from support.virtual_board import connect, virtual_board

FAKE_MACHINE = Path(__file__).with_name("fake_machine.py")
_UNTIL_CTRL_C = "try:\n exec(open('program.py').read())\nexcept KeyboardInterrupt:\n pass"


def board_files(plant, seconds, speed=None, arch=None):
    """A flashed board whose boot.py starts the simulation, and which gets Ctrl-C after `seconds`.

    Simulated time runs at `speed` times the real one, or as fast as it can.
    """
    package = package_for(BoardInfo("", (1, 29, 0), arch, (6, 3), 52))
    return {
        **{f"lib/{name}": contents for name, contents in package.items()},
        "fake_machine.py": FAKE_MACHINE.read_text(encoding="utf-8"),
        "boot.py": f"import fake_machine\nfake_machine.install({plant!r}, {seconds}, {speed})",
    }


@contextmanager
def simulated_run(folder, program, plant, seconds, arch=None, before=""):
    """The virtual board, with the program's globals, after it has run; and what it printed."""
    files = {**board_files(plant, seconds, arch=arch), "program.py": program}
    with virtual_board(folder, files) as virtual, connect(virtual) as board:
        yield board, board.exec(f"{before}\n{_UNTIL_CTRL_C}")
