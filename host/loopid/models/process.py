"""The process model: up to two poles, a zero, a dead time and friction. Times are in ticks."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from loopid.arguments import Array, finite_array, positive_number
from loopid.models.linear import LinearModel
from loopid.models.signals import MAX_LAG, Record

QUANTITIES = (
    "gain", "slope", "time_constant", "second_lag", "dead_time", "friction", "kS", "kV", "kA",
)  # fmt: skip


class Friction(NamedTuple):
    """What a driver's dead band takes from u, and then what Coulomb friction takes."""

    coulomb: float = 0.0
    dead_band: float = 0.0
    centre: float = 0.0
    """The drive that balances a steady load, such as an arm's weight."""

    def driven(self, u: Any) -> Any:
        return u - np.minimum(np.maximum(u, -self.dead_band), self.dead_band)

    def left_of(self, u: Any, momentum: Any) -> Any:
        """What is left of u. `momentum` is the drive that it would take to stop the plant.

        At a standstill friction takes all that it can; in motion it takes its whole size.
        """
        u = self.driven(u)
        return u - np.minimum(np.maximum(u - self.centre + momentum, -self.coulomb), self.coulomb)


@lru_cache(maxsize=16)  # A search changes one parameter at a time.
def sampled(monic: tuple[float, ...], dead_time: float) -> tuple[Array, Array, int]:
    """(A, B, delay) of 1 / (s^n + monic[0] s^(n-1) + ...), with its input held over each tick.

    A has its leading 1. B's rows, of n + 1 terms, are for the numerators 1, s, ... s^(n-1).
    """
    from scipy.linalg import expm  # slow to import

    n, whole = len(monic), math.floor(dead_time)
    # The state is y and its derivatives, and then the held input.
    rates = np.eye(n + 1, k=1)
    rates[n - 1, :n] = np.negative(monic[::-1])
    tick = expm(rates)
    first = expm(rates * (1 + whole - dead_time)) if dead_time > whole else tick
    steps = [np.zeros(n + 1), first[:, n]]
    for _ in range(n):
        steps.append(tick @ steps[-1])
    a = np.array([1.0, -tick[:n, :n].trace(), np.exp(-monic[0])][: n + 1])
    pulses = np.diff(steps, axis=0).T[:n]
    return a, np.array([np.convolve(a, pulse)[: n + 1] for pulse in pulses]), whole + 1


