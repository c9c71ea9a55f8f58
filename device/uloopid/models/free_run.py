"""Whether the estimate has shown that it predicts y from u alone. docs/arx.md gives the reasons.

Run on its own outputs, a model A y = B u + e is wrong by e / A. The sum E of those errors' squares
bounds the error of its gain: by Cauchy and Schwarz, the relative error's square, the `risk`, is at
most E q'(X'X)^-1 q, where q is the change in a row when y settles 1 higher.
"""

from uloopid.estimators.factor import HUGE, TINY, Factor
from uloopid.estimators.solution import variance
from uloopid.kernel import matrix, vector
from uloopid.models.cycles import Cycles, notch, only_cycles
from uloopid.models.poles import Poles, decays, expand, value_at
from uloopid.models.residuals import Residuals, bounded
from uloopid.models.sampling import Sampler, slot
from uloopid.models.terms import Terms, to_columns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Matrix, Vector

ALLOWED = 0.25 * 0.25  # the risk of a gain that is 25% off
LEAST_SYSTEMATIC = 0.25  # of the risk, where white residuals show the rest to be chance
SETTLING_TIMES = 10.0  # a run of fewer time constants leaves the whole risk to chance as well
MOST_SLUGGISH = 0.2  # extended least squares settles in proportion to C(1), taken as at least this
NEW_MOVES = 0.5  # the share of each input's remembered moves that the run must have met
OVER_MIRROR = 4.0  # it must predict twice as well as a multiple of the present u does
# A pole slower than the horizon counts as an integrator. It is half the memory, within these.
SHORTEST_HORIZON = 250.0
LONGEST_HORIZON = 1e4
STRONGEST_PULL = 0.5  # leaves room for a pole that grows by a third on every sample
LEAST_A = 1e-4  # a double integrator is run until it has magnified an error by 1 / this
AVERAGING = 5  # rows for each parameter, over which a nonlinear model's gains are averaged


class FreeRun:
    """The run goes on for as long as the risk is allowed, and then starts again."""

    age: float = 0.0  # in rows. Like the sums, it fades.
    pace: float = 0.0  # the least C(1) of an output, and at most 1
    errors: "Vector"  # of each output, and then of each at lag 1, 2, ...
    squares: "Vector"  # E
    leverage: "Vector"  # q'(X'X)^-1 q is this over `gain_squares`
    gain_squares: "Vector"
    last_u: "Vector"
    moves: "Vector"  # the sum of the squares of each input's changes
    met: "Vector"  # the same since the run began
    mean: "Vector"  # of each signal
    spread: "Vector"  # the sum of its squares about that
    products: "Matrix"  # likewise, of each output with each input on the same tick
    slope: "Vector"  # the sum of the parameters of each signal, in the equation at hand
    in_terms: "Vector"
    q: "Vector"
    poles: Poles
    cycles: Cycles

    def __init__(self, n: int, inputs: int, outputs: int, na: int, nc: int) -> None:
        self.errors = vector(outputs * (na + 1))
        self.squares = vector(outputs)
        self.leverage = vector(outputs)
        self.gain_squares = vector(outputs)
        self.last_u = vector(inputs)
        self.moves = vector(inputs)
        self.met = vector(inputs)
        self.mean = vector(inputs + outputs)
        self.spread = vector(inputs + outputs)
        self.products = matrix(outputs, inputs)
        self.slope = vector(inputs + outputs)
        self.in_terms = vector(n)
        self.q = vector(n)
        self.poles = Poles(outputs, max(na, nc))
        self.cycles = Cycles(inputs + outputs)


def note_signals(run: FreeRun, sampler: Sampler, sums: Residuals) -> None:
    """Add this row's signals to the sums, and make room for its errors."""
    r, m, lam = sampler.inputs, sampler.outputs, sums.forgetting
    mean, now = run.mean, sampler.opening
    for j in range(r + m - 1, -1, -1):
        deviation = now[j] - mean[j]
        mean[j] = now[j] - (deviation - deviation / sums.rows)
        run.spread[j] = bounded(lam * run.spread[j] + deviation * (now[j] - mean[j]))
        notch(run.cycles, j, now[j] - mean[j], run.spread[j] / sums.rows, lam)
        if j < r:
            for i in range(m):
                row = run.products[i]
                row[j] = lam * row[j] + deviation * (now[r + i] - mean[r + i])
            u = sampler.ring[slot(sampler, j, 0)]
            move = (u - run.last_u[j]) * (u - run.last_u[j])
            run.last_u[j] = u
            run.moves[j] = bounded(lam * run.moves[j] + move)
            run.met[j] = lam * run.met[j] + move
    run.age, run.pace = lam * run.age + 1.0, 1.0
    for k in range(len(run.errors) - 1, m - 1, -1):
        run.errors[k] = run.errors[k - m]


