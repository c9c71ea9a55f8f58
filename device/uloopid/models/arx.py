"""The linear model that most loops need."""

from uloopid._model import Model

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ARX(Model):
    """y[t] + a1 y[t-1] + ... = b1 u[t-delay] + ... + offset + e[t], learned tick by tick.

        model = ARX(2, 2)
        while True:
            y = read_sensor()
            u = control(y)
            model.update(u, y)

    `window` (exactly the last so many rows) or `memory` (1 - 1 / memory) replaces `forgetting`.
    For a plant that is slow beside the loop, `decimate` ticks make one sample of the model, after
    a low-pass filter with a time constant of `prefilter` ticks (by default, `decimate`).
    """

    na: int
    nb: int
    nc: int
    delay: "Any"

    def __init__(
        self,
        na: int,
        nb: int,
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
        wire_linear(self, (na, nb, 0, inputs, outputs), delay, offset, options)

    @property
    def a(self) -> "Any":
        """a1 .. a_na; with several inputs or outputs, each is a matrix as nested lists."""
        return self._polynomial(0)

    @property
    def b(self) -> "Any":
        """b1 .. b_nb, likewise."""
        return self._polynomial(1)

    @property
    def offset(self) -> "Any":
        """The constant term; with several outputs, a list."""
        return self._polynomial(3)

    @property
    def gain(self) -> "Any":
        """How far y settles for each unit of u; infinite for an integrator."""
        from uloopid._response import gain

        return gain(self)

    @property
    def time_constant(self) -> float:
        """That of the slowest pole, in ticks; infinite where the response never dies away."""
        from uloopid._response import time_constant

        return time_constant(self)

    def start_from(self, a: "Any", b: "Any", offset: "Any" = 0.0, c: "Any" = None) -> None:
        """Reset, and hold this model until the data determine one."""
        from uloopid._adoption import start_from

        start_from(self, a, b, c, offset)

    def _polynomial(self, which: int) -> "Any":
        from uloopid._polynomials import polynomials

        return polynomials(self)[which]
