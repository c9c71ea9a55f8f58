"""Which member of the process model's family a record calls for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from loopid.identify.candidate import Fit, Plant, Problem
from loopid.identify.estimate import Estimate
from loopid.identify.predictor import Start
from loopid.identify.record import Record, activity
from loopid.identify.seeds import Seed, corners, seeds
from loopid.identify.uncertainty import EARNED, evidence
from loopid.models.process import Friction, ProcessModel

# The predictor takes at least the plant's own time over this to correct itself. A quicker one
# would fit the last detail of a sample or two, at the cost of the gain and the lags.
QUICKEST = 2.0
ROUNDS, SEEDS_KEPT = 3, 3
# A dead time is short within this many times the pace of y, or this share of the record.
SHORT_PACES, SHORT_SHARE = 2.0, 0.02
# A zero or a free start can explain a step away. Then the response's doubt is above this.
STEP_LOST = 0.1
# A zero that changes the step response by less than this is a detail of the sampling.
ZERO_MATTERS = 0.03
IDLE = 0.1  # of the range of y
SHARES = np.array([0.03, 0.1, 0.2, 0.4])  # of the range of u, as guesses at friction
POLE_RATIOS = (0.0, 0.1, 0.3, 3.0, 10.0, 30.0)  # guesses at a second pole, from the first
# More rows than this, in which y moves by under this share of its spread, show it to be at rest.
STILL_ROWS, STILL = 4, 0.03
HOPELESS = 10.0  # times the cost of a free start, which refutes a rest whatever else suggests it
# A drift or stiction can pass for an unstable or very slow pole, so one must halve the cost.
DRIFT_MARGIN = 2.0
# An input that moves no more often than this is not holding an unstable plant up.
HOLDING_MOVES = 20
# (order, integrators, unstable)
POLE_SHAPES = ((1, 0, 0), (2, 0, 0), (1, 1, 0), (2, 1, 0), (2, 2, 0), (1, 0, 1), (2, 0, 1))


def select(record: Record) -> "Selection":
    """A long dead time has to beat the best model that has a short one.

    Otherwise it would pair each step of a regular test with the answer to the next, or push the
    rows that fit worst off the end.
    """
    short = Selection(record, max(SHORT_PACES * _pace(record), SHORT_SHARE * len(record)))
    short.choose()
    long = Selection(record, math.inf)
    if long.fit.plant.dead_time <= max(short.longest * record.dt, 1.2 * short.fit.plant.dead_time):
        return short
    long.choose()
    for corner in 0.0, short.problem.corner:
        near, far = (Problem(record, corner).refined(each.fit.plant) for each in (short, long))
        if evidence(near.errors, far.errors) < EARNED:
            return short
    return long


class Selection:
    """A stepwise search, in turn with the choice of the predictor's corner."""

    def __init__(self, record: Record, longest: float) -> None:
        """It starts from no dead time above `longest` samples."""
        self.record, self.longest, k = record, longest, record.dt
        found = list(seeds(record, longest))
        self._moves = int(record.moves.sum())
        self._one_sided, self._span = record.u.min() * record.u.max() >= 0, len(record) * k
        self.pace = k * _pace(record)
        likeliest = min(found, key=lambda seed: seed.cost).corner / k
        self.problem = Problem(record, min(likeliest, QUICKEST / self.pace))
        self.seeds = self._promising(found)
        self._before = slice(int(np.argmax(activity(record) > 0)) + 1)
        still = self._before.stop > 1 and np.std(record.y[self._before]) < STILL * np.std(record.y)
        start = Start.AT_REST if still else Start.MOVING
        plain = (replace(seed, zero=False, unstable=False, start=start) for seed in self.seeds)
        self.fit = self._best(plain)

    def _promising(self, found: list[Seed]) -> list[Plant]:
        """The few best of each shape, in ticks."""
        k, shapes = self.record.dt, defaultdict(list)
        for seed in found:
            monic = tuple(value / k ** (i + 1) for i, value in enumerate(seed.monic))
            dead_time = seed.dead_time * k + (k - 1) / 2
            plant = Plant(monic, dead_time, unstable=min(monic) < 0, zero=seed.zero)
            shapes[plant.shape].append(self.problem.fit(self.problem.bounded(plant)))
        ranked = (sorted(fits, key=lambda fit: fit.cost) for fits in shapes.values())
        return [fit.plant for fits in ranked for fit in fits[:SEEDS_KEPT]]

    @property
    def plant_time(self) -> float:
        return self._model(self.fit).plant_time

    @property
    def push(self) -> float:
        return math.copysign(1.0, self.fit.numerator[0])

    def choose(self) -> None:
        for _ in range(ROUNDS):
            self._step_through_shapes()
            if not self._choose_corner():
                break

    def take_surest_corner(self, feedback: bool) -> None:
        """Of the corners that do not bias the fit, take the one that leaves the least doubt.

        The likeliest one is that only if the errors are a load's, and not the model's own.
        """
        likeliest = self.problem.corner
        least = min(likeliest, QUICKEST / self.plant_time) if feedback else 0.0
        if least < likeliest and min(self.fit.plant.monic) > 0:
            # A quick predictor takes friction for a load.
            self.problem = Problem(self.record, least)
            self.fit = self.problem.refined(self.fit.plant)
            if not self.fit.plant.losses:
                self._try(self._frictions(self.fit.plant))
            choices = {least, max(least, likeliest / 4), likeliest}
            problems = [Problem(self.record, corner) for corner in sorted(choices)]
            estimates = (Estimate(problem, problem.refined(self.fit.plant)) for problem in problems)
            surest = min(estimates, key=lambda e: e.doubt if e.model.stable else math.inf)
            self.problem, self.fit = surest.problem, surest.fit
            if self._model(self.fit).time_constant > self._span:
                self._try(plants for plants in self._poles(self.fit.plant) if plants[0].integrators)
            if self.fit.plant.zero:
                self._try(self._zeros(self.fit.plant))

    def _model(self, fit: Fit) -> ProcessModel:
        return self.problem.model(fit.plant, fit.numerator)

    def _best(self, plants: Iterable[Plant]) -> Fit:
        """The best of these, refined."""
        fits = (self.problem.fit(self.problem.bounded(plant)) for plant in plants)
        return self.problem.refined(min(fits, key=lambda fit: fit.cost).plant)

    def _choose_corner(self) -> bool:
        """The likeliest corner that is not too quick. Returns whether it has moved much."""
        old, limit, plant = (
            self.problem.corner,
            QUICKEST / min(self.plant_time, self.pace),
            self.fit.plant,
        )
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
            for variants in self._poles, self._frictions, self._zeros, self._starts:
                self._try(
                    plants for plants in variants(self.fit.plant) if plants[0].shape not in left
                )

    def _try(self, variants: Iterable[list[Plant]]) -> None:
        for plants in list(variants):
            if self._beats(rival := self._best(plants)):
                self.fit = rival

    def _beats(self, rival: Fit) -> bool:
        if rival.plant.losses and not self._is_friction(rival):
            return False
        simple, rich = sorted((self.fit, rival), key=lambda fit: fit.plant.size)
        return (rich if self._earns(simple, rich) else simple) is rival

    def _is_friction(self, fit: Fit) -> bool:
        """It opposes the motion, and a drive too small to overcome it leaves y at its far end."""
        u, y, model = self.problem.u, self.problem.y, self._model(fit)
        if fit.plant.push != model.push:
            return False
        if not self._one_sided or not model.stable:
            return True
        way, idle = model.push * np.sign(u.mean()), model.offset / (1 + model.a.sum())
        return bool(way * idle < np.min(way * y) + IDLE * np.ptp(y))

    def _earns(self, simple: Fit, rich: Fit) -> bool:
        few, many = simple.plant, rich.plant
        # A drive of one sign is a heater's or a pump's, so a lag that the record spans is real.
        settles = few.integrators and not many.integrators and self._one_sided
        if settles and 0 < self._model(rich).time_constant < self._span:
            return rich.cost < simple.cost
        if evidence(simple.errors, rich.errors) < EARNED * (many.size - few.size):
            return False
        if many.unstable and not few.unstable:
            return min(many.monic) < 0 and rich.cost < simple.cost / DRIFT_MARGIN
        if many.zero and not few.zero:
            return self._zero_matters(simple, rich)
        if few.integrators > many.integrators and not self._one_sided:
            slow = self._model(rich).time_constant > self._span / 4
            return not slow or rich.cost < simple.cost / DRIFT_MARGIN
        return many.start <= few.start or self._rest_is_refuted(simple, rich)

    def _zero_matters(self, simple: Fit, rich: Fit) -> bool:
        free_run = Problem(self.record, 0.0)
        if (
            min(rich.plant.monic) > 0
            and free_run.fit(rich.plant).cost > free_run.fit(simple.plant).cost
        ):
            return False  # It only models the noise.
        plain, freer = (Estimate(self.problem, fit) for fit in (simple, rich))
        ticks = plain.horizon(plain.model.plant_time, plain.model.time_constant)
        old, new = (estimate.model.step_response(ticks) for estimate in (plain, freer))
        # A zero beside a lag too slow for the record is a drift, and would set the gain.
        drifts = freer.model.time_constant > max(freer.span / 2, 2 * plain.model.time_constant)
        changes = np.linalg.norm(new - old) > ZERO_MATTERS * np.linalg.norm(old)
        # Where u answers every reading, what passes straight to y is the sensor's own noise.
        echoes = (
            max(map(abs, freer.model.rates), default=0) * self.record.dt > 1
            and self._moves > len(self.record) / 2
        )
        return bool(
            changes and not drifts and not echoes and freer.doubt < max(STEP_LOST, 2 * plain.doubt)
        )

    def _rest_is_refuted(self, simple: Fit, rich: Fit) -> bool:
        """A step soon after the start looks just like a plant that is still settling."""
        rows = self._before
        spread = np.var(self.problem.y[rows] / self.problem.spread)
        noise = np.mean(rich.errors**2) + STILL**2 / 2
        hopeless = simple.cost > HOPELESS * rich.cost
        if rows.stop > STILL_ROWS and spread < 2 * noise:
            return hopeless and bool(np.mean(rich.errors[rows] ** 2) < 4 * noise)
        plain, freer = (Estimate(self.problem, fit) for fit in (simple, rich))
        return hopeless or freer.doubt < max(STEP_LOST, 2 * plain.doubt)

    def _starts(self, plant: Plant) -> Iterator[list[Plant]]:
        for start in Start:
            if start != plant.start:
                yield self._guesses(replace(plant, start=start), len(plant.monic))

    def _poles(self, plant: Plant) -> Iterator[list[Plant]]:
        for order, integrators, unstable in POLE_SHAPES[
            : None if self._moves > HOLDING_MOVES else -2
        ]:
            if (order, integrators, unstable) != plant.shape[:3]:
                zero = plant.zero and order == 2 and not unstable
                new = replace(plant, integrators=integrators, unstable=bool(unstable), zero=zero)
                yield self._guesses(new, order)

    def _zeros(self, plant: Plant) -> Iterator[list[Plant]]:
        # A zero could cancel an unstable pole, which the predictor would never notice.
        yield self._guesses(replace(plant, zero=not plant.zero, unstable=False), 2)

    def _guesses(self, plant: Plant, order: int) -> list[Plant]:
        """Poles and dead times for a new shape: the seeds', and some near the present ones."""
        guesses = [(seed.monic, seed.dead_time) for seed in self.seeds]
        monic, dead_time = self.fit.plant.monic, self.fit.plant.dead_time
        guesses += [(monic, dead_time), (monic, 0.0)]
        rate = monic[0]
        if len(monic) == 2:
            quick = abs(monic[0]) + 1 / len(self.record)
            rate, dead_time = monic[1] / quick, dead_time + 1 / quick
            guesses += [((rate,), dead_time), ((quick,), dead_time - 1 / quick)]
        lag = max(dead_time / 2, self.record.dt / 2)
        others = [(ratio * rate, dead_time) for ratio in POLE_RATIOS]
        for other, delay in (1 / lag, dead_time - lag), *others:
            guesses.append(((rate + other, rate * other), delay))
        return [replace(plant, monic=m, dead_time=d) for m, d in guesses if len(m) == order]

    def _frictions(self, plant: Plant) -> Iterator[list[Plant]]:
        u, push = self.problem.u, self.push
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
            kinds["coulomb", "centre"] = [
                Friction(size, 0.0, centre) for size in SHARES * np.ptp(u)
            ]
        for losses, laws in kinds.items():
            if losses != plant.losses:
                yield [replace(plant, friction=law, losses=losses, push=push) for law in laws]


def _pace(record: Record) -> float:
    """The fewest samples in which y crosses most of its range, as a lag does in its own time."""
    y, ages = record.y[:, 0], record.ages
    for lag in np.unique(np.geomspace(1, len(y) - 1, 40).astype(int)):
        if np.any(
            (np.abs(y[lag:] - y[:-lag]) > (1 - 1 / math.e) * np.ptp(y)) & (ages[lag:] >= lag)
        ):
            break
    return float(lag)
