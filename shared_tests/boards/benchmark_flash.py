"""Times `loopid flash` beside `mpremote mip install`, over a cable paced at 115,200 baud.

PYTHONPATH=shared_tests python shared_tests/boards/benchmark_flash.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.cable import Cable
from support.virtual_board import LOOPID, virtual_board

ROOT = Path(__file__).resolve().parents[2]
BAUD = 115_200
FLASH = [*LOOPID, "flash", "--port", "PORT"]
MIP = [sys.executable, "-m", "mpremote", "connect", "PORT", "mip", "install", "package.json"]


def measure(label: str, port: str, command: list[str]) -> None:
    with Cable(port, baud=BAUD) as cable:
        start = time.perf_counter()
        words = [cable.port if word == "PORT" else word for word in command]
        subprocess.run(words, cwd=ROOT, check=True, capture_output=True)
        seconds = time.perf_counter() - start
    print(f"{label:34}{seconds:6.1f} s{(cable.sent + cable.received) / 1000:8.0f} KB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with virtual_board(Path(folder, "native")) as virtual:
            measure("flash", virtual.port, FLASH)
            measure("flash, nothing changed", virtual.port, FLASH)
            (virtual.files / "lib/uloopid/design.mpy").write_bytes(b"older")
            measure("flash, one module changed", virtual.port, FLASH)
        with virtual_board(Path(folder, "lists")) as virtual:
            measure("flash --no-native", virtual.port, [*FLASH, "--no-native"])
        with virtual_board(Path(folder, "source")) as virtual:
            measure("mpremote mip install", virtual.port, MIP)
