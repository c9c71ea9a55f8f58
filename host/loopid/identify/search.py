"""Choosing na, nb and the delays: the simplest model that is nearly as good as the best."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify.feedback import Loop
from loopid.identify.holdout import moves_throughout
from loopid.identify.numerics import unexplained
from loopid.identify.orders import Orders, Settings
from loopid.identify.record import Record, lag_rows, standardised
from loopid.identify.trials import Trial, Trier

HIGHEST_ORDER = 8
# Rows for each parameter: of a model that the search chooses, and of the simplest allowed.
ROWS_EACH, FEWEST_ROWS_EACH = 8, 3
# Orders to try beyond the last that helped. A resonance needs two more poles at once.
PATIENCE = 2
# Each further parameter must cut the error by this share, and by this share of y's spread.
WORTH_SHARE, WORTH_SPREAD = 0.01, 0.00005
# It must also cut the error by this many shares of one independent error. That is all it must do
# under feedback, where the one-step errors that rank models differ far less than free runs do.
WORTH_ERRORS = 2
# In a step test the rows held out lie between rows fitted, so a further term wins too easily.
WORTH_SHARE_OF_A_STEP = 0.04
NOTHING = 1e-6
DELAYS_SCREENED = 12
LATER_MUST_GAIN = 0.05


class Search:
    def __init__(
        self,
        record: Record,
        attempt: Trier,
        settings: Settings,
        loop: Loop,
        delays: tuple[int, ...],
    ) -> None:
        """`delays` are a first guess."""
        self.record, self.attempt, self.settings = record, attempt, settings
        self.least_delay = int(loop.feedback)
        self.one_step = loop.controlled and settings.method == "oe"
        self.least_share = WORTH_SHARE if moves_throughout(record) else WORTH_SHARE_OF_A_STEP
        self.trials: dict[Orders, Trial] = {}
        self.first_delays = delays
        # Rows that only fill the lags are not scored, so a far longer delay would win by default.
        self.longest_delay = 2 * max(delays) + 2 * DELAYS_SCREENED

    def best(self) -> Trial:
        """Raise the order while that helps, then trim and shift the winner."""
        screened, promising = screen(self.record, self.first_delays, self.least_delay)
        latest, helped = None, 0
        for order in range(1, HIGHEST_ORDER + 1):
            if order > helped + PATIENCE and order != promising:
                continue
            leader = self._leader()
            seeds = [latest.orders.delays if latest else self.first_delays, screened[order]]
            shapes = [self._constrained(Orders(order, order, seed)) for seed in seeds]
            early, late = (self._try(shape, latest) for shape in sorted(shapes, key=_delay))
            # A square wave fits as well half a period later, upside down.
            is_later = _delay(late.orders) > _delay(early.orders) + order
            clearly = late.score * (1 + LATER_MUST_GAIN * is_later) + NOTHING < early.score
            if is_later and not clearly:
                self.trials[late.orders] = Trial(late.orders)
            latest = self._shift(late if clearly else early)
            helped = order if self._leader() is not leader else helped
        leader = None
        while leader is not (leader := self._leader()) and leader is not None:
            for orders in self._neighbours(leader):
                trial = self._try(orders, leader)
                # The term dropped from b may have stood in for delay.
                if orders.na == leader.orders.na and 0 < orders.nb < leader.orders.nb:
                    self._shift(trial)
            self._shift(self._leader() or leader)
        if leader is None:
            raise UndeterminedError(
                f"too few rows ({len(self.record) - self.record.assumed}), or too plain an input, "
                "to determine a model of these orders"
            )
        return leader

    def _leader(self) -> Trial | None:
        """Going from the simplest up, the last model to earn its further parameters."""
        leader = None
        for trial in sorted(self.trials.values(), key=lambda trial: (_size(trial), trial.score)):
            if np.isfinite(trial.score) and (leader is None or self._beats(trial, leader)):
                leader = trial
        return leader

    def _beats(self, trial: Trial, rival: Trial) -> bool:
        extra = _size(trial) - _size(rival)
        share = WORTH_ERRORS / rival.independent
        if self.one_step:
            return bool(trial.score + NOTHING * extra < rival.score * np.exp(-extra * share))
        needed = rival.score * np.exp(-extra * max(share, self.least_share))
        return bool(trial.score + WORTH_SPREAD * extra < needed)

    def _constrained(self, orders: Orders) -> Orders:
        fixed = self.settings
        return Orders(
            orders.na if fixed.na is None else fixed.na,
            fixed.nb or orders.nb,
            fixed.delays or tuple(max(delay, self.least_delay) for delay in orders.delays),
            orders.integrating,
        )

    def _try(self, orders: Orders, near: Trial | None) -> Trial:
        orders = self._constrained(orders)
        if orders not in self.trials:
            possible = self._is_possible(orders)
            near = near if near and np.isfinite(near.score) else None
            self.trials[orders] = self.attempt(orders, near) if possible else Trial(orders)
        return self.trials[orders]

    def _is_possible(self, orders: Orders) -> bool:
        parameters = orders.size + orders.na * (self.record.y.shape[1] - 1) + 1
        unavoidable = orders.size <= self._constrained(Orders(1, 1, orders.delays)).size
        needed = parameters * (FEWEST_ROWS_EACH if unavoidable else ROWS_EACH)
        enough = self.record.usable(orders.lags).sum() >= needed
        shaped = orders.na >= orders.integrating and orders.nb >= 1
        return bool(enough) and shaped and max(orders.delays) <= self.longest_delay

    def _shift(self, trial: Trial) -> Trial:
        """Move each delay while that helps, in longer strides while it keeps helping."""
        for which in range(len(trial.orders.delays)):
            for direction in (-1, 1):
                stride = 1
                while stride:
                    delays = list(trial.orders.delays)
                    delays[which] += direction * stride
                    moved = self._try(replace(trial.orders, delays=tuple(delays)), trial)
                    if self._beats(moved, trial):
                        trial, stride = moved, stride * 2
                    else:
                        stride //= 2
        return trial

    def _neighbours(self, trial: Trial) -> Iterator[Orders]:
        orders = trial.orders
        if trial.may_integrate:
            yield replace(orders, integrating=True)
        for na, nb, shift in (
            (0, -1, 0), (0, -1, 1), (-1, 0, 0), (-1, -1, 1), (0, 1, 0), (0, 1, -1), (1, 0, 0),
        ):  # fmt: skip
            delays = tuple(delay + shift for delay in orders.delays)
            if max(orders.na + na, orders.nb + nb) <= HIGHEST_ORDER or na + nb < 0:
                yield Orders(orders.na + na, orders.nb + nb, delays, orders.integrating)


def _delay(orders: Orders) -> int:
    return sum(orders.delays)


def _size(trial: Trial) -> float:
    """Between equals, a plant is more likely not to answer within the tick."""
    return trial.orders.size + (0 in trial.orders.delays) / 2


def screen(
    record: Record, around: tuple[int, ...], least: int
) -> tuple[dict[int, tuple[int, ...]], int]:
    """By one-step error, which is cheap: the best delays at each order, and the best order."""
    orders = range(1, HIGHEST_ORDER + 1)
    y = standardised(record.y)
    choices = [
        sorted({*range(least, DELAYS_SCREENED), *range(max(d - DELAYS_SCREENED, least), d + 3)})
        for d in around
    ]
    u_lags = [sorted({d + k for d in delays for k in range(HIGHEST_ORDER)}) for delays in choices]
    usable = record.usable(max(lags[-1] for lags in u_lags))
    if usable.sum() < 5 * HIGHEST_ORDER * (y.shape[1] + len(around)):
        return dict.fromkeys(orders, (1,) * len(around)), 1
    labels = [("y", i, lag) for i in range(y.shape[1]) for lag in range(HIGHEST_ORDER + 1)]
    labels += [("u", j, lag) for j, lags in enumerate(u_lags) for lag in lags]
    columns = np.vstack(
        [lag_rows(signal, range(HIGHEST_ORDER + 1)) for signal in y.T]
        + [lag_rows(u, lags) for u, lags in zip(standardised(record.u).T, u_lags, strict=True)]
    )[:, usable]
    columns -= columns.mean(axis=1, keepdims=True)
    gram, at = columns @ columns.T, {label: i for i, label in enumerate(labels)}
    rows, outputs = columns.shape[1], range(y.shape[1])

    def criterion(order: int, delays: tuple[int, ...]) -> float:
        terms = [at["y", i, 1 + k] for i in outputs for k in range(order)]
        terms += [at["u", j, d + k] for j, d in enumerate(delays) for k in range(order)]
        left = [unexplained(gram, terms, at["y", i, 0]) for i in outputs]
        return float(np.log(left).mean() + (len(terms) + sum(delays) / 4) * np.log(rows) / rows)

    best = {}
    for order in orders:
        delays = tuple(max(delay, least) for delay in around)
        for j, options in enumerate(choices):
            tried = [(*delays[:j], delay, *delays[j + 1 :]) for delay in options]
            delays = min(tried, key=lambda delays: criterion(order, delays))
        best[order] = delays
    return best, min(orders, key=lambda order: criterion(order, best[order]))
