"""When a model takes over its estimator's parameters. docs/numerics.md derives the rule.

Least squares on a quiet record really does prefer a wrong model. So the estimator stays exact, and
the model publishes only while the inputs explain the outputs far above the noise.
"""

from uloopid.kernels.block import copy
from uloopid.kernels.factor import EMPTY, row_product
from uloopid.kernels.layout import (
    COUNT,
    CURSOR,
    ERROR_AT,
    FLOOR_AT,
    FORGETTING,
    OUTPUTS,
    PARAMETERS_AT,
    REST_AT,
    ROW,
    ROWS,
    WIDTH,
    N,
)
from uloopid.kernels.model_layout import (
    EXPLAINED,
    GROUPS_AT,
    HOLDING,
    INPUTS,
    LIVE,
    NOISE,
    PAIRS_AT,
    PROVISIONAL,
    R_PUBLISHED,
    SLOW,
    STATUS,
    STREAK,
    SUMS,
    SUMS_AT,
    THETA_AT,
    TREND,
    R,
)
from uloopid.kernels.rows import bounded, residual
from uloopid.kernels.signals import newest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

SIGNIFICANT = 50.0  # an F that noise alone does not reach
COMPARABLE = 0.3  # of F_best: data about as good as the published model's
USABLE = 0.03  # of F_best: data good enough to replace an outdated model
STRONG = 3.0  # an F for each row that is good enough for that, whatever F_best was
STEADY = 0.75  # of its trend: what the inputs explain is not dying away
OUTDATED = 0.5  # the published model's excess error, as a share of the noise or of the signal
COLOURED = 8.0  # how far a wrong model can cut the errors just by fitting sensor noise
LOAD_RATE = 0.1  # errors slower than this come from a load, and say nothing against a and b
EXCITED = 1e3  # an input's pivot over its floor
ROUNDING = 1e-12  # of y squared: the noise that float32 adds to a perfect record
EXACT_FIT = 1e-3  # of the a priori error: the row was fitted exactly, and only rounding is left
PATIENCE = 5  # good rows running, for each parameter


def conclude(g: "Floats", c: "Ints", f: "Floats", k: "Ints") -> bool:
    """Judge a row that the estimator has seen, leaving its a posteriori errors in place of y."""
    weigh_errors(g, c, f, k)
    excited = weigh_inputs(g, c, f, k)
    if not (trustworthy(g, c, f) and excited):
        c[STREAK] = 0
    elif c[STREAK] < PATIENCE * c[N]:
        c[STREAK] += 1

    if c[STREAK] >= PATIENCE * c[N]:
        raise_standard(g, c, f[ROWS])
        c[STATUS] = LIVE
    elif c[STATUS] != PROVISIONAL:
        c[STATUS] = HOLDING
    if c[STATUS] != HOLDING:
        publish(g, c, f, k)
    return True


def weigh_errors(g: "Floats", c: "Ints", f: "Floats", k: "Ints") -> None:
    """Add this row to r and r_pub, and its residuals to the history."""
    n = c[N]
    outputs = c[OUTPUTS]
    lam = f[FORGETTING]
    at = c[SUMS_AT]
    for output in range(outputs):
        channel = c[INPUTS] + output
        y = g[newest(c, channel, c[CURSOR])]
        before = f[k[ERROR_AT] + output]
        after = f[ROW + n + output]
        if abs(after) < EXACT_FIT * abs(before):
            after = 0.0
        # The first rows fit exactly, and their rounding errors would pass for a signal.
        if k[COUNT] > PATIENCE * n or k[COUNT + 1] > 0:
            g[newest(c, channel + outputs, c[CURSOR])] = after
        square = abs(before * after) + ROUNDING * y * y
        g[at + R] = bounded(lam * g[at + R] + square)

        error = residual(g, ROW, n, output, g, c[THETA_AT])
        g[c[ERROR_AT] + output] = error
        fast = error - g[at + SLOW]
        g[at + SLOW] += LOAD_RATE * fast
        # The factor keeps this high-pass filter's gain under 1.
        g[at + R_PUBLISHED] = bounded(lam * g[at + R_PUBLISHED] + (1.0 - LOAD_RATE) * fast * fast)
        g[at + EXPLAINED] = 0.0
        at += SUMS


