"""When a model takes over its estimator's parameters. docs/numerics.md derives the rule.

Least squares on a quiet record really does prefer a wrong model. So the estimator stays exact, and
the model publishes only while the inputs explain the outputs far above the noise.
"""

from uloopid.kernels.block import copy
from uloopid.kernels.factor import row_product
from uloopid.kernels.layout import (
    COUNT,
    CURSOR,
    ENERGY_AT,
    ERROR_AT,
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
    GRACE,
    GROUPS_AT,
    HOLDING,
    INPUTS,
    LIVE,
    PAIRS_AT,
    PROVISIONAL,
    STATUS,
    STREAK,
    SUMS_AT,
    THETA_AT,
)
from uloopid.kernels.rows import bounded, finish, residual
from uloopid.kernels.signals import newest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

SIGNIFICANT = 50.0  # F that noise alone does not reach
COMPARABLE = 0.3  # of the best F so far
OUTDATED = 8.0  # the published model's squared errors over the estimator's
EXCITED = 1e-9  # an input's pivot over its energy: a thousand times rounding error
ROUNDING = 1e-12  # of y squared: the noise that float32 adds to a perfect record
PATIENCE = 5  # good rows running, for each parameter


def conclude(g: "Floats", c: "Ints", f: "Floats", k: "Ints", accepted: bool) -> bool:
    """Finish a tick whose row went to the estimator."""
    if not accepted:
        c[GRACE] = 0
        return finish(c, False)
    outdated = weigh_errors(g, c, f, k)
    if not informative(g, c, f, k, outdated):
        c[STREAK] = 0
    elif c[STREAK] < PATIENCE * c[N]:
        c[STREAK] += 1

    if c[STREAK] >= PATIENCE * c[N]:
        raise_standard(g, c)
        c[STATUS] = LIVE
    elif c[STATUS] != PROVISIONAL:
        c[STATUS] = HOLDING
    if c[STATUS] != HOLDING:
        publish(g, c, f, k)
    return finish(c, True)


def weigh_errors(g: "Floats", c: "Ints", f: "Floats", k: "Ints") -> bool:
    """Update r and r_pub, and note the residuals. True if the published model is outdated."""
    n = c[N]
    outputs = c[OUTPUTS]
    lam = f[FORGETTING]
    outdated = False
    for output in range(outputs):
        channel = c[INPUTS] + output
        y = g[newest(c, channel, c[CURSOR])]
        published = residual(g, ROW, n, output, g, c[THETA_AT])
        g[c[ERROR_AT] + output] = published
        after = residual(g, ROW, n, output, f, k[PARAMETERS_AT])
        # The first rows fit exactly, and their rounding errors would pass for a signal.
        if k[COUNT] > PATIENCE * n or k[COUNT + 1] > 0:
            g[newest(c, channel + outputs, c[CURSOR])] = after
        r = c[SUMS_AT] + 3 * output
        g[r] = bounded(lam * g[r] + abs(f[k[ERROR_AT] + output] * after) + ROUNDING * y * y)
        g[r + 1] = bounded(lam * g[r + 1] + published * published)
        if g[r + 1] > OUTDATED * g[r]:
            outdated = True
    return outdated


def informative(g: "Floats", c: "Ints", f: "Floats", k: "Ints", outdated: bool) -> bool:
    """Work out each input's F, and say whether this row's estimate is good."""
    n = c[N]
    outputs = c[OUTPUTS]
    freedom = f[ROWS] - float(2 * n)
    good = True
    total = 0.0
    at = k[REST_AT]
    for group in range(c[INPUTS] - 1, -1, -1):
        explained = 0.0
        for i in range(c[c[GROUPS_AT] + group + 1] - 1, c[c[GROUPS_AT] + group] - 1, -1):
            at -= k[WIDTH] - i
            d = f[at]
            if not d > EXCITED * f[k[ENERGY_AT] + i]:
                good = False
            for output in range(outputs):
                theta = k[PARAMETERS_AT] + output * n + i
                z = row_product(f, at, theta, n - 1 - i, -f[theta])
                explained += d * z * z / g[c[SUMS_AT] + 3 * output]
        ratio = c[SUMS_AT] + 3 * outputs + 2 * group
        g[ratio] = bounded(explained * freedom)
        total += g[ratio]
        best = g[ratio + 1]
        if best > SIGNIFICANT and g[ratio] < COMPARABLE * best and not outdated:
            good = False
    return good and total > SIGNIFICANT


def raise_standard(g: "Floats", c: "Ints") -> None:
    """F_best rises with F, and falls to it only when an outdated model had to be replaced."""
    first = c[SUMS_AT] + 3 * c[OUTPUTS]
    for ratio in range(first, first + 2 * c[INPUTS], 2):
        if g[ratio] > g[ratio + 1] or g[ratio] < COMPARABLE * g[ratio + 1]:
            g[ratio + 1] = g[ratio]


def publish(g: "Floats", c: "Ints", f: "Floats", k: "Ints") -> None:
    """Take the parameters, and with them what their standard errors need."""
    count = c[N] * c[OUTPUTS]
    copy(f, k[PARAMETERS_AT], g, c[THETA_AT], count)
    pair = c[PAIRS_AT]
    for at in range(c[PARAMETERS_AT], c[PARAMETERS_AT] + count):
        g[at] = g[c[pair]] - g[c[pair + 1]]
        pair += 2
    copy(f, k[ENERGY_AT], g, c[ENERGY_AT], k[REST_AT] - k[ENERGY_AT])
    g[ROWS] = f[ROWS]
    for r in range(c[SUMS_AT], c[SUMS_AT] + 3 * c[OUTPUTS], 3):
        g[r + 1] = g[r]
        g[r + 2] = g[r]
