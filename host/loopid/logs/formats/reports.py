"""Reports among a firmware's other messages, each with some of the fields, as one table."""

from array import array

import numpy as np

from loopid.logs.log import Floats, check_size

NUMBER = r"-?[0-9]{1,20}(?:\.[0-9]{1,20})?"
OTHER = "other messages"


class Reports:
    def __init__(self) -> None:
        self.lines: list[int] = []
        """Of each report, from 1."""
        self._fields: dict[str, tuple[array, array]] = {}

    def add(self, line: int, fields: dict[str, str]) -> None:
        for name, value in fields.items():
            if name not in self._fields:
                check_size(len(self.lines), len(self._fields) + 1)
                self._fields[name] = array("q"), array("d")
            rows, values = self._fields[name]
            rows.append(len(self.lines))
            values.append(float(value))
        self.lines.append(line)

    def columns(self) -> dict[str, Floats]:
        check_size(len(self.lines), len(self._fields))
        columns = {name: np.full(len(self.lines), np.nan) for name in self._fields}
        for name, (rows, values) in self._fields.items():
            columns[name][rows] = values
        return columns
