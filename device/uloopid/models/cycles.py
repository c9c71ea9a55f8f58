"""How much of each signal is more than one steady cycle.

At one frequency a plant is only a gain and a phase, which wrong orders fit as well as right ones.
So a notch, (1 + A^2) / 2 with A an all-pass stage, tunes itself to each signal's main frequency,
and a model is tested by what the notch leaves.
"""

from uloopid.estimators.factor import TINY
from uloopid.kernel import vector
from uloopid.models.residuals import bounded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

CYCLIC = 0.3  # of an input, at most, is left: a square wave leaves 0.16, and a PRBS about a half
LEAST_LEFT = 0.03  # of an output: more than the harmonics of a triangle, and a notch still tuning
OVER_ERRORS = 4.0  # what is left must be twice the size of the model's errors


class Cycles:
    """For each signal, inputs first."""

    pole: "Vector"  # of A, which is a quarter turn late at the notch's frequency
    last: "Vector"
    once: "Vector"  # after A
    twice: "Vector"
    whole: "Vector"  # the sum of its squares since the run began
    left: "Vector"  # the same after the notch

    def __init__(self, signals: int) -> None:
        self.pole = vector(signals)
        self.last = vector(signals)
        self.once = vector(signals)
        self.twice = vector(signals)
        self.whole = vector(signals)
        self.left = vector(signals)


def notch(cycles: Cycles, j: int, x: float, variance: float, forgetting: float) -> None:
    """Take signal j's deviation from its mean."""
    pole, before = cycles.pole[j], cycles.once[j]
    once = cycles.last[j] + pole * (before - x)
    twice = before + pole * (cycles.twice[j] - once)
    cycles.last[j], cycles.once[j], cycles.twice[j] = x, once, twice
    left = 0.5 * (x + twice)
    # Off tune, what is left is in phase with `once`, or opposed. This pace locks in about a cycle.
    room = 1.0 - abs(pole)
    off_tune = left * once / (left * left + once * once + variance + TINY)
    cycles.pole[j] += 0.5 * room * room * off_tune
    cycles.whole[j] = bounded(forgetting * cycles.whole[j] + x * x)
    cycles.left[j] = bounded(forgetting * cycles.left[j] + left * left)


def only_cycles(cycles: Cycles, r: int, errors: "Vector") -> bool:
    """Whether all r inputs cycle, and an output shows too little else beside its squared errors."""
    for j in range(r):
        if cycles.left[j] > CYCLIC * cycles.whole[j]:
            return False
    for i in range(len(cycles.left) - r):
        if cycles.left[r + i] < LEAST_LEFT * cycles.whole[r + i] + OVER_ERRORS * errors[i]:
            return True
    return False
