"""Which member of the process model's family a record calls for."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from loopid.identify.process.candidate import Fit, Plant, Problem
from loopid.identify.process.estimate import Estimate
from loopid.identify.process.neighbours import Neighbours, Shapes
from loopid.identify.process.parsimony import DRIFT_MARGIN, beats, drifts
from loopid.identify.record import Record
from loopid.identify.seeds import Seed, corners, seeds
from loopid.identify.uncertainty import EARNED, EXACT, evidence

# The predictor takes at least the plant's time, or y's pace, over this to correct itself. A quicker
# one would fit the last detail of a sample or two, at the cost of the gain and the lags.
QUICKEST = 2.0
# Shares of y's variance: a free run that leaves the first has found the plant, and one that leaves
# the second is not worth bettering.
EXPLAINS, SUFFICES = 0.04, 0.005
ROUNDS, SEEDS_KEPT = 3, 2
# A shape whose best guess costs this many times the present fit's is not worth refining.
FAR_OFF = 30.0
# A dead time is short within this many times the pace of y, or this share of the record.
SHORT_PACES, SHORT_SHARE = 2.0, 0.02


def _pace(record: Record) -> float:
    """The fewest samples in which y crosses most of its range, as a lag does in its own time."""
    y = max((record.y[rows, 0] for rows in record.stretches), key=np.ptp)
    for lag in np.unique(np.geomspace(1, max(len(y) - 1, 1), 40).astype(int)):
        if np.abs(y[lag:] - y[:-lag]).max(initial=0) >= (1 - 1 / math.e) * np.ptp(y):
            break
    return float(lag)


def first_look(record: Record) -> "Selection":
    """The best of the seeds at any dead time, with no search among shapes."""
    return Selection(record, list(seeds(record, math.inf)), _pace(record))


def select(record: Record) -> "Selection":
    """The search goes downhill, so two other starts get their chance where they look better."""
    pace, free_run = _pace(record), Problem(record, 0.0)
    short = max(SHORT_PACES * pace, SHORT_SHARE * len(record))
    early = list(seeds(record, short))
    best = Selection(record, early, pace).choose()
    if (cost := free_run.fit(best.fit.plant).cost) < SUFFICES * len(record):
        return best

    # A sudden jump in y sets a quick pace, at which a slow ramp's gain cannot be seen.
    slow = Selection(record, early, len(record))
    to_beat = min(cost / DRIFT_MARGIN, EXPLAINS * len(record))
    lost = free_run.one_sided and cost > EXPLAINS * len(record)
    if lost or free_run.fit(slow.fit.plant).cost < to_beat:
        settled = slow.choose().fit.bare.stable
        best = slow if settled and free_run.fit(slow.fit.plant).cost < to_beat else best

    # A long dead time could pair each step of a regular test with the answer to the next.
    late = first_look(record)
    if late.fit.plant.dead_time <= max(short * record.dt, 1.2 * best.fit.plant.dead_time):
        return best
    late.choose()
    for problem in free_run, best.problem:
        near, far = (problem.refined(each.fit.plant) for each in (best, late))
        if evidence(near.errors, far.errors) < EARNED:
            return best
    return late


class Selection:
    """A stepwise search, in turn with the choice of the predictor's corner."""

    def __init__(self, record: Record, found: list[Seed], pace: float) -> None:
        """`pace` is in samples, and the record's `dt` in ticks."""
        self.record, self.pace = record, pace * record.dt
        likeliest = min(found, key=lambda seed: seed.cost).corner / record.dt
        self.problem = Problem(record, min(likeliest, QUICKEST / self.pace))
        self._seeds = self._promising(found)
        # At rest until the data refute it, and with a zero if that is what the rest needs.
        resting = [replace(seed, unstable=False) for seed in self._seeds if not seed.start]
        moving = [replace(seed, unstable=False, zero=False) for seed in self._seeds if seed.start]
        plain, with_zero = ([s for s in resting if s.zero == zero] for zero in (False, True))
        self.fit = self.problem.refined(self._closest(plain).plant)
        self._try([with_zero, moving])

    def choose(self) -> Self:
        for _ in range(ROUNDS):
            self._step_through_shapes()
            if not self._choose_corner():
                break
        return self

    def take_surest_corner(self, feedback: bool) -> None:
        """Of the corners that do not bias the fit, take the one that leaves the least doubt.

        The likeliest one is that only if the errors are a load's, and not the model's own.
        """
        likeliest, plant = self.problem.corner, self.fit.plant
        # Feedback biases a free run only as far as a load moves y.
        loaded = feedback and Problem(self.record, 0.0).fit(plant).cost > EXPLAINS * len(
            self.record
        )
        least = min(likeliest, QUICKEST / self.fit.bare.plant_time) if loaded else 0.0
        if least == likeliest or not self.fit.bare.stable:
            return
        estimates = []
        for corner in sorted({least, max(least, likeliest / 4), likeliest}):
            self.problem = Problem(self.record, corner)
            self.fit = self.problem.refined(plant)
            if drifts(self.problem, self.fit) and corner < likeliest:
                self.fit = self.problem.refined(self._closest(*self._near(Neighbours.zeros)).plant)
            if corner == least:  # A quick predictor takes friction for a load.
                self._try(self._near(Neighbours.frictions))
            estimates.append(Estimate(self.problem, self.fit))
            plant = self.fit.plant if self.fit.plant.losses else plant
        surest = min(estimates, key=lambda e: e.doubt if e.model.stable else math.inf)
        self.problem, self.fit = surest.problem, surest.fit
        if self.fit.bare.time_constant > self.problem.span:
            self._try(shape for shape in self._near(Neighbours.poles) if shape[0].integrators)
        if self.fit.plant.zero:
            self._try(self._near(Neighbours.zeros))

    def _promising(self, found: list[Seed]) -> list[Plant]:
        """The few best of each shape, in ticks."""
        k, shapes = self.record.dt, defaultdict(list)
        for monic, dead_time, zero, start, *_ in found:
            monic = tuple(value / k ** (i + 1) for i, value in enumerate(monic))
            dead_time = dead_time * k + (k - 1) / 2
            plant = Plant(monic, dead_time, unstable=min(monic) < 0, zero=zero, start=start)
            shapes[plant.shape].append(self._closest([plant]))
        ranked = (sorted(fits, key=lambda fit: fit.cost) for fits in shapes.values())
        return [fit.plant for fits in ranked for fit in fits[:SEEDS_KEPT]]

    def _closest(self, guesses: list[Plant]) -> Fit:
        fits = (self.problem.fit(self.problem.bounded(plant)) for plant in guesses)
        return min(fits, key=lambda fit: fit.cost)

    def _near(self, kind: Callable[[Neighbours], Shapes]) -> list[list[Plant]]:
        shapes = kind(Neighbours(self.problem, self.fit, self._seeds))
        return [guesses for guesses in shapes if guesses[0].shape != self.fit.plant.shape]

    def _try(self, shapes: Iterable[list[Plant]]) -> None:
        for guesses in shapes:
            guess = self._closest(guesses)
            if guess.cost < FAR_OFF * self.fit.cost + EXACT * len(self.record):
                rival = self.problem.refined(guess.plant)
                self.fit = rival if beats(self.problem, rival, self.fit) else self.fit

    def _step_through_shapes(self) -> None:
        tried, left = {self.fit.plant.shape}, None
        while self.fit is not left:
            left = self.fit
            for kind in Neighbours.poles, Neighbours.frictions, Neighbours.zeros, Neighbours.starts:
                shapes = [shape for shape in self._near(kind) if shape[0].shape not in tried]
                tried.update(shape[0].shape for shape in shapes)
                self._try(shapes)

    def _choose_corner(self) -> bool:
        """The likeliest corner that is not too quick. Returns whether it has moved much."""
        old, plant = self.problem.corner, self.fit.plant
        ladder = corners(len(self.record), 2.0) / self.record.dt
        allowed = np.minimum(ladder, QUICKEST / min(self.fit.bare.plant_time, self.pace))
        problems = [Problem(self.record, float(corner)) for corner in np.unique([0, *allowed])]
        self.problem = min(problems, key=lambda problem: problem.fit(plant).cost)
        self.fit = self.problem.refined(plant)
        slower, quicker = sorted(corner + ladder[-1] for corner in (old, self.problem.corner))
        return quicker > 2.5 * slower  # more than one rung
