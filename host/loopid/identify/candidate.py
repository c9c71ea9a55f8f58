"""One member of the process model's family, fitted to a record. Times are in ticks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import least_squares

from loopid.identify import predictor
from loopid.identify.predictor import Drive, Regression, Start
from loopid.identify.record import Record, noise_level
from loopid.identify.seeds import LONGEST_DELAY
from loopid.logs.log import Floats
from loopid.models.process import Friction, ProcessModel, sampled

# Bounds on the monic denominator, in samples: a quicker pole, or one that rings above the Nyquist
# rate, leaves no trace, and a plant that grows e-fold in a sample cannot be held by a loop.
BOUNDS = {1: ([-1.0], [10.0]), 2: ([-1.0, -1.0], [20.0, math.pi**2])}
# Slow poles amplify rounding a billionfold, which a finer difference would mostly measure.
DIFFERENCE = 1e-5
MOST_STEPS = 25
# A speed within this many times its noise may be none.
STANDSTILL = 3.0
NO_FRICTION = Friction()


@dataclass(frozen=True)
class Plant:
    """Everything but the numerator, which is linear and so is solved for."""

    monic: tuple[float, ...]
    """The denominator in s, without its leading 1."""
    dead_time: float
    integrators: int = 0
    """So many of `monic` are held at 0."""
    zero: bool = False
    friction: Friction = NO_FRICTION
    losses: tuple[str, ...] = ()
    """The fields of `friction` that are free."""
    push: float = 1.0
    """The sign of the speed that a positive u brings about, which only friction needs."""
    start: Start = Start.MOVING
    whole: bool = False
    """The dead time is held, at a whole number of ticks."""

    @property
    def shape(self) -> tuple:
        return len(self.monic), self.integrators, self.zero, self.losses, self.start, self.whole

    @property
    def free_poles(self) -> int:
        return len(self.monic) - self.integrators

    @property
    def size(self) -> float:
        """Parameters. A lag is the likelier of two that fit alike, so an integrator costs a bit."""
        extras = self.zero + len(self.losses) + self.start - self.whole
        return self.free_poles + self.integrators / 4 + extras


@dataclass(frozen=True)
class Fit:
    plant: Plant
    numerator: Floats
    """From the lowest power of s."""
    errors: Floats

    @cached_property
    def cost(self) -> float:
        return float(self.errors @ self.errors)


def jacobian(function: Callable[[Floats], Floats], x: Floats) -> Floats:
    """A row for each of x."""
    here = function(x)
    return (
        np.array([function(x + step) - here for step in DIFFERENCE * np.eye(len(x))]) / DIFFERENCE
    )


def minimised(errors: Callable[[Floats], Floats], x: Floats, low: Floats, high: Floats) -> Floats:
    """It stops once a step is worth a small part of a standard error."""
    last: dict[bytes, Floats] = {}

    def remembered(x: Floats) -> Floats:
        if x.tobytes() not in last:
            last.clear()
            last[x.tobytes()] = errors(x)
        return last[x.tobytes()]

    x = np.clip(x, low, high)
    tolerance = 0.05 / len(remembered(x))
    return least_squares(
        remembered, x, lambda x: jacobian(remembered, x).T, (low, high), "dogbox",
        ftol=tolerance, gtol=None, x_scale="jac", max_nfev=MOST_STEPS,
    ).x  # fmt: skip


class Problem:
    """A record of one input and one output, whose `dt` is in ticks, and a predictor for it."""

    def __init__(self, record: Record, corner: float) -> None:
        self.record, self.corner = record, corner
        self.u, self.y, self.stride = record.u[:, 0], record.y[:, 0], record.dt
        self.spread = float(self.y.std()) or 1.0
        self.reach = float(np.ptp([*record.resting_input, self.u.min(), self.u.max()])) or 1.0

    def fit(self, plant: Plant) -> Fit:
        """With the best numerator, and the rest as it is."""
        return Fit(plant, *self.regression(plant).solve())

    def refined(self, plant: Plant) -> Fit:
        if not len(x := self.packed(plant)):
            return self.fit(plant)
        x = minimised(lambda x: self.fit(self.unpacked(plant, x)).errors, x, *self._bounds(plant))
        return self.fit(self.unpacked(plant, x))

    def regression(self, plant: Plant) -> Regression:
        """Its errors are in units of y's spread."""
        a, drives = self._sampled(plant)
        corner = self.corner * self.stride
        target, columns = predictor.prediction(self.record, a, drives, corner, plant.start)
        return Regression(target / self.spread, columns / self.spread)

    def model(self, plant: Plant, numerator: Floats) -> ProcessModel:
        denominator = np.array([1.0, *plant.monic])
        scale = denominator[plant.free_poles] or 1.0
        parts = numerator[::-1] / scale, denominator / scale, plant.dead_time, plant.friction
        bare = ProcessModel(*parts)
        a, drives = self._sampled(plant)
        drive = drives[0]._replace(taps=numerator @ [drive.taps for drive in drives])
        offset = predictor.offset(
            self.record, a, [drive], self.corner * self.stride * (not bare.stable)
        )
        ways = set(np.unique(self.turning[bool(plant.integrators)])) - {0}
        direction = int(ways.pop()) if len(ways) == 1 else 0
        # The offset acts as so much more u, at any sampling rate.
        return ProcessModel(*parts, offset * bare.b.sum() / drive.taps.sum(), direction)

    @cached_property
    def turning(self) -> list[Floats]:
        """The sign of y, and of its rate, during each sample; 0 where noise hides it."""
        after = np.append(self.y[1:], self.y[-1])
        margin = STANDSTILL * math.sqrt(2) * noise_level(self.y)
        speeds = after + self.y, after - self.y
        return [np.sign(speed) * (np.abs(speed) > margin) for speed in speeds]

    def _sampled(self, plant: Plant) -> tuple[Floats, list[Drive]]:
        k, order = self.stride, len(plant.monic)
        monic = [value * k ** (i + 1) for i, value in enumerate(plant.monic)]
        # A mean of k rows of y stands for the middle one.
        a, taps, delay = sampled(monic, (plant.dead_time - (k - 1) / 2) / k)
        v, before = self.u, self.record.resting_input[0]
        if plant.losses:
            momentum = plant.push * np.finfo(float).max * self.turning[bool(plant.integrators)] / 2
            v = plant.friction.left_of(v, momentum)
            known = self.record.before is not None
            before = plant.friction.left_of(before, 0.0) if known else v[0]
        terms = range(1 + plant.zero)
        return a, [Drive(v, before, taps[i] * k ** (order - i), delay) for i in terms]

    def packed(self, plant: Plant) -> Floats:
        """The free parameters, scaled so that a step of 1 is a large one in each.

        Poles are in logarithms, but pass smoothly through 0 at the record's own length.
        """
        poles = np.array(plant.monic[: plant.free_poles])
        return np.concatenate(
            [
                np.arcsinh(poles * self._lengths(plant)),
                [plant.dead_time / self.stride] * (not plant.whole),
                [getattr(plant.friction, name) / self.reach for name in plant.losses],
            ]
        )

    def unpacked(self, plant: Plant, x: Floats) -> Plant:
        poles = np.sinh(x[: plant.free_poles]) / self._lengths(plant)
        rest = x[plant.free_poles :].tolist()
        dead_time = plant.dead_time if plant.whole else rest.pop(0) * self.stride
        losses = {name: value * self.reach for name, value in zip(plant.losses, rest, strict=True)}
        return replace(
            plant,
            monic=(*poles.tolist(), *[0.0] * plant.integrators),
            dead_time=dead_time,
            friction=Friction(**losses),
        )

    def _lengths(self, plant: Plant) -> Floats:
        return (len(self.y) * self.stride) ** np.arange(1.0, plant.free_poles + 1)

    def _bounds(self, plant: Plant) -> list[Floats]:
        far = float(np.abs(self.u).max()) + self.reach
        ends = zip(BOUNDS[len(plant.monic)], (0, LONGEST_DELAY), (0, far), (-far, far), strict=True)
        return [
            self.packed(
                replace(
                    plant,
                    monic=tuple(value / self.stride ** (i + 1) for i, value in enumerate(monic)),
                    dead_time=delay * len(self.y) * self.stride,
                    friction=Friction(size, size, centre),
                )
            )
            for monic, delay, size, centre in ends
        ]

    def bounded(self, plant: Plant) -> Plant:
        return self.unpacked(plant, np.clip(self.packed(plant), *self._bounds(plant)))
