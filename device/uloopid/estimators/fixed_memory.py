"""Least squares on a sliding window."""

from uloopid import _backend
from uloopid._estimator import Estimator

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
        from uloopid import _setup
        from uloopid._window import allocate_window

        n, outputs = _setup.sizes(n, outputs)
        self._kernels = _backend.kernels("window")
        self._f, self._k = allocate_window(n, outputs, window, max(n, 2))
        _setup.finish(self, Estimator.update, self._f, self._k, 1.0)

    @property
    def stderr(self) -> "Any":
        """The standard error of each parameter, laid out as `theta`."""
        from uloopid._uncertainty import of_window

        return of_window(self)
