"""The interface of every estimator: rows in, parameters out."""

from uloopid._learner import Learner, plug_heap
from uloopid.kernels.layout import OUTPUTS, N

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernels.types import Samples, Signal


class Estimator(Learner):
    def update(self, x: "Samples", y: "Signal", weight: float = 1.0) -> bool:
        """Learn from one row. False, with the estimate untouched, for NaN, inf or overflow."""
        if self._update(self._f, self._k, x, y, weight):
            return plug_heap()
        return self._refuse(x, y, weight)

    def predict(self, x: "Samples") -> "Any":
        """x'theta."""
        self._check_row(x)
        rows = self.theta if self._k[OUTPUTS] > 1 else [self.theta]
        return self._by_output([sum(v * p for v, p in zip(x, row)) for row in rows])

    def _check_row(self, x: "Samples") -> None:
        if len(x) != self._k[N]:
            raise ValueError("x must hold %d values" % self._k[N])

    def _refuse(self, x: "Samples", y: "Signal", weight: float) -> bool:
        self._check_row(x)
        self._check("y", y, self._k[OUTPUTS])
        if weight < 0:
            raise ValueError("weight must not be negative")
        return False
