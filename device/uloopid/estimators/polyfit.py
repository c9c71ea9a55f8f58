"""A polynomial in t = (x - origin) / reach, where reach doubles until it spans every x so far.

Unlike RLS this solves for theta itself, not its increment: calibration points that start close
together give wild first estimates, whose rounding errors an increment would never shed.
"""

from uloopid.estimators.factor import HUGE, TINY, clear
from uloopid.estimators.fit import Fit, copy_theta, finish, residual
from uloopid.estimators.learner import Learner, constant_setting
from uloopid.estimators.memory import Memory, add_square, age, rotate
from uloopid.estimators.settings import forgetting_factor, whole
from uloopid.estimators.solution import find_floors, solve
from uloopid.kernel import kernel, plug_heap, shortcut, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernel import Buffer, Sample, Vector


class Polynomial:
    fit: Fit  # its theta holds the coefficients of x
    memory: Memory
    scaled: "Vector"  # the coefficients of t
    origin: float = 0.0
    reach: float = 0.0
    span_centre: float = 0.0
    span_reach: float = 0.0  # 0 where no span was given

    def __init__(self, n: int, forgetting: float) -> None:
        self.fit = Fit(n, 1)
        self.memory = Memory(n, 1, 1, forgetting)
        self.scaled = vector(n)


def learn(poly: Polynomial) -> bool:
    """Learn from the point whose x and y stand first and last in the row."""
    fit, memory = poly.fit, poly.memory
    n, row, w = fit.n, fit.row, fit.weight
    if not (w + 1.0) * (row[0] * row[0] + row[n] * row[n] + 1.0) < HUGE:
        return False
    if w == 0.0:
        return True
    fit.busy = True
    if memory.rows == 0.0:
        poly.origin = poly.span_centre if poly.span_reach > 0.0 else row[0]
        poly.reach = poly.span_reach
    t = row[0] - poly.origin
    if t != 0.0:
        if poly.reach == 0.0:
            poly.reach = abs(t)
        elif abs(t) > poly.reach:
            widen(poly, abs(t))
        t /= poly.reach
    row[0] = 1.0
    for i in range(1, n):
        row[i] = row[i - 1] * t

    fit.error[0] = residual(row, n, 0, poly.scaled)
    lam = age(memory, 1.0)
    for i in range(n):
        memory.factor.d[i] *= lam
    w = rotate(memory, row, w)
    add_square(memory, 0, w * row[n] * row[n])
    find_floors(memory.factor)
    solve(memory.factor, n, n, poly.scaled)
    expand(poly, poly.scaled, fit.theta[0])
    return True


def widen(poly: Polynomial, distance: float) -> None:
    """Double the reach as often as needed. Powers of two rescale the factor exactly."""
    n, d, theta = poly.fit.n, poly.memory.factor.d, poly.scaled
    shrink = column = 1.0
    while 0.0 < poly.reach < distance:
        poly.reach *= 2.0
        shrink *= 0.5
    clear(poly.memory.lost)
    for i in range(n):
        row = poly.memory.factor.U[i]
        d[i] *= column * column
        if d[i] > TINY:
            ratio = 1.0
            for j in range(i + 1, n):
                ratio *= shrink
                row[j] *= ratio
            row[n] /= column
            theta[i] = theta[i] / column if abs(theta[i]) < HUGE * column else 0.0
        else:
            d[i] = theta[i] = 0.0
            for j in range(i + 1, n + 1):
                row[j] = 0.0
        column *= shrink


def expand(poly: Polynomial, of_t: "Vector", of_x: "Vector") -> None:
    """Turn coefficients of t into those of x, by Horner's scheme."""
    n = poly.fit.n
    for first in range(n - 1, -1, -1):
        of_x[first] = of_t[first]
        if poly.reach > 0.0:
            for i in range(first, n - 1):
                of_x[i + 1] /= poly.reach
                of_x[i] -= poly.origin * of_x[i + 1]


@kernel
def update(poly: Polynomial, x: "Sample", y: "Sample", weight: "Sample") -> bool:
    fit = poly.fit
    if fit.busy:
        return False
    fit.row[0] = float(x)
    fit.row[fit.n] = float(y)
    fit.weight = float(weight)
    return not fit.weight < 0.0 and finish(fit, learn(poly))


@kernel
def read(fit: Fit, buffer: "Buffer") -> bool:
    return copy_theta(fit, buffer)


class PolyFit(Learner):
    """The least squares polynomial through the points so far.

        fit = PolyFit(3)
        fit.update(adc.read_u16(), reference_celsius)
        celsius = fit.predict(adc.read_u16())

    It centres and scales x by itself. `span`, the (low, high) that x will cover, gains digits at
    high degrees.
    """

    _KIND, _FIXED = "PolyFit", "n outputs width forgetting span_centre span_reach"
    degree = span = forgetting = memory = constant_setting

    def __init__(
        self,
        degree: int,
        span: "tuple[float, float] | None" = None,
        forgetting: float = 1.0,
        memory: "float | None" = None,
    ) -> None:
        n = whole("degree", degree, 0, 12) + 1
        self._state = poly = Polynomial(n, forgetting_factor(forgetting, memory))
        if span is not None:
            if not (len(span) == 2 and -1e30 < span[0] < span[1] < 1e30):
                raise ValueError("span must be (low, high), with low below high")
            poly.span_centre, poly.span_reach = (span[0] + span[1]) / 2, (span[1] - span[0]) / 2
        self._fit, self._read = poly.fit, read
        shortcut(self, PolyFit.update, update, poly, 1.0)

    def update(self, x: float, y: float, weight: float = 1.0) -> bool:
        """Learn from one point. False, with the fit untouched, for NaN, inf or overflow."""
        if update(self._state, x, y, weight):
            return plug_heap()
        return self._refuse(x, y, weight)

    def predict(self, x: float) -> float:
        """The polynomial at x, with more digits than `coefficients` can give."""
        self._check()
        t = (x - self._state.origin) / (self._state.reach or 1.0)
        value = 0.0
        for coefficient in reversed(self._state.scaled):
            value = value * t + coefficient
        return value

    @property
    def coefficients(self) -> "list[float]":
        """Of 1, x, x^2 and so on: the same as `theta`."""
        return self.theta

    @property
    def stderr(self) -> "Any":
        """The standard error of each coefficient."""
        from uloopid.estimators.uncertainty import identity, of_memory

        self._check()
        powers = identity(self._fit.n)
        for power in powers:
            expand(self._state, power, power)
        return of_memory(self._state.memory, [list(row) for row in zip(*powers)])[0]

    def _refuse(self, x: float, y: float, weight: float) -> bool:
        self._check()
        if weight < 0:
            raise ValueError("weight must not be negative")
        return False