def linearise(run: FreeRun, terms: Terms, theta: "Vector", i: int, e: float) -> None:
    """Find output i's row of A, its slopes, and its error e without the residuals' help."""
    r, m, A, slope = len(run.moves), len(run.squares), run.poles.P[i], run.slope
    for k in range(len(run.errors) - m):
        A[k] = 0.0
    for j in range(r + m):
        slope[j] = 0.0
    noise_gain = 1.0
    for f in range(len(terms.term)):
        j, effect = terms.channel[f], theta[terms.term[f]] * terms.partial[f]
        if j >= r + m:
            e += effect * terms.sample[f]
            noise_gain += effect if j == r + m + i else 0.0
            continue
        slope[j] += effect
        if j >= r:
            A[(terms.lag[f] - 1) * m + j - r] -= effect
    run.errors[i] = e
    run.pace = min(run.pace, max(noise_gain, MOST_SLUGGISH))


def weigh_gains(run: FreeRun, terms: Terms, factor: Factor, i: int) -> None:
    """Output i's gain from each other signal is beta / alpha, and counts as that signal moves."""
    own, in_terms = len(run.moves) + i, run.in_terms
    alpha, leverage, gain_squares = 1.0 - run.slope[own], TINY, TINY
    for j in range(len(run.slope)):
        if j != own:
            beta = run.slope[j]
            for p in range(terms.n):
                in_terms[p] = 0.0
            for f in range(len(terms.term)):
                if terms.channel[f] == own:
                    in_terms[terms.term[f]] += beta * terms.partial[f]
                elif terms.channel[f] == j:
                    in_terms[terms.term[f]] += alpha * terms.partial[f]
            to_columns(terms, in_terms, run.q)
            leverage += run.spread[j] * variance(factor, run.q)
            gain_squares += run.spread[j] * beta * beta
    if terms.highest_power > 1 and run.age > 1.0:
        rate = 1.0 / min(run.age, float(AVERAGING * terms.n))
        leverage = rate * leverage + (1.0 - rate) * run.leverage[i]
        gain_squares = rate * gain_squares + (1.0 - rate) * run.gain_squares[i]
    run.leverage[i], run.gain_squares[i] = leverage, gain_squares


def predicts_well(run: FreeRun, terms: Terms, sums: Residuals) -> bool:
    """Take the run one row on, once each output is linearised and weighed, and judge it."""
    m, errors, poles = len(run.squares), run.errors, run.poles
    horizon = min(max(0.5 * sums.rows, SHORTEST_HORIZON), LONGEST_HORIZON)
    # The errors are pulled towards 0: by twice as much as an unstable pole would make them grow.
    pull = 1.0 / horizon
    expand(poles, len(run.errors) // m - 1)
    while pull < STRONGEST_PULL and not (
        decays(poles, 1.0 - 0.5 * pull) and (m > 1 or value_at(poles, 1.0 - pull) > LEAST_A)
    ):
        pull *= 2.0
    for k in range(m, len(run.errors)):
        errors[k] *= 1.0 - pull

    risk, systematic = TINY, LEAST_SYSTEMATIC
    for i in range(m):
        A, e = poles.P[i], errors[i]
        for k in range(m, len(run.errors)):
            e -= A[k - m] * errors[k]
        errors[i] = e
        run.squares[i] = bounded(sums.forgetting * run.squares[i] + e * e)
        own = run.squares[i] / run.gain_squares[i] * run.leverage[i]
        risk = max(risk, own if own < HUGE else HUGE)
        systematic = max(systematic, min(sums.colour[i], 1.0))
    if systematic * risk >= ALLOWED:
        start_again(run, risk >= 1.0)
        return False

    share = 1.0
    for j in range(len(run.moves)):
        share = min(share, run.met[j] / run.moves[j])
    # A sign change between -infinity and -1 is an unstable pole that no sampled plant has.
    if share <= NEW_MOVES or value_at(poles, -1.0) <= 0.0:
        return False
    if mirrors(run, terms, OVER_MIRROR * pull * horizon / share):
        return False
    if only_cycles(run.cycles, len(run.moves), run.squares):
        return False
    # The longest time constant T with (systematic + SETTLING_TIMES T / age) risk / share allowed.
    slowest = run.pace * run.age / SETTLING_TIMES * (ALLOWED * share / risk - systematic)
    return slowest > horizon or (slowest > 1.0 and decays(poles, slowest / (slowest - 1.0)))


def mirrors(run: FreeRun, terms: Terms, margin: float) -> bool:
    """Whether the present u gives y nearly as well. A controller does that, and a plant cannot."""
    r = len(run.moves)
    for i in range(len(run.squares)):
        for j in range(r):
            product = run.products[i][j]
            left = run.spread[r + i] - product / run.spread[j] * product
            if terms.delayed[j] and left <= margin * run.squares[i]:
                return True
    return False


def start_again(run: FreeRun, from_measurements: bool) -> None:
    """The errors carry on unless they mean nothing, or a poor model could pass in short runs."""
    run.age = 0.0
    for j in range(len(run.met)):
        run.met[j] = 0.0
    for j in range(len(run.mean)):
        run.cycles.whole[j] = run.cycles.left[j] = 0.0
    for i in range(len(run.squares)):
        run.squares[i] = 0.0
    for k in range(len(run.errors) if from_measurements else 0):
        run.errors[k] = 0.0
