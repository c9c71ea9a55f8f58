"""Whether a controller set the input, and whether anything else did.

Under a controller C at a fixed set-point, y = -u / C holds exactly, and fits better than the plant
ever could. So regress u on its own past and on y: a controller shows as y's share of that, and
outside excitation (a set-point change, added noise) as what is left.
"""

from dataclasses import dataclass

import numpy as np

from loopid.identify.numerics import solve_normal
from loopid.identify.record import Record, lag_rows, resolution, standardised
from loopid.logs.log import Flags, Floats

LAGS = 8
ROWS_PER_TERM = 4
# An input with so few levels or moves follows a script or a relay, and has no inverse to fit.
FEWEST_LEVELS, FEWEST_MOVES = 4, 20
# Shares of what is new in u that y explains. A trace is also what noise on a measured input leaves,
# and the present y explains most under a controller, but so it does for a plant with no delay.
TRACE, CLEAR, MOST, NEARLY_ALL = 0.01, 0.1, 0.5, 0.75
SIGNIFICANT = 50  # chi-square, for the 8 lags of one output
# An input whose own past foretells all but this share of its variance is a smooth script.
FORETOLD = 1e-3
# The jumps of a set-point or a PRBS dwarf all else, so the law is also sought in the calmer rows.
CALM_SHARE, TRIMMINGS, ROWS_TRIMMED = 0.45, 6, 5000
# Noise that is the same throughout leaves most rows an error near its variance, not this far under.
MOST_ROWS, JUMPS_ALONE = 0.75, 0.1
ROUNDING_MARGIN = 2.5
NEGLIGIBLE = 1e-4
BLOCK = 50_000


@dataclass(frozen=True)
class Loop:
    feedback: bool = False
    """The input seems to follow the output, so a delay of 0 may be the controller's."""
    controlled: bool = False
    """It does so enough to bias a fit."""
    excited: bool = True
    """Something besides the controller moved the input."""


def examine(record: Record, has_setpoint: bool = False) -> Loop:
    lags = min(LAGS, len(record) // (2 * ROWS_PER_TERM * (1 + record.y.shape[1])))
    loops = [_examine_input(u, record, lags, has_setpoint) for u in record.u.T if lags > 1]
    return Loop(
        any(loop.feedback for loop in loops),
        any(loop.controlled for loop in loops),
        all(loop.excited for loop in loops),
    )


def _examine_input(u: Floats, record: Record, lags: int, has_setpoint: bool) -> Loop:
    moves = np.count_nonzero(np.abs(np.diff(u)) > 1e-9 * np.ptp(u))
    rows = record.usable(lags)
    if moves < FEWEST_MOVES or len(np.unique(u)) < FEWEST_LEVELS or rows.sum() < 6 * lags:
        return Loop()
    law = _ControlLaw(standardised(u), standardised(record.y), lags, rows)
    steps = [resolution(signal) / signal.std() for signal in (u, *record.y.T)]
    rounding = law.rounding_variance(steps) + NEGLIGIBLE * law.new_in_u / rows.sum()
    left = law.left[rows]
    excited = left.var() > ROUNDING_MARGIN * rounding or np.abs(left).max() ** 2 > 30 * rounding
    if not (law.explains(NEARLY_ALL) or excited) and law.new_in_u < FORETOLD * rows.sum():
        return Loop()
    restless = moves > len(u) / 2
    controlled = law.reacts_to_the_past(CLEAR) or (
        restless and (law.reacts_at_once(has_setpoint) or _reacts_when_calm(law, has_setpoint))
    )
    if not (controlled or law.reacts_to_the_past(TRACE)):
        return Loop()
    return Loop(True, bool(controlled or (restless and has_setpoint)), bool(excited))


def _reacts_when_calm(law: "_ControlLaw", has_setpoint: bool) -> bool:
    opening = slice(ROWS_TRIMMED)
    rows = law.rows[opening]
    if rows.sum() < 4 * ROWS_PER_TERM * len(law.weights):
        return False
    overall = law.left[opening][rows].var()
    for _ in range(TRIMMINGS):
        left = np.abs(law.left[opening])
        calm = rows & (left <= np.quantile(left[rows], CALM_SHARE))
        law = _ControlLaw(law.u[opening], law.y[opening], law.lags, calm)
    # A law that holds exactly but for rare jumps is a program's: the jumps are its set-point's.
    exact = np.quantile(law.left[rows] ** 2, MOST_ROWS) < JUMPS_ALONE * overall
    # Choosing rows by their errors flatters the law, so ask more of it.
    return law.explains(NEARLY_ALL) and (
        exact or law.reacts_to_the_past(MOST) or law.reacts_at_once(has_setpoint)
    )


class _ControlLaw:
    """u[t] regressed on 1 and past u, then on past y as well, then on y[t] as well."""

    def __init__(self, u: Floats, y: Floats, lags: int, rows: Flags) -> None:
        self.u, self.y, self.lags, self.rows = u, y, lags, rows
        blocks = [slice(start, start + BLOCK) for start in range(0, len(u), BLOCK)]
        gram = sum((part := self._columns(block)[:, rows[block]]) @ part.T for block in blocks)
        assert isinstance(gram, np.ndarray)
        sums = []
        for terms in (1 + lags, 1 + lags * (1 + y.shape[1]), len(gram) - 1):
            self.weights = solve_normal(gram[:terms, :terms], gram[:terms, -1])
            sums.append(max(gram[-1, -1] - self.weights @ gram[:terms, -1], 1e-11 * len(u)))
        self.new_in_u, self.after_past, self.after_present = sums
        self.left = np.concatenate([np.append(-self.weights, 1) @ self._columns(b) for b in blocks])

    def _columns(self, block: slice) -> Floats:
        lead = min(block.start, self.lags)
        u, y = (signal[block.start - lead : block.stop] for signal in (self.u, self.y))
        past = [lag_rows(signal, range(1, self.lags + 1)) for signal in (u, *y.T)]
        return np.vstack([np.ones(len(u)), *past, y.T, u])[:, lead:]

    def _by_signal(self) -> tuple[Floats, Floats, Floats]:
        """The weights of past u, of each output's past, and of each present output."""
        own, past, present = np.split(self.weights[1:], [self.lags, -self.y.shape[1]])
        return own, past.reshape(-1, self.lags), present

    def explains(self, share: float) -> bool:
        return bool(self.after_present < (1 - share) * self.new_in_u)

    def reacts_to_the_past(self, share: float) -> bool:
        gain = np.log(self.new_in_u / self.after_past)
        spare = self.rows.sum() - len(self.weights)
        return bool(gain > -np.log(1 - share) and spare * gain > SIGNIFICANT * self.y.shape[1])

    def reacts_at_once(self, has_setpoint: bool) -> bool:
        """y[t] explains u[t], in the way of a controller and not of an inverted plant."""
        if not self.explains(MOST):
            return False
        own, past, present = self._by_signal()
        i = int(np.abs(present).argmax())
        integral = abs(past[i].sum() + present[i]) > 2 * abs(present[i] * (1 - own.sum()))
        proportional = abs(np.mean(self.u * self.y[:, i])) > 0.999
        opposing = present[i] < 0 and np.mean(self.u[1:] * self.u[:-1]) > 0.5
        return bool(has_setpoint or integral or proportional or opposing)

    def rounding_variance(self, steps: list[float]) -> float:
        """What would be left of an exact law, once u and each y are rounded to these steps."""
        own, past, present = self._by_signal()
        gains = np.append(1 + own @ own, (past**2).sum(axis=1) + present**2)
        return float(gains @ np.square(steps) / 12)
