"""Sensor calibration."""

from uloopid import _backend
from uloopid._learner import Learner, plug_heap
from uloopid._whole import whole
from uloopid.kernels.layout import REST_AT, N
from uloopid.kernels.polyfit_layout import ORIGIN, REACH, SCALED, SPAN_CENTRE, SPAN_REACH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class PolyFit(Learner):
    """The least squares polynomial through the points so far.

        fit = PolyFit(3)
        fit.update(adc.read_u16(), reference_celsius)
        celsius = fit.predict(adc.read_u16())

    It centres and scales x by itself. `span`, the (low, high) that x will cover, gains digits at
    high degrees.
    """

    def __init__(
        self,
        degree: int,
        span: "tuple[float, float] | None" = None,
        forgetting: float = 1.0,
        memory: "float | None" = None,
    ) -> None:
        from uloopid import _setup

        n = whole("degree", degree, 0, 12) + 1
        forgetting = _setup.forgetting_factor(forgetting, memory)
        if span is not None and not (len(span) == 2 and -1e30 < span[0] < span[1] < 1e30):
            raise ValueError("span must be (low, high), with low below high")
        self._kernels = _backend.kernels("polyfit")
        self._f, self._k = _setup.allocate(n, 1, forgetting, n + 1, SCALED + n)
        if span is not None:
            self._f[SPAN_CENTRE] = (span[0] + span[1]) / 2
            self._f[SPAN_REACH] = (span[1] - span[0]) / 2
        _setup.finish(self, PolyFit.update, self._f, self._k, 1.0)

    def update(self, x: float, y: float, weight: float = 1.0) -> bool:
        """Learn from one point. False, with the fit untouched, for NaN, inf or overflow."""
        if self._update(self._f, self._k, x, y, weight):
            return plug_heap()
        return self._refuse(x, y, weight)

    def predict(self, x: float) -> float:
        """The polynomial at x, with more digits than `coefficients` can give."""
        self._check()
        f, rest = self._f, self._k[REST_AT]
        t = (x - f[rest + ORIGIN]) / (f[rest + REACH] or 1.0)
        value = 0.0
        for i in range(self._k[N] - 1, -1, -1):
            value = value * t + f[rest + SCALED + i]
        return value

    @property
    def coefficients(self) -> "list[float]":
        """Of 1, x, x^2 and so on: the same as `theta`."""
        return self.theta

    @property
    def stderr(self) -> "Any":
        """The standard error of each coefficient."""
        from uloopid._uncertainty import of_polynomial

        return of_polynomial(self)

    def _refuse(self, x: float, y: float, weight: float) -> bool:
        self._check()
        if weight < 0:
            raise ValueError("weight must not be negative")
        return False
