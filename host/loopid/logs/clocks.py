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


def clocks(log: Log, columns: list[int], signals: list[int], needed: int) -> list[int]:
    """Those of these columns that are clocks or counters, the best first.

    `signals` are named as something else, and `needed` of the columns must serve as signals.
    """
    counters = [i for i in columns if counts_rows(log, i)]
    stated = [i for i in columns if i not in counters and is_called_clock(log, i)]
    own = [i for i in stated if log.units[i] not in (CLOCK, SHORT_CLOCK, DATE)]
    walls = sorted(
        set(stated) - set(own),
        key=lambda i: (log.units[i] == DATE, log.names[i] == MONITOR_TIME, i),
    )
    rest = [i for i in columns if i not in counters + stated]
    # A column with no such name is the time only for want of a better, and if it can be spared.
    if not own and (len(rest) > needed or not counters + walls):
        hinted = [i for i in rest if _words(log, i) & MAYBE_TIME]
        # A board prints its time first, or next after a count.
        leading = [i for i in rest[:1] if i <= len(counters + walls)]
        own = [i for i in hinted + leading if i not in signals and advances_steadily(log, i)][:1]
    # The board's own time beats a wall clock, which beats a monitor's, and a bare date.
    return own + walls + counters


def counts_rows(log: Log, column: int) -> bool:
    words = _words(log, column)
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
    return any(fast / STEADY < slow for slow, fast in paces)


def is_called_clock(log: Log, column: int) -> bool:
    unit = log.units[column]
    if unit in (CLOCK, SHORT_CLOCK, DATE):
        return bool(_steps(log, column).any())
    if seconds_in(unit) or _words(log, column) & TIME:
        steps = _steps(log, column)
        return bool(steps.any() and np.mean(steps < 0) < SETBACKS)
    return False


def _words(log: Log, column: int) -> set[str]:
    return set(words_of(log.names[column]))


def _steps(log: Log, column: int) -> Floats:
    """From row to row, with the usual direction as positive: the newest row may come first."""
    values = log.values[:, column]
    steps = np.diff(values[np.isfinite(values)]) if np.isfinite(values).sum() > 1 else np.zeros(1)
    return -steps if np.sum(steps < 0) > np.sum(steps > 0) else steps
