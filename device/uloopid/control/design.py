"""PID gains from a model."""

from math import cos, pi, sin

from uloopid._whole import whole
from uloopid.control.pid import sample_time
from uloopid.tuning.response import angle, difference, margin, sweep
from uloopid.tuning.search import Search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Sequence
    from typing import Any

    from uloopid.control.pid import Gains

# A model knows nothing of what happens within a sample, so the design allows for this much more
# delay, in samples.
_SPARE_DELAY = 0.5
# Noise reaches u at most this many times magnified, in units of the plant's gain at _SLOW.
_NOISE_GAIN = 20
_SLOW = 0.002
# An integrator's estimated pole falls on either side of 1; up to this far beyond still counts.
_INTEGRATOR_TOLERANCE = 0.01


def design_pid(a: "Sequence[float]", b: "Sequence[float]", delay: int, dt: float) -> "Gains":
    """(kp, ki, kd) for `PID`, from an ARX model of any order whose sample time is `dt`.

        kp, ki, kd = design_pid(model.a, model.b, delay=1, dt=0.01)

    The gains have the most integral action that leaves a gain margin near 3 and a set-point
    response that peaks under 1.1. Raises ValueError, with the reason, where no PID can.
    """
    dt = sample_time(dt)
    plant, shortfall = _plant(a, b, delay, _SPARE_DELAY)
    search = Search(_finish(sweep(plant)), _NOISE_GAIN / abs(plant(_SLOW)), False)
    _finish(search.run())
    kp, ki, kd = search.gains
    if abs(kp) < 4 * shortfall:
        raise ValueError("the model is unstable")
    return kp, ki / dt, kd * dt


def stability_margin(
    a: "Sequence[float]", b: "Sequence[float]", delay: int, dt: float, gains: "Gains"
) -> float:
    """How near the Nyquist curve of this model under `PID` comes to -1; 0 for an unstable loop.

    That is 1 over the peak sensitivity. Above 0.5 is robust.
    """
    dt = sample_time(dt)
    plant, shortfall = _plant(a, b, delay, 0)
    kp, ki, kd = gains
    if abs(kp) < shortfall:
        return 0.0
    return _finish(margin(_finish(sweep(plant)), (kp, ki * dt, kd / dt)))


class _Polynomial:
    """A polynomial in 1/z, with its lowest terms rewritten in d = 1 - 1/z.

    Near z = 1 a slow plant's coefficients cancel. Summed once, here, they cancel exactly.
    """

    def __init__(self, coefficients: "Sequence[float]") -> None:
        rest = [float(c) for c in coefficients]
        self.low: list[float] = []
        while rest and len(self.low) < 3:
            for i in range(1, len(rest)):
                rest[i] += rest[i - 1]
            total = rest.pop()
            self.low.append(total)
            rest = [c - total for c in rest]
        self._rest = rest

    def __call__(self, w: float) -> complex:
        d = difference(w)
        value = 0j
        for c in reversed(self._rest):
            value = value * (1 - d) + c
        for c in reversed(self.low):
            value = value * d + c
        return value


def _plant(
    a: "Sequence[float]", b: "Sequence[float]", delay: int, spare_delay: float
) -> "tuple[Callable[[float], complex], float]":
    """The frequency response, and the kp that it takes to pull a pole just beyond 1 back."""
    # Feedback cannot act within the tick, whatever the model says.
    lag = max(whole("delay", delay, 0, 10_000), 1) + spare_delay
    size = sum(abs(c) for c in b)
    if not size + sum(abs(c) for c in a) < 1e30:
        raise ValueError("a and b must be finite")
    poles = _Polynomial([1.0] + list(a))
    zeros = _Polynomial(b)
    if not size or abs(zeros.low[0]) < 1e-6 * size:
        raise ValueError("the input has no lasting effect on the output")
    shortfall = 0.0
    if len(a) and 0 < -poles.low[0] < _INTEGRATOR_TOLERANCE * poles.low[1]:
        shortfall = -poles.low[0] / abs(zeros.low[0])
        poles.low[0] = 0.0

    # The phase of a stable denominator makes no net turn; an integrator's makes a quarter.
    values = [value for _, value in _finish(sweep(poles))]
    if not all(values) or abs(_turn(values)) > 0.75 * pi:
        raise ValueError("the model is unstable, or has two integrators")

    def plant(w: float) -> complex:
        return zeros(w) / poles(w) * complex(cos(w * lag), -sin(w * lag))

    return plant, shortfall


def _turn(values: "list[complex]") -> float:
    return sum(angle(values[i] / values[i - 1]) for i in range(1, len(values)))


def _finish(work: "Generator[None, None, Any]") -> "Any":
    try:
        while True:
            next(work)
    except StopIteration as done:
        return done.value
