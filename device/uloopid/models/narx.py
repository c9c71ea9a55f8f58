"""Polynomial models from a list of terms."""

from uloopid.estimators.settings import whole
from uloopid.models.equation_model import EquationModel, hold

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MOST_FACTORS = 8


class NARX(EquationModel):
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
        self._terms = list(terms)
        products = [_factors(term) for term in self.terms]
        needed = max([0] + [signal for product in products for signal, _ in product])
        if not needed:
            raise ValueError("terms must include an input")
        r = whole("inputs", needed if inputs is None else inputs, needed, 16)
        for i in range(len(products)):
            if products[i] in products[:i]:
                raise ValueError("terms has %r twice" % self.terms[i])
        products = [[(s - 1 if s > 0 else r - s, lag) for s, lag in each] for each in products]
        super().__init__(
            products, r, 1, (0, 0, 0), (forgetting, window, memory, decimate, prefilter)
        )

    @property
    def terms(self) -> "list[str]":
        return self._terms[:]

    def start_from(self, theta: "Any") -> None:
        """Reset, and hold these parameters until the data give a model that passes."""
        if len(theta) != self._fit.n:
            raise ValueError("theta must hold %d values" % self._fit.n)
        hold(self, [theta])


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
