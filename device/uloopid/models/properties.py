"""What an equation says of its plant and of its own precision, worked out when asked for."""

from math import log

from uloopid.estimators.factor import INFINITY
from uloopid.estimators.uncertainty import standard_errors
from uloopid.models.equation import Equation, measure_poles
from uloopid.models.residuals import FULL_COLOUR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHANCE_COLOUR = 14.0  # white residuals exceed this chi-square, of two lags, once in 1,000
WHITENING = 0.05  # a share below this leaves the residuals' colour as it is
CORRELATED = 4.0  # neighbouring rows that coloured or filtered noise makes count as one
MOST_SHARE = 4.0  # where noise hides a pole altogether, the parameters are off by 1 or 2


def gain_matrix(a: "Any", b: "Any") -> "list[list[float]]":
    """The solution of A(1) gain = B(1). The estimator finds it, with nothing inverted."""
    from uloopid.estimators.rls import RLS

    m, r = len(b[0]), len(b[0][0])
    solver = RLS(m, outputs=r)
    for i in range(m):
        left = [(i == j) + sum(matrix[i][j] for matrix in a) for j in range(m)]
        right = [sum(matrix[i][j] for matrix in b) for j in range(r)]
        solver.update(left, right if r > 1 else right[0])
    columns = solver.theta if r > 1 else [solver.theta]
    return [[column[i] for column in columns] for i in range(m)]


def slowest_decay(equation: Equation, theta: "list[list[float]]", na: int) -> float:
    """The time constant of A's slowest pole, in samples."""
    for ours, theirs in zip(equation.poles.P, theta):
        for k in range(len(theta) * na):
            ours[k] = theirs[k]
    if not measure_poles(equation.poles, na):
        return INFINITY
    return -1 / log(equation.poles.radius) if equation.poles.radius else 0.0


def parameter_errors(equation: Equation) -> "list[list[float]]":
    """Least squares' own standard errors, widened for the bias that noise in past outputs brings.

    That bias does not shrink with more rows. It grows with the `share` of disturbance in what the
    past outputs add to the other columns, until all the rows count as one. White residuals rule it
    out, unless the share is so large that the fit itself could have whitened them.
    """
    terms, rows, noise = equation.terms, equation.rows, equation.standard.noise
    combinations = [[0.0] * terms.n for _ in range(terms.n)]
    for p in range(terms.n):
        combinations[p][terms.column[p]] = 1.0
        if terms.older[p] >= 0:
            combinations[terms.older[p]][terms.column[p]] = -1.0
    lam = 1.0 if equation.window.size else equation.sums.forgetting
    spreads = standard_errors(equation.factor, combinations, [rows], rows, lam)[0]

    share = 0.0
    for p, channel in zip(terms.term, terms.channel):
        i = channel - equation.sampler.inputs
        # The outputs that stand alone in a term speak for those in products too.
        if 0 <= i < len(noise) and list(terms.term).count(p) == 1:
            share += rows * max(noise[i], equation.disturbance[i]) * spreads[p] * spreads[p]
    errors = []
    for variance, colour in zip(noise, equation.colour):
        white = rows * colour < FULL_COLOUR * CHANCE_COLOUR and equation.sampler.smoothing == 1
        if not (white and share < WHITENING):
            variance *= CORRELATED + rows * min(share, MOST_SHARE)
        sigma = variance**0.5
        errors.append([s if s == INFINITY else s * sigma for s in spreads])
    return errors
