"""The state of a sliding window, for the estimator and for the models that use one."""

from uloopid._setup import allocate
from uloopid._whole import whole
from uloopid.kernels.window_layout import RING_AT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

# Far more than any board holds, and well within the kernels' 32-bit indices.
_MOST_FLOATS = 1 << 24


def allocate_window(n: int, outputs: int, window: int, least: int) -> "tuple[Floats, Ints]":
    """The arrays that kernels/window.py describes."""
    width = n + outputs
    factor = n * width - n * (n - 1) // 2
    window = whole("window", window, least, _MOST_FLOATS // (factor // 2 + width + 1))
    ring = window * (width + 1)
    # A model's running sums forget at the rate that gives them the window's length.
    forgetting = 1 - 1 / window
    f, k = allocate(n, outputs, forgetting, width, (3 + window // 2) * factor + ring, (window, 0))
    k[RING_AT] = len(f) - ring
    return f, k
