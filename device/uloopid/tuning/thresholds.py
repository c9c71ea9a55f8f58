"""Setting up the watch on a closed loop, in the loop's own scales of time and size."""

from uloopid.kernels.pid_layout import HIGH, KI, KP, LOW, OUTPUT
from uloopid.kernels.tuner_layout import (
    AGE,
    BAND,
    BIAS,
    DEPTH,
    ERROR,
    ERROR_SMOOTHING,
    EVERYTHING,
    FLOOR,
    LEAST_RESPONSE,
    LEFT,
    LEVEL,
    NEW_BIAS,
    PROBING,
    QUANTUM,
    RING,
    RING_SIZE,
    SIDE,
    STALLING,
    STALLS,
    STEPPED,
    SWING_BAND,
    TUNER_INTS,
    WATCH,
    WINDOW,
    WINDOW_SETPOINT,
    Y_ORIGIN,
)
from uloopid.tuning.experiment import noise, start_blocks
from uloopid.tuning.identification import block_noise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints
    from uloopid.tuning.fit import Fit, Regression

_PROBE_BLOCKS = 10


def _response_time(f: "Floats", fit: "Fit") -> float:
    """Of the closed loop's slowest part, in ticks."""
    model = fit.model
    feedback = model.leak / abs(model.push) + abs(float(f[KP]))
    return feedback / abs(float(f[KI])) + model.rise_time


def watch_model(f: "Floats", k: "Ints", regression: "Regression", fit: "Fit", swing: float) -> None:
    """Watch everything. `swing` is the size of an oscillation that was not the gains' fault."""
    model = fit.model
    time = _response_time(f, fit)
    block = max(int(4 * time / WINDOW + 0.5), int(model.dead_time / (RING_SIZE - 3)) + 1)
    _restart(f, k, block, EVERYTHING)
    regression.load(model, block)

    span = float(f[HIGH]) - float(f[LOW])
    sigma = max(noise(f), fit.misfit)
    # What the full span does to y in a probe's time, and within the loop's own bandwidth.
    reach = abs(model.response(min(1.0, 2 / (_PROBE_BLOCKS * block)), 0)) * span
    scale = min(reach, span / (abs(float(f[KP])) + abs(float(f[KI])) * model.rise_time))
    f[FLOOR] = floor = max(block_noise(f, block), 0.002 * scale)
    f[LEAST_RESPONSE] = max(sigma, 0.8 * float(f[QUANTUM]), 0.005 * scale)
    f[BAND] = max(4 * sigma, 0.02 * scale)
    f[SWING_BAND] = max(6 * sigma, 0.04 * scale, min(1.5 * swing, 0.3 * scale))
    f[DEPTH] = span * min(1.0, max(0.1, 12 * max(floor, fit.misfit) / reach))
    f[ERROR_SMOOTHING] = 1 / (1 + model.dead_time / 2)
    f[BIAS] = f[NEW_BIAS] = model.holding_output(float(f[Y_ORIGIN]))


def watch_without_model(f: "Floats", k: "Ints", patience: int) -> None:
    block = max(1, 4 * patience // WINDOW)
    _restart(f, k, block, STALLING)
    f[FLOOR] = noise(f)


def _restart(f: "Floats", k: "Ints", block: int, watch: int) -> None:
    start_blocks(f, k, block)
    for i in range(SIDE, TUNER_INTS):
        k[i] = 0
    for i in range(ERROR, RING):
        f[i] = 0.0
    for i in range(RING, RING + RING_SIZE):
        f[i] = f[OUTPUT]
    f[WINDOW_SETPOINT] = f[LEVEL]
    k[WATCH] = watch
    forget_window(k)


def forget_window(k: "Ints") -> None:
    """The ring does not hold the latest drive: start a window that is too short to be judged."""
    k[PROBING] = k[AGE] = k[STALLS] = 0
    k[LEFT] = RING_SIZE - 1
    k[STEPPED] = 1
