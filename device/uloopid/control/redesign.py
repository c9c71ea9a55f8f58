"""A fitted plant and its uncertainty, put to the PID design."""

from uloopid.control.feedback import Law
from uloopid.control.nyquist import PI, sqrt
from uloopid.control.pid_search import ASSESSING, SPARE_DELAY, SWEEPING, Design
from uloopid.kernel import vector
from uloopid.models.process.estimate import Estimate, doubt
from uloopid.models.process.transfer import LOAD, Span, Transfer, Y, Z, advance, discretise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector

POINTS = 96  # enough for two poles, a zero and a turn and a quarter of delay
DEVIATIONS = 2.0  # of the model's error, that the margins allow for
POINTS_WEIGHED = 16  # in one slice


class Redesign:
    design: Design
    weighed: int = 0
    span: Span
    x: "Vector"

    def __init__(self) -> None:
        self.design = Design(3, POINTS, 2.0 * PI)
        self.span = Span()
        self.x = vector(LOAD + 1)


def start(work: Redesign, plant: Transfer, law: Law) -> None:
    """With E the change of the state over a tick and G the drive's part in it, the plant is
    (1, 0) (z - 1 - E)^-1 G, where z - 1 = d / (1 - d)."""
    x = work.x
    discretise(plant, work.span, 1.0)
    _one_tick(work, plant, 0.0, -plant.a0, 0.0)  # as from y = 1, with no digits lost
    e_yy = x[Y]
    e_zy = x[Z]
    _one_tick(work, plant, 1.0, 0.0, 0.0)
    e_yz = x[Y]
    e_zz = x[Z] - 1.0
    _one_tick(work, plant, 0.0, 0.0, 1.0)
    determinant = e_yy * e_zz - e_yz * e_zy
    trace = e_yy + e_zz
    response = work.design.plant
    response.A[0] = determinant
    response.A[1] = -trace - 2.0 * determinant
    response.A[2] = 1.0 + trace + determinant
    response.B[0] = e_yz * x[Z] - e_zz * x[Y]
    response.B[1] = x[Y] - response.B[0]
    response.delay = plant.dead_time + 1.0 + SPARE_DELAY
    response.count = work.weighed = 0
    work.design.old.kp = law.kp
    work.design.old.ki = law.ki
    work.design.old.kd = law.kd
    work.design.stage = SWEEPING


def _one_tick(work: Redesign, plant: Transfer, z: float, load: float, v: float) -> None:
    work.x[Y] = 0.0
    work.x[Z] = z
    work.x[LOAD] = load
    work.span.mean = v
    advance(work.span, work.x, plant.b1, plant.b0)


def weigh(work: Redesign, fit: Estimate, effort: int) -> None:
    """One slice of filling in the doubt."""
    response = work.design.plant
    end = min(work.weighed + POINTS_WEIGHED * effort, response.count)
    for i in range(work.weighed, end):
        response.doubt[i] = DEVIATIONS * sqrt(doubt(fit, response.doubt[i]))
    work.weighed = end
    if end == response.count:
        work.design.stage = ASSESSING
