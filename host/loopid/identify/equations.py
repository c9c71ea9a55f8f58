"""Difference equations by each method, at the orders that predict held-out rows best."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify import scoring
from loopid.identify.output_error import Known, Orders, OutputError
from loopid.identify.predictor import Start
from loopid.identify.record import Record
from loopid.identify.thinning import busiest
from loopid.identify.uncertainty import EXACT, Uncertainty
from loopid.models.armax import armax
from loopid.models.arx import arx
from loopid.models.base import Model
from loopid.models.linear import LinearModel, longest_lag
from loopid.models.narmax import narmax

# The orders are chosen on at most the first number of samples, and `oe` is fitted on the second.
ORDER_SAMPLES, MOST_SAMPLES = 2000, 200_000
HIGHEST_ORDER = 8
# The share by which a parameter must cut the held-out error, on top of what chance would give it.
WORTH = 0.01
# (lags, degree) of the candidate terms. A high degree in many lags gives too many to choose among.
NARMAX_SHAPES = ((2, 2), (3, 2), (5, 2), (2, 3))
NARMAX_WORTH = 0.05


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the data."""

    method: str = "auto"
    na: int | None = None
    nb: int | None = None
    nc: int | None = None
    delays: tuple[int, ...] | None = None
    degree: int | None = None
    decimate: int | None = None


@dataclass(frozen=True)
class Hints:
    """What the process model has shown, in the record's samples."""

    delays: tuple[int, ...]
    least_delay: int
    known: Known


class Equations:
    def __init__(self, record: Record, settings: Settings, hints: Hints) -> None:
        self.record, self.settings, self.hints = record, settings, hints
        self.searched = busiest(record, max(ORDER_SAMPLES, 4 * max(hints.delays)))
        self.held = scoring.held_out(self.searched)
        self._training = replace(self.searched, weights=self.searched.counted * ~self.held)
        self.default = "oe" if record.y.shape[1] == 1 else "arx"

    def orders(self, method: str) -> Orders:
        """Up a ladder of orders, and then to any neighbour that is better, until none is."""
        fixed, least = self.settings, self.hints.least_delay
        price = WORTH + 1 / self.held.sum()

        @cache
        def score(orders: Orders, thorough: bool = False) -> float:
            size = orders.na * self.record.y.shape[1] + orders.nb * len(orders.delays)
            return math.log(self.error(method, orders, thorough=thorough) + EXACT) + price * size

        def allowed(orders: Orders) -> Orders:
            na = min(max(orders.na, 1), HIGHEST_ORDER) if fixed.na is None else fixed.na
            delays = fixed.delays or tuple(max(delay, least) for delay in orders.delays)
            return Orders(na, fixed.nb or min(max(orders.nb, 1), HIGHEST_ORDER), delays)

        early = tuple(delay - 1 for delay in self.hints.delays)
        rivals = [Orders(n, n + 1, early) for n in range(1, HIGHEST_ORDER + 1)]
        rivals += [
            Orders(n, n, delays)
            for n in (1, 2, 4, 6)
            for delays in (self.hints.delays, (1,) * len(early))
        ]
        best = None
        while (winner := min(map(allowed, rivals), key=score)) != best:
            best, rivals = winner, [winner, *_neighbours(winner)]
        assert best is not None
        if method == "oe" and best.na > 2:  # The quick fit can miss a resonance's best.
            higher = [allowed(Orders(best.na + n, best.nb + n, best.delays)) for n in range(3)]
            best = min(higher, key=lambda orders: score(orders, True))
        return best

    def error(self, method: str, orders: Orders, degree: int = 0, thorough: bool = True) -> float:
        """The misfit of the free run, on rows that the model was not fitted to."""
        try:
            with np.errstate(all="ignore"):
                model = self._fit(self._training, method, orders, degree, thorough)
        except (ValueError, np.linalg.LinAlgError):
            return math.inf
        run = scoring.simulated(model, self._training, self.hints.known.start)
        return float(scoring.misfit(self.searched.y, run, self.held).mean())

    def linear(self, method: str, orders: Orders) -> LinearModel:
        model = self._fit(self.record, method, orders)
        assert isinstance(model, LinearModel)
        return model

    def output_error(self, orders: Orders) -> Uncertainty[LinearModel]:
        return OutputError(busiest(self.record, MOST_SAMPLES), orders, self.hints.known).best()

    def nonlinear(self, delays: tuple[int, ...]) -> tuple[Model, float]:
        """The NARMAX model of the whole record, and its held-out error."""
        fixed, best, least = self.settings, None, math.inf
        shapes = [
            (
                Orders(lags if fixed.na is None else fixed.na, fixed.nb or lags, delays),
                fixed.degree or degree,
            )
            for lags, degree in NARMAX_SHAPES
            if lags == 2 or (fixed.degree or degree) < 3
        ]
        for orders, degree in dict.fromkeys(shapes):
            if (error := self.error("narmax", orders, degree)) < least * (1 - NARMAX_WORTH):
                # A polynomial that is fitted to more rows may yet run away.
                model = self._fit(self.record, "narmax", orders, degree)
                whole = scoring.misfit(
                    self.record.y, scoring.simulated(model, self.record, self.hints.known.start)
                )[0]
                if max(error, whole) < least * (1 - NARMAX_WORTH):
                    best, least = (model, error), max(error, whole)
        if best is None:
            raise UndeterminedError("no NARMAX model has a free run that stays finite on this log")
        return best

    def _fit(
        self, record: Record, method: str, orders: Orders, degree: int = 0, thorough: bool = True
    ) -> Model:
        na, nb, delays = orders
        lags, nc = longest_lag(*orders), self.settings.nc
        if np.count_nonzero(record.counted[lags:]) <= 2 * na + nb * len(delays):
            raise UndeterminedError("too few rows for these orders and this delay")
        if method == "oe":
            return OutputError(record, orders, self.hints.known).trial(thorough)
        if self.hints.known.start == Start.AT_REST:
            record = record.padded(lags)
        u, y, weights = record.u, record.y, record.counted * (record.ages >= lags)
        if method == "narmax":
            return narmax(u, y, (na, nb), degree, delays, 2 if nc is None else nc, weights)
        if method == "armax":
            return armax(u, y, na, nb, max(na, 1) if nc is None else nc, delays, weights=weights)
        return arx(u, y, na, nb, delays, weights=weights, method="tls" if method == "tls" else "ls")


def _neighbours(orders: Orders) -> Iterator[Orders]:
    na, nb, delays = orders
    for step in -1, 1:
        yield from (Orders(na + step, nb, delays), Orders(na, nb + step, delays))
        yield Orders(na + step, nb + step, delays)
        yield Orders(na, nb - step, tuple(delay + step for delay in delays))
        for j, delay in enumerate(delays):
            yield Orders(na, nb, (*delays[:j], delay + step, *delays[j + 1 :]))
