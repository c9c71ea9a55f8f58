"""Which member of the process model's family a record calls for."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from loopid.identify.candidate import Fit, Plant, Problem
from loopid.identify.estimate import Estimate
from loopid.identify.predictor import Start
from loopid.identify.record import Record
from loopid.identify.seeds import corners, seeds
from loopid.identify.uncertainty import EARNED, evidence
from loopid.models.process import Friction

# The predictor takes at least the plant's own time over this to correct itself. A quicker one
# would fit the last detail of a sample or two, at the cost of the gain and the lags.
QUICKEST = 2.0
# A free run that leaves less than this of y's variance has found the plant's time scale.
EXPLAINS = 0.25
ROUNDS = 3
# A zero or a free start can explain a step away. Then the gain's standard error is above this.
GAIN_LOST = 0.1
SHARES = np.array([0.03, 0.1, 0.2, 0.4])  # of the range of u, as guesses at friction
POLE_SHAPES = ((1, 0), (2, 0), (1, 1), (2, 1), (2, 2))  # (order, integrators)


class Selection:
    """A stepwise search, in turn with the choice of the predictor's corner."""

    def __init__(self, record: Record) -> None:
        self.record, k = record, record.dt
        found = list(seeds(record))
        start = Start.MOVING if record.before is None else Start.AT_REST
        self.problem = free_run = Problem(record, 0.0)
        self.seeds = []
        for seed in found:
            monic = tuple(value / k ** (i + 1) for i, value in enumerate(seed.monic))
            dead_time = seed.dead_time * k + (k - 1) / 2
            self.seeds.append(free_run.bounded(Plant(monic, dead_time, start=start)))
        stable = [plant for plant in self.seeds if min(plant.monic) > 0]
        if stable and (fit := self._best(stable)).cost < EXPLAINS * len(record):
            self.fit = fit
            self._choose_corner()
        else:
            likeliest = min(range(len(found)), key=lambda i: found[i].cost)
            self.problem = Problem(record, found[likeliest].corner / k)
            self.fit = self._best(self.seeds)

    @property
    def plant_time(self) -> float:
        return self.problem.model(self.fit.plant, self.fit.numerator).plant_time

    def choose(self) -> Fit:
        for _ in range(ROUNDS):
            self._step_through_shapes()
            if not self._choose_corner():
                break
        return self.fit

    def _best(self, plants: Iterable[Plant]) -> Fit:
        """The best of these, refined."""
        fits = (self.problem.fit(self.problem.bounded(plant)) for plant in plants)
        return self.problem.refined(min(fits, key=lambda fit: fit.cost).plant)

    def _choose_corner(self) -> bool:
        """The likeliest corner that is not too quick. Returns whether it has moved much."""
        old, limit, plant = self.problem.corner, QUICKEST / self.plant_time, self.fit.plant
        ladder = corners(len(self.record), 2.0) / self.record.dt
        problems = [Problem(self.record, corner) for corner in {0.0, *np.minimum(ladder, limit)}]
        self.problem = min(problems, key=lambda problem: problem.fit(plant).cost)
        self.fit = self.problem.refined(plant)
        slowest = ladder[-1]
        return abs(math.log((self.problem.corner + slowest) / (old + slowest))) > math.log(2.5)

    def _step_through_shapes(self) -> None:
        left = set()
        while self.fit.plant.shape not in left:
            left.add(self.fit.plant.shape)
            for variants in self._starts, self._poles, self._frictions, self._zeros:
                for plants in list(variants(self.fit.plant)):
                    if plants[0].shape not in left and self._beats(rival := self._best(plants)):
                        self.fit = rival

    def _beats(self, rival: Fit) -> bool:
        simple, rich = sorted((self.fit, rival), key=lambda fit: fit.plant.size)
        earned = evidence(simple.errors, rich.errors) > EARNED * (
            rich.plant.size - simple.plant.size
        )
        if earned and (
            rich.plant.start > simple.plant.start or rich.plant.zero > simple.plant.zero
        ):
            doubts = [Estimate(self.problem, fit).gain_doubt for fit in (simple, rich)]
            earned = doubts[1] < max(GAIN_LOST, 2 * doubts[0])
        return (rich if earned else simple) is rival

    def _starts(self, plant: Plant) -> Iterator[list[Plant]]:
        for start in Start if self.record.before is None else ():
            if start != plant.start:
                yield [replace(plant, start=start)]

    def _poles(self, plant: Plant) -> Iterator[list[Plant]]:
        for order, integrators in POLE_SHAPES:
            if (order, integrators) != (len(plant.monic), plant.integrators):
                zero = plant.zero and order == 2
                yield self._guesses(replace(plant, integrators=integrators, zero=zero), order)

    def _zeros(self, plant: Plant) -> Iterator[list[Plant]]:
        yield self._guesses(replace(plant, zero=not plant.zero), 2)

    def _guesses(self, plant: Plant, order: int) -> list[Plant]:
        """Poles and dead times for a new shape: the seeds', and some near the present ones."""
        guesses = [(seed.monic, seed.dead_time) for seed in self.seeds]
        monic, dead_time = self.fit.plant.monic, self.fit.plant.dead_time
        guesses.append((monic, dead_time))
        if len(monic) == 2:
            quick = abs(monic[0]) + 1 / len(self.record)
            guesses += [((monic[1] / quick,), dead_time + 1 / quick), ((quick,), dead_time)]
            guesses.append(((0.0, 0.0), dead_time + 1 / quick))
        else:
            lag = max(dead_time / 2, self.record.dt / 2)
            slower = [(share * monic[0], dead_time) for share in (0.0, 0.1, 0.3, 3.0)]
            for rate, delay in (1 / lag, dead_time - lag), *slower:
                guesses.append(((monic[0] + rate, monic[0] * rate), delay))
        return [replace(plant, monic=m, dead_time=d) for m, d in guesses if len(m) == order]

    def _frictions(self, plant: Plant) -> Iterator[list[Plant]]:
        u, push = self.problem.u, math.copysign(1.0, self.fit.numerator[0])
        total = plant.friction.coulomb + plant.friction.dead_band
        sizes = [total] if total else np.quantile(np.abs(u), [0, 1]) @ [1 - SHARES, SHARES]
        kinds = {
            (): [Friction()],
            ("coulomb",): [Friction(size) for size in sizes],
            ("dead_band",): [Friction(0.0, size) for size in sizes],
        }
        if total:
            kinds["coulomb", "dead_band"] = [Friction(total / 2, total / 2)]
        if plant.integrators:  # A speed stops at u = 0, but an arm is held still by some other u.
            centre = float(np.median(u))
            kinds["coulomb", "centre"] = [Friction(size, 0.0, centre) for size in SHARES * np.ptp(u)]
        for losses, laws in kinds.items():
            if losses != plant.losses:
                yield [replace(plant, friction=law, losses=losses, push=push) for law in laws]
