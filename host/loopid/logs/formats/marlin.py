"""Marlin's temperature reports (M105, M109, M155, M303), as a host's terminal or log shows them.

    2026-01-01 10:00:00,000 - Recv: ok T:21.00 /200.00 B:21.00 /0.00 @:127 B@:0

A letter is a reading and its target; @ is the hotend's power, and B@ and C@ the bed's and the
chamber's. With several hotends there are T0, T1, @0 and @1 too.
"""

import re

import numpy as np

from loopid.logs.cells import Cells
from loopid.logs.convert import convert
from loopid.logs.dates import TIME_OF_DAY
from loopid.logs.formats.reports import NUMBER, OTHER, Reports
from loopid.logs.log import Log, Loop, log_of
from loopid.logs.source import Form, Source

_REPORT = re.compile(rf"\bT0?:{NUMBER}(?: ?/{NUMBER})? ")
_POWER = re.compile(r" @\d?:\d")
_FIELD = re.compile(rf"(?<![\w@])([TBCLPMRS]\d?|[BCL]?@\d?):({NUMBER})(?: ?/({NUMBER}))?")
_STAMP = re.compile(rf"(?<![0-9:]){TIME_OF_DAY}")
_STAMP_LENGTH = 80


def read(source: Source, form: Form) -> Log | None:
    if "@:" not in source.text and "@0:" not in source.text:
        return None
    reports, stamps = Reports(), []
    for number, line in enumerate(source.lines, 1):
        if (report := _REPORT.search(line)) and _POWER.search(line, report.end() - 1):
            fields: dict[str, str] = {}
            for name, value, target in _FIELD.findall(line, report.start()):
                fields |= {name: value, f"{name} target": target} if target else {name: value}
            reports.add(number, fields)
            stamp = _STAMP.search(line, 0, min(report.start(), _STAMP_LENGTH))
            stamps.append(stamp[0] if stamp else "")
    if not reports.lines:
        return None
    columns = reports.columns()
    units = {name: "\u00b0C" for name in columns if "@" not in name}
    if 2 * sum(map(bool, stamps)) > len(stamps):
        every, lines = np.ones(len(stamps), bool), np.array(reports.lines)
        (time,) = convert([Cells.of(stamps)], every, lines, None, form.date_order)
        columns, units["time"] = {"time": time.values} | columns, time.unit
    # T and @ are the active hotend's, which may change.
    powers = sorted((n for n in columns if "@" in n), key=lambda n: (n[0] != "@", n == "@"))
    sensors = [name.replace("@", "T" if name[0] == "@" else "") for name in powers]
    loops = [
        Loop(u, y, f"{y} target") for u, y in zip(powers, sensors, strict=True) if y in columns
    ]
    return log_of(
        columns, units, reports.lines, skipped=source.skipped(OTHER, reports.lines), loops=loops
    )
