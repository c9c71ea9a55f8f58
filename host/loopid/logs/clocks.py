"""Which columns of a log tell the time, or count its rows."""

import numpy as np

from loopid.logs.log import MONITOR_TIME, Floats, Log
from loopid.logs.units import CLOCK, DATE, SHORT_CLOCK, seconds_in, words_of

TIME = {"time", "timestamp", "stamp", "datetime", "elapsed", "uptime", "epoch", "tps", "zeit"}
# "T" may be a temperature and "ticks" an encoder's, so these must also advance steadily.
MAYBE_TIME = {"t", "temps", "ticks", "tick"}
ROW_NUMBER = {
    *("index", "idx", "i", "k", "n", "no", "nr", "row", "sample", "samples", "step", "tick"),
    *("count", "counter", "seq", "iteration", "loop", "frame", "unnamed"),
}
# A clock may wrap or restart, on fewer than this share of the rows.
SETBACKS = 0.1
# Its pace, over single rows or over tenths of the log, varies by less than this factor.
STEADY = 3
# A staircase advances on fewer than this share of the rows, and a coarse clock on more.
STAIRS = 0.2


def clocks(log: Log, columns: list[int], signals: list[int]) -> list[int]:
    """Those of these columns that are clocks or counters, the best first.

    `signals` are named as something else, so that it takes more than their place to be one.
    """
    counters = [i for i in columns if counts_rows(log, i)]
    # A board prints its time first, or next after a count.
    leading = [i for i in columns if i not in counters and log.names[i] != MONITOR_TIME][:1]
    timers = [i for i in columns if i not in counters and is_called_clock(log, i)]
    # Beside a count or a stamp, a rising column that is one of only two is more likely a signal.
    spare = len(columns) - len(counters) - len(timers) > 2 or not counters + timers
    if spare:
        timers += [i for i in leading if i not in timers + signals and advances_steadily(log, i)]

    def rank(i: int) -> tuple[bool, ...]:
        """The board's own time beats a wall clock, which beats a monitor's, and a bare date."""
        unit, wall = log.units[i], log.units[i] in (CLOCK, SHORT_CLOCK)
        return unit == DATE, log.names[i] == MONITOR_TIME, not is_called_clock(log, i), wall

    return sorted(timers, key=rank) + counters


def counts_rows(log: Log, column: int) -> bool:
    words = set(words_of(log.names[column]))
    named = words & ROW_NUMBER or (column == 0 and log.names[0] == "column 1")
    if not named or words & TIME or log.units[column]:
        return False
    return bool(np.mean(np.abs(_steps(log, column)) == 1) > 0.8) and advances_steadily(log, column)


def advances_steadily(log: Log, column: int) -> bool:
    steps = _steps(log, column)
    if np.mean(steps < 0) > SETBACKS or np.mean(steps > 0) < STAIRS:
        return False
    tenths = [part.mean() for part in np.array_split(steps.clip(0), min(10, len(steps)))]
    paces = np.quantile(steps, [0.1, 0.9]), np.quantile(tenths, [0.1, 0.9])
    return any(fast < STEADY * slow for slow, fast in paces)


def is_called_clock(log: Log, column: int) -> bool:
    unit, words = log.units[column], set(words_of(log.names[column]))
    if unit in (CLOCK, SHORT_CLOCK, DATE):
        return bool(_steps(log, column).any())
    if seconds_in(unit) or words & TIME:
        steps = _steps(log, column)
        return bool(steps.any() and np.mean(steps < 0) < SETBACKS)
    return bool(words & MAYBE_TIME) and advances_steadily(log, column)


def _steps(log: Log, column: int) -> Floats:
    """From row to row, with the usual direction as positive: the newest row may come first."""
    values = log.values[:, column]
    steps = np.diff(values[np.isfinite(values)]) if np.isfinite(values).sum() > 1 else np.zeros(1)
    return -steps if np.sum(steps < 0) > np.sum(steps > 0) else steps
