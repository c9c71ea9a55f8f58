"""A model on a sliding window."""

from uloopid.kernels.layout import FORGETTING, OUTPUTS, PARAMETERS_AT, ROW, ROWS, N
from uloopid.kernels.publication import conclude
from uloopid.kernels.rows import finish, read, residual
from uloopid.kernels.signals import ROW_READY, STORED, predict, take_sample
from uloopid.kernels.window import absorb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Signal

__all__ = ("predict", "read", "update")


def update(g: "Floats", c: "Ints", f: "Floats", k: "Ints", u: "Signal", y: "Signal") -> bool:
    outcome = take_sample(g, c, f, u, y)
    if outcome == ROW_READY:
        return finish(c, learn(g, f, k) and conclude(g, c, f, k))
    return outcome == STORED


def learn(g: "Floats", f: "Floats", k: "Ints") -> bool:
    """Absorb the row, and add what RLS leaves for a model: ROWS and the a posteriori errors."""
    finish(k, absorb(f, k))
    f[ROWS] = f[FORGETTING] * f[ROWS] + 1.0
    for output in range(k[OUTPUTS]):
        f[ROW + k[N] + output] = residual(g, ROW, k[N], output, f, k[PARAMETERS_AT])
    return True
