"""Turning a model's description into the arrays and tables of kernels/model_layout.py."""

from uloopid import _backend
from uloopid._model import Model
from uloopid._setup import allocate, allocate_rls, finish, forgetting_factor
from uloopid._whole import whole
from uloopid.kernels.layout import REST_AT
from uloopid.kernels.model_layout import (
    LARGEST,
    LOAD,
    MULTIPLY,
    ONE,
    PAIRS_AT,
    SAMPLE_AT,
    SLOTS,
    SMOOTHING,
    SUBTRACT,
    SUMS,
    THETA_AT,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # The steps that build one column, each (operation, channel, lag).
    Column = list[tuple[int, int, int]]

# Two values that a pair can name besides the columns.
ZERO = -1
MINUS_ONE = -2


def wire_linear(model: "Any", orders: "Any", delay: "Any", offset: bool, options: "Any") -> None:
    """Wire an ARX or an ARMAX.

    A signal's lags enter as their differences and one level, and the target is y[t] - y[t-1]. That
    is the same least squares problem, but neighbouring samples subtract exactly, so neither an
    operating point nor fast sampling costs digits. Each coefficient is then a difference of two
    parameters.
    """
    na = whole("na", orders[0], 0, 64)
    nb = whole("nb", orders[1], 1, 128)
    nc = whole("nc", orders[2], 0, 64)
    r = whole("inputs", orders[3], 1, 16)
    m = whole("outputs", orders[4], 1, 16)
    listed = isinstance(delay, (list, tuple))
    delays = [whole("delay", d, 0, 10000) for d in (delay if listed else [delay] * r)]
    if len(delays) != r:
        raise ValueError("delay must be one number, or one for each input")
    model.na, model.nb, model.nc = na, nb, nc
    model.delay = delays if listed else delays[0]

    columns = [[(ONE, 0, 0)]] if offset else []
    a = len(columns)
    c = a + m * na
    b = c + m * nc
    for channel in range(r, r + m):
        columns += chain(channel, 1, na)
    for lag in range(1, nc + 1):
        columns += [[(LOAD, r + m + j, lag)] for j in range(m)]
    for channel in range(r):
        columns += chain(channel, delays[channel], nb)

    pairs = []
    for output in range(m):
        columns.append(chain(r + output, 0, 2 if na else 1)[0])
        for lag in range(na):
            for j in range(m):
                column = a + j * na + lag
                pairs.append((column - 1 if lag else MINUS_ONE if j == output else ZERO, column))
        for lag in range(nb):
            for j in range(r):
                column = b + j * nb + lag
                pairs.append((column, column - 1 if lag else ZERO))
        for column in list(range(c, b)) + list(range(a)):
            pairs.append((column, ZERO))
    groups = [b + j * nb for j in range(r + 1)]
    wire(model, columns, pairs, groups, m, options, m * m * nc)


def chain(channel: int, first: int, count: int) -> "list[Column]":
    columns = [[(LOAD, channel, lag)] for lag in range(first, first + count)]
    for i in range(count - 1):
        columns[i].append((SUBTRACT, channel, first + i + 1))
    return columns


def wire(
    model: "Model",
    columns: "list[Column]",
    pairs: "list[tuple[int, int]]",
    groups: "list[int]",
    outputs: int,
    options: "Any",
    spare: int = 0,
) -> None:
    """Give `model` its arrays and kernels, and `spare` floats at the end for its own use.

    `columns` are the regressors, those of each input last and starting at `groups`, then the
    targets. `pairs` give the user's parameters, output after output, as differences of columns'.
    """
    forgetting, window, memory, decimate, prefilter = options
    forgetting = forgetting_factor(forgetting, memory)
    model.decimate = decimate = whole("decimate", decimate, 1, 1000000)
    if prefilter is None:
        prefilter = decimate if decimate > 1 else 0
    if not 0 <= prefilter <= 1000000:
        raise ValueError("prefilter must be from 0 to 1000000 ticks")
    inputs = len(groups) - 1
    n = whole("the number of parameters", groups[-1], 1, 128)

    model._kernels = _backend.kernels("model_rls" if window is None else "model_window")
    if window is None:
        # F counts only the rows beyond 2n, so a shorter memory would never be ready.
        if (1 - forgetting) * 2 * n >= 1:
            raise ValueError("forgetting or memory must span more than %d samples" % (2 * n))
        model._ef, model._ek = allocate_rls(n, outputs, forgetting)
    else:
        from uloopid._window import allocate_window

        model._ef, model._ek = allocate_window(n, outputs, window, 2 * n + 1)

    lags = [0] * (inputs + 2 * outputs)
    degree = 1
    model._immediate = False
    for column in columns:
        for operation, channel, lag in column:
            lags[channel] = max(lags[channel], lag)
            if operation == MULTIPLY:
                degree = max(degree, len(column))
            if operation != ONE and channel < inputs and lag == 0:
                model._immediate = True
    slots = [0]
    for lag in lags:
        slots.append(slots[-1] + lag + 2)
    ring = 1
    while ring < slots[-1]:
        ring *= 2
    slots.pop()
    steps = []
    while columns:  # freed as they are used: a small heap is at its fullest here
        for operation, channel, lag in columns.pop(0):
            steps += [operation, slots[channel] + lag]

    # The filter's start is forgotten after six time constants; a quarter of one is a short gap.
    shape = [inputs, decimate, max(lags) - int(-6 * prefilter // decimate), int(prefilter / 4)]
    shape += [ring - 1, 0]
    for size in (n * outputs + 2, 4 * (inputs + outputs), SUMS * outputs + 2 * inputs):
        shape.append(shape[-1] + size)
    rest = shape[-1] + ring + spare
    shape.append(SLOTS + len(slots))
    for size in (len(groups), 2 * len(pairs), len(steps)):
        shape.append(shape[-1] + size)
    shape += slots + groups + [0] * (2 * len(pairs)) + steps
    width = n if window is None else n + outputs
    model._f, model._k = g, c = allocate(n, outputs, model._ef[0], width, rest, shape)

    for i in range(THETA_AT, THETA_AT + 4):
        c[i] += c[REST_AT]
    for i in range(2 * len(pairs)):
        index = pairs[i // 2][i % 2]
        own = c[THETA_AT] + i // (2 * n) * n
        c[c[PAIRS_AT] + i] = own + index if index >= 0 else c[SAMPLE_AT] - 3 - index
    g[LARGEST] = 1e15 ** (1 / degree)
    g[SMOOTHING] = 1 / (1 + prefilter)
    model._start()
    finish(model, Model.update, g, c, model._ef, model._ek)
