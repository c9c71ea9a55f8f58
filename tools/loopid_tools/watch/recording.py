"""A recording: one CSV row for each tick received. docs/watch.md gives the columns."""

import csv
import io
import os
from itertools import count
from pathlib import Path
from typing import BinaryIO

import numpy as np

from loopid_tools.watch.decoder import Sample, Status
from loopid_tools.watch.quantities import quantities

FIRST_LINE = "# loopid recording 1"
SIGNALS = ("time", "setpoint", "u", "y", "state")
_FORMULA_STARTS = ("=", "+", "-", "@")


def create_new(path: Path) -> BinaryIO:
    """Opens `path`, or else NAME-2.SUFFIX and so on: never a file that exists."""
    for number in count(1):
        try:
            return (path.with_stem(f"{path.stem}-{number}") if number > 1 else path).open("xb")
        except FileExistsError:
            continue
    raise AssertionError


class Recording:
    """The rows of one run of the board's program, each with the latest status."""

    def __init__(self, path: Path, status: Status) -> None:
        self._file = create_new(path)
        self.path = Path(self._file.name)
        self.period_us = status.period_us
        self.rows = 0
        self._columns = list(quantities(status))
        self._file.write(self._heading())
        self.set_status(status)

    def set_status(self, status: Status) -> None:
        values = quantities(status)
        if added := [name for name in values if name not in self._columns]:
            self._add_columns(added)
        state = status.state.strip()
        if state.startswith(_FORMULA_STARTS):
            state = "'" + state  # or a spreadsheet would run it
        cells = [_number(values[name]) if name in values else "" for name in self._columns]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerow([state, *cells])
        self._status_cells = text.getvalue()

    def write(self, tick: int, sample: Sample) -> None:
        seconds, us = divmod(tick * self.period_us, 1_000_000)
        time = f"{seconds}.{us:06}".rstrip("0").rstrip(".")
        cells = [time, *map(_number, (sample.setpoint, sample.u, sample.y)), self._status_cells]
        self._file.write(",".join(cells).encode())
        self.rows += 1

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def _heading(self) -> bytes:
        return f"{FIRST_LINE}\n{','.join([*SIGNALS, *self._columns])}\n".encode()

    def _add_columns(self, names: list[str]) -> None:
        """For a model that appears midway. The old file stays whole until the new one is."""
        self._file.close()
        self._columns += names
        ending = b"," * len(names) + b"\n"
        wider = create_new(self.path.with_name(self.path.name + ".part"))
        try:
            with wider, self.path.open("rb") as old:
                next(old), next(old)
                wider.write(self._heading())
                wider.writelines(row[:-1] + ending for row in old)
            os.replace(wider.name, self.path)
        finally:
            Path(wider.name).unlink(missing_ok=True)
        self._file = self.path.open("ab")


def _number(value: float) -> str:
    """The shortest text that gives back the float32 that the board sent."""
    with np.errstate(over="ignore"):
        return str(np.float32(value)).removesuffix(".0")
