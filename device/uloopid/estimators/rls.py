"""Recursive least squares: minimise the sum of lambda^(t - s) w_s (y_s - x_s'theta)^2.

The textbook's P is never formed. Its inverse is kept as U'DU, and rotating a row into that gives
the gain P x w by one back-substitution. docs/numerics.md derives this.
"""

from uloopid.estimators.factor import RESOLUTION, back_substitute, clear
from uloopid.estimators.fit import Fit, copy_theta, finish, note_errors, take_row
from uloopid.estimators.learner import Estimator, constant_setting
from uloopid.estimators.memory import Memory, add_scaled, add_square, age, rotate
from uloopid.estimators.settings import forgetting_factor, whole
from uloopid.kernel import kernel, matrix, shortcut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from uloopid.kernel import Buffer, Matrix, Sample, Samples, Signal, Vector


class Recursion:
    fit: Fit
    memory: Memory
    prior: float  # 1 / p0
    lost: "Matrix"  # what rounding has taken from theta

    def __init__(self, n: int, outputs: int, forgetting: float, prior: float = 0.0) -> None:
        self.fit = Fit(n, outputs)
        self.memory = Memory(n, outputs, 0, forgetting)
        self.prior = prior
        self.lost = matrix(outputs, n)
        for i in range(n):
            self.memory.factor.d[i] = prior


def learn(rls: Recursion) -> bool:
    """Learn from the row at hand, and leave w times its a posteriori errors in place of y."""
    fit, memory = rls.fit, rls.memory
    n, x, w = fit.n, fit.row, fit.weight
    note_errors(fit)

    forget(memory, x, w)

    w = rotate(memory, x, w)
    if not w >= 0.0:
        # Columns some thirty decades apart have overflowed the factor: keep theta alone.
        clear(memory.factor)
        clear(memory.lost)
        return False

    gain = x
    back_substitute(memory.factor, n, gain)

    for output in range(fit.outputs):
        e = fit.error[output]
        add_scaled(fit.theta[output], rls.lost[output], 0, n, gain, e)
        x[n + output] = w * e
        add_square(memory, output, w * e * e)
    return True


def forget(memory: Memory, x: "Vector", w: float) -> None:
    """D = lambda D, but no pivot falls under RESOLUTION of its column's energy.

    That floor stands in for P0, and keeps the gain finite when the rows stop exciting a direction.
    """
    lam = age(memory, 1.0 if w > 0.0 else 0.0)
    d, floor = memory.factor.d, memory.factor.floor
    fading, scale = memory.forgetting, RESOLUTION * w
    for i in range(memory.factor.n):
        # A column that is exactly zero keeps its floor, or rounding errors would pass for data.
        if x[i]:
            floor[i] = fading * floor[i] + scale * x[i] * x[i]
        d[i] = max(floor[i], lam * d[i])


@kernel
def update(rls: Recursion, x: "Samples", y: "Signal", weight: "Sample") -> bool:
    return take_row(rls.fit, x, y, weight) and finish(rls.fit, learn(rls))


@kernel
def read(fit: Fit, buffer: "Buffer") -> bool:
    return copy_theta(fit, buffer)


class RLS(Estimator):
    """The weighted least squares fit of y = x'theta to all rows so far, older ones counting less.

        est = RLS(2, forgetting=0.99)
        est.update([1, x], y)
        intercept, slope = est.theta

    `memory`, in samples, replaces `forgetting` by 1 - 1 / memory. No prior is needed; `p0` gives
    the textbook one, P0 = p0 I.
    """

    _KIND, _FIXED = "RLS", "n outputs width forgetting prior"
    n = forgetting = p0 = memory = outputs = constant_setting

    def __init__(
        self,
        n: int,
        forgetting: float = 1.0,
        p0: "float | None" = None,
        memory: "float | None" = None,
        outputs: int = 1,
    ) -> None:
        n, outputs = whole("n", n, 1, 128), whole("outputs", outputs, 1, 16)
        forgetting = forgetting_factor(forgetting, memory)
        if p0 is not None and not 1e-30 <= p0 <= 1e30:
            raise ValueError("p0 must be from 1e-30 to 1e30")
        self._state = Recursion(n, outputs, forgetting, 1 / p0 if p0 else 0.0)
        self._fit, self._update, self._read = self._state.fit, update, read
        shortcut(self, Estimator.update, update, self._state, 1.0)

    @property
    def stderr(self) -> "Any":
        """The standard error of each parameter, laid out as `theta`."""
        from uloopid.estimators.uncertainty import of_memory

        self._check()
        return self._by_output(of_memory(self._state.memory))
