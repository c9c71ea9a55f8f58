"""Starting a model from parameters found elsewhere."""

from uloopid._polynomials import blocks
from uloopid.kernels.layout import OUTPUTS, PARAMETERS_AT, N
from uloopid.kernels.model_layout import HOLDING, INPUTS, PAIRS_AT, STATUS, THETA_AT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid._model import Model
    from uloopid.models.arx import ARX


def start_from(model: "ARX", a: "Any", b: "Any", c: "Any", offset: "Any") -> None:
    m = model._k[OUTPUTS]
    single = m == 1 and model._k[INPUTS] == 1
    rows: "list[list[float]]" = [[] for _ in range(m)]
    for name, given, (order, width) in zip("abc", (a, b, c), blocks(model)):
        if given is None:
            given = [[[0.0] * width] * m] * order
        elif single:
            given = [[[value]] for value in given]
        if [[len(row) for row in matrix] for matrix in given] != [[width] * m] * order:
            shape = "values" if single else "matrices of %d by %d" % (m, width)
            raise ValueError("%s must hold %d %s" % (name, order, shape))
        for matrix in given:
            for output in range(m):
                rows[output].extend(matrix[output])
    offsets = offset if isinstance(offset, (list, tuple)) else [offset] * m
    if len(offsets) != m:
        raise ValueError("offset must hold %d values" % m)
    if len(rows[0]) < model._k[N]:
        rows = [row + [value] for row, value in zip(rows, offsets)]
    elif any(offsets):
        raise ValueError("offset must be 0 in a model made with offset=False")
    adopt(model, [value for row in rows for value in row])


def adopt(model: "Model", parameters: "Any") -> None:
    """Publish `parameters`, laid out as `read_into` gives them, and start the estimator there."""
    g, c = model._f, model._k
    count = c[N] * c[OUTPUTS]
    if len(parameters) != count:
        raise ValueError("theta must hold %d values" % count)
    if not all(abs(value) < 1e30 for value in parameters):
        raise ValueError("the parameters must be finite")
    model.reset()
    theta = c[THETA_AT]
    known = {theta + count, theta + count + 1}
    # Each parameter is the difference of a float already known and one that it settles.
    for i in range(count):
        at = c[PARAMETERS_AT] + i
        g[at] = float(parameters[i])
        plus, minus = c[c[PAIRS_AT] + 2 * i], c[c[PAIRS_AT] + 2 * i + 1]
        if minus in known:
            g[plus] = g[minus] + g[at]
            known.add(plus)
        else:
            g[minus] = g[plus] - g[at]
            known.add(minus)
    for i in range(count):
        model._ef[model._ek[PARAMETERS_AT] + i] = g[theta + i]
    c[STATUS] = HOLDING
