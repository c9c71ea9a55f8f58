"""The interface of every model: signals in, a published model out."""

from uloopid._learner import Learner, plug_heap
from uloopid.kernels.layout import OUTPUTS, ROW, N
from uloopid.kernels.model_layout import HOLDING, INPUTS, PROVISIONAL, STATUS, THETA_AT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernels.types import Floats, Ints, Signal


class Model(Learner):
    """`_f` and `_k` are the model's own arrays; `_ef` and `_ek` are its estimator's."""

    decimate: int
    _ef: "Floats"
    _ek: "Ints"
    _immediate: bool  # whether y[t] depends on u[t]

    def update(self, u: "Signal", y: "Signal") -> bool:
        """Take one tick: y as measured, and the u applied after that.

        False, with the model untouched, for NaN, inf or overflow.
        """
        if self._update(self._f, self._k, self._ef, self._ek, u, y):
            return plug_heap()
        return self._refuse(u, y)

    def predict(self, u: "Signal" = None) -> "Any":
        """The y of the next update. Only a model with a delay of 0 needs that update's u."""
        inputs = self._k[INPUTS]
        if u is None:
            if self._immediate:
                raise ValueError("u is needed, as the delay is 0")
            u = self._by_output([0] * inputs)
        # On a copy, so that an update in an interrupt cannot be disturbed.
        g = self._f[:]
        if not self._kernels.predict(g, self._k, u):
            self._check("u", u, inputs)
        at = ROW + self._k[N]
        return self._by_output(list(g[at : at + self._k[OUTPUTS]]))

    @property
    def ready(self) -> bool:
        """The data have determined a model. Until then the parameters are provisional."""
        return self._k[STATUS] != PROVISIONAL

    @property
    def holding(self) -> bool:
        """The parameters are the last well-determined ones, as recent data say too little."""
        return self._k[STATUS] == HOLDING

    @property
    def stderr(self) -> "Any":
        """The standard error of each published parameter, laid out as `theta`."""
        from uloopid._uncertainty import of_model

        return of_model(self)

    def _refuse(self, u: "Signal", y: "Signal") -> bool:
        self._check("u", u, self._k[INPUTS])
        self._check("y", y, self._k[OUTPUTS])
        return False

    def _arrays(self) -> "list[tuple[Floats, Ints]]":
        return [(self._f, self._k), (self._ef, self._ek)]

    def _start(self) -> None:
        self._f[self._k[THETA_AT] + self._k[N] * self._k[OUTPUTS] + 1] = -1.0
