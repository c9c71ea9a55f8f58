"""A user's own record as a vector, so that it runs as the golden ones do."""

import math
from typing import Any

import numpy as np

from loopid import UndeterminedError
from loopid.arguments import Array
from loopid_golden.runner import flat
from loopid_tools.errors import CommandError
from loopid_tools.fit.columns import Signals
from loopid_tools.verify import limits
from loopid_tools.verify.suite import report
from loopid_tools.verify.targets import BoardTarget, LocalTarget
from loopid_tools.verify.vector import Vector

COMPARED = "m.a,m.b"
MOST_CHECKS = 100
LIMIT = limits.ADC_CENTRED
SOUND = 0.1  # the share of the limit that the data's own rounding may take

EFFORT = 20  # lets the board's fit keep up with a log of only a few hundred rows
PLANT_TIMES = 4  # of the step response that are compared
MOST_TICKS = 400  # of it that a board is asked to hold
SHOWN = ("gain", "time_constant", "dead_time", "friction")


def process_vector(signals: Signals) -> Vector | None:
    """The record through ProcessModel, or None, with the reason printed, if the host finds none."""
    try:
        vector = Vector(_ticks(signals), "ProcessModel").first(f"setattr(m,'effort',{EFFORT})")
        vector.host.row = len(vector.host.accepted) - 1
        reason = vector.host.reason
    except UndeterminedError as error:
        reason = str(error)
    if reason:
        print(f"The host finds no process model ({reason}), so ARX is replayed")
    return None if reason else vector


def verify_process(target: BoardTarget, name: str, vector: Vector) -> bool | None:
    """Whether the board's last model agrees with the host's, or None if the board has none."""
    outcome, host = target.run(vector.encode()), vector.host
    if outcome.fault and not outcome.excuse:
        print(f"{name}: FAILED {outcome.fault}")
        return False
    if outcome.excuse or not target.read("m.ready")[0]:
        why = outcome.excuse or "not ready"
        print(f"The board has no process model ({why}), so ARX is replayed")
        return None

    print(f"{name}: {outcome.rows} rows through ProcessModel. Times are in rows.")
    print(f"{'':13} {'board':>12} {'host':>12}")
    found = {part: target.read(f"m.{part}")[0] for part in SHOWN}
    for part, value in found.items():
        print(f"{part:13} {value:12.6g} {getattr(host, part):12.6g}")
    expected = np.array(host.step_response(math.ceil(PLANT_TIMES * host.plant_time)))
    response = np.array(target.read(f"m.step_response({min(len(expected), MOST_TICKS)})"))
    error = _rms(response - expected[: len(response)]) / _rms(expected)
    if len(response) < len(expected) and math.isfinite(host.gain):
        error = max(error, abs(found["gain"] / host.gain - 1))
    agrees = error <= limits.LOGGED_RESPONSE
    verdict = f"(limit {limits.LOGGED_RESPONSE:.0%})  {'ok' if agrees else 'FAILED'}"
    print(f"The step responses differ by {error:.1%} {verdict}")
    return agrees


def arx_vector(signals: Signals, na: int, nb: int, delay: int, **settings: Any) -> Vector:
    """The record through ARX: a and b on evenly spread rows, and the flags on all."""
    u, y = _ticks(signals)
    inputs, outputs = len(signals.inputs), len(signals.outputs)
    if inputs * outputs > 1:
        settings |= {"inputs": inputs, "outputs": outputs}
    try:
        vector = Vector((u, y), "ARX", na, nb, delay, **settings)
    except ValueError as error:
        raise CommandError(str(error)) from None

    spread = range(len(y) - 1, -1, -len(y) // MOST_CHECKS)
    sound = vector.insensitive(COMPARED, SOUND * LIMIT, spread)
    if not vector.check(COMPARED, LIMIT, at=sound).checks[COMPARED]:
        raise CommandError(
            f"no row of this log determines a model with na={na}, nb={nb} and delay={delay} in "
            "float32, so there is nothing to compare. It needs more rows, an input that changes, "
            "or lower orders"
        )
    return vector.counters()


def verify_arx(target: BoardTarget, name: str, vector: Vector) -> bool:
    """Replay a record on a board, and print the last model of each side."""
    encoded = vector.encode()
    if not report(target, {name: encoded}):
        if LocalTarget(single=True).run(encoded).fault:
            print("This computer misses too in float32: the log determines ARX too weakly for that")
        return False
    host = vector.host
    host.row = len(host.accepted) - 1
    state = "held" if host.holding else "ready" if host.ready else "provisional: not ready"
    print(f"a and b were compared on {vector.checks[COMPARED]} rows. The last model ({state}):")
    for part in ("a", "b", "offset"):
        sides = {"board": target.read(f"m.{part}"), "host": flat(getattr(host, part))}
        for side, values in sides.items():
            print(f"{part:>6} {side:5}", *(f"{value:12.6g}" for value in values))
    return True


def _ticks(signals: Signals) -> tuple[Array, Array]:
    """A refused tick keeps the lags from reaching across a gap."""
    gaps = signals.record.starts[1:]
    return np.insert(signals.u, gaps, np.nan, axis=0), np.insert(signals.y, gaps, np.nan, axis=0)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
