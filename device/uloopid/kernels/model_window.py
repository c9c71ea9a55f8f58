"""A model on a sliding window."""

from uloopid.kernels.layout import OUTPUTS, PARAMETERS_AT, ROW, N
from uloopid.kernels.publication import conclude
from uloopid.kernels.rows import read, residual
from uloopid.kernels.signals import ROW_READY, STORED, predict, take_sample
from uloopid.kernels.window import absorb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Signal

__all__ = ("predict", "read", "update")


def update(g: "Floats", c: "Ints", f: "Floats", k: "Ints", u: "Signal", y: "Signal") -> bool:
    outcome = take_sample(g, c, f, u, y)
    if outcome == ROW_READY:
        accepted = absorb(f, k)
        for output in range(k[OUTPUTS]):
            f[ROW + k[N] + output] = residual(g, ROW, k[N], output, f, k[PARAMETERS_AT])
        return conclude(g, c, f, k, accepted)
    return outcome == STORED
