"""Fitting a `PlantModel` to the record by Gauss-Newton, a few rows at a time."""

from uloopid._backend import NATIVE
from uloopid.kernels.layout import FACTOR_AT, FLOOR_AT, PARAMETERS_AT
from uloopid.kernels.tuner_layout import (
    A_FREE,
    BLOCK,
    CAPACITY,
    COLUMNS,
    DELAY_FREE,
    END,
    FACTOR,
    FIRST,
    FRACTION,
    FREE,
    INPUT_PIVOT,
    LINEAR,
    LINEAR_COLUMNS,
    M_FREE,
    MEASURED,
    PIVOT_FLOORS,
    SOLUTION,
    SPREAD,
    SQUARES,
    STEP_GAIN,
    U_ORIGIN,
    WEIGHTS,
    WHOLE,
    Y_ORIGIN,
    A,
    B,
    M,
)
from uloopid.tuning.model import PlantModel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    from uloopid.kernels.types import Floats, Ints

    Shape = tuple[float, float, float]  # the dead time, the leak and the lag, in blocks

_LEAST_LAG = 0.15  # blocks; a shorter lag is only more delay
_ROWS = 4 if NATIVE else 1  # between two yields
_MOST_STEPS = 8
_SETTLED = 0.02  # a step that promises less than this share of the squares is not taken


class Fit:
    """A model and how well the record supports it. `misfit` is the rms error of one block."""

    def __init__(self, model: PlantModel, misfit: float, errors: "list[float]") -> None:
        self.model = model
        self.misfit = misfit
        self.push_error, self.dead_time_error, self.leak_error, self.lag_error = errors


