"""Holding a tuned loop against its model, block by block.

In each window a regression measures the plant's gain as a ratio to the model's, whatever the load
and the initial state. A load that changes within the window can mislead it, so a wrong ratio only
earns a probe: a short pulse on the output, whose window is believed.

A probe also follows a stall: the drive has moved far, the model cannot say why, and the error is no
smaller. A heavy load answers the pulse; a lost sensor does not.
"""

from uloopid.kernels.output_error import add_block, begin
from uloopid.kernels.pid_layout import HIGH, LAST_SETPOINT, LOW, OUTPUT, READING, SAFE
from uloopid.kernels.tuner_layout import (
    AGE,
    BAND,
    BIAS,
    CALM,
    CHANGED,
    CURSOR,
    DEPTH,
    ERROR,
    EVENT,
    EVERYTHING,
    FACTOR,
    FALSE_ALARMS,
    FLOOR,
    LAST_STRETCH_Y,
    LEAST_RESPONSE,
    LEFT,
    LINEAR_COLUMNS,
    MEAN_RATIO,
    MISFITS,
    NEW_BIAS,
    NO_RESPONSE,
    PROBING,
    PUSH,
    RATIO,
    RING,
    RING_SIZE,
    SIGNS,
    SQUARES,
    STALLS,
    STEPPED,
    STRETCH_AGE,
    STRETCH_U,
    STRETCH_Y,
    TOLERANCE,
    TRIAL,
    U_START,
    WATCH,
    WEIGHTS,
    WHOLE,
    WINDOW,
    WINDOW_SETPOINT,
    Y_ORIGIN,
    Y_START,
    A,
    B,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

STRETCH = 12  # blocks between checks for a stall: the closed loop's response time
PROBE_BEGINS = 4
PROBE_ENDS = 14
PROBE_WINDOW = 28

# Bits of k[SIGNS].
BELOW = 1
ABOVE = 2

# How much of the output's span must be unexplained for a stall: at a limit, with an error that
# keeps its sign, and with an error that does not.
AT_LIMIT = 0.05
ONE_SIDED = 0.2
REGULATED = 0.35
SHIFTED = 0.03  # of the span: more than noise moves the holding output

DEAD = 0.12  # a ratio under this is no response
# Where u answers to noise, a short window overstates the ratio by this times its variance.
FEEDBACK_BIAS = 1.5
MODEL_ERROR = 0.0005  # the share of y's movement that a slightly wrong lag may pass off as gain


def note_tick(f: "Floats", k: "Ints") -> None:
    signs = k[SIGNS]
    if f[READING] <= f[LAST_SETPOINT]:
        signs |= BELOW
    if f[READING] >= f[LAST_SETPOINT]:
        signs |= ABOVE
    k[SIGNS] = signs


def watch_block(
    f: "Floats", k: "Ints", g: "Floats", j: "Ints", u: float, y: float, weight: float
) -> None:
    """u is the block's mean output, and y its mean reading less the origin."""
    if k[WATCH] == EVERYTHING:
        follow_window(f, k, g, j, u, y, weight)
    f[STRETCH_U] += u
    f[STRETCH_Y] += y
    k[STRETCH_AGE] += 1
    if k[STRETCH_AGE] == STRETCH:
        if k[PROBING] == 0:
            check_stall(f, k, g)
        f[LAST_STRETCH_Y] = f[STRETCH_Y]
        f[STRETCH_U] = 0.0
        f[STRETCH_Y] = 0.0
        k[STRETCH_AGE] = 0
        k[SIGNS] = 0


def follow_window(
    f: "Floats", k: "Ints", g: "Floats", j: "Ints", u: float, y: float, weight: float
) -> None:
    cursor = (k[CURSOR] + 1) & (RING_SIZE - 1)
    k[CURSOR] = cursor
    f[RING + cursor] = u
    delayed = f[RING + ((cursor - 1 - j[WHOLE]) & (RING_SIZE - 1))]
    if k[AGE] == 0:
        begin(g, j, LINEAR_COLUMNS)
        f[U_START] = delayed
        f[Y_START] = y
    add_block(g, j, delayed - f[U_START], y - f[Y_START], weight)
    k[AGE] += 1
    k[LEFT] -= 1

    stirred = abs(f[ERROR]) > f[BAND]
    stepped = abs(f[LAST_SETPOINT] - f[WINDOW_SETPOINT]) > f[BAND]
    f[WINDOW_SETPOINT] = f[LAST_SETPOINT]
    if k[PROBING] != 0:
        if k[AGE] == PROBE_BEGINS:
            f[PUSH] = probe(f)
        elif k[AGE] == PROBE_ENDS:
            f[PUSH] = 0.0
    elif stepped:
        if k[STEPPED] == 0:
            k[STEPPED] = 1
            k[LEFT] = WINDOW
    elif stirred and k[CALM] >= STRETCH:
        # The load has changed, and the regression assumes one load: start again after it.
        open_window(k, WINDOW)
    k[CALM] = 0 if stirred or stepped else min(k[CALM] + 1, STRETCH)

    if k[LEFT] <= 0:
        probing = k[PROBING]
        k[PROBING] = 0
        judge_window(f, k, g, probing != 0)
        if k[PROBING] == 0:
            open_window(k, WINDOW)
        if k[TRIAL] > 0:
            k[TRIAL] -= 1


def open_window(k: "Ints", length: int) -> None:
    k[AGE] = 0
    k[LEFT] = length
    k[STEPPED] = 0


def start_probe(k: "Ints") -> None:
    open_window(k, PROBE_WINDOW)
    k[PROBING] = 1
    k[STALLS] = 0


def probe(f: "Floats") -> float:
    """Toward the safe output, unless the output is already there."""
    u = f[OUTPUT]
    depth = f[DEPTH]
    if abs(u - f[SAFE]) > 0.5 * depth:
        return max(-depth, min(depth, f[SAFE] - u))
    return depth if f[HIGH] - u > u - f[LOW] else -depth


def judge_window(f: "Floats", k: "Ints", g: "Floats", probed: bool) -> None:
    rows = g[WEIGHTS]
    if rows < 16.0:
        return
    # Sums of squares, from the factor's rows: all of y's movement, and the part that only the
    # model's input term can explain.
    movement = 0.0
    at = FACTOR
    for length in range(LINEAR_COLUMNS, 1, -1):
        at += length + 1
        movement += g[at] * g[at + length - 1] * g[at + length - 1]
    expected = g[at] * g[B] * g[B]
    ratio = g[at + 1] / g[B]
    f[RATIO] = ratio
    misfit = g[SQUARES] / (rows - 4.0)
    floor = f[FLOOR] * f[FLOOR]
    # Noise averages out over the rows. Misfit beyond it is a disturbance, which hardly does.
    disturbance = 0.25 * rows * max(misfit - 2.0 * floor, 0.0)
    variance = (floor + disturbance + MODEL_ERROR * movement) / max(expected, 1e-6 * floor)
    alive = beyond(ratio - DEAD, 9.0 * variance)
    higher = beyond(ratio - f[TOLERANCE], 4.0 * variance)
    lower = beyond(1.0 / f[TOLERANCE] - ratio, 4.0 * variance)
    moved_by = f[BIAS] - f[NEW_BIAS]
    shift = abs(moved_by) / (f[HIGH] - f[LOW])
    if alive:
        f[BIAS] = f[NEW_BIAS]
    hint = ratio - FEEDBACK_BIAS * variance
    f[MEAN_RATIO] += (max(-1.0, min(hint - 1.0, 5.0)) - f[MEAN_RATIO]) / max(4.0, 8.0 * variance)
    # At a steady set-point only noise moves the loop, and one window proves little. A higher gain
    # shows over several, or in one where it has also shifted the holding output.
    alarm = f[TOLERANCE] + 0.5 + 0.5 * f[FALSE_ALARMS]
    held = f[NEW_BIAS] + g[A] * f[LAST_STRETCH_Y] / (float(STRETCH) * g[B])
    shrunk = abs(held) < 0.55 * abs(held + moved_by)
    likely = shrunk or beyond(hint - alarm + 1.0, 4.0 * variance)
    hinted = (shift > SHIFTED and ratio > alarm and likely) or f[MEAN_RATIO] + 1.0 > alarm

    if probed:
        f[MEAN_RATIO] = 0.0
        if ratio < DEAD and beyond(0.3 - ratio, 9.0 * variance):
            k[EVENT] = NO_RESPONSE
        elif higher or (lower and alive):
            k[EVENT] = CHANGED
        elif not alive:
            f[DEPTH] = min(2.0 * f[DEPTH], f[HIGH] - f[LOW])
    elif hinted:
        f[FALSE_ALARMS] += 1.0  # if it is a true one, retuning clears the count
        start_probe(k)
    elif shift > REGULATED and not alive:
        start_probe(k)
    elif expected * max(ratio * ratio, 1.0) > rows * f[LEAST_RESPONSE] * f[LEAST_RESPONSE]:
        clean = misfit < 2.0 * floor or g[SQUARES] < 0.05 * expected * max(ratio * ratio, 1.0)
        if clean and (higher or (lower and k[STEPPED] != 0)):
            start_probe(k)
        elif k[STEPPED] != 0 and expected > 200.0 * floor:
            # The gain may be right and the lag or the delay wrong.
            k[MISFITS] = 0 if clean else k[MISFITS] + 1
            if float(k[MISFITS]) >= 2.0 * f[TOLERANCE]:
                k[EVENT] = CHANGED


def beyond(distance: float, square: float) -> bool:
    return distance > 0.0 and distance * distance > square


def check_stall(f: "Floats", k: "Ints", g: "Floats") -> None:
    u = f[STRETCH_U] / float(STRETCH)
    y = f[STRETCH_Y] / float(STRETCH)
    moved = (f[STRETCH_Y] - f[LAST_STRETCH_Y]) / float(STRETCH)
    error = f[LAST_SETPOINT] - f[Y_ORIGIN] - y
    span = f[HIGH] - f[LOW]
    saturated = min(f[HIGH] - u, u - f[LOW]) < 0.02 * span
    progress = moved if error > 0.0 else -moved
    stalled = k[SIGNS] != (BELOW | ABOVE) and progress < max(f[FLOOR], 0.02 * abs(error))

    if k[WATCH] != EVERYTHING:
        # With no model to judge a probe by, a drive that stays in vain at a limit is stopped.
        if stalled and saturated and abs(u - f[SAFE]) > 0.02 * span:
            k[STALLS] += 1
        else:
            k[STALLS] = 0
        if k[STALLS] >= 2:
            k[EVENT] = NO_RESPONSE
        return

    f[NEW_BIAS] = u - (g[A] * y + moved / float(STRETCH)) / g[B]
    unexplained = abs(f[NEW_BIAS] - f[BIAS]) > (AT_LIMIT if saturated else ONE_SIDED) * span
    k[STALLS] = k[STALLS] + 1 if stalled and unexplained else 0
    if k[STALLS] >= (1 if saturated and abs(moved) < f[BAND] else 2):
        start_probe(k)
