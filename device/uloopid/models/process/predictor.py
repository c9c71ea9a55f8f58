"""One pass over a history: how well a plant predicts it, and how to do better.

A Kalman filter predicts each block's mean y. Its state holds a load that wanders at random, which
is what keeps the fit right under feedback; and as it corrects itself by y, the plant may integrate
or be unstable. Beside it run the prediction's derivatives by the parameters. They and the error
make one row of a Gauss-Newton step.
"""

from uloopid.estimators.factor import Factor, add_row, clear
from uloopid.kernel import matrix, vector
from uloopid.models.process.fit import (
    A0,
    A1,
    B0,
    B1,
    DEAD_TIME,
    FRICTION,
    PARAMETERS,
    Fit,
    is_free,
)
from uloopid.models.process.history import History, joined_rise
from uloopid.models.process.transfer import (
    LOAD,
    MEAN,
    NO_FRICTION,
    OF_RATE,
    OF_U,
    Span,
    Transfer,
    Y,
    Z,
    advance,
    discretise,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Matrix, Vector

# Variances are in y's ranges squared. No number of readings makes a line truer than this.
LINE_ERROR = 0.001**2
# That of something about which nothing is known.
OPEN = 100.0
UNSEEN = 1e12
# A motion of three standard deviations is a motion.
MOVING = 9.0
# Two points at this distance from a line's middle integrate a cubic exactly (Gauss).
GAUSS = 0.57735027
# y is on one side of 0 if its middle is this many of its ranges away.
ONE_SIDED = 0.4
BREAKAWAY = 0.2
SLACK = 0.015**2
SURPRISE = 40.0
MATERIAL = 0.02**2
PICKED = 2.0
JOLT = 0.1
PIECE_WORK = 30
FILTER_WORK = 330
COLUMN_WORK = 55


class Predictor:
    block: int = 0
    first: int = 0
    # u reaches the plant late, so a block's input is pieced together from earlier blocks.
    source: int = 0  # the block that the next piece is from
    lead: int = 0  # ticks from its start to the start of the predicted block
    filled: float = 0.0
    u_mean: float = 0.0
    u_rise: float = 0.0
    slope_mean: float = 0.0
    slope_rise: float = 0.0
    u_start: float = 0.0
    u_end: float = 0.0
    # Signals are taken from their first values, to keep float32's digits for what changes.
    u_origin: float = 0.0
    y_origin: float = 0.0
    direction_origin: float = 0.0
    slope_origin: float = 0.0
    scale: float = 1.0  # 1 / y's range squared
    stiffness: float = 1.0  # the load that moves y by 1 at the history's pace, squared
    span: Span
    state: "Vector"
    derivatives: "Matrix"  # of the state, a row for each parameter
    covariance: Factor  # of the state, as U'DU
    row: "Vector"
    # The score so far.
    slack: float = 0.0
    surprise: int = 0
    rows: int = 0
    squares: float = 0.0
    explained: float = 0.0  # of `squares`, by the Gauss-Newton step
    product: float = 1.0  # of the errors' variances, until it moves to `logarithm`
    logarithm: float = 0.0
    noise_share: float = 0.0  # of the errors' variances, summed
    noise: float = 0.0
    load: float = 0.0
    level: float = 0.0
    together: float = 0.0
    spread: float = 0.0
    weight: float = 0.0

    def __init__(self) -> None:
        self.span = Span()
        self.state = vector(4)
        self.derivatives = matrix(PARAMETERS, 4)
        self.covariance = Factor(4)
        self.row = vector(PARAMETERS + 1)


def log(x: float) -> float:
    """To four decimals, for x from 1e-38 to 1e38."""
    total = 0.0
    while 0.0 < x < 0.5:
        x *= 4.0
        total -= 1.3862944
    while 2.0 < x < 3e38:
        x *= 0.25
        total += 1.3862944
    z = (x - 1.0) / (x + 1.0)
    return total + z * (2.0 + z * z * (0.6666667 + 0.43 * z * z))


def begin(predictor: Predictor, history: History, fit: Fit, first: int) -> None:
    """Start a pass at block `first`."""
    plant = fit.plant
    predictor.block = predictor.source = predictor.first = first
    predictor.lead = predictor.rows = predictor.surprise = 0
    predictor.filled = predictor.u_mean = predictor.u_rise = predictor.u_start = 0.0
    predictor.squares = predictor.explained = predictor.logarithm = predictor.noise_share = 0.0
    predictor.level = predictor.together = predictor.spread = predictor.load = predictor.weight = (
        0.0
    )
    predictor.product = 1.0
    predictor.u_origin = history.u.mean[first] - history.u.rise[first]
    predictor.y_origin = history.y.mean[first] - history.y.rise[first]
    size = history.y.high - history.y.low
    predictor.scale = 1.0 / (size * size)
    fit.pace = history.pace
    w = 1.0 / history.pace
    predictor.stiffness = plant.a0 * plant.a0 + w * w * (plant.a1 * plant.a1 + plant.a2 * w * w)
    for i in range(4):
        predictor.state[i] = 0.0
        for j in range(PARAMETERS):
            predictor.derivatives[j][i] = 0.0

    # At rest, the load is whatever holds y at its unknown level.
    covariance = predictor.covariance
    clear(covariance)
    covariance.d[Y] = OPEN
    covariance.U[Y][LOAD] = plant.a0
    if not fit.at_rest:
        covariance.d[LOAD] = OPEN * predictor.stiffness
        covariance.d[Z] = covariance.d[LOAD] * history.pace * history.pace * plant.a2

    # Until the data say otherwise, no step changes a parameter by much more than its own size.
    information = fit.information
    clear(information)
    u_size = history.u.high - history.u.low
    information.d[A0] = fit.variance / (OPEN * predictor.stiffness)
    information.d[A1] = information.d[A0] * w * w
    information.d[B0] = information.d[A0] * u_size * u_size * predictor.scale
    information.d[B1] = information.d[B0] * w * w
    information.d[FRICTION] = fit.variance / (u_size * u_size)
    information.d[DEAD_TIME] = fit.variance * w * w


def _gather(predictor: Predictor, history: History, plant: Transfer) -> bool:
    """Add one piece to the block's delayed input. True once that is whole."""
    ticks = float(history.ticks[predictor.block])
    source = predictor.source
    length = float(history.ticks[source])
    # y is read at the middle of its tick, where u starts.
    start = float(predictor.lead) - plant.dead_time - 0.5
    wanted = ticks - predictor.filled
    start += predictor.filled
    if source == predictor.first and start < -0.001:
        piece = min(wanted, -start)
        mean = rise = 0.0
    else:
        piece = min(wanted, length - start)
        rise = history.u.rise[source] / length
        mean = history.u.mean[source] - predictor.u_origin
        mean += rise * (start + start + piece - length)
        rise *= piece
        if piece < wanted:
            predictor.lead -= history.ticks[source]
            predictor.source += 1
    if piece > 0.0:
        slope = 0.0
        if plant.direction == OF_U:
            u = mean + predictor.u_origin
            if abs(u) > plant.friction:
                slope = 1.0 if u > 0.0 else -1.0
                u = slope * plant.friction
            else:
                rise = 0.0
            if predictor.block == predictor.first and predictor.filled == 0.0:
                predictor.slope_origin = slope
                predictor.direction_origin = u
            mean -= u - predictor.direction_origin
        predictor.filled += piece
        share = piece / predictor.filled
        jump = mean - predictor.u_mean
        predictor.u_rise = joined_rise(share, predictor.u_rise, rise, jump)
        predictor.u_mean += share * jump
        predictor.u_end = mean + rise
        jump = predictor.slope_origin - slope - predictor.slope_mean
        predictor.slope_rise = joined_rise(share, predictor.slope_rise, 0.0, jump)
        predictor.slope_mean += share * jump
    return piece >= wanted or predictor.source > predictor.block


def _add_friction(predictor: Predictor, history: History, plant: Transfer) -> None:
    """Move friction's derivative, and leave in the span what friction leaves of u."""
    k = predictor.block
    span = predictor.span
    y = history.y
    noise = MOVING * (
        y.noise / float(history.readings[k] + 1) + y.grain + LINE_ERROR / predictor.scale
    )
    level = y.mean[k]
    slant = y.rise[k]
    if plant.direction == OF_RATE:
        level = slant
        slant = 0.0
        if history.ticks[k] < 3 and predictor.first < k < history.count - 1:
            level = y.mean[k + 1] - y.rise[k + 1] - y.mean[k - 1] - y.rise[k - 1]
        force = plant.b0 * (predictor.u_mean + predictor.direction_origin) + predictor.state[LOAD]
        if level * level <= noise and abs(force) < BREAKAWAY * abs(plant.b0) * (
            history.u.high - history.u.low
        ):
            # It is stuck, and nothing moves it.
            span.k00 = span.k01 = span.k10 = span.k11 = 0.0
            predictor.slack = SLACK
    span.mean = span.rise = mean = rise = 0.0
    for side in range(-1, 2, 2):
        at = GAUSS * float(side)
        speed = level + at * slant
        u = predictor.u_origin + predictor.u_mean + at * predictor.u_rise
        moving = speed * speed > noise
        speed = speed if plant.b0 >= 0.0 else -speed
        slope = 1.0 if (speed if moving else u) > 0.0 else -1.0
        lost = slope * plant.friction
        if not moving and abs(u) <= plant.friction:
            # Standing still, friction takes all of u.
            slope = 0.0
            lost = u
        if k == predictor.first and side < 0:
            predictor.slope_origin = slope
            predictor.direction_origin = lost
        slope = 0.5 * (slope - predictor.slope_origin)
        lost = 0.5 * (lost - predictor.direction_origin)
        span.mean -= slope
        span.rise -= 3.0 * at * slope
        mean += lost
        rise += 3.0 * at * lost
    advance(span, predictor.derivatives[FRICTION], plant.b1, plant.b0)
    span.mean = predictor.u_mean - mean
    span.rise = predictor.u_rise - rise


def _predict(predictor: Predictor, history: History, fit: Fit) -> None:
    """Move the state and its derivatives over the block."""
    plant = fit.plant
    span = predictor.span
    x = predictor.state
    derivatives = predictor.derivatives
    discretise(plant, span, predictor.filled)
    span.mean = predictor.u_mean
    span.rise = predictor.u_rise
    predictor.direction_origin = predictor.direction_origin if plant.direction else 0.0
    if plant.direction == OF_U:
        span.mean = predictor.slope_mean
        span.rise = predictor.slope_rise
        advance(span, derivatives[FRICTION], plant.b1, plant.b0)
        span.mean = predictor.u_mean
        span.rise = predictor.u_rise
    elif plant.direction != NO_FRICTION:
        _add_friction(predictor, history, plant)
    advance(span, x, plant.b1, plant.b0)
    advance(span, derivatives[B0], 0.0, 1.0)
    if fit.has_zero:
        advance(span, derivatives[B1], 1.0, 0.0)
    span.mean = (predictor.u_start - predictor.u_end) / predictor.filled
    span.rise = 3.0 * (2.0 * predictor.u_mean - predictor.u_start - predictor.u_end)
    span.rise /= predictor.filled
    advance(span, derivatives[DEAD_TIME], plant.b1, plant.b0)
    span.mean = x[MEAN]
    span.rise = x[Y] - x[MEAN]
    advance(span, derivatives[A0], 0.0, -1.0)
    if plant.a2 != 0.0:
        advance(span, derivatives[A1], -1.0, 0.0)


def _spread(predictor: Predictor, y: float, z: float, load: float, variance: float) -> None:
    """Move one independent part of the state's error over the block, into the covariance."""
    x = predictor.row
    x[Y] = y
    x[Z] = z
    x[LOAD] = load
    advance(predictor.span, x, 0.0, 0.0)
    add_row(predictor.covariance, x, 0, variance)


def _weigh(predictor: Predictor, history: History, fit: Fit) -> None:
    """Thornton's update. With y's mean first, d[MEAN] is the error's variance, U[MEAN] the gain,
    and the rest of the factor the covariance once that error is known."""
    covariance = predictor.covariance
    d = covariance.d
    U = covariance.U
    # A block is long only if nothing happened in it, so its load has not wandered far.
    share = predictor.filled / (predictor.filled + 4.0 * history.pace)
    weight = (
        share
        * predictor.stiffness
        / (d[LOAD] + d[Y] * U[Y][LOAD] * U[Y][LOAD] + 1e-6 * predictor.stiffness)
    )
    predictor.weight += weight
    load = predictor.state[LOAD] - predictor.load
    level = predictor.state[Y] - predictor.level
    predictor.load += weight * load / predictor.weight
    predictor.level += weight * level / predictor.weight
    level = weight * (predictor.state[Y] - predictor.level) * level
    predictor.together += weight * (predictor.state[Y] - predictor.level) * load
    predictor.spread += level
    wander = 4.0 * share * fit.drift * predictor.stiffness
    jolt = JOLT * wander * history.pace * history.pace
    of_y = d[Y]
    y_z = U[Y][Z]
    y_load = U[Y][LOAD]
    of_z = d[Z] + jolt
    z_load = U[Z][LOAD] * (d[Z] / of_z)
    of_load = d[LOAD] + wander + jolt * z_load * U[Z][LOAD]
    clear(covariance)
    readings = history.readings[predictor.block]
    d[MEAN] = UNSEEN
    if readings > 0:
        d[MEAN] = (
            LINE_ERROR
            + (PICKED * history.y.noise / float(readings) + history.y.grain) * predictor.scale
        )
    predictor.noise = d[MEAN]
    _spread(predictor, 1.0, y_z, y_load, of_y)
    _spread(predictor, 0.0, 1.0, z_load, of_z)
    if predictor.slack > 0.0:
        _spread(predictor, 1.0, 0.0, 0.0, predictor.slack)
        predictor.slack = 0.0
    _spread(predictor, 0.0, 0.0, 1.0, of_load)


def _correct(x: "Vector", gain: "Vector", error: float) -> None:
    for i in range(Y, LOAD + 1):
        x[i] += gain[i] * error


def _score(predictor: Predictor, history: History, fit: Fit) -> int:
    """Correct the state by the block's y, and add the block's row. Returns the work done."""
    gain = predictor.covariance.U[MEAN]
    row = predictor.row
    error = history.y.mean[predictor.block] - predictor.y_origin - predictor.state[MEAN]
    _correct(predictor.state, gain, error)
    first = PARAMETERS
    for j in range(PARAMETERS - 1, -1, -1):
        row[j] = 0.0
        if is_free(fit, j):
            first = j
            row[j] = predictor.derivatives[j][MEAN]
            _correct(predictor.derivatives[j], gain, -row[j])
    row[PARAMETERS] = error
    variance = predictor.covariance.d[MEAN]
    predictor.noise_share += predictor.noise / variance
    weight = predictor.scale / variance
    left = add_row(fit.information, row, first, weight) * row[PARAMETERS] * row[PARAMETERS]
    square = weight * error * error
    if (
        square > SURPRISE * max(fit.variance, 1.0)
        and error * error * predictor.scale > MATERIAL
        and predictor.surprise == 0
    ):
        predictor.surprise = predictor.block + 1
    predictor.rows += 1
    predictor.squares += square
    predictor.explained += square - left
    predictor.product *= variance
    if not 1e-15 < predictor.product < 1e15:
        predictor.logarithm += log(predictor.product)
        predictor.product = 1.0
    return COLUMN_WORK * (PARAMETERS - first)


def proceed(predictor: Predictor, history: History, fit: Fit) -> int:
    """Do the next bit of the pass. Returns the work done."""
    if not _gather(predictor, history, fit.plant):
        return PIECE_WORK
    k = predictor.block
    _predict(predictor, history, fit)
    _weigh(predictor, history, fit)
    work = FILTER_WORK
    if history.readings[k] > 0:
        work += _score(predictor, history, fit)
    predictor.lead += history.ticks[k]
    predictor.block += 1
    predictor.filled = 0.0
    predictor.u_start = predictor.u_end
    return work


def finish(predictor: Predictor, history: History, fit: Fit) -> None:
    """Give the fit its load and its last state, in the signals' own terms."""
    plant = fit.plant
    x = predictor.state
    v = predictor.u_origin - predictor.direction_origin
    holding = plant.a0 * predictor.y_origin - plant.b0 * v
    plant.load = predictor.load + holding
    fit.state[Y] = x[Y] + predictor.y_origin
    fit.state[Z] = x[Z] - plant.b1 * v
    fit.state[LOAD] = x[LOAD] + holding
    fit.bias = predictor.together / (predictor.spread + 1e-30)
    middle = 0.5 * (history.y.low + history.y.high) / (history.y.high - history.y.low)
    fit.side = 1.0 if middle > ONE_SIDED else -1.0 if middle < -ONE_SIDED else 0.0
