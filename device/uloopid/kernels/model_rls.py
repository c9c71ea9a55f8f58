"""A model on recursive least squares."""

from uloopid.kernels.publication import conclude
from uloopid.kernels.rls import absorb
from uloopid.kernels.rows import finish, read
from uloopid.kernels.signals import ROW_READY, STORED, predict, take_sample

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Signal

__all__ = ("predict", "read", "update")


def update(g: "Floats", c: "Ints", f: "Floats", k: "Ints", u: "Signal", y: "Signal") -> bool:
    outcome = take_sample(g, c, f, u, y)
    if outcome == ROW_READY:
        return finish(c, finish(k, absorb(f, k)) and conclude(g, c, f, k))
    return outcome == STORED
