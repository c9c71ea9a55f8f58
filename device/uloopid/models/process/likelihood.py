"""One pass over the history: how well a plant predicts it, and the rows of a Gauss-Newton step."""

from uloopid.estimators.factor import TINY, add_row, clear
from uloopid.models.process.drive import PIECE_WORK, Drive, begin_drive, gather, next_block
from uloopid.models.process.estimate import (
    A0,
    A1,
    B0,
    B1,
    DEAD_TIME,
    FRICTION,
    PARAMETERS,
    Estimate,
    is_free,
)
from uloopid.models.process.history import NEVER
from uloopid.models.process.predictor import (
    UNKNOWN,
    WEIGHING_WORK,
    Predictor,
    begin_predictor,
    correct,
    predict,
    weigh,
)
from uloopid.models.process.survey import Survey, until_y_moved
from uloopid.models.process.transfer import LOAD, MEAN, Y, Z

GATHERING, WEIGHING, SCORING = 0, 1, 2

# What a parameter must take off the cost. Chance takes as much once in 2,000 tries.
EARNED = 12.0
# On a plant not quite of our form any parameter helps, so it must also cut the variance by this.
WORTH = 0.25
# An integrator is the simplest lag: two standard deviations show that a plant is not one.
SHOWN = 4.0
# So much drift moves y by a fifth of its range in a pace, which hides what a lag does.
MASKING = 0.05
# Errors smaller than the sensor's noise are no merit: feedback puts that noise into u.
LEAST_VARIANCE = 0.5
# The measured noise counts as this many rows' evidence on the errors' variance.
NOISE_ROWS = 2.0
# An error of over six standard deviations, and of 2% of the range, is a change in plant or load.
SURPRISING = 40.0
MATERIAL = 0.02**2
# y keeps one sign if its middle is this many of its ranges from 0.
ONE_SIDED = 0.4
ROW_WORK = 60
PIVOT_WORK = 24


class Trend:
    """A running weighted regression of the load on y."""

    weight: float = 0.0
    load: float = 0.0
    y: float = 0.0
    together: float = 0.0
    spread: float = 0.0


class Pass:
    drive: Drive
    predictor: Predictor
    trend: Trend
    stage: int = GATHERING
    rows: float = 0.0
    squares: float = 0.0  # of the errors, each over its variance
    explained: float = 0.0  # of those, by the Gauss-Newton step
    product: float = 0.0  # of the variances, until it moves to `logarithm`
    logarithm: float = 0.0
    noise: float = 0.0  # the sum of the sensor's share in each variance
    surprise: int = 0  # the block after the first surprising one

    def __init__(self) -> None:
        self.drive = Drive()
        self.predictor = Predictor()
        self.trend = Trend()


def log(x: float) -> float:
    """To four decimals."""
    total = 0.0
    while 0.0 < x < 0.5:
        x *= 4.0
        total -= 1.3862944
    while 2.0 < x < NEVER:
        x *= 0.25
        total += 1.3862944
    z = (x - 1.0) / (x + 1.0)
    return total + z * (2.0 + z * z * (0.6666667 + 0.43 * z * z)) if x <= 2.0 else NEVER


def begin_pass(this: Pass, survey: Survey, estimate: Estimate) -> None:
    # A dead time far past y's first move would credit the switching on with a later step's answer.
    timely = estimate.plant.dead_time < 2.0 * (until_y_moved(survey) + 1.0)
    estimate.switched_on = estimate.switched_on and estimate.at_rest and timely
    begin_drive(this.drive, survey, estimate.switched_on)
    begin_predictor(this.predictor, survey, estimate)
    trend = this.trend
    trend.weight = trend.load = trend.y = trend.together = trend.spread = 0.0
    this.stage = GATHERING
    this.surprise = 0
    this.rows = this.explained = this.logarithm = this.noise = 0.0
    this.squares = 1e-6
    this.product = 1.0
    # Until the data say otherwise, no step changes a parameter by much more than its own size.
    clear(estimate.information)
    d = estimate.information.d
    w2 = 1.0 / (estimate.pace * estimate.pace)
    u2 = survey.u_range * survey.u_range
    d[A0] = estimate.variance / (UNKNOWN * this.predictor.stiffness + TINY)
    d[A1] = d[A0] * w2
    d[B0] = d[A0] * (u2 * this.predictor.scale)
    d[B1] = d[B0] * w2
    d[FRICTION] = estimate.variance / u2
    d[DEAD_TIME] = estimate.variance * w2


