"""A Kalman filter that predicts each block's mean y, and that prediction's derivatives.

Its state holds a load that wanders at random, which is what keeps the fit right under feedback.
As it corrects itself by y, the plant may integrate or be unstable. Variances are in y's ranges
squared, and y is taken from its first value, to keep float32's digits for what changes.
"""

from uloopid.estimators.factor import TINY, Factor, add_row, clear
from uloopid.kernel import matrix, vector
from uloopid.models.process.drive import LINE_ERROR, Drive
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
    stiffness,
)
from uloopid.models.process.survey import Survey
from uloopid.models.process.transfer import LOAD, MEAN, OF_RATE, Span, Y, Z, advance, discretise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Matrix, Vector

# The variance of what is unknown: ten ranges.
UNKNOWN = 100.0
UNSEEN = 1e12
# Blocks end where the noise stood out, which about doubles the variance of their means.
PICKED = 2.0
# A reading that rests between two steps flickers, which averages most of the rounding away.
UNDITHERED = 0.1
# A block is long only if nothing happened in it, so its load wanders for this many paces at most.
LONGEST_WANDER = 4.0
# What the plant's form leaves out shows at once, unlike a load: as this share of the drift, on y.
JOLT = 0.1
# A position that does not move under less than this share of u's range is stuck.
BREAKAWAY = 0.2
# Meanwhile it may creep, or cross its backlash.
SLACK = 0.015**2
PREDICTING_WORK = 60
COLUMN_WORK = 30
WEIGHING_WORK = 330


class Predictor:
    span: Span
    state: "Vector"
    derivatives: "Matrix"  # of the state, a row for each parameter
    covariance: Factor  # of the state, as U'DU
    row: "Vector"
    y_origin: float = 0.0
    scale: float = 0.0  # 1 / y's range squared
    stiffness: float = 0.0
    lead: float = 0.0  # the share of a load that a zero passes on at once, squared
    wander: float = 0.0  # in this block, in paces
    noise: float = 0.0  # of this block's mean
    stuck: bool = False

    def __init__(self) -> None:
        self.span = Span()
        self.state = vector(LOAD + 1)
        self.derivatives = matrix(PARAMETERS, LOAD + 1)
        self.covariance = Factor(LOAD + 1)
        self.row = vector(PARAMETERS + 1)


def begin_predictor(predictor: Predictor, survey: Survey, estimate: Estimate) -> None:
    plant = estimate.plant
    y = survey.history.y
    estimate.pace = pace = survey.history.pace
    predictor.y_origin = y.mean[survey.first] - y.rise[survey.first]
    predictor.scale = 1.0 / (survey.y_range * survey.y_range)
    predictor.stiffness = stiffness(estimate)
    lead = plant.b1 * plant.b1 / (pace * pace)
    predictor.lead = lead / (lead + plant.b0 * plant.b0 + TINY)
    for i in range(LOAD + 1):
        predictor.state[i] = 0.0
        for j in range(PARAMETERS):
            predictor.derivatives[j][i] = 0.0
    # At rest, the load is whatever holds y at its unknown level.
    covariance = predictor.covariance
    clear(covariance)
    covariance.d[Y] = UNKNOWN
    covariance.U[Y][LOAD] = plant.a0
    if not estimate.at_rest:
        covariance.d[LOAD] = UNKNOWN * predictor.stiffness
        covariance.d[Z] = UNKNOWN * predictor.stiffness * pace * pace * plant.a2