class Regression:
    """The state of kernels/output_error.py. Its methods yield every few rows."""

    def __init__(self, kernels: "Any", g: "Floats", j: "Ints") -> None:
        self._kernels = kernels
        self._g, self._j = g, j
        j[PARAMETERS_AT] = SOLUTION
        j[FLOOR_AT] = PIVOT_FLOORS
        j[FACTOR_AT] = FACTOR
        self.block = 1
        self._origins = (0.0, 0.0)

    def take(self, f: "Floats", k: "Ints") -> None:
        """Work on the loop's record as it stands now."""
        self._kernels.snapshot(f, k, self._g, self._j)
        self.block = k[BLOCK]
        self._origins = (float(f[U_ORIGIN]), float(f[Y_ORIGIN]))

    def load(self, model: PlantModel, block: int) -> None:
        """Give the kernels this model, for blocks of this many ticks."""
        self.block = block
        self._set(self._shape(model))
        self._g[B] = model.push * block

    def predicts(self, model: PlantModel, first: int) -> "Generator[None, None, Any]":
        """On the rows from `first`: the plant's gain over the model's, the rms error, and the
        rms of the response. Only the load and the state at the start are fitted to those rows."""
        self._j[FIRST] = first
        shape = self._shape(model)
        squares = yield from self._pass(shape, LINEAR_COLUMNS)
        g = self._g
        push = model.push * self.block
        rows = max(float(g[WEIGHTS]) - 4, 1)
        expected = float(g[INPUT_PIVOT]) * push * push
        return float(g[INPUT_PIVOT + 1]) / push, (squares / rows) ** 0.5, (expected / rows) ** 0.5

    def guess(self, hold: float) -> "Generator[None, None, PlantModel]":
        """A model from nothing but the length of the pulses, by Steiglitz and McBride's steps."""
        hold /= self.block
        shape = (hold / 8, 2 / hold, hold / 6)
        self._j[FIRST] = 4
        for _ in range(3):
            step = yield from self._step(shape, DELAY_FREE | A_FREE | M_FREE, True)
            reach = hold / 4
            delay = shape[0] + max(-reach, min(reach, step[0]))
            shape = _allowed((delay, shape[1] + step[1], max(shape[2] + step[2], shape[2] / 4)))
        return self._model(shape, (0, 0, 0, 0))

    def refine(self, start: PlantModel) -> "Generator[None, None, Fit]":
        """The nearest best fit of the same order as `start`."""
        shape = _allowed(self._shape(start))
        self._j[FIRST] = max(4, min(int(shape[0]) + 2, self._j[END] // 4))
        squares = yield from self._pass(shape, LINEAR_COLUMNS)
        linear = self._solution(LINEAR_COLUMNS)
        errors = None
        for _ in range(_MOST_STEPS):
            for i in range(LINEAR_COLUMNS):
                self._g[LINEAR + i] = linear[i]
            free = DELAY_FREE | A_FREE | (M_FREE if shape[2] else 0)
            step = yield from self._step(shape, free, False)
            blocked = _blocked(shape, step) & free
            if blocked:
                step = yield from self._step(shape, free ^ blocked, False)
            errors = self._errors(squares, linear[3])
            if float(self._g[SQUARES]) > (1 - _SETTLED) * squares:
                break
            size = _trusted(shape, step)
            for share in (size, size / 3, size / 12):
                trial = _allowed([shape[i] + share * step[i] for i in range(3)])
                trial_squares = yield from self._pass(trial, LINEAR_COLUMNS)
                if trial_squares < squares:
                    break
            else:
                break
            shape, squares = trial, trial_squares
            linear = self._solution(LINEAR_COLUMNS)
        assert errors is not None
        return Fit(self._model(shape, linear), self._rms(squares), errors)

    def _rms(self, squares: float) -> float:
        return (squares / max(float(self._g[WEIGHTS]) - COLUMNS, 1)) ** 0.5

    def _errors(self, squares: float, push: float) -> "list[float]":
        """The standard errors of the push, the dead time, the leak and the lag, in ticks.

        A parameter that is held at a bound has none.
        """
        block = self.block
        units = (1 / block, block / (abs(push) + 1e-30), 1 / block, block)
        rms = self._rms(squares) + 1e-30
        free = self._j[FREE] << 1 | 1
        errors = [0.0] * 4
        for j in range(4):
            if free >> j & 1:
                self._kernels.spread(self._g, 3 + j)
                errors[j] = float(self._g[SPREAD]) ** 0.5 * rms * units[j]
        return errors

    def _step(self, shape: "Shape", free: int, measured: bool) -> "Generator[None, None, Shape]":
        self._j[FREE] = free
        self._j[MEASURED] = int(measured)
        yield from self._pass(shape, COLUMNS)
        push, delay, leak, lag = self._solution(COLUMNS)[3:]
        if not measured:
            push = float(self._g[LINEAR + 3])
        return (delay / push if push else 0.0), leak, lag

    def _pass(self, shape: "Shape", columns: int) -> "Generator[None, None, float]":
        g, j, kernels = self._g, self._j, self._kernels
        self._set(shape)
        kernels.begin(g, j, columns)
        rows = _ROWS if columns == COLUMNS else 2 * _ROWS
        yield
        while kernels.add_recorded(g, j, rows):
            yield
        kernels.solve(g, j)
        yield
        return float(g[SQUARES])

    def _solution(self, columns: int) -> "list[float]":
        return [float(self._g[SOLUTION + i]) for i in range(columns)]

    def _set(self, shape: "Shape") -> None:
        delay, leak, lag = shape
        g = self._g
        whole = int(delay + 0.5)
        self._j[WHOLE] = whole - 1
        g[FRACTION] = delay + 0.5 - whole
        g[A] = leak
        g[M] = lag
        g[STEP_GAIN] = 1 / (2 * lag + 1 + leak / 2)

    def _shape(self, model: PlantModel) -> "Shape":
        return model.dead_time / self.block, model.leak * self.block, model.lag / self.block

    def _model(self, shape: "Shape", linear: "Any") -> PlantModel:
        block = self.block
        delay, leak, lag = shape
        u_origin, y_origin = self._origins
        drift = leak * (linear[0] + y_origin) + linear[1] - linear[3] * u_origin
        return PlantModel(
            leak / block, lag * block, delay * block, linear[3] / block, drift / block
        )


def _allowed(shape: "Any") -> "Shape":
    """The nearest stable shape that the blocks can show. A NaN becomes a bound."""
    delay, leak, lag = shape
    if lag:
        lag = _between(_LEAST_LAG, lag, 1000.0)
    return (
        _between(_least_delay(lag), delay, CAPACITY / 4),
        _between(0.0, leak, max(2.0, 4 * lag)),
        lag,
    )


def _least_delay(lag: float) -> float:
    """A second-order model can stand in for a first-order one, by paying back its least lag."""
    return -_LEAST_LAG if lag else 0.0


def _between(low: float, value: float, high: float) -> float:
    return high if value > high else value if value > low else low


def _blocked(shape: "Shape", step: "Shape") -> int:
    """The bits of the parameters that stand at a bound and are pushed beyond it."""
    moved = _allowed([shape[i] + step[i] for i in range(3)])
    return sum(
        1 << i for i in range(3) if step[i] and abs(moved[i] - shape[i]) < 1e-6 * abs(step[i])
    )


def _trusted(shape: "Shape", step: "Shape") -> float:
    """The share of a step that the linearisation is good for, and that stays within bounds."""
    delay, _, lag = shape
    size = 1.0
    for change, down, up in (
        (step[0], min(delay - _least_delay(lag), 2 + delay / 2), 2 + delay / 2),
        (step[2], min(lag - _LEAST_LAG, 0.8 * lag), 3 * lag + 0.5),
    ):
        room = up if change > 0 else max(down, 0.0)
        if abs(change) * size > room > 1e-3:
            size = room * 1.001 / abs(change)
    return size
