"""Recursive least squares."""

from uloopid import _backend
from uloopid._estimator import Estimator
from uloopid.kernels.layout import FACTOR_AT, N

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class RLS(Estimator):
    """The weighted least squares fit of y = x'theta to all rows so far, older ones counting less.

        est = RLS(2, forgetting=0.99)
        est.update([1, x], y)
        intercept, slope = est.theta

    `memory`, in samples, replaces `forgetting` by 1 - 1 / memory. No prior is needed; `p0` gives
    the textbook one, P0 = p0 I.
    """

    def __init__(
        self,
        n: int,
        forgetting: float = 1.0,
        p0: "float | None" = None,
        memory: "float | None" = None,
        outputs: int = 1,
    ) -> None:
        from uloopid import _setup

        n, outputs = _setup.sizes(n, outputs)
        forgetting = _setup.forgetting_factor(forgetting, memory)
        if p0 is not None and not 1e-30 <= p0 <= 1e30:
            raise ValueError("p0 must be from 1e-30 to 1e30")
        self._kernels = _backend.kernels("rls")
        self._f, self._k = _setup.allocate_rls(n, outputs, forgetting)
        self._f[1] = 1 / p0 if p0 else 0.0
        self._start()
        _setup.finish(self, Estimator.update, self._f, self._k, 1.0)

    @property
    def stderr(self) -> "Any":
        """The standard error of each parameter, laid out as `theta`."""
        from uloopid._uncertainty import of_rls

        return of_rls(self)

    def _start(self) -> None:
        at = self._k[FACTOR_AT]
        for length in range(self._k[N], 0, -1):
            self._f[at] = self._f[1]
            at += length