def predict(predictor: Predictor, drive: Drive, survey: Survey, estimate: Estimate) -> int:
    """Move the state over the block. Each derivative obeys the same equation, with its own input.

    Returns the work done.
    """
    plant = estimate.plant
    span = predictor.span
    x = predictor.state
    derivatives = predictor.derivatives
    ticks = float(survey.history.ticks[drive.block])
    discretise(plant, span, ticks)
    predictor.wander = LONGEST_WANDER * ticks / (ticks + LONGEST_WANDER * estimate.pace)
    predictor.stuck = plant.direction == OF_RATE and not drive.moving
    force = plant.b0 * drive.v.mean + x[LOAD]
    predictor.stuck = predictor.stuck and abs(force) < BREAKAWAY * abs(plant.b0) * survey.u_range
    if predictor.stuck:
        span.k00 = span.k01 = span.k10 = span.k11 = 0.0

    span.mean = drive.v.mean
    span.rise = drive.v.rise
    advance(span, x, plant.b1, plant.b0)
    advance(span, derivatives[B0], 0.0, 1.0)
    columns = 4
    if estimate.has_zero:
        advance(span, derivatives[B1], 1.0, 0.0)
        columns += 1
    # A later v brings in its start, and pushes out its end.
    span.rise = 3.0 * (2.0 * span.mean - drive.v_start - drive.v_end) / ticks
    span.mean = (drive.v_start - drive.v_end) / ticks
    advance(span, derivatives[DEAD_TIME], plant.b1, plant.b0)
    if is_free(estimate, FRICTION):
        span.mean = drive.slope.mean
        span.rise = drive.slope.rise
        advance(span, derivatives[FRICTION], plant.b1, plant.b0)
        columns += 1
    span.mean = x[MEAN]
    span.rise = x[Y] - x[MEAN]
    advance(span, derivatives[A0], 0.0, -1.0)
    if plant.a2 != 0.0:
        advance(span, derivatives[A1], -1.0, 0.0)
        columns += 1
    return PREDICTING_WORK + COLUMN_WORK * columns


def _spread(predictor: Predictor, y: float, z: float, load: float, variance: float) -> None:
    """Move one independent part of the state's error over the block, into the covariance."""
    x = predictor.row
    x[Y] = y
    x[Z] = z
    x[LOAD] = load
    advance(predictor.span, x, 0.0, 0.0)
    add_row(predictor.covariance, x, 0, variance)


def weigh(predictor: Predictor, survey: Survey, estimate: Estimate, readings: int) -> None:
    """Thornton's update of the covariance, with y's mean as its first column.

    Then d[MEAN] is the variance of the prediction's error, U[MEAN] is the Kalman gain, and the
    rest of the factor is the covariance once that error is known.
    """
    covariance = predictor.covariance
    d = covariance.d
    U = covariance.U
    drift = predictor.wander * estimate.drift
    wander = 0.0 if estimate.steady else drift * predictor.stiffness
    passed_on = wander * predictor.lead * estimate.pace * estimate.pace
    of_y = d[Y]
    y_z = U[Y][Z]
    y_load = U[Y][LOAD]
    of_z = d[Z] + passed_on + TINY
    z_load = U[Z][LOAD] * (d[Z] / of_z)
    of_load = d[LOAD] + wander * (1.0 - predictor.lead) + passed_on * z_load * U[Z][LOAD]

    y = survey.history.y
    predictor.noise = UNSEEN
    if readings > 0:
        noise = PICKED * y.noise / float(readings)
        noise = noise / float(readings) if estimate.counted else noise + UNDITHERED * y.grain
        predictor.noise = noise * predictor.scale + LINE_ERROR
    clear(covariance)
    d[MEAN] = predictor.noise
    _spread(predictor, 1.0, y_z, y_load, of_y)
    _spread(predictor, 1.0, 0.0, 0.0, JOLT * drift + (SLACK if predictor.stuck else 0.0))
    if estimate.plant.a2 != 0.0:
        _spread(predictor, 0.0, 1.0, z_load, of_z)
    else:
        of_load += of_z * z_load * z_load
    _spread(predictor, 0.0, 0.0, 1.0, of_load)


def _correct(x: "Vector", gain: "Vector", error: float) -> None:
    for i in range(Y, LOAD + 1):
        x[i] += gain[i] * error


def correct(predictor: Predictor, estimate: Estimate, y: float) -> int:
    """By the block's mean y. Leaves in `row` the prediction's derivatives, and then its error.

    Returns the first free parameter.
    """
    gain = predictor.covariance.U[MEAN]
    row = predictor.row
    row[PARAMETERS] = y - predictor.y_origin - predictor.state[MEAN]
    _correct(predictor.state, gain, row[PARAMETERS])
    first = PARAMETERS
    for j in range(PARAMETERS - 1, -1, -1):
        row[j] = 0.0
        if is_free(estimate, j):
            first = j
            row[j] = predictor.derivatives[j][MEAN]
            _correct(predictor.derivatives[j], gain, -row[j])
    return first
