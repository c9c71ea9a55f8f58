"""Least squares on a sliding window."""

from uloopid import _backend
from uloopid._estimator import Estimator
from uloopid._learner import whole
from uloopid._window import allocate_window

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class FixedMemoryLS(Estimator):
    """The weighted least squares fit of y = x'theta to exactly the last `window` accepted rows.

        est = FixedMemoryLS(2, window=50)
        est.update([1, x], y)
        intercept, slope = est.theta

    An update costs the same whatever the window's length.
    """

    def __init__(self, n: int, window: int, outputs: int = 1) -> None:
        n = whole("n", n, 1, 128)
        outputs = whole("outputs", outputs, 1, 16)
        self._kernels = _backend.kernels("window")
        self._update = self._kernels.update
        self._f, self._k = allocate_window(n, outputs, window, max(n, 2))

    @property
    def stderr(self) -> "Any":
        """The standard error of each parameter, laid out as `theta`."""
        from uloopid._uncertainty import of_window

        return of_window(self)