def weigh_inputs(g: "Floats", c: "Ints", f: "Floats", k: "Ints") -> bool:
    """Work out what the inputs explain, and each one's F. False unless they move enough."""
    n = c[N]
    outputs = c[OUTPUTS]
    freedom = f[ROWS] - float(2 * n)
    excited = True
    at = k[REST_AT]
    for group in range(c[INPUTS] - 1, -1, -1):
        ratio = 0.0
        for i in range(c[c[GROUPS_AT] + group + 1] - 1, c[c[GROUPS_AT] + group] - 1, -1):
            at -= k[WIDTH] - i
            d = f[at]
            if not (d > EMPTY and d > EXCITED * f[k[FLOOR_AT] + i]):
                excited = False
            for output in range(outputs):
                theta = k[PARAMETERS_AT] + output * n + i
                z = row_product(f, at, theta, n - 1 - i, -f[theta])
                explained = d * z * z
                sums = c[SUMS_AT] + SUMS * output
                g[sums + EXPLAINED] += explained
                ratio += explained / g[sums + R]
        g[c[SUMS_AT] + SUMS * outputs + 2 * group] = bounded(ratio * freedom)
    return excited


def trustworthy(g: "Floats", c: "Ints", f: "Floats") -> bool:
    """Whether recent data are good enough to replace the published model."""
    rows = f[ROWS]
    good = True
    outdated = False
    discount = 1.0
    first = c[SUMS_AT] + SUMS * c[OUTPUTS]
    for at in range(c[SUMS_AT], first, SUMS):
        r = g[at + R]
        explained = g[at + EXPLAINED]
        trend = bounded(g[at + TREND] + 2.0 * (1.0 - f[FORGETTING]) * (explained - g[at + TREND]))
        g[at + TREND] = trend
        if explained < STEADY * trend and trend * rows > SIGNIFICANT * r:
            good = False
        # A model that is still right goes on making the errors that it made when published.
        usual = max(r, min(g[at + NOISE] * rows, COLOURED * r))
        if g[at + R_PUBLISHED] - usual > OUTDATED * min(usual, explained):
            outdated = True
            discount = max(discount, usual / r)

    total = 0.0
    for at in range(first, first + 2 * c[INPUTS], 2):
        best = g[at + 1]
        needed = COMPARABLE * best
        if outdated:
            needed = min(needed, discount * min(USABLE * best, STRONG * rows))
        if best > SIGNIFICANT and g[at] < needed:
            good = False
        total += g[at]
    return good and total > SIGNIFICANT


def raise_standard(g: "Floats", c: "Ints", rows: float) -> None:
    """F_best rises with F, too slowly to keep a lucky peak. It falls only for an outdated model."""
    first = c[SUMS_AT] + SUMS * c[OUTPUTS]
    for at in range(first, first + 2 * c[INPUTS], 2):
        best = g[at + 1]
        if best == 0.0 or g[at] < COMPARABLE * best:
            g[at + 1] = g[at]
        elif g[at] > best:
            g[at + 1] = best + 2.0 * (g[at] - best) / rows


def publish(g: "Floats", c: "Ints", f: "Floats", k: "Ints") -> None:
    """Take the parameters, and with them what their standard errors need."""
    count = c[N] * c[OUTPUTS]
    copy(f, k[PARAMETERS_AT], g, c[THETA_AT], count)
    pair = c[PAIRS_AT]
    for at in range(c[PARAMETERS_AT], c[PARAMETERS_AT] + count):
        g[at] = g[c[pair]] - g[c[pair + 1]]
        pair += 2
    copy(f, k[FLOOR_AT], g, c[FLOOR_AT], k[REST_AT] - k[FLOOR_AT])
    g[ROWS] = f[ROWS]
    for at in range(c[SUMS_AT], c[SUMS_AT] + SUMS * c[OUTPUTS], SUMS):
        g[at + R_PUBLISHED] = g[at + R]
        g[at + SLOW] = 0.0
        g[at + NOISE] = g[at + R] / f[ROWS]
