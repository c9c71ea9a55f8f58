"""Which column of a log is the time, which the input and which the output."""

from dataclasses import dataclass

import numpy as np

from loopid.logs import Log, LogError
from loopid.logs.reader import MONITOR_TIME
from loopid.logs.units import CLOCK, DATE, SECONDS_IN, SHORT_CLOCK, without_unit, words_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME = _words("time t timestamp stamp datetime elapsed uptime epoch ticks tick tps temps zeit")
ROW_NUMBER = _words("index idx i k n no nr row sample samples step tick count counter seq")
SETPOINT = _words("setpoint sp set target ref reference r consigne soll sollwert")
INPUT = _words("u input in vin pwm duty heater power drive command cmd commande control throttle")
MEASURED = _words(
    "y pv measured measurement temp temperature rpm speed velocity position pos encoder angle "
    "level pressure flow sensor adc"
)
# A plant's output is the measurement, but a controller's is the plant's input.
OUTPUT = _words("output out vout")
NO_TIME = "none"
SPARSE = 0.25  # a column with numbers on no more than this share of the rows is not a signal


@dataclass(frozen=True)
class Roles:
    """Positions of columns, from 0."""

    time: int | None
    counts_rows: bool
    """The time column only numbers the samples."""
    inputs: list[int]
    outputs: list[int]
    has_setpoint: bool


def assign(log: Log, time: str | None, inputs: list[str], outputs: list[str]) -> Roles:
    """Take the columns that the user named, and find the others or ask for them."""
    u, y = _named(log, inputs), _named(log, outputs)
    filled = np.isfinite(log.values).mean(axis=0)
    sparse = np.flatnonzero(filled <= SPARSE * filled.max()).tolist()
    free = [i for i in range(len(log.names)) if i not in sparse + u + y]
    counters = [i for i in free if _counts_rows(log, i)]
    clocks = sorted((i for i in free if _is_clock(log, i)), key=lambda i: _rank(log, i))
    clocks = [i for i in clocks if i not in counters] + counters
    if time is None:
        clock = clocks[0] if clocks else None
    else:
        clock = None if time.casefold() == NO_TIME else log.index(time)
    free = [i for i in free if i not in [clock, *clocks] and log.units[i] not in (CLOCK, DATE)]
    setpoints = _called(log, free, SETPOINT)
    if len(free) - len(setpoints) < (not u) + (not y):
        setpoints = []
    if not (u and y):
        if len(free) + len(u) + len(y) < 2:
            raise LogError(
                f"a model needs an input and an output, but it has only {log.listing()}"
                + (f", with few numbers or none in {log.listing(sparse)}" if sparse else "")
            )
        u, y = _guess(log, [i for i in free if i not in setpoints], u, y, bool(setpoints))
    for i in u + y:
        if not filled[i]:
            raise LogError(f"column {log.listing([i])} holds no numbers")
        if [clock, *u, *y].count(i) > 1:
            raise LogError(f"column {log.listing([i])} is chosen twice")
    return Roles(clock, clock in counters, u, y, bool(setpoints))


def _named(log: Log, wanted: list[str]) -> list[int]:
    columns = []
    for text in wanted:
        try:
            columns.append(log.index(text))
        except LogError:
            if "," not in text:
                raise
            columns += [log.index(part.strip()) for part in text.split(",")]
    return columns


def _called(log: Log, columns: list[int], words: frozenset[str]) -> list[int]:
    return [i for i in columns if words.intersection(words_of(without_unit(log.names[i])))]


def _steps(log: Log, column: int) -> np.ndarray:
    values = log.values[:, column]
    return np.diff(values[np.isfinite(values)]) if np.isfinite(values).sum() > 1 else np.zeros(1)


def _is_nameless(log: Log, column: int) -> bool:
    return log.names[column] == f"column {column + 1}"


def _counts_rows(log: Log, column: int) -> bool:
    named = _called(log, [column], ROW_NUMBER) or (column == 0 and _is_nameless(log, column))
    return bool(named) and not log.units[column] and np.mean(_steps(log, column) == 1) > 0.8


def _is_clock(log: Log, column: int) -> bool:
    unit, steps = log.units[column], _steps(log, column)
    if unit in (CLOCK, SHORT_CLOCK, DATE):
        return bool(steps.any())
    one_way = steps.any() and max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9
    words = set(words_of(log.names[column]))
    if unit.casefold() in SECONDS_IN or words & TIME - {"t", "temps", "ticks", "tick"}:
        return bool(one_way)
    # "T" may be a temperature and "ticks" an encoder's, so these must also advance steadily.
    low, high = np.quantile(np.abs(steps), [0.1, 0.9])
    first = column == (log.names[0] == MONITOR_TIME) and len(log.names) > column + 2
    return bool((words & TIME or first) and one_way and 0 < high < 3 * low)


def _rank(log: Log, column: int) -> tuple[bool, bool, bool]:
    """The board's own count beats a wall clock, which beats the monitor's stamp and a bare date."""
    unit = log.units[column]
    return unit == DATE, log.names[column] == MONITOR_TIME, unit in (CLOCK, SHORT_CLOCK)


def _guess(
    log: Log, free: list[int], u: list[int], y: list[int], has_setpoint: bool
) -> tuple[list[int], list[int]]:
    def exactly(name: str) -> list[int]:
        return [i for i in free if words_of(without_unit(log.names[i])) == [name]]

    asked_inputs, asked_outputs = u, y
    drives, measured = _called(log, free, INPUT), _called(log, free, MEASURED)
    outputs = [i for i in _called(log, free, OUTPUT) if i not in drives + measured]
    # "heater temp" is a temperature.
    drives = [i for i in drives if i not in measured]
    if has_setpoint and exactly("input") and exactly("output") and not (u or y):
        raise LogError(
            "beside a set-point, 'input' and 'output' may be the controller's or the plant's: "
            f"name the plant's with --input and --output. The columns are {log.listing()}"
        )
    if not u:
        u = exactly("u") or drives or (outputs if measured or y else [])
    if not y:
        y = exactly("y") or measured or [i for i in outputs if i not in u]
    u, y = (
        asked or (found if len(found) == 1 else [])
        for asked, found in ((asked_inputs, u), (asked_outputs, y))
    )
    rest = [i for i in free if i not in u + y]
    if len(rest) > (not u) + (not y):
        rest = [i for i in rest if _steps(log, i).any()]
    if len(rest) == 2 and not (u or y):
        first, second = (len(np.unique(log.values[:, i])) for i in rest)
        # The input comes first, unless the second column is plainly a switch.
        u, y = ([rest[1]], [rest[0]]) if second <= 3 and first > 10 else ([rest[0]], [rest[1]])
    elif len(rest) == 1 and bool(u) != bool(y):
        u, y = u or rest, y or rest
    if u and y:
        return u, y
    options = " and ".join(["--input"] * (not u) + ["--output"] * (not y))
    raise LogError(f"choose with {options}, by name or number. The columns are {log.listing()}")
