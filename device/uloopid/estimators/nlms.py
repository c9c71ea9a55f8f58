"""Normalised least mean squares."""

from uloopid import _backend
from uloopid._estimator import Estimator
from uloopid._whole import whole


class NLMS(Estimator):
    """A gradient step for each row: work and memory grow with n, not n squared.

        est = NLMS(64, step=0.5)
        est.update(last_64_inputs, y)
        impulse_response = est.theta

    It converges more slowly than RLS and has no standard errors. A weight under 1 scales the
    step.
    """

    def __init__(self, n: int, step: float = 0.5) -> None:
        from uloopid import _setup

        n = whole("n", n, 1, 65536)
        if not 0 < step < 2:
            raise ValueError("step must be between 0 and 2")
        self._kernels = _backend.kernels("nlms")
        self._f, self._k = _setup.allocate(n, 1, 1.0, 0, 0)
        self._f[1] = float(step)
        _setup.finish(self, Estimator.update, self._f, self._k, 1.0)
