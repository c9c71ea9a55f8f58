"""A user's own record as a vector, so that it runs as the golden ones do."""

from typing import Any

import numpy as np

from loopid_tools.errors import CommandError
from loopid_tools.fit.columns import Signals
from loopid_tools.golden import limits
from loopid_tools.golden.scenarios import single
from loopid_tools.golden.vector import Vector

MOST_CHECKS = 100


def record_vector(signals: Signals, na: int, nb: int, delay: int, **settings: Any) -> Vector:
    """The record through ARX, checked at evenly spread rows, with the flags checked on all."""
    gaps = signals.record.starts[1:]
    # Both sides get the float32 that a board would have measured. A NaN keeps lags out of a gap.
    u, y = (single(np.insert(signal, gaps, np.nan, axis=0)) for signal in (signals.u, signals.y))
    inputs, outputs = len(signals.inputs), len(signals.outputs)
    if inputs * outputs > 1:
        settings |= {"inputs": inputs, "outputs": outputs}
    try:
        vector = Vector((u, y), "ARX", na, nb, delay, **settings)
    except ValueError as error:
        raise CommandError(str(error)) from None
    return vector.check("m.a,m.b", limits.ADC_CENTRED, every=-(-len(y) // MOST_CHECKS))
