"""Home Assistant's history download: a line for each change of state, entity after entity.

The columns are entity_id, state and last_changed, then attributes of any thermostats.
"""

import re
from collections import defaultdict

import numpy as np

from loopid.logs import delimited
from loopid.logs.cells import Cells
from loopid.logs.convert import convert
from loopid.logs.log import MAX_LINE_LENGTH, Log, LogError, Loop, Skipped, check_size, log_of
from loopid.logs.source import Form, Source
from loopid.logs.units import CLOCK

_HEADER = re.compile(r'"?entity_id"?([,;\t])"?state"?\1"?last_changed"?(?:\1|\n)')
# What a thermostat is doing, as a drive.
ACTIONS = {"heating": "1", "preheating": "1", "idle": "0", "off": "0", "fan": "0", "cooling": "-1"}


def read(source: Source, form: Form) -> Log | None:
    if not (header := _HEADER.match(source.text)):
        return None
    numbers = [n for n, line in enumerate(source.lines, 1) if 0 < len(line) <= MAX_LINE_LENGTH]
    lines, text = np.array(numbers[1:]), [source.lines[n - 1] for n in numbers[1:]]
    names = delimited.split_line(source.lines[0][:MAX_LINE_LENGTH], header[1])
    check_size(len(text), len(names))
    cells = dict(zip(names, delimited.split(text, header[1], len(names)).columns, strict=True))
    cells["hvac_action"] = [ACTIONS.get(action, "") for action in cells.get("hvac_action", [])]
    fields = [name for name in names if name not in ("entity_id", "last_changed")]
    every = np.ones(len(text), bool)
    (stamps,) = convert([Cells.of(cells["last_changed"])], every, lines, None, form.date_order)
    timed = np.isfinite(stamps.values)
    if not timed.any() or stamps.unit != CLOCK:
        raise LogError("this Home Assistant history has no times in last_changed")
    time, first = np.unique(stamps.values[timed], return_index=True)
    entities = defaultdict(list)
    for at in np.flatnonzero(timed).tolist():
        entities[cells["entity_id"][at]].append(at)

    columns = {"time": time}
    for entity, rows in entities.items():
        rows.sort(key=stamps.values.__getitem__)
        latest = np.searchsorted(stamps.values[rows], time, "right")
        own = [Cells.of([cells[field][at] for at in rows]) for field in fields]
        states = convert(own, every[rows], lines[rows], form.decimal, form.date_order)
        for field, column in zip(fields, states, strict=True):
            if np.isfinite(column.values).any() and not column.unit:
                check_size(len(time), len(columns) + 1)
                # A state holds until the next. It is NaN before the first, and if "unavailable".
                name = entity if field == "state" else f"{entity} {field}"
                columns[name] = np.append(np.nan, column.values)[latest]
    loops = [
        Loop(f"{entity} hvac_action", f"{entity} current_temperature", f"{entity} temperature")
        for entity in entities
        if {f"{entity} hvac_action", f"{entity} current_temperature"} <= columns.keys()
    ]
    untimed = lines[~timed]
    skipped = [Skipped("no time", untimed, source.lines[untimed[0] - 1])] if len(untimed) else []
    more = {"skipped": skipped, "loops": loops, "on_change": True}
    return log_of(columns, {"time": CLOCK}, lines[timed][first], **more)
