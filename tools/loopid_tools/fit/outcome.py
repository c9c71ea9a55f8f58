"""From the command's options to everything that it reports."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from loopid.identify.equations import Settings
from loopid.identify.findings import Findings
from loopid.identify.procedure import identify
from loopid.identify.record import Record, activity
from loopid.identify.verdict import Verdict, judge
from loopid.logs.log import excerpt
from loopid_tools.errors import CommandError
from loopid_tools.fit.columns import Signals, read_signals
from loopid_tools.fit.gains import Gains, suggest

MOST_SIGNALS = 16
# Squares of anything larger or smaller leave the range of floats.
LARGEST = 1e50


@dataclass(frozen=True)
class Outcome:
    log: Path
    signals: Signals
    found: Findings
    verdict: Verdict
    pid: Gains | None
    no_pid: str
    """Why there is none."""
    notes: list[str]

    @property
    def horizon(self) -> float:
        """How far ahead the forecast is."""
        return self.found.forecast.samples * self.found.record.dt

    @property
    def time_unit(self) -> str:
        return "s" if self.signals.timed else "rows"


def fit_log(args: argparse.Namespace, progress: Callable[[str], None]) -> Outcome:
    progress("reading the log")
    signals = read_signals(args.log, args)
    notes = list(signals.notes)
    unit = "s" if signals.timed else "rows"
    try:
        settings = _settings(args, signals)
        record = _with_history(signals, args.input_before, notes)
        _require_movement(record, signals)
        found = identify(record, settings, signals.setpoint, progress)
    except ValueError as error:
        raise CommandError("\n  ".join([f"{args.log}: {error}", *notes])) from None
    if found.spikes:
        notes.append(
            f"replaced {found.spikes} isolated spike(s) in the output by their neighbours' median"
        )
    if found.loop.feedback:
        notes.append("the input follows the output, so the log was taken under feedback")
    if found.method == "oe" and settings == Settings() and len(signals.inputs) == 1:
        notes.append(
            "this difference equation predicts rows that it has not seen clearly better than the "
            "process model does; --method process gives that one"
        )
    if found.decimate > 1:
        notes.append(
            f"decimated by {found.decimate}: the model takes a sample every "
            f"{found.record.dt:.4g} {unit}, and its orders and delay count those"
        )
    if not found.model.converged:
        notes.append("extended least squares did not settle; try a lower --nc")
    verdict = judge(found, unit)
    try:
        return Outcome(args.log, signals, found, verdict, suggest(found, verdict), "", notes)
    except ValueError as reason:
        return Outcome(args.log, signals, found, verdict, None, str(reason), notes)


def _settings(args: argparse.Namespace, signals: Signals) -> Settings:
    if max(len(signals.inputs), len(signals.outputs)) > MOST_SIGNALS:
        raise ValueError(f"a model has at most {MOST_SIGNALS} inputs and as many outputs")
    if args.method in ("oe", "narmax") and len(signals.outputs) > 1:
        raise ValueError(f"--method {args.method} takes one output; fit each alone")
    if args.method == "process":
        if len(signals.inputs) > 1 or len(signals.outputs) > 1:
            raise ValueError("--method process takes one input and one output")
        for option in "na", "nb", "delay", "decimate":
            if getattr(args, option) is not None:
                raise ValueError(f"--method process takes no --{option}")
    method = args.method
    if method == "auto" and (args.degree or args.nc):
        method = "narmax" if args.degree else "armax"
    if (args.degree and method != "narmax") or (args.nc and method not in ("armax", "narmax")):
        raise ValueError(f"--method {method} takes no {'--degree' if args.degree else '--nc'}")
    delays = _per_input("--delay", args.delay, signals)
    return Settings(method, args.na, args.nb, args.nc, delays, args.degree, args.decimate)


def _per_input(option: str, values: tuple | None, signals: Signals) -> tuple[Any, ...] | None:
    inputs = len(signals.inputs)
    if values and len(values) not in (1, inputs):
        raise ValueError(
            f"{option} has {len(values)} values, and the model {inputs} "
            f"input{'s' * (inputs > 1)}; a comma separates values"
        )
    return values * (inputs // len(values)) if values else None


def _with_history(signals: Signals, before: tuple[float, ...] | None, notes: list[str]) -> Record:
    record = signals.record
    if (levels := _per_input("--input-before", before, signals)) is None:
        return record
    notes.append(
        f"took the plant to be at rest before the log, with the input at "
        f"{', '.join(f'{u:g}' for u in levels)}"
    )
    return record.after_rest(np.array(levels))


def _require_movement(record: Record, signals: Signals) -> None:
    for name, values in zip(
        signals.inputs + signals.outputs, [*record.u.T, *record.y.T], strict=True
    ):
        if np.abs(values).max() > LARGEST or 0 < np.ptp(values) < 1 / LARGEST:
            raise ValueError(f"{excerpt(name)} needs rescaling to within 1e-50 to 1e50")
    for j, (name, u) in enumerate(zip(signals.inputs, record.u.T, strict=True)):
        if not activity(record.pair(0, j))[:-1].any():
            advice = (
                "--input-before must differ from that"
                if record.at_rest
                else "if the log starts with the step, give the earlier value with --input-before"
            )
            raise ValueError(
                f"the input {excerpt(name)} never changes (it is {u[0]:g}), so the log cannot "
                f"show its effect; {advice}"
            )
    for name, y in zip(signals.outputs, record.y.T, strict=True):
        if not np.ptp(y):
            raise ValueError(f"the output {excerpt(name)} never changes (it is {y[0]:g})")
