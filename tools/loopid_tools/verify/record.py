"""A user's own record as a vector, so that it runs as the golden ones do."""

from typing import Any

import numpy as np

from loopid_golden.runner import flat
from loopid_tools.board import Board
from loopid_tools.errors import CommandError
from loopid_tools.fit.columns import Signals
from loopid_tools.verify import limits, reference
from loopid_tools.verify.suite import report
from loopid_tools.verify.targets import BoardTarget
from loopid_tools.verify.vector import Vector

COMPARED = "m.a,m.b"
MOST_CHECKS = 100
LIMIT = limits.ADC_CENTRED
SOUND = 0.1  # the share of the limit that the data's own rounding may take
ROWS_TO_SETTLE = 5  # for each parameter: the first estimates are wild, and leave their rounding


def record_vector(signals: Signals, na: int, nb: int, delay: int, **settings: Any) -> Vector:
    """The record through ARX: a and b on evenly spread rows, and the flags on all."""
    gaps = signals.record.starts[1:]
    # A refused tick keeps the lags from reaching across a gap.
    u, y = (np.insert(each, gaps, np.nan, axis=0) for each in (signals.u, signals.y))
    inputs, outputs = len(signals.inputs), len(signals.outputs)
    if inputs * outputs > 1:
        settings |= {"inputs": inputs, "outputs": outputs}
    try:
        vector = Vector((u, y), "ARX", na, nb, delay, **settings)
    except ValueError as error:
        raise CommandError(str(error)) from None

    spread = range(len(y) - 1, -1, -len(y) // MOST_CHECKS)
    settled = [row for row in spread if _settled(vector.host, row)]
    sound = vector.insensitive(COMPARED, SOUND * LIMIT, settled)
    if not vector.check(COMPARED, LIMIT, at=sound, anywhere=True).checks[COMPARED]:
        raise CommandError(
            f"no row of this log determines a model with na={na}, nb={nb} and delay={delay} in "
            "float32, so there is nothing to compare. It needs more rows, an input that changes, "
            "or lower orders"
        )
    return vector.counters()


def verify_record(board: Board, name: str, vector: Vector) -> bool:
    """Replay a record on a board, and print the last model of each side."""
    target = BoardTarget(board)
    if not report(target, {name: vector.encode()}):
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


def _settled(host: reference.Model, row: int) -> bool:
    host.row = row
    early = row < ROWS_TO_SETTLE * host.run.theta.shape[1] * host.decimate
    return bool(host.ready or (host.run.determined[row] and not early))
