"""Runs trials on MicroPython's unix port with compiled kernels, which compute in float32."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from loopid_tools import programs
from loopid_tools.build import build_package
from loopid_tools.control_benchmark.plants import Case
from loopid_tools.errors import CommandError

_PROGRAM = """
import json
import uloopid
from bench import mishaps, trial
assert uloopid.NATIVE, uloopid.NATIVE_REASON
with open("jobs.json") as file:
    for line in file:
        name, arguments = json.loads(line)
        print(json.dumps((getattr(trial, name, None) or getattr(mishaps, name))(*arguments)))
"""


def run_trials(name: str, cases: list[Case], *arguments: Any) -> list[dict[str, Any]]:
    """The result of the function `name`, in trial.py or mishaps.py, for each case."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for path, content in build_package("x64").items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        shutil.copytree(Path(__file__).parent, folder / "bench")
        jobs = (json.dumps([name, [case, *arguments]]) + "\n" for case in cases)
        (folder / "jobs.json").write_text("".join(jobs), encoding="utf-8")
        done = subprocess.run(
            [programs.micropython(), "-X", "heapsize=16M", "-c", _PROGRAM],
            cwd=folder,
            env={**os.environ, "MICROPYPATH": str(folder)},
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode:
        raise CommandError(f"a trial failed:\n{done.stdout[-2000:]}{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]
