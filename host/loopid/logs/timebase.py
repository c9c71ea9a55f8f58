"""A time column as seconds: its unit, and the wrapping of tick counters and clocks."""

from dataclasses import dataclass

import numpy as np

from loopid.logs.log import Floats, Log, LogError, excerpt
from loopid.logs.units import CLOCK, DATE, SECONDS_IN, SHORT_CLOCK, seconds_in

COUNTER_PERIODS = [2.0**bits for bits in (8, 15, 16, 24, 28, 29, 30, 31, 32)]
CLOCK_PERIODS = [3600.0, 43200.0, 86400.0]
# Across a wrap the step is an ordinary one; across a restart it would be far longer.
LONGEST_STEP_AT_A_WRAP = 10
UNIX_YEARS = (1.3e9, 2.2e9)  # 2011 to 2039
SPREADSHEET_YEARS = (40_000, 52_000)  # the same, in days from 1900
# Steps that only milliseconds explain: too slow for seconds, too fast to print in microseconds.
MILLISECOND_STEPS = (5, 1000)


@dataclass(frozen=True)
class TimeBase:
    seconds: Floats
    """For each row, from the first. NaN where the row has no time; it falls at a restart."""
    notes: list[str]


def time_base(log: Log, column: str | int, unit: str | None = None) -> TimeBase:
    """The time of each row. `unit` overrides what the file says or suggests."""
    index = log.index(column)
    name, stated, ticks = log.names[index], log.units[index], log.values[:, index]
    known = np.flatnonzero(np.isfinite(ticks))
    steps = np.diff(ticks[known])
    if not steps.any():
        raise LogError(f"the time column {excerpt(name)} never advances; choose one with --time")
    forward = steps[steps > 0]
    step = float(np.median(forward if len(forward) else -steps))
    periods = {CLOCK: CLOCK_PERIODS, SHORT_CLOCK: [1440.0, 3600.0]}.get(stated, COUNTER_PERIODS)
    notes = []
    for period in periods:
        wraps = (steps < -period / 2) & (np.abs(steps + period) <= LONGEST_STEP_AT_A_WRAP * step)
        if wraps.any() and len(forward) > wraps.sum():
            steps = steps + period * wraps
            notes.append(f"{excerpt(name)} wraps at {period:,.0f}; it was unwrapped")
    size = 1.0 if stated in (CLOCK, DATE) else seconds_in(unit or stated)
    if size is None:
        # A unit that is stated but not known, such as "frames", must not pass for seconds.
        unit = _calendar_unit(ticks[known[0]], step)
        unit = unit or (None if stated else _evident_unit(ticks[known], steps, step))
        if unit is None:
            raise LogError(
                f"line {log.lines[known[1]]}: {excerpt(name)} advances by {step:g} a row, in no "
                "known unit; give it with --time-unit (us, ms, s, min or h), or give --dt"
            )
        notes.append(f"{excerpt(name)} states no unit; read as {unit} (--time-unit changes that)")
        size = SECONDS_IN[unit]
    seconds = np.full(len(ticks), np.nan)
    seconds[known] = np.concatenate([[0], np.cumsum(steps)]) * size
    return TimeBase(seconds, notes)


def _calendar_unit(first: float, step: float) -> str | None:
    for unit in ("s", "ms", "us", "ns"):
        size = SECONDS_IN[unit]
        # A microsecond counter passes through these values too, but in much larger steps.
        if UNIX_YEARS[0] < first * size < UNIX_YEARS[1] and step * size < 1000:
            return unit
    return "day" if SPREADSHEET_YEARS[0] < first < SPREADSHEET_YEARS[1] and step < 1e-3 else None


def _evident_unit(ticks: Floats, steps: Floats, step: float) -> str | None:
    if step < MILLISECOND_STEPS[0] or np.any(ticks % 1):
        return "s"
    # A free-running counter starts anywhere or jitters; 0, 10, 20 may as well be seconds.
    free_running = ticks[0] > 10 * step or np.mean(steps != step) > 0.02
    return "ms" if free_running and step < MILLISECOND_STEPS[1] else None
