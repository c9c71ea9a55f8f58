"""Which column of a log is the input, which the output and which the set-point."""

import re
from dataclasses import dataclass

import numpy as np

from loopid.logs import Log, LogError
from loopid.logs.clocks import advances_steadily, clocks, counts_rows, is_called_clock
from loopid.logs.units import CLOCK, DATE, without_unit, words_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SETPOINT = _words("setpoint sp set target ref reference consigne soll sollwert")
# "speed cmd" is an input, though "heater temp" is a temperature.
COMMAND = _words("pwm duty command cmd commande")
INPUT = COMMAND | _words("u input in vin heater power drive control throttle")
# These are the input only where no column has a plainer name.
MAYBE_INPUT = _words("q op mv switch relay motor pump valve torque voltage volts")
MEASURED = _words(
    "y pv measured measurement temp temperature rpm speed velocity vel position pos encoder angle "
    "gyro level pressure flow adc"
)
MAYBE_MEASURED = _words("t sensor")
# A plant's output is the measurement, but a controller's is the plant's input.
OUTPUT = _words("output out vout")
ROLE_WORDS = SETPOINT | INPUT | MAYBE_INPUT | MEASURED | MAYBE_MEASURED | OUTPUT | {"r"}
NONE = "none"
SPARSE = 0.25  # a column with numbers on no more than this share of the rows is not a signal


@dataclass(frozen=True)
class Roles:
    """Positions of columns, from 0."""

    time: int | None
    counts_rows: bool
    """The time column only numbers the samples."""
    inputs: list[int]
    outputs: list[int]
    setpoint: int | None
    notes: list[str]


def assign(
    log: Log, time: str | None, inputs: list[str], outputs: list[str], setpoint: str | None
) -> Roles:
    """Take the columns that the user named, and find the others or ask for them."""
    u, y = _named(log, inputs), _named(log, outputs)
    target = _optional(log, setpoint, None)
    filled = np.isfinite(log.values).mean(axis=0)
    sparse = np.flatnonzero(filled <= SPARSE * filled.max()).tolist()
    free = [i for i in range(len(log.names)) if i not in [*sparse, *u, *y, target]]
    timers = clocks(log, free, _signals(log, free), needed=(not u) + (not y))
    clock = _optional(log, time, timers[0] if timers else None)
    free = [i for i in free if i not in [clock, *timers] and log.units[i] not in (CLOCK, DATE)]

    notes: list[str] = []
    if found := _known_loop(log, u, y, notes):
        u, y, targets = found
    else:
        targets = _called(log, free, SETPOINT) + _exactly(log, free, "r")
        if len(free) - len(targets) < (not u) + (not y):
            targets = []
        free = [i for i in free if i not in targets]
        if len(free) < (not u) + (not y):
            raise LogError(_too_few_columns(log, clock, sparse))
        u, y = (u, y) if u and y else _guess(log, free, u, y, bool(targets))
        targets = _partners(log, targets, y)
    target = _optional(log, setpoint, targets[0] if len(targets) == len(y) == 1 else None)
    for i in u + y + ([] if target is None else [target]):
        if not filled[i]:
            raise LogError(f"column {log.listing([i])} holds no numbers")
        if [clock, target, *u, *y].count(i) > 1:
            raise LogError(f"column {log.listing([i])} is chosen twice")
    return Roles(clock, clock is not None and counts_rows(log, clock), u, y, target, notes)


def _optional(log: Log, wanted: str | None, default: int | None) -> int | None:
    if wanted is None:
        return default
    return None if wanted.casefold() == NONE else log.index(wanted)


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


def _signals(log: Log, columns: list[int]) -> list[int]:
    """Those that their names, their units or the format show to be no clock."""
    known = {loop.output for loop in log.loops}
    warm = [i for i in columns if re.fullmatch(r"T\d|\u00b0.|C", log.units[i] or log.names[i])]
    named = _called(log, columns, SETPOINT | INPUT | MAYBE_INPUT | MEASURED)
    return [i for i in columns if i in warm + named or log.names[i] in known]


def _too_few_columns(log: Log, clock: int | None, sparse: list[int]) -> str:
    message = f"a model needs an input and an output, but it has only {log.listing()}"
    if sparse:
        message += f", with few numbers or none in {log.listing(sparse)}"
    if clock is not None and not is_called_clock(log, clock):
        message += f". Column {clock + 1} advances like a clock; if it is a ramp, give --input"
    return message


