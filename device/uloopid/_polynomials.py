"""A linear model's parameters as its polynomials."""

from uloopid.kernels.layout import OUTPUTS
from uloopid.kernels.model_layout import INPUTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.models.arx import ARX


def blocks(model: "ARX") -> "list[tuple[int, int]]":
    """(order, columns) of a, b and c, in the order that each output's parameters hold them."""
    m = model._k[OUTPUTS]
    return [(model.na, m), (model.nb, model._k[INPUTS]), (model.nc, m)]


def polynomials(model: "ARX") -> "list[Any]":
    """[a, b, c, offset], from one reading of the parameters."""
    m = model._k[OUTPUTS]
    rows = model.theta if m > 1 else [model.theta]
    single = m == 1 and model._k[INPUTS] == 1
    result: "list[Any]" = []
    at = 0
    for order, width in blocks(model):
        starts = range(at, at + order * width, width)
        if single:
            result.append(rows[0][at : at + order])
        else:
            result.append([[row[start : start + width] for row in rows] for start in starts])
        at += order * width
    result.append(model._by_output([row[at] if at < len(row) else 0.0 for row in rows]))
    return result
