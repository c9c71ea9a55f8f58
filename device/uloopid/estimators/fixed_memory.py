"""Least squares on exactly the last N rows, with no downdating and the same work on every tick.

Time runs in blocks of H = N // 2 rows. The window is the block under way and the one before,
held in the factor `old`, and a tail of earlier rows. Each tail that the next block will need is
built during this one, by adding past rows to `back` from the newest to the oldest. A row never has
to be taken out of a factor, so an outlier leaves no trace once it has left the window.
"""

from uloopid.estimators.factor import Factor, add_row, clear, copy
from uloopid.estimators.fit import Fit, copy_theta, finish, note_errors, take_row
from uloopid.estimators.learner import Estimator, constant_setting
from uloopid.estimators.settings import whole
from uloopid.estimators.solution import find_floors, solve
from uloopid.kernel import kernel, matrix, shortcut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernel import Buffer, Matrix, Sample, Samples, Signal, Vector

MOST_FLOATS = 1 << 24  # far more than any board holds, and well within the kernels' indices


class Window:
    fit: Fit
    size: int
    tick: int = 0  # in a cycle of two blocks
    newest: int = 0  # where the next row goes in the ring
    factor: Factor  # of the whole window
    even: Factor  # these two take turns as `old` and `new`
    odd: Factor
    back: Factor
    tails: "Matrix"  # each a factor, as d_i and then U's row i, for each i
    ring: "Matrix"  # the last N rows, each with its weight after it

    def __init__(self, n: int, outputs: int, size: int, least: int) -> None:
        width = n + outputs
        floats = n * width - n * (n - 1) // 2
        self.size = size = whole("window", size, least, MOST_FLOATS // (floats // 2 + width + 1))
        self.fit = Fit(n, outputs)
        self.factor = Factor(n, outputs)
        self.even = Factor(n, outputs)
        self.odd = Factor(n, outputs)
        self.back = Factor(n, outputs)
        self.tails = matrix(size // 2, floats)
        self.ring = matrix(size, width + 1)


def learn(window: Window) -> bool:
    """Learn from the row at hand."""
    fit, factor, back = window.fit, window.factor, window.back
    note_errors(fit)

    half = window.size >> 1
    tick = window.tick if window.tick < 2 * half else 0
    window.tick = tick + 1
    # Tails are used in the reverse of the order they were built in, so the slots change direction.
    if tick < half:
        position, tail, old, new = tick, window.tails[tick], window.even, window.odd
    else:
        position, old, new = tick - half, window.odd, window.even
        tail = window.tails[half - 1 - position]
    if position == 0:
        clear(new)
        clear(back)

    newest = window.newest if window.newest < window.size else 0
    window.newest = newest + 1
    x, stored = fit.row, window.ring[newest]
    for j in range(factor.width):
        stored[j] = x[j]
    stored[factor.width] = fit.weight
    add_row(old, x, 0, fit.weight)
    add_stored_row(new, stored, x)

    copy(old, factor)
    merge(factor, tail, x)
    find_floors(factor)
    for output in range(fit.outputs):
        solve(factor, fit.n, fit.n + output, fit.theta[output])

    # Until the ring has filled, its rows have no weight and add nothing.
    age = 2 * position + (window.size & 1)
    if age > 0:
        past = newest - age if newest >= age else newest - age + window.size
        add_stored_row(back, window.ring[past], x)
    keep(back, tail)
    return True


def add_stored_row(factor: Factor, stored: "Vector", x: "Vector") -> None:
    for j in range(factor.width):
        x[j] = stored[j]
    add_row(factor, x, 0, stored[factor.width])


def keep(factor: Factor, tail: "Vector") -> None:
    at = 0
    for i in range(factor.n):
        tail[at + i] = factor.d[i]
        row = factor.U[i]
        for j in range(i + 1, factor.width):
            tail[at + j] = row[j]
        at += factor.width - i - 1


def merge(factor: Factor, tail: "Vector", x: "Vector") -> None:
    """Add a tail to a factor: its row i is (1, U_i*), with the weight d_i."""
    at = 0
    for i in range(factor.n):
        x[i] = 1.0
        for j in range(i + 1, factor.width):
            x[j] = tail[at + j]
        add_row(factor, x, i, tail[at + i])
        at += factor.width - i - 1


@kernel
def update(window: Window, x: "Samples", y: "Signal", weight: "Sample") -> bool:
    return take_row(window.fit, x, y, weight) and finish(window.fit, learn(window))


@kernel
def read(fit: Fit, buffer: "Buffer") -> bool:
    return copy_theta(fit, buffer)


class FixedMemoryLS(Estimator):
    """The weighted least squares fit of y = x'theta to exactly the last `window` accepted rows.

        est = FixedMemoryLS(2, window=50)
        est.update([1, x], y)
        intercept, slope = est.theta

    An update costs the same whatever the window's length.
    """

    _KIND, _FIXED = "FixedMemoryLS", "n outputs width size"
    n = window = outputs = constant_setting

    def __init__(self, n: int, window: int, outputs: int = 1) -> None:
        n, outputs = whole("n", n, 1, 128), whole("outputs", outputs, 1, 16)
        self._state = Window(n, outputs, window, max(n, 2))
        self._fit, self._update, self._read = self._state.fit, update, read
        shortcut(self, Estimator.update, update, self._state, 1.0)

    @property
    def stderr(self) -> "Any":
        """The standard error of each parameter, laid out as `theta`."""
        from uloopid.estimators.uncertainty import of_window

        self._check()
        return self._by_output(of_window(self._state))
