"""The host reference behind the device's interface, so that one expression reads either.

The host works on whole records. So each class here is given all its rows when it is made, and
`update` only steps to the next result.
"""

from functools import cache
from typing import Any

import numpy as np

import loopid
from loopid.arguments import Array
from loopid_tools.verify import limits

LARGEST_ROW = 1e30  # of weight * (x'x + y'y)
ROWS_TO_SETTLE = 8  # for each parameter: the first estimates are wild, and leave their rounding


class _Stepper:
    accepted: Any
    in_double = limits.IN_DOUBLE
    row = -1

    def update(self, *_: Any) -> bool:
        self.row += 1
        return bool(self.accepted[self.row])

    def reset(self) -> None:
        self.row = -1

    def save(self) -> int:
        return self.row

    def restore(self, row: int) -> None:
        self.row = row

    @property
    def count(self) -> int:
        return int(self.accepted[: self.row + 1].sum())

    @property
    def rejected(self) -> int:
        return self.row + 1 - self.count

    @property
    def determined(self) -> bool:
        """Whether the rows so far single out the parameters. If not, nothing is compared."""
        return True


class _Estimator(_Stepper):
    run: Any
    window: int | None = None

    def __init__(self, rows: tuple[Array, ...]) -> None:
        x, y, weights = (*rows, np.ones(len(rows[0])))[:3]
        with np.errstate(all="ignore"):
            self.accepted = weights * (np.column_stack([x, y]) ** 2).sum(axis=1) < LARGEST_ROW
        self.x, self.y, self.weights = x[self.accepted], y[self.accepted], weights[self.accepted]

    @property
    def determined(self) -> bool:
        return self.count > 0 and bool(self.run.determined[self.count - 1])

    @property
    def theta(self) -> Any:
        return self.run.theta[self.count - 1].T.tolist()

    @property
    def error(self) -> Any:
        return self.run.error[self.count - 1].tolist()

    @property
    def stderr(self) -> Any:
        """Where nothing fades."""
        used = slice(max(self.count - (self.window or self.count), 0), self.count)
        fit = loopid.least_squares(self.x[used], self.y[used], self.weights[used])
        return fit.stderr.T.tolist()

    def predict(self, x: Any) -> Any:
        return np.dot(self.theta, x).tolist()


class RLS(_Estimator):
    in_double = limits.IN_DOUBLE_WITH_FLOOR

    def __init__(self, rows: tuple[Array, ...], n: int, outputs: int = 1, **settings: Any) -> None:
        super().__init__(rows)
        self.run = loopid.rls(self.x, self.y, weights=self.weights, **settings)


class FixedMemoryLS(_Estimator):
    def __init__(self, rows: tuple[Array, ...], n: int, window: int, outputs: int = 1) -> None:
        super().__init__(rows)
        self.window = window
        self.run = loopid.fixed_memory(self.x, self.y, window, self.weights)


class NLMS(_Estimator):
    def __init__(self, rows: tuple[Array, ...], n: int, step: float) -> None:
        super().__init__(rows)
        self.run = loopid.lms(self.x, self.y, step)


class PolyFit(_Estimator):
    def __init__(
        self, rows: tuple[Array, ...], degree: int, span: Any = None, forgetting: float = 1.0
    ) -> None:
        super().__init__(rows)
        self.degree, self.forgetting = degree, forgetting

    @property
    def determined(self) -> bool:
        return len(set(self.x[: self.count])) > self.degree

    @property
    def coefficients(self) -> Any:
        return self._fit().theta.tolist()

    def predict(self, x: float) -> float:
        return float(self._fit()(x))

    def _fit(self) -> Any:
        used = np.flatnonzero(self.weights[: self.count])  # a weight of 0 ages no other point
        weights = self.weights[used] * self.forgetting ** np.arange(len(used))[::-1]
        return loopid.polyfit(self.x[used], self.y[used], self.degree, weights)


class Model(_Stepper):
    reference = ""

    def __init__(self, rows: tuple[Array, ...], *orders: Any, **settings: Any) -> None:
        self.y, self.decimate = rows[1], settings.get("decimate", 1)
        settings = {key: settings[key] for key in settings if key not in ("inputs", "outputs")}
        self.run = getattr(loopid, self.reference)(*rows, *orders, **settings)
        self.accepted = self.run.accepted
        if not settings.get("window"):
            self.in_double = RLS.in_double

    def __getattr__(self, name: str) -> Any:
        return getattr(self.run, name)[self.row].tolist()

    @property
    def determined(self) -> bool:
        early = self.row < ROWS_TO_SETTLE * self.run.theta.shape[1] * self.decimate
        return bool(self.ready or (self.run.determined[self.row] and not early))

    @property
    def theta(self) -> Any:
        return self.run.theta[self.row].T.tolist()

    @property
    def gain(self) -> Any:
        return np.asarray(loopid.LinearModel(self.a, self.b).gain).tolist()

    @property
    def time_constant(self) -> float:
        return float(-self.decimate / np.log(abs(loopid.LinearModel(self.a, self.b).poles[0])))

    def predict(self) -> Any:
        return (self.y[self.row + 1] - self.run.error[self.row + 1]).tolist()


class ARX(Model):
    reference = "recursive_arx"


class ARMAX(Model):
    reference = "recursive_armax"


class NARX(Model):
    reference = "recursive_narx"


class ProcessModel(_Stepper):
    """A batch fit of the rows so far. It is another method, so double brings a board no closer."""

    in_double = 1.0

    def __init__(self, rows: tuple[Array, ...]) -> None:
        u, y = rows
        self.accepted = np.isfinite(u + y)
        self._fit = cache(lambda count: loopid.process_model(u[:count], y[:count]))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fit(self.row + 1), name)

    @property
    def determined(self) -> bool:
        return self.ready

    def step_response(self, ticks: int) -> Any:
        return self._fit(self.row + 1).step_response(ticks).tolist()
