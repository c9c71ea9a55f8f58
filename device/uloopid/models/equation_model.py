"""The interface that ARX, ARMAX and NARX share: signals in, a difference equation out."""

from uloopid.estimators.factor import HUGE
from uloopid.estimators.learner import Learner, constant_setting
from uloopid.kernel import plug_heap, shortcut
from uloopid.models.equation import HOLDING, PROVISIONAL, Equation, predict, read, update

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernel import Signal


class EquationModel(Learner):
    _KIND = "Equation"
    _FIXED = (
        "n outputs width size forgetting prior terms"
        " inputs decimate smoothing largest settle bridge mask start"
    )
    _state: Equation
    forgetting = window = memory = inputs = outputs = prefilter = constant_setting

    def __init__(self, products: "Any", r: int, m: int, orders: "Any", options: "Any") -> None:
        self._state = Equation(products, r, m, orders, options)
        self._fit, self._read = self._state.model, read
        self._is_immediate = not all(self._state.terms.delayed)
        self._OMIT += (
            " given sample partial estimate slope in_terms q poles pace F explained next_u forecast"
        )
        self._OMIT += " rls" if self._state.window.size else " window"
        shortcut(self, EquationModel.update, update, self._state)

    def update(self, u: "Signal", y: "Signal") -> bool:
        """Take one tick: y as measured, and the u applied after that.

        False, with the model untouched, for None, NaN, inf or overflow.
        """
        if update(self._state, u, y):
            return plug_heap()
        return self._refuse(u, y)

    def predict(self, u: "Signal" = None) -> "Any":
        """The y of the next update. Only a model with a delay of 0 needs that update's u."""
        if u is None and self._is_immediate:
            raise ValueError("u is needed, as the delay is 0")
        fit, count = self._fit, -1
        # Again where an interrupt has run an update meanwhile.
        while count != fit.accepted.units:
            count = fit.accepted.units
            if not predict(self._state, u):
                self._refuse(u, None)
        return self._by_output(list(self._state.forecast[fit.n :]))

    @property
    def ready(self) -> bool:
        """A model has predicted y from u alone. Until then the parameters are provisional."""
        return self._state.status != PROVISIONAL

    @property
    def holding(self) -> bool:
        """The parameters are the last that passed, as recent data say too little."""
        return self._state.status == HOLDING

    @property
    def decimate(self) -> int:
        return self._state.sampler.decimate

    @property
    def stderr(self) -> "Any":
        """The standard error of each parameter, with any bias, laid out as `theta`."""
        from uloopid.models.properties import parameter_errors

        self._check()
        return self._by_output(parameter_errors(self._state))

    def _refuse(self, u: "Signal", y: "Signal") -> bool:
        self._check("u", u, 1 if u is None else self._state.sampler.inputs)
        self._check("y", y, 1 if y is None else self._fit.outputs)
        return False

    def _erase(self) -> None:
        from uloopid.models.equation import erase

        erase(self._state)

    def _migrate(self, data: bytes) -> None:
        from uloopid.models.equation_format1 import migrate

        migrate(self._state, data)


def hold(model: EquationModel, theta: "Any") -> None:
    """Reset a model, and hold these parameters: a list for each output."""
    if not all(abs(value) < HUGE for row in theta for value in row):
        raise ValueError("the parameters must be finite")
    model.reset()
    for ours, theirs in zip(model._state.model.theta, theta):
        for p, value in enumerate(theirs):
            ours[p] = float(value)
    model._state.status = HOLDING
