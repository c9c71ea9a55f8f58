"""The linear model for coloured noise."""

from uloopid import _backend
from uloopid._learner import plug_heap
from uloopid.kernels.layout import OUTPUTS
from uloopid.kernels.model_layout import INPUTS
from uloopid.models.arx import ARX

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernels.types import Signal


class ARMAX(ARX):
    """An ARX whose noise is e[t] + c1 e[t-1] + ..., by recursive extended least squares.

        model = ARMAX(2, 2, 2)
        model.update(u, y)
        print(model.a, model.b, model.c)

    The a posteriori residuals stand in for e. `c` is always stable: an estimate that is not leaves
    the last stable one in place.
    """

    def __init__(
        self,
        na: int,
        nb: int,
        nc: int,
        delay: "Any" = 1,
        forgetting: float = 0.998,
        window: "int | None" = None,
        offset: bool = True,
        inputs: int = 1,
        outputs: int = 1,
        memory: "float | None" = None,
        decimate: int = 1,
        prefilter: "float | None" = None,
    ) -> None:
        from uloopid._wiring import wire_linear

        options = (forgetting, window, memory, decimate, prefilter)
        wire_linear(self, (na, nb, nc, inputs, outputs), delay, offset, options)
        m = self._k[OUTPUTS]
        self._keep_stable = _backend.kernels("stability").keep_stable
        self._work = _backend.floats((m * m + 2) * m * self.nc + 1)
        self._first = m * self.na + self._k[INPUTS] * self.nb
        self._kept = len(self._f) - m * m * self.nc

    def update(self, u: "Signal", y: "Signal") -> bool:
        if not self._update(self._f, self._k, self._ef, self._ek, u, y):
            return self._refuse(u, y)
        self._keep_stable(self._f, self._k, self._first, self.nc, self._work, self._kept)
        return plug_heap()

    @property
    def c(self) -> "Any":
        """c1 .. c_nc; with several inputs or outputs, each is a matrix as nested lists."""
        return self._polynomial(2)
