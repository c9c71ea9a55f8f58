"""Polynomial models from a list of terms."""

from uloopid._model import Model
from uloopid._whole import whole
from uloopid.kernels.model_layout import LOAD, MULTIPLY, ONE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid._wiring import Column

MOST_FACTORS = 8


class NARX(Model):
    """y[t] = the sum of theta times each term, such as the host's `narmax` chooses.

        model = NARX(["1", "y[t-1]", "u[t-1]", "u[t-1]^2", "u[t-2]*y[t-1]"])
        model.update(u, y)
        print(model.theta)

    Several inputs are u1, u2 and so on, and e is the residual. The other settings are ARX's.
    """

    def __init__(
        self,
        terms: "Any",
        forgetting: float = 0.998,
        window: "int | None" = None,
        inputs: "int | None" = None,
        memory: "float | None" = None,
        decimate: int = 1,
        prefilter: "float | None" = None,
    ) -> None:
        from uloopid._wiring import ZERO, wire

        self.terms = list(terms)
        products = [_factors(term) for term in self.terms]
        needed = max([0] + [signal for product in products for signal, _ in product])
        if not needed:
            raise ValueError("terms must include an input")
        r = whole("inputs", needed if inputs is None else inputs, needed, 16)
        for i in range(len(products)):
            if products[i] in products[:i]:
                raise ValueError("terms has %r twice" % self.terms[i])

        # The estimator wants the constant first, and the terms of each input last.
        ranks = [max([0] + [s for s, _ in product]) if product else -1 for product in products]
        order = sorted(range(len(ranks)), key=lambda i: (ranks[i], i))
        columns = [_column(products[i], r) for i in order] + [[(LOAD, r, 0)]]
        pairs = [(order.index(i), ZERO) for i in range(len(order))]
        groups = [sum(rank <= j for rank in ranks) for j in range(r + 1)]
        wire(self, columns, pairs, groups, 1, (forgetting, window, memory, decimate, prefilter))

    def start_from(self, theta: "Any") -> None:
        """Reset, and hold these parameters until the data determine a model."""
        from uloopid._adoption import adopt

        adopt(self, theta)


def _factors(term: "Any") -> "list[tuple[int, int]]":
    """A term's (signal, lag) pairs, sorted. Inputs count from 1; y is 0 and e is -1."""
    factors = []
    try:
        text = "".join(term.split()).replace("**", "^")
        for factor in text.split("*") if text != "1" else ():
            name, rest = factor.split("[t")
            lag, power = rest.split("]")
            signal = {"y": 0, "e": -1, "u": 1}.get(name)
            if signal is None:
                signal = _number(name, "u", 1, 16)
            back = _number(lag or "-0", "-", 0 if signal > 0 else 1, 10000)
            factors += [(signal, back)] * _number(power or "^1", "^", 1, MOST_FACTORS)
    except (AttributeError, ValueError):
        raise ValueError("terms has %r, which is not like 'u[t-2]*y[t-1]^2'" % (term,))
    whole("the degree of terms", len(factors), 0, MOST_FACTORS)
    return sorted(factors)


def _number(text: str, prefix: str, low: int, high: int) -> int:
    if text[:1] != prefix:
        raise ValueError
    return whole(prefix, int(text[1:]), low, high)


def _column(factors: "list[tuple[int, int]]", inputs: int) -> "Column":
    steps: "Column" = []
    for signal, lag in factors:
        channel = signal - 1 if signal > 0 else inputs - signal
        steps.append((MULTIPLY if steps else LOAD, channel, lag))
    return steps or [(ONE, 0, 0)]
