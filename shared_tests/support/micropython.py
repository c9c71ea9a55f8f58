"""Runs code on MicroPython's unix port directly, with no board in between."""

import os
import subprocess
import tempfile
from pathlib import Path

from loopid_tools import programs

DEVICE = Path(__file__).resolve().parents[2] / "device"
OLDEST = "1.19.1"


def run(code, path=(DEVICE,), heap=None, version=None, timeout=120):
    """What `code` prints; an exception in it fails the test with its traceback.

    `path` holds the folders to import from, `heap` is in bytes or such as "32K", and `version`
    picks a release other than the current one, such as OLDEST.
    """
    program = programs.install(version) / "micropython" if version else programs.micropython()
    options = ["-X", f"heapsize={heap}"] if heap else []
    folders = [str(Path(folder).absolute()) for folder in path]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "test_script.py")
        script.write_text(code, encoding="utf-8")
        result = subprocess.run(
            [program, *options, script],
            cwd=folder,
            env={**os.environ, "MICROPYPATH": ":".join([*folders, ".frozen"])},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
    assert result.returncode == 0, (
        f"MicroPython ended with status {result.returncode}:\n{result.stdout}{result.stderr}"
    )
    return result.stdout