class ProcessModel(LinearModel):
    """y = (b1 s + b0) / (a2 s^2 + a1 s + a0) e^(-dead_time s) v, where v is u less friction.

    `a`, `b`, `delay` and `offset` are the same plant in ARX form, from v to y.

    >>> model = ProcessModel(numerator=[2], denominator=[10, 1], dead_time=3)
    >>> model.gain, model.time_constant, model.delay
    (2.0, 10.0, 4)
    """

    def __init__(
        self,
        numerator: ArrayLike,
        denominator: ArrayLike,
        dead_time: float = 0.0,
        friction: float | Friction = 0.0,
        offset: float = 0.0,
        direction: int = 0,
    ) -> None:
        """`direction` is 1 or -1 for a motor that was only seen to turn that way."""
        top, bottom = _polynomial("numerator", numerator), _polynomial("denominator", denominator)
        if not len(top) < len(bottom) <= 3:
            raise ValueError("the denominator's degree must be 1 or 2, and above the numerator's")
        self.friction_law = friction if isinstance(friction, Friction) else Friction(friction)
        parts = self.friction_law.coulomb, self.friction_law.dead_band
        self.dead_time, self.friction = float(dead_time), float(sum(parts))
        if not (0 <= self.dead_time < MAX_LAG and 0 <= min(parts) <= self.friction < math.inf):
            raise ValueError(f"dead_time must be 0 to {MAX_LAG}, and friction 0 or more")
        if direction not in (-1, 0, 1):
            raise ValueError("direction must be -1, 0 or 1")
        self.numerator = (0.0, *top.tolist())[-2:]
        self.denominator = (0.0, *bottom.tolist())[-3:]
        self.integrators = len(bottom) - len(np.trim_zeros(bottom, "b"))
        self.direction = direction
        roots = np.roots(bottom[: len(bottom) - self.integrators]).astype(complex)
        self.rates: list[complex] = sorted(roots.tolist(), key=lambda root: -root.real)
        """The poles in s that are not at 0, the slowest first."""

        with np.errstate(all="ignore"):
            a, taps, delay = sampled(tuple(bottom[1:] / bottom[0]), self.dead_time)
            b = top[::-1] / bottom[0] @ taps[: len(top)]
        super().__init__(a[1:], b if self.dead_time % 1 else b[:-1], (), offset, delay)
        self.reason = ""
        """Why it is not `ready`."""
        self.holding = True
        """No data stand behind it."""
        self.intervals: dict[str, tuple[float, float]] = {}

    @property
    def ready(self) -> bool:
        return not self.reason

    @property
    def stable(self) -> bool:
        return not self.integrators and not self.unstable

    @property
    def unstable(self) -> bool:
        """Beyond merely integrating."""
        return any(rate.real >= 0 for rate in self.rates)

    @property
    def gain(self) -> float:
        return math.copysign(math.inf, self.slope) if self.integrators else self.slope

    @property
    def slope(self) -> float:
        """The gain from u to y, or to its rate or its acceleration if the plant integrates."""
        return self.numerator[1] / self.denominator[2 - self.integrators]

    @property
    def time_constant(self) -> float:
        """The slowest lag, integrators aside: negative if unstable; a resonance's time to decay."""
        if not self.rates:
            return 0.0
        return -1 / self.rates[0].real if self.rates[0].real else math.inf

    @property
    def second_lag(self) -> float:
        real = len(self.rates) == 2 and not self.rates[1].imag
        return -1 / self.rates[1].real if real else 0.0

    @property
    def plant_time(self) -> float:
        """The lags, the dead time and the tick itself."""
        return sum(1 / abs(rate) for rate in self.rates) + self.dead_time + 1

    def interval(self, name: str) -> tuple[float, float]:
        """(low, high) at 95%. Those of kV and kA are for a `dt` of 1."""
        if name not in QUANTITIES:
            raise ValueError(f"name must be one of {', '.join(QUANTITIES)}, not {name!r:.40}")
        return self.intervals.get(name, (-math.inf, math.inf))

    def feedforward(self, dt: float) -> tuple[float, float, float]:
        """(kS, kV, kA) of u = kS sign(v) + kV v + kA dv/dt; v is y, or its rate if it integrates.

        For a motor that turned one way only, kS is the u at which the speed extrapolates to 0.
        """
        dt = positive_number("dt", dt)
        (b1, b0), (a2, a1, a0) = self.numerator, self.denominator
        inertia, drag, per_tick = (a2, a1, dt) if self.integrators else (a1, a0, 1.0)
        kS = self.friction * self.push - self.direction * self.offset / self.b.sum()
        return float(kS), drag / b0 * per_tick, (inertia - drag * b1 / b0) / b0 * per_tick * dt

    def __repr__(self) -> str:
        names = ("numerator", "denominator", "dead_time", "friction", "offset")
        fields = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"ProcessModel({fields})" + (f"\nnot ready: {self.reason}" if self.reason else "")

    @property
    def push(self) -> float:
        """The sign of the speed that a positive u brings about."""
        return math.copysign(1.0, self.numerator[1] * (self.denominator[0] or self.denominator[1]))

    def _inertia(self) -> float:
        """The drive that takes a unit from the speed as soon as the plant can answer."""
        response = self.step_response(self.delays[0] + self.nb + 1)
        return self.push / abs(response[-1] - response[-2] * bool(self.integrators))

    def _errors(self, record: Record) -> Array:
        speed = np.diff(record.y, axis=0, prepend=record.y[:1]) if self.integrators else record.y
        u = self.friction_law.left_of(record.u, speed * self._inertia())
        return super()._errors(Record(u, record.y))

    def _free_run(self, record: Record) -> Array:
        law = self.friction_law
        if not law.coulomb:
            return super()._free_run(Record(law.driven(record.u), record.y))
        (a1, a2), (b1, b2, b3) = [*self.a.tolist(), 0.0][:2], [*self.b.tolist(), 0.0, 0.0][:3]
        y, v = record.y[:, 0].tolist(), [0.0, 0.0]
        inertia, rate, before = float(self._inertia()), bool(self.integrators), y[0]
        for t, u in enumerate(law.driven(record.u[:, 0]).tolist()):
            if t >= self.max_lag:
                k = t + 2 - self.delays[0]
                y[t] = b1 * v[k] + b2 * v[k - 1] + b3 * v[k - 2] - a1 * y[t - 1] - a2 * y[t - 2]
                y[t] += self.offset
            # Friction.left_of, on plain floats: numpy would make this loop ten times slower.
            load = u - law.centre + (y[t] - before * rate) * inertia
            v.append(u - min(max(load, -law.coulomb), law.coulomb))
            before = y[t]
        return np.array(y[self.max_lag :])[:, None]


def _polynomial(name: str, values: ArrayLike) -> Array:
    """Its coefficients from the highest power of s that it has."""
    coefficients = finite_array(name, values)
    if coefficients.ndim != 1 or not coefficients.any():
        raise ValueError(f"{name} must be a list of coefficients, not all 0")
    return np.trim_zeros(coefficients, "f")
