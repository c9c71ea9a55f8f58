"""Normalised least mean squares: theta += step e x / x'x."""

from uloopid.estimators.factor import HUGE, TINY
from uloopid.estimators.fit import Fit, copy_theta, finish, note_errors, take_row
from uloopid.estimators.learner import Estimator, constant_setting
from uloopid.estimators.settings import whole
from uloopid.kernel import kernel, shortcut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Buffer, Sample, Samples, Signal

LARGEST_STEP = 1e7 * HUGE  # just inside float32's range


class Gradient:
    fit: Fit
    step: float

    def __init__(self, n: int, step: float) -> None:
        self.fit = Fit(n, 1)
        self.step = float(step)


def learn(nlms: Gradient) -> bool:
    fit = nlms.fit
    x, theta = fit.row, fit.theta[0]
    note_errors(fit)
    energy = 0.0
    for i in range(fit.n):
        energy += x[i] * x[i]
    if energy > 0.0:
        # A weight above 1 would overshoot.
        step = nlms.step * fit.weight if fit.weight < 1.0 else nlms.step
        gain = step * fit.error[0] / (energy + TINY)
        if not abs(gain) * (1.0 + energy) < LARGEST_STEP:
            return False
        for i in range(fit.n):
            theta[i] += gain * x[i]
    return True


@kernel
def update(nlms: Gradient, x: "Samples", y: "Signal", weight: "Sample") -> bool:
    return take_row(nlms.fit, x, y, weight) and finish(nlms.fit, learn(nlms))


@kernel
def read(fit: Fit, buffer: "Buffer") -> bool:
    return copy_theta(fit, buffer)


class NLMS(Estimator):
    """A gradient step for each row: work and memory grow with n, not n squared.

        est = NLMS(64, step=0.5)
        est.update(last_64_inputs, y)
        impulse_response = est.theta

    It converges more slowly than RLS and has no standard errors. A weight under 1 scales the
    step.
    """

    _KIND, _FIXED = "NLMS", "n outputs step"
    n = step = constant_setting

    def __init__(self, n: int, step: float = 0.5) -> None:
        n = whole("n", n, 1, 65536)
        if not 0 < step < 2:
            raise ValueError("step must be between 0 and 2")
        self._state = Gradient(n, step)
        self._fit, self._update, self._read = self._state.fit, update, read
        shortcut(self, Estimator.update, update, self._state, 1.0)