def _follow(trend: Trend, predictor: Predictor) -> None:
    """Each block counts by its length, and by how well its load is known."""
    unsure = predictor.covariance.d[LOAD] / (predictor.stiffness + TINY)
    weight = predictor.wander / (unsure + predictor.covariance.d[Y] + 1e-6)
    trend.weight += weight
    share = weight / (trend.weight + TINY)
    load = predictor.state[LOAD] - trend.load
    y = predictor.state[Y] - trend.y
    trend.load += share * load
    trend.y += share * y
    weight *= (1.0 - share) * y
    trend.together += weight * load
    trend.spread += weight * y


def _add_error(this: Pass, estimate: Estimate, y: float) -> int:
    predictor = this.predictor
    row = predictor.row
    first = correct(predictor, estimate, y)
    _follow(this.trend, predictor)
    variance = predictor.covariance.d[MEAN]
    size = row[PARAMETERS] * predictor.scale * row[PARAMETERS]
    square = size / variance
    if this.surprise == 0 and size > MATERIAL and square > SURPRISING * max(estimate.variance, 1.0):
        this.surprise = this.drive.block + 1
    left = add_row(estimate.information, row, first, predictor.scale / variance)
    this.rows += 1.0
    this.squares += square
    this.explained += square - left * row[PARAMETERS] * row[PARAMETERS]
    this.noise += predictor.noise / variance
    this.product *= variance
    if not 1e-12 < this.product < 1e12:
        this.logarithm += log(this.product)
        this.product = 1.0
    return ROW_WORK + PIVOT_WORK * (PARAMETERS - first)


def proceed(this: Pass, survey: Survey, estimate: Estimate) -> int:
    """Do the next bit of the pass. Returns the work done."""
    history = survey.history
    drive = this.drive
    k = drive.block
    if this.stage == GATHERING:
        if not gather(drive, survey, estimate.plant):
            return PIECE_WORK
        this.stage = WEIGHING
        return PIECE_WORK + predict(this.predictor, drive, survey, estimate)
    if this.stage == WEIGHING:
        weigh(this.predictor, survey, estimate, history.readings[k])
        this.stage = SCORING
        return WEIGHING_WORK
    work = _add_error(this, estimate, history.y.mean[k]) if history.readings[k] > 0 else 1
    next_block(drive, history.ticks[k])
    this.stage = GATHERING
    return work


def misfit(this: Pass, squares: float) -> float:
    """What errors of this sum of squares cost, at their most likely variance."""
    variance = squares / (this.rows + TINY)
    return this.rows * (log(max(variance, LEAST_VARIANCE)) + min(variance / LEAST_VARIANCE, 1.0))


def shown(estimate: Estimate) -> float:
    """The price of not integrating. Where drift could hide any lag, its absence proves nothing."""
    return SHOWN if estimate.drift < MASKING else 0.0


def score(this: Pass, survey: Survey, estimate: Estimate) -> None:
    """Give the estimate what its pass has found."""
    plant = estimate.plant
    cost = misfit(this, this.squares) + this.logarithm + log(this.product)
    spare = this.rows
    if not estimate.at_rest:
        cost += EARNED
        spare -= 2.0
    elif estimate.switched_on:
        cost += EARNED
    cost += 0.0 if estimate.steady else 0.5 * EARNED
    for j in range(PARAMETERS):
        if is_free(estimate, j):
            cost += max(EARNED, WORTH * this.rows)
            spare -= 1.0
    cost += (shown(estimate) if plant.a0 != 0.0 else 0.0) + (SHOWN if plant.a1 != 0.0 else 0.0)
    middle = survey.history.y.low / survey.y_range + 0.5
    estimate.side = 1.0 if middle > ONE_SIDED else -1.0 if middle < -ONE_SIDED else 0.0
    # A loop that holds still has negative feedback. The other sign is the controller's inverse.
    estimate.cost = NEVER if plant.b0 * survey.feedback > 0.0 else cost
    estimate.variance = (this.squares + NOISE_ROWS) / max(spare, 1.0)
    estimate.spare = spare
    estimate.converged = False

    x = this.predictor.state
    y = this.predictor.y_origin
    v = this.drive.v_origin
    holding = plant.a0 * y - plant.b0 * v
    plant.load = this.trend.load + holding
    estimate.bias = this.trend.together / (this.trend.spread + TINY)
    estimate.state[Y] = x[Y] + y
    estimate.state[Z] = x[Z] - plant.b1 * v
    estimate.state[LOAD] = x[LOAD] + holding
    estimate.time = survey.now
