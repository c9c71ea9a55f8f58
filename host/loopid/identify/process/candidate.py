"""One member of the process model's family, fitted to a record. Times are in ticks."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loopid.identify import predictor
from loopid.identify.optimiser import minimised
from loopid.identify.predictor import Drive, Regression, Start
from loopid.identify.record import Record, noise_level
from loopid.identify.seeds import LONGEST_DELAY
from loopid.logs.log import Floats
from loopid.models.process import Friction, ProcessModel, sampled

# Bounds on the monic denominator, in samples: a quicker pole, or one that rings above the Nyquist
# rate, leaves no trace, and a plant that grows e-fold in a sample cannot be held by a loop.
QUICKEST_POLES, QUICKEST_GROWTH = {1: [10.0], 2: [20.0, math.pi**2]}, 1.0
# A speed within this many times its noise may be none, and so may this share of the greatest.
STANDSTILL, CREEP = 3.0, 0.01
NO_FRICTION = Friction()


@dataclass(frozen=True)
class Plant:
    """Everything but the numerator, which is linear and so is solved for."""

    monic: tuple[float, ...]
    """The denominator in s, without its leading 1."""
    dead_time: float
    integrators: int = 0
    """So many of `monic` are held at 0."""
    unstable: bool = False
    """`monic` may be negative."""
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
        return (
            len(self.monic),
            self.integrators,
            self.unstable,
            self.zero,
            self.losses,
            self.start,
            self.whole,
        )

    @property
    def free_poles(self) -> int:
        return len(self.monic) - self.integrators

    @property
    def size(self) -> float:
        """Parameters. A zero mimics almost any misfit, and counts twice; an integrator a little."""
        extras = self.unstable + 2 * self.zero + len(self.losses) + self.start - self.whole
        return self.free_poles + self.integrators / 4 + extras

    def model(self, numerator: Floats, offset: float = 0.0, direction: int = 0) -> ProcessModel:
        denominator = np.array([1.0, *self.monic])
        scale = denominator[self.free_poles] or 1.0
        # A record may show no response at all, but a model needs a numerator.
        top = numerator[::-1] / scale + np.finfo(float).tiny * (numerator[::-1] == 0)
        return ProcessModel(
            top, denominator / scale, self.dead_time, self.friction, offset, direction
        )


@dataclass(frozen=True)
class Fit:
    plant: Plant
    numerator: Floats
    """From the lowest power of s."""
    errors: Floats

    @cached_property
    def cost(self) -> float:
        return float(self.errors @ self.errors)

    @property
    def push(self) -> float:
        return math.copysign(1.0, self.numerator[0])

    @cached_property
    def bare(self) -> ProcessModel:
        return self.plant.model(self.numerator)


class Problem:
    """A record of one input and one output, whose `dt` is in ticks, and a predictor for it."""

    def __init__(self, record: Record, corner: float) -> None:
        self.record, self.corner = record, corner
        self.u, self.y, self.stride = record.u[:, 0], record.y[:, 0], record.dt
        self.span, self.one_sided = len(record) * record.dt, self.u.min() * self.u.max() >= 0
        self._known_bounds: dict[tuple, list[Floats]] = {}
        self.spread = float(self.y.std()) or 1.0
        self.reach = float(np.ptp([*record.before[:, 0], self.u.min(), self.u.max()])) or 1.0

    def fit(self, plant: Plant) -> Fit:
        """With the best numerator, and the rest as it is."""
        return Fit(plant, *self.regression(plant).solve())

    def refined(self, plant: Plant) -> Fit:
        x = self.packed(plant)
        x = minimised(lambda x: self.fit(self.unpacked(plant, x)).errors, x, *self._bounds(plant))
        return self.fit(self.unpacked(plant, x))

    def regression(self, plant: Plant) -> Regression:
        """Its errors are in units of y's spread."""
        a, drives = self._sampled(plant)
        corner = self.corner * self.stride
        target, columns = predictor.prediction(self.record, a, drives, corner, plant.start)
        return Regression(target / self.spread, columns / self.spread)

    def equation(self, plant: Plant, numerator: Floats) -> tuple[Floats, Drive]:
        """A, and B v, in the record's samples."""
        a, drives = self._sampled(plant)
        return a, drives[0]._replace(taps=numerator @ [drive.taps for drive in drives])

    def model(self, plant: Plant, numerator: Floats) -> ProcessModel:
        bare = plant.model(numerator)
        a, drive = self.equation(plant, numerator)
        offset = predictor.offset(
            self.record, a, [drive], self.corner * self.stride * (not bare.stable)
        )
        ways = set(np.unique(self.turning[bool(plant.integrators)])) - {0}
        direction = int(ways.pop()) if len(ways) == 1 else 0
        # The offset acts as so much more u, at any sampling rate.
        return plant.model(numerator, offset * bare.b.sum() / (drive.taps.sum() or 1.0), direction)

    @cached_property
    def turning(self) -> list[Floats]:
        """The sign of y, and of its rate, during each sample; 0 where noise hides it."""
        after = np.append(self.y[1:], self.y[-1])
        margin = STANDSTILL * math.sqrt(2) * noise_level(self.y)
        return [
            np.sign(speed) * (np.abs(speed) > max(margin, CREEP * np.abs(speed).max()))
            for speed in (after + self.y, after - self.y)
        ]

    def _sampled(self, plant: Plant) -> tuple[Floats, list[Drive]]:
        k, order = self.stride, len(plant.monic)
        monic = tuple(value * k ** (i + 1) for i, value in enumerate(plant.monic))
        # A mean of k rows of y stands for the middle one.
        a, taps, delay = sampled(monic, (plant.dead_time - (k - 1) / 2) / k)
        v, before = self.u, self.record.before[:, 0]
        if plant.losses:
            momentum = plant.push * np.finfo(float).max * self.turning[bool(plant.integrators)] / 2
            v = plant.friction.left_of(v, momentum)
            # Where u steps at the first row, the plant was not yet moving as it does in that row.
            first = list(self.record.starts)
            before = plant.friction.left_of(before, momentum[first] * (before == self.u[first]))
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
        return self.span ** np.arange(1.0, plant.free_poles + 1)

    def _bounds(self, plant: Plant) -> list[Floats]:
        if plant.shape not in self._known_bounds:
            self._known_bounds[plant.shape] = self._find_bounds(plant)
        return self._known_bounds[plant.shape]

    def _find_bounds(self, plant: Plant) -> list[Floats]:
        order, most = len(plant.monic), float(np.abs(self.u).max())
        per_tick = self.stride ** -np.arange(1.0, order + 1)
        growth = QUICKEST_GROWTH * plant.unstable
        low = replace(
            plant, monic=tuple(-growth * per_tick), dead_time=0.0, friction=Friction(0, 0, -most)
        )
        high = replace(
            plant,
            monic=tuple(QUICKEST_POLES[order] * per_tick),
            dead_time=LONGEST_DELAY
            * len(self.y[self.record.stretches[self.record.sharpest]])
            * self.stride,
            friction=Friction(most, most, most),
        )
        return [self.packed(low), self.packed(high)]

    def bounded(self, plant: Plant) -> Plant:
        return self.unpacked(plant, np.clip(self.packed(plant), *self._bounds(plant)))
