"""Runs trials on MicroPython's unix port with compiled kernels, which compute in float32."""

import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from loopid_tools import programs
from loopid_tools.build import build_package
from loopid_tools.errors import CommandError

_PROGRAM = """
import json
import uloopid
from loopid_dev.{module} import {function} as trial
assert uloopid.NATIVE, uloopid.NATIVE_REASON
with open("jobs.json") as file:
    for line in file:
        print(json.dumps(trial(*json.loads(line))))
"""


@functools.cache
def _package() -> dict[str, bytes]:
    return dict(build_package("x64"))


def run_trials(name: str, jobs: Sequence[Sequence[Any]]) -> list[Any]:
    """The results of a function, named from loopid_dev down, for each list of arguments."""
    module, function = name.rsplit(".", 1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for path, content in _package().items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        lines = (json.dumps(job) + "\n" for job in jobs)
        (folder / "jobs.json").write_text("".join(lines), encoding="utf-8")
        program = _PROGRAM.format(module=module, function=function)
        done = subprocess.run(
            [programs.micropython(), "-X", "heapsize=64M", "-c", program],
            cwd=folder,
            env={**os.environ, "MICROPYPATH": f"{folder}:{Path(__file__).parents[1]}"},
            capture_output=True,
            encoding="utf-8",
        )
    if done.returncode:
        raise CommandError(f"a trial failed:\n{done.stdout[-2000:]}{done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def run_seeds(name: str, plant: str, seeds: int, *arguments: Any) -> list[Any]:
    """The same for a physical plant, with each seed from 1."""
    return run_trials(name, [[plant, seed, *arguments] for seed in range(1, seeds + 1)])
