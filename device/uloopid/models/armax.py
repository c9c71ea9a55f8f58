"""The linear model for coloured noise."""

from uloopid.models.arx import ARX, set_up

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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
        options = (forgetting, window, memory, decimate, prefilter)
        set_up(self, (na, nb, nc), delay, offset, (inputs, outputs), options)

    @property
    def c(self) -> "Any":
        """c1 .. c_nc; with several inputs or outputs, each is a matrix as nested lists."""
        return self._polynomial(2)
