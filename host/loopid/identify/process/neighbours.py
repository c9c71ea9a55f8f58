"""The shapes next to a process model's own. Each comes as a list of guesses at its parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loopid.identify.predictor import Start
from loopid.identify.process.candidate import Fit, Plant, Problem
from loopid.models.process import Friction

STABLE_POLES = ((1, 0), (2, 0), (1, 1), (2, 1), (2, 2))  # (order, integrators)
POLE_RATIOS = (0.0, 0.1, 0.3, 3.0, 10.0, 30.0)  # guesses at a second pole, from the first
SHARES = np.array([0.03, 0.1, 0.2, 0.4, 0.8])  # of the range of u, as guesses at friction
# An input that moves no more often than this is not holding an unstable plant up.
HOLDING_MOVES = 20

Shapes = Iterator[list[Plant]]


@dataclass(frozen=True)
class Neighbours:
    problem: Problem
    fit: Fit
    seeds: list[Plant]

    def poles(self) -> Shapes:
        plant = self.fit.plant
        for order, integrators in STABLE_POLES:
            zero = plant.zero and order == 2
            yield self._guesses(order, integrators=integrators, unstable=False, zero=zero)
        for order in (1, 2) if self.problem.record.moves.sum() > HOLDING_MOVES else ():
            yield self._guesses(order, integrators=0, unstable=True, zero=False)

    def zeros(self) -> Shapes:
        # A zero could cancel an unstable pole, which the predictor would never notice.
        yield self._guesses(2, zero=not self.fit.plant.zero, unstable=False)

    def starts(self) -> Shapes:
        for start in Start:
            yield self._guesses(len(self.fit.plant.monic), start=start)

    def frictions(self) -> Shapes:
        u, plant = self.problem.u, self.fit.plant
        total = plant.friction.coulomb + plant.friction.dead_band
        sizes = [total] if total else np.abs(u).min() + SHARES * np.ptp(np.abs(u))
        kinds = {
            (): [Friction()],
            ("coulomb",): [Friction(size) for size in sizes],
            ("dead_band",): [Friction(0.0, size) for size in sizes],
        }
        if total:
            kinds["coulomb", "dead_band"] = [Friction(total / 2, total / 2)]
        if plant.integrators:  # A speed stops at u = 0, but an arm is held still by some other u.
            centre, sizes = float(np.median(u)), SHARES * np.ptp(u)
            kinds["coulomb", "centre"] = [Friction(size, 0.0, centre) for size in sizes]
        for losses, laws in kinds.items():
            yield [replace(plant, friction=law, losses=losses, push=self.fit.push) for law in laws]

    def _guesses(self, order: int, **changes: Any) -> list[Plant]:
        """The seeds' poles and dead times, and some near the present ones."""
        plant = self.fit.plant
        monic, dead_time, rate = plant.monic, plant.dead_time, plant.monic[0]
        guesses = [(seed.monic, seed.dead_time) for seed in [plant, *self.seeds]] + [(monic, 0.0)]
        if len(monic) == 2:  # The quicker pole becomes dead time, or the slower one is dropped.
            quick = abs(monic[0]) + 1 / self.problem.span
            guesses.append(((quick,), dead_time))
            rate, dead_time = monic[1] / quick, dead_time + 1 / quick
            guesses.append(((rate,), dead_time))
        lag = max(dead_time / 2, self.problem.stride / 2)
        others = [(1 / lag, dead_time - lag), *((r * rate, dead_time) for r in POLE_RATIOS)]
        guesses += [((rate + other, rate * other), delay) for other, delay in others]
        return [
            replace(plant, monic=m, dead_time=d, **changes) for m, d in guesses if len(m) == order
        ]
