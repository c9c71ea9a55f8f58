"""Home Assistant's history download: a line for each change of state, entity after entity.

The columns are entity_id, state and last_changed, then attributes of any thermostats.
"""

from collections import defaultdict

import numpy as np

from loopid.logs import delimited
from loopid.logs.cells import Cells
from loopid.logs.convert import convert
from loopid.logs.header import REACH
from loopid.logs.log import (
    MAX_LINE_LENGTH,
    Log,
    LogError,
    Loop,
    check_size,
    excerpt,
    list_lines,
    log_of,
    plain_name,
)
from loopid.logs.source import Form, Source
from loopid.logs.units import CLOCK

ENTITY, STATE, TIME = "entityid", "state", "lastchanged"
# What a thermostat is doing, as a drive.
ACTIONS = {"heating": "1", "preheating": "1", "idle": "0", "off": "0", "fan": "0", "cooling": "-1"}
THERMOSTAT = ("hvac_action", "current_temperature", "temperature")
ATTRIBUTES = (*THERMOSTAT, "target_temp_low", "target_temp_high", "current_humidity", "humidity")


def read(source: Source, form: Form) -> Log | None:
    if not (header := _header(source)):
        return None
    top, separator, names = header
    below = enumerate(source.lines[top:], top + 1)
    lines = np.array([number for number, line in below if 0 < len(line) <= MAX_LINE_LENGTH], int)
    check_size(len(lines), len(names))
    block = delimited.split([source.lines[n - 1] for n in lines.tolist()], separator, len(names))
    named = zip(names, block.columns, strict=True)
    cells = {name: column for name, column in named if name in (ENTITY, STATE, TIME, *ATTRIBUTES)}
    every = np.ones(len(lines), bool)
    (stamps,) = convert([Cells.of(cells.pop(TIME))], every, lines, None, form.date_order)
    if stamps.unit != CLOCK:
        raise LogError("this Home Assistant history has no times in last_changed")
    timed = np.flatnonzero(np.isfinite(stamps.values))
    time, first = np.unique(stamps.values[timed], return_index=True)
    entities, entity_of = defaultdict(list), cells.pop(ENTITY)
    for at in timed[np.argsort(stamps.values[timed], kind="stable")].tolist():
        entities[entity_of[at].strip()].append(at)
    check_size(len(time), len(entities))
    if THERMOSTAT[0] in cells:
        cells[THERMOSTAT[0]] = [ACTIONS.get(action, "") for action in cells[THERMOSTAT[0]]]

    columns, notes = {"time": time}, []
    for entity, rows in entities.items():
        latest = np.searchsorted(stamps.values[rows], time, "right")
        own = [Cells.of([column[at] for at in rows]) for column in cells.values()]
        states = convert(own, every[rows], lines[rows], form.decimal, form.date_order)
        for field, column in zip(cells, states, strict=True):
            if np.isfinite(column.values).any() and column.unit != CLOCK:
                check_size(len(time), len(columns) + 1)
                # A state holds until the next. It is NaN before the first, and if "unavailable".
                name = entity if field == STATE else f"{entity} {field}"
                columns[name] = np.append(np.nan, column.values)[latest]
                if len(unknown := lines[rows][column.unreadable]):
                    notes.append(f"{excerpt(name)} has no number on {list_lines(unknown)}")
    loops = [Loop(*(f"{entity} {field}" for field in THERMOSTAT)) for entity in entities]
    return log_of(
        columns,
        {"time": CLOCK},
        lines[timed[first]],
        skipped=source.skipped("not a change of state", [top, *lines[timed]]),
        loops=[loop for loop in loops if loop.input in columns],
        notes=notes,
        on_change=True,
    )


def _header(source: Source) -> tuple[int, str, list[str]] | None:
    """Its line, its separator and its names."""
    for number, line in enumerate(source.lines[:REACH], 1):
        for separator in ",;\t":
            names = delimited.split_line(line[:MAX_LINE_LENGTH], separator)
            names = [plain_name(n) if plain_name(n) in (ENTITY, STATE, TIME) else n for n in names]
            if {ENTITY, STATE, TIME} <= set(names):
                return number, separator, names
    return None
