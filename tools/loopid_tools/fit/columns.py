"""The options that pick signals out of a log, shared by `fit` and `verify --log`."""

import argparse
import math
import os
from dataclasses import dataclass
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
    has_setpoint: bool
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
    form.add_argument("--sheet", metavar="NAME", help="the worksheet of an .xlsx file")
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
    from loopid.identify.sampling import evenly_sampled
    from loopid.logs.reader import MONITOR_TIME
    from loopid_tools.fit.roles import assign

    roles = assign(log, args.time, args.input, args.output)
    time, timed, time_notes = _time(log, roles, args)
    stamped = roles.time is not None and log.names[roles.time] == MONITOR_TIME and not args.dt
    u, y = log.values[:, roles.inputs], log.values[:, roles.outputs]
    record, sampling_notes = evenly_sampled(time, u, y, "s" if timed else "rows", stamped)
    return Signals(
        record,
        len(log),
        timed,
        [log.names[i] for i in roles.inputs],
        [log.names[i] for i in roles.outputs],
        [log.units[i] for i in roles.inputs],
        [log.units[i] for i in roles.outputs],
        roles.has_setpoint,
        [*remarks, *time_notes, *sampling_notes],
    )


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
