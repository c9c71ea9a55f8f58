"""From a model's signals to its rows: refusal, prefilter, decimation and lags."""

from uloopid.kernels.block import copy
from uloopid.kernels.layout import BUSY, CURSOR, OUTPUTS, ROW, WEIGHT, N
from uloopid.kernels.model_layout import (
    BRIDGE,
    DECIMATE,
    GRACE,
    HISTORY_AT,
    INPUTS,
    LARGEST,
    LOAD,
    MASK,
    ONE,
    PHASE,
    SAMPLE_AT,
    SETTLE,
    SLOTS,
    SMOOTHING,
    STEPS_AT,
    STEPS_END,
    SUBTRACT,
    THETA_AT,
    WAIT,
)
from uloopid.kernels.rows import finish, load_signal, residual

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Signal

# What became of a sample.
REFUSED = 0
STORED = 1
ROW_READY = 2


def take_sample(g: "Floats", c: "Ints", f: "Floats", u: "Signal", y: "Signal") -> int:
    """Add a tick to the history, and hand any row that it completes to the estimator's `f`."""
    inputs = c[INPUTS]
    signals = inputs + c[OUTPUTS]
    given = c[SAMPLE_AT]
    if c[BUSY] != 0 or not (
        load_signal(g, given, inputs, u) and load_signal(g, given + inputs, c[OUTPUTS], y)
    ):
        return REFUSED
    c[BUSY] = 1

    good = True
    for i in range(given, given + signals):
        if abs(g[i]) < g[LARGEST]:
            g[i + signals] = g[i]
        else:
            good = False
    if good:
        if c[GRACE] == 0:
            c[WAIT] = c[SETTLE]
            c[PHASE] = 0
            copy(g, given, g, given + 2 * signals, signals)
            copy(g, given, g, given + 3 * signals, signals)
        c[GRACE] = c[BRIDGE] + 1
    elif c[GRACE] > 0:
        c[GRACE] -= 1

    if remember(g, c):
        if c[WAIT] > 0:
            c[WAIT] -= 1
        elif good:
            build_row(g, c, c[CURSOR])
            copy(g, ROW, f, ROW, c[N] + c[OUTPUTS])
            f[WEIGHT] = 1.0
            return ROW_READY
    return STORED if finish(c, good) else REFUSED


def remember(g: "Floats", c: "Ints") -> bool:
    """Filter the last good samples into the history. True at the end of a block.

    A block keeps its first y and its mean u, just as a tick has the y measured at its start and
    the u applied throughout.
    """
    inputs = c[INPUTS]
    signals = inputs + c[OUTPUTS]
    phase = c[PHASE]
    if phase == 0:
        c[CURSOR] = (c[CURSOR] - 1) & c[MASK]
    smoothing = g[SMOOTHING]
    for channel in range(signals):
        at = c[SAMPLE_AT] + signals + channel
        value = g[at]
        if smoothing < 1.0:
            for _ in range(2):
                at += signals
                value = g[at] + smoothing * (value - g[at])
                g[at] = value
        slot = newest(c, channel, c[CURSOR])
        if phase == 0:
            g[slot] = value
            if channel >= inputs:
                g[newest(c, channel + c[OUTPUTS], c[CURSOR])] = 0.0
        elif channel < inputs:
            g[slot] += (value - g[slot]) / float(phase + 1)
    phase += 1
    c[PHASE] = phase if phase < c[DECIMATE] else 0
    return c[PHASE] == 0


def newest(c: "Ints", channel: int, head: int) -> int:
    return c[HISTORY_AT] + ((head + c[SLOTS + channel]) & c[MASK])


def build_row(g: "Floats", c: "Ints", head: int) -> None:
    history = c[HISTORY_AT]
    mask = c[MASK]
    column = ROW - 1
    for step in range(c[STEPS_AT], c[STEPS_END], 2):
        operation = c[step]
        sample = g[history + ((head + c[step + 1]) & mask)]
        if operation <= ONE:
            column += 1
            g[column] = sample if operation == LOAD else 1.0
        elif operation == SUBTRACT:
            g[column] -= sample
        else:
            g[column] *= sample


def predict(g: "Floats", c: "Ints", u: "Signal") -> bool:
    """Leave the published model's next outputs in place of the row's."""
    inputs = c[INPUTS]
    given = c[SAMPLE_AT]
    if c[BUSY] != 0 or not load_signal(g, given, inputs, u):
        return False
    # Each channel has a spare slot for this. With a next y of 0, the error is minus the prediction.
    head = c[CURSOR] - 1
    for channel in range(inputs + c[OUTPUTS]):
        g[newest(c, channel, head)] = g[given + channel] if channel < inputs else 0.0
    build_row(g, c, head)
    for output in range(c[OUTPUTS]):
        g[ROW + c[N] + output] = 0.0 - residual(g, ROW, c[N], output, g, c[THETA_AT])
    return True
