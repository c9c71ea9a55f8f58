"""The linear difference equation, for those who know its orders."""

from uloopid.estimators.factor import INFINITY
from uloopid.estimators.settings import whole
from uloopid.models.equation_model import EquationModel, hold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ARX(EquationModel):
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

    _orders: "tuple[int, int, int]"
    _delay: "Any"
    na = property(lambda self: self._orders[0])
    nb = property(lambda self: self._orders[1])
    nc = property(lambda self: self._orders[2])
    delay = property(lambda self: self._delay)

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
        options = (forgetting, window, memory, decimate, prefilter)
        set_up(self, (na, nb, 0), delay, offset, (inputs, outputs), options)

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
        fitted = self._fit.n > len(self._state.terms.term)  # the one term with no factor
        return self._by_output([row[-1] if fitted else 0.0 for row in self._rows()])

    @property
    def gain(self) -> "Any":
        """How far y settles for each unit of u; infinite for an integrator."""
        if self._fit.outputs * self._state.sampler.inputs > 1:
            from uloopid.models.properties import gain_matrix

            return gain_matrix(self.a, self.b)
        a, b = 1 + sum(self.a), sum(self.b)
        return b / a if a else INFINITY if b > 0 else -INFINITY if b else 0.0

    @property
    def time_constant(self) -> float:
        """That of the slowest pole, in ticks; infinite where the response never dies away."""
        from uloopid.models.properties import slowest_decay

        return self.decimate * slowest_decay(self._state, self._rows(), self.na)

    def start_from(self, a: "Any", b: "Any", offset: "Any" = 0.0, c: "Any" = None) -> None:
        """Reset, and hold this model until the data give one that passes."""
        r, m = self._state.sampler.inputs, self._fit.outputs
        rows: "list[list[float]]" = [[] for _ in range(m)]
        for name, given, order, width in zip("abc", (a, b, c), self._orders, (m, r, m)):
            if given is None:
                given = [[[0.0] * width] * m] * order
            elif r * m == 1:
                given = [[[value]] for value in given]
            if [[len(row) for row in matrix] for matrix in given] != [[width] * m] * order:
                shape = "values" if r * m == 1 else "matrices of %d by %d" % (m, width)
                raise ValueError("%s must hold %d %s" % (name, order, shape))
            for matrix in given:
                for output in range(m):
                    rows[output].extend(matrix[output])
        offsets = offset if isinstance(offset, (list, tuple)) else [offset] * m
        if len(offsets) != m:
            raise ValueError("offset must hold %d values" % m)
        if len(rows[0]) < self._fit.n:
            rows = [row + [value] for row, value in zip(rows, offsets)]
        elif any(offsets):
            raise ValueError("offset must be 0 in a model made with offset=False")
        hold(self, rows)

    def _rows(self) -> "Any":
        return self.theta if self._fit.outputs > 1 else [self.theta]

    def _polynomial(self, which: int) -> "Any":
        r, m, rows = self._state.sampler.inputs, self._fit.outputs, self._rows()
        width = r if which == 1 else m
        at = sum(self._orders[i] * (m, r)[i] for i in range(which))
        end = at + self._orders[which] * width
        if r * m == 1:
            return rows[0][at:end]
        return [[row[k : k + width] for row in rows] for k in range(at, end, width)]


def set_up(
    model: ARX, orders: "Any", delay: "Any", offset: bool, sizes: "Any", options: "Any"
) -> None:
    """Outside the class, so that a flashed board can unload it with the constructors."""
    na, nb = whole("na", orders[0], 0, 64), whole("nb", orders[1], 1, 128)
    nc = whole("nc", orders[2], 0, 64)
    r, m = whole("inputs", sizes[0], 1, 16), whole("outputs", sizes[1], 1, 16)
    listed = isinstance(delay, (list, tuple))
    delays = [whole("delay", d, 0, 10000) for d in (delay if listed else [delay] * r)]
    if len(delays) != r:
        raise ValueError("delay must be one number, or one for each input")
    model._orders, model._delay = (na, nb, nc), delays if listed else delays[0]
    products = [[(r + j, 1 + k)] for k in range(na) for j in range(m)]
    products += [[(j, delays[j] + k)] for k in range(nb) for j in range(r)]
    products += [[(r + m + j, 1 + k)] for k in range(nc) for j in range(m)]
    EquationModel.__init__(model, products + [[]] * bool(offset), r, m, (na, nb, nc), options)
