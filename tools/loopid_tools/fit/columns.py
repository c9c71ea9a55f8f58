"""The options that pick signals out of a log, shared by `fit` and `verify --log`."""

import argparse
import math
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from loopid_tools.errors import CommandError

if TYPE_CHECKING:
    from loopid.identify.record import Record
    from loopid.logs import Log
    from loopid.logs.log import Floats
    from loopid_tools.fit.roles import Roles


@dataclass(frozen=True)
class Signals:
    record: "Record"
    """Evenly sampled, with its gaps marked."""
    rows: int
    """In the log, before any resampling."""
    timed: bool
    """`dt` is in seconds; otherwise it is in rows."""
    inputs: list[str]
    outputs: list[str]
    input_units: list[str]
    output_units: list[str]
    setpoint: "Floats | None"
    """(rows,), if the log has one."""
    notes: list[str]
    """What was skipped, assumed or resampled. Show these to the user."""

    @property
    def u(self) -> "Floats":
        """(rows,) for one input, and otherwise (rows, inputs)."""
        return self.record.u[:, 0] if len(self.inputs) == 1 else self.record.u

    @property
    def y(self) -> "Floats":
        return self.record.y[:, 0] if len(self.outputs) == 1 else self.record.y

    @property
    def dt(self) -> float:
        return self.record.dt


def add_column_arguments(parser: argparse.ArgumentParser) -> None:
    columns = parser.add_argument_group("columns (C is a name, or a number from 1)")
    for name, job in (("--input", "what drives the plant"), ("--output", "what is measured")):
        columns.add_argument(
            name, action="append", default=[], metavar="C", help=f"{job}; repeat for several"
        )
    columns.add_argument("--setpoint", metavar="C", help="a controller's set-point, or 'none'")
    columns.add_argument("--time", metavar="C", help="the time column, or 'none' to count rows")
    columns.add_argument(
        "--time-unit", choices=["ns", "us", "ms", "s", "min", "h", "day"], help="that column's unit"
    )
    columns.add_argument(
        "--dt", type=_seconds, metavar="SECONDS", help="time between rows, in place of a column"
    )
    form = parser.add_argument_group("the file's form (needed only when a message asks)")
    form.add_argument("--separator", choices=["comma", "semicolon", "tab", "bar", "space"])
    form.add_argument("--decimal", choices=["point", "comma"])
    form.add_argument("--date-order", choices=["dmy", "mdy"])
    form.add_argument("--sheet", metavar="NAME", help="a worksheet, or a variable among arrays")
    form.add_argument(
        "--lines", type=_span, default=(None, None), metavar="FIRST:LAST", help="read only these"
    )


def read_signals(path: str | os.PathLike[str], args: argparse.Namespace) -> Signals:
    """The chosen columns of a log, evenly sampled. Raises CommandError."""
    # Imported here, so that --help and commands that read no log do not wait for them.
    from loopid.errors import UndeterminedError
    from loopid.logs import LogError, read_log

    form = ("separator", "decimal", "date_order", "sheet", "lines")
    try:
        log = read_log(path, **{name: getattr(args, name) for name in form})
    except LogError as error:
        raise CommandError(str(error)) from None
    remarks = [*map(str, log.skipped), *log.notes]
    try:
        return _signals(log, args, remarks)
    except (LogError, UndeterminedError) as error:
        raise CommandError("\n  ".join([f"{os.fspath(path)}: {error}", *remarks])) from None


def _signals(log: "Log", args: argparse.Namespace, remarks: list[str]) -> Signals:
    import numpy as np

    from loopid.identify.record import join
    from loopid.logs.log import MONITOR_TIME
    from loopid.logs.sampling import evenly_sampled, from_changes
    from loopid_tools.fit.roles import assign

    roles = assign(log, args.time, args.input, args.output, args.setpoint)
    time, timed, time_notes = _time(log, roles, args)
    y, fault_notes = _readings(log, roles.outputs)
    # The set-point is held as an input is, so it travels as one.
    held = log.values[:, roles.inputs]
    if roles.setpoint is not None:
        held = np.column_stack([held, _filled(log.values[:, roles.setpoint])])
    by_clock = roles.time is not None and not args.dt
    if log.on_change and by_clock:
        sampled = from_changes(time, held, y)
    else:
        stamped = by_clock and log.names[roles.time or 0] == MONITOR_TIME
        sampled = evenly_sampled(time, held, y, "s" if timed else "rows", stamped)
    record = join(sampled.stretches, sampled.dt)
    return Signals(
        replace(record, u=record.u[:, : len(roles.inputs)]),
        len(log),
        timed,
        [log.names[i] for i in roles.inputs],
        [log.names[i] for i in roles.outputs],
        [log.units[i] for i in roles.inputs],
        [log.units[i] for i in roles.outputs],
        None if roles.setpoint is None else record.u[:, -1],
        [*remarks, *roles.notes, *time_notes, *fault_notes, *sampled.notes],
    )


def _readings(log: "Log", outputs: list[int]) -> tuple["Floats", list[str]]:
    """These columns, with NaN for a sensor's fault codes."""
    from loopid.logs.faults import fault_codes
    from loopid.logs.log import excerpt, list_lines

    y, notes = log.values[:, outputs], []
    for column, readings in zip(outputs, y.T, strict=True):
        if (faults := fault_codes(readings)).any():
            notes.append(
                f"{excerpt(log.names[column])} leaps to {readings[faults][0]:g}, a sensor's code "
                f"for a fault, on {list_lines(log.lines[faults])}"
            )
            readings[faults] = math.nan
    return y, notes


def _filled(setpoint: "Floats") -> "Floats":
    """Where a row has none, the last one before it; at the start, the first."""
    import numpy as np

    known = np.isfinite(setpoint)
    return setpoint[np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))]


def _time(log: "Log", roles: "Roles", args: argparse.Namespace) -> tuple["Floats", bool, list[str]]:
    """Each row's time, whether that is in seconds, and what was assumed."""
    import numpy as np

    from loopid.logs import time_base

    if roles.time is None or (args.dt and not roles.counts_rows):
        # A damaged line was a sample too.
        rows = np.arange(len(log)) + np.searchsorted(log.damaged, log.lines)
        return (rows - rows[0]) * (args.dt or 1.0), bool(args.dt), []
    if roles.counts_rows and not args.time_unit:
        base = time_base(log, roles.time + 1, "s")
        return base.seconds * (args.dt or 1.0), bool(args.dt), base.notes
    base = time_base(log, roles.time + 1, args.time_unit)
    return base.seconds, True, base.notes


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def _span(text: str) -> tuple[int | None, int | None]:
    first, colon, last = text.partition(":")
    if not colon or not (first + last).isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not like 10:500, 10: or :500")
    return int(first) if first else None, int(last) if last else None
