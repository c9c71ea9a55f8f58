"""Whether recent data are good enough to replace the model. docs/arx.md gives the reasons.

Least squares on a quiet record really does prefer a wrong model. So the estimator stays exact, and
the model follows it only while each input explains about as much, over the noise, as at its best.
"""

from uloopid.estimators.factor import EMPTY, Factor
from uloopid.kernel import vector
from uloopid.models.residuals import Residuals, bounded
from uloopid.models.terms import Terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Matrix, Vector

EXCITED = 1e3  # an input's pivot over its floor
SIGNIFICANT = 50.0  # an F that noise alone does not reach
STEADY = 0.75  # of its trend: what the inputs explain is not dying away
COMPARABLE = 0.3  # of the best F: data about as good as the model's own
USABLE = 0.03  # of the best F: data good enough to replace an outdated model
STRONG = 3.0  # an F for each row that is good enough for that, whatever the best was
OUTDATED = 0.5  # the model's excess error, as a share of the noise or of the signal
NOISE_FIT = 8.0  # how far a wrong estimate can cut the errors just by fitting sensor noise


class Standard:
    F: "Vector"  # for each input: what it explains, over the noise's variance
    best: "Vector"
    explained: "Vector"  # of each output, by all the inputs
    trend: "Vector"
    squares: "Vector"  # of the model's own errors
    noise: "Vector"  # their variance when it was taken from the estimator

    def __init__(self, inputs: int, outputs: int) -> None:
        self.F = vector(inputs)
        self.best = vector(inputs)
        self.explained = vector(outputs)
        self.trend = vector(outputs)
        self.squares = vector(outputs)
        self.noise = vector(outputs)


def weigh_inputs(
    standard: Standard, terms: Terms, sums: Residuals, factor: Factor, theta: "Matrix"
) -> bool:
    """Column k explains d_k (U theta)_k^2. False unless every input has moved."""
    explained, excited = standard.explained, True
    for i in range(len(standard.explained)):
        explained[i] = 0.0
    for j in range(len(standard.F)):
        ratio = 0.0
        for k in range(terms.inputs_at[j], terms.inputs_at[j + 1]):
            d, U = factor.d[k], factor.U[k]
            if not (d > EMPTY and d > EXCITED * factor.floor[k]):
                excited = False
            for i in range(len(standard.explained)):
                estimate = theta[i]
                z = estimate[k]
                for later in range(k + 1, factor.n):
                    z += U[later] * estimate[later]
                explained[i] += d * z * z
                ratio += d * z * z / sums.squares[i]
        standard.F[j] = bounded(ratio * (sums.rows - float(2 * factor.n)))
    return excited


def is_met(standard: Standard, sums: Residuals, errors: "Vector") -> bool:
    """`errors` are the model's own, on this row."""
    lam, rows, good = sums.forgetting, sums.rows, True
    flattery = 0.0  # for an outdated model, how far F may be raised by fitting the noise
    for i in range(len(standard.trend)):
        r, explained, trend = sums.squares[i], standard.explained[i], standard.trend[i]
        standard.trend[i] = trend = bounded(trend + 2.0 * (1.0 - lam) * (explained - trend))
        if explained < STEADY * trend and trend * rows > SIGNIFICANT * r:
            good = False
        # A model that is still right goes on making the errors that it made at first.
        standard.squares[i] = bounded(lam * standard.squares[i] + errors[i] * errors[i])
        usual = max(r, min(standard.noise[i] * rows, NOISE_FIT * r))
        if standard.squares[i] - usual > OUTDATED * min(usual, explained):
            flattery = max(flattery, usual / r)
    total = 0.0
    for j in range(len(standard.F)):
        best = standard.best[j]
        needed = COMPARABLE * best
        if flattery > 0.0:
            needed = min(needed, flattery * min(USABLE * best, STRONG * rows))
        if best > SIGNIFICANT and standard.F[j] < needed:
            good = False
        total += standard.F[j]
    return good and total > SIGNIFICANT


def raise_standard(standard: Standard, rows: float) -> None:
    """The best F rises too slowly to keep a lucky peak, and falls only for an outdated model."""
    for j in range(len(standard.F)):
        F, best = standard.F[j], standard.best[j]
        if best == 0.0 or COMPARABLE * best > F:
            standard.best[j] = F
        elif best < F:
            standard.best[j] = best + 2.0 * (F - best) / rows