def _known_loop(
    log: Log, u: list[int], y: list[int], notes: list[str]
) -> tuple[list[int], list[int], list[int]] | None:
    """Input, output and set-point of the format's first plant that agrees with the user."""

    def place(name: str | None) -> list[int]:
        found = [log.names.index(name)] if name in log.names else []
        return [i for i in found if np.isfinite(log.values[:, i]).any()]

    loops = [(place(loop.input), place(loop.output), place(loop.setpoint)) for loop in log.loops]
    loops = [(a, b, r) for a, b, r in loops if a and b and u in ([], a) and y in ([], b)]
    if not loops:
        return None
    driven = [loop for loop in loops if _moves(log, loop[0][0])]
    if others := [loop[1][0] for loop in driven[1:]]:
        notes.append(f"--output can also be {log.listing(others)}")
    return (driven or [loop for loop in loops if _is_on(log, loop[0][0])] or loops)[0]


def _name(log: Log, column: int) -> list[str]:
    return words_of(without_unit(log.names[column]))


def _called(
    log: Log, columns: list[int], words: frozenset[str], unless: frozenset[str] = frozenset()
) -> list[int]:
    names = {i: _name(log, i) for i in columns}
    return [i for i, name in names.items() if words.intersection(name) and unless.isdisjoint(name)]


def _exactly(log: Log, columns: list[int], word: str) -> list[int]:
    return [i for i in columns if _name(log, i) == [word]]


def _moves(log: Log, column: int) -> bool:
    values = log.values[:, column]
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


def _is_on(log: Log, column: int) -> bool:
    return bool(np.any(np.abs(log.values[:, column]) > 0))


def _partners(log: Log, columns: list[int], others: list[int]) -> list[int]:
    """Of several, those named like the others: T1 goes with Q1, and left_rpm with left_pwm."""
    tags = [set(_name(log, i)) - ROLE_WORDS for i in others]
    alike = [i for i in columns if (tag := set(_name(log, i)) - ROLE_WORDS) and tag in tags]
    return alike or columns


def _battery(log: Log, columns: list[int]) -> list[int]:
    """A current that comes and goes, and a voltage that stays up."""
    pair = _exactly(log, columns, "current") + _exactly(log, columns, "voltage")
    sizes = np.abs(log.values[:, pair])
    stays_up = 2 * np.fmin.reduce(sizes) > np.fmax.reduce(sizes)
    return pair if stays_up.tolist() == [False, True] else []


def _guess(
    log: Log, free: list[int], u: list[int], y: list[int], has_setpoint: bool
) -> tuple[list[int], list[int]]:
    def only(columns: list[int]) -> list[int]:
        live = [i for i in columns if _moves(log, i)] or [i for i in columns if _is_on(log, i)]
        return (live or columns) if len(live or columns) == 1 else []

    if (
        has_setpoint
        and _exactly(log, free, "input")
        and _exactly(log, free, "output")
        and not u + y
    ):
        raise LogError(
            "beside a set-point, 'input' and 'output' may be the controller's or the plant's: "
            f"name the plant's with --input and --output. The columns are {log.listing()}"
        )
    measured = _called(log, free, MEASURED, COMMAND) or _called(log, free, MAYBE_MEASURED, INPUT)
    battery = [] if measured or _called(log, free, COMMAND) else _battery(log, free + u + y)
    if battery and u in ([], battery[:1]) and y in ([], battery[1:]):
        return battery[:1], battery[1:]
    others = [i for i in free if i not in measured]
    drives = _called(log, others, INPUT)
    outputs = [i for i in _called(log, others, OUTPUT) if i not in drives]
    if measured or y:
        drives = drives or outputs or _called(log, others, MAYBE_INPUT)
    u = u or only(_exactly(log, free, "u") or _partners(log, drives, y))
    measured = _partners(log, measured, u) or [i for i in outputs if i not in u]
    y = y or only(_exactly(log, free, "y") or measured)

    rest = [i for i in free if i not in u + y]
    if not u:
        # A second clock, or a count of the rows, is no input.
        rest = [i for i in rest if not advances_steadily(log, i) or (not y and i == rest[-1])]
    if len(rest) > (not u) + (not y):
        rest = [i for i in rest if _moves(log, i)]
    if len(rest) == 2 and not u + y:
        first, second = (len(np.unique(log.values[:, i])) for i in rest)
        # The input comes first, unless the second column is plainly a switch.
        u, y = ([rest[1]], [rest[0]]) if second <= 3 and first > 10 else ([rest[0]], [rest[1]])
    elif len(rest) == 1 and bool(u) != bool(y):
        u, y = u or rest, y or rest
    if u and y:
        return u, y
    options = " and ".join(["--input"] * (not u) + ["--output"] * (not y))
    taken = f" (the {'input' if u else 'output'} would be {log.listing(u + y)})" if u + y else ""
    raise LogError(
        f"choose with {options}, by name or number{taken}. The columns are {log.listing()}"
    )
