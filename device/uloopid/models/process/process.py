"""A ProcessModel's state, and all that Python code asks of its kernels."""

from uloopid.kernel import kernel, reading, vector
from uloopid.models.process.estimate import variance_along
from uloopid.models.process.readings import record
from uloopid.models.process.selection import STEP_WORK, STEPPING, Search, restart, work
from uloopid.models.process.survey import CLOCK
from uloopid.models.process.transfer import LOAD, Span, advance, discretise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Sample, Vector

# The work of one tick: with software floats, what leaves most of a millisecond at 125 MHz.
SLICE = 1800
# Of the longest bit of a pass.
BIT_WORK = 330
# Beyond any real signal, and its square still fits float32.
LARGEST = 1e15


class Process:
    search: Search
    u: float = 0.0
    y: float = 0.0
    held: float = 0.0  # the last u that was a number
    effort: int = 1
    # For questions about the published plant.
    span: Span
    x: "Vector"
    answer: float = 0.0

    def __init__(self) -> None:
        self.search = Search()
        self.span = Span()
        self.x = vector(LOAD + 1)


@kernel
def update(process: Process, u: "Sample", y: "Sample", ticks: int) -> bool:
    search = process.search
    process.u = reading(u)
    process.y = reading(y)
    if ticks < 1:
        return False
    left = SLICE * process.effort
    if ticks > 1:
        left -= record(search.recorder, process.held, 0.0, ticks - 1, False)
    search.now = search.now + ticks & CLOCK
    driven = abs(process.u) < LARGEST
    if driven:
        process.held = process.u
    read = driven and abs(process.y) < LARGEST
    left -= record(search.recorder, process.held, process.y, 1, read)
    while left >= (STEP_WORK if search.phase >= STEPPING else BIT_WORK):
        left -= work(search)
    return read


@kernel
def forget(process: Process) -> None:
    restart(process.search)


@kernel
def respond(process: Process, ticks: "Sample") -> None:
    """Move x so much further along the step response of 1 / A, for the published A."""
    plant = process.search.published.plant
    process.answer = float(ticks)
    # Spans of an eighth of the quickest lag leave no error that matters.
    parts = 1
    while parts < 32 and float(parts) < 8.0 * (abs(plant.a1) * plant.a2 + abs(plant.a0)):
        parts += parts
    discretise(plant, process.span, process.answer / float(parts))
    process.span.mean = 1.0
    for _ in range(parts):
        advance(process.span, process.x, 0.0, 1.0)


@kernel
def propagate(process: Process) -> None:
    """The variance along the published estimate's gradient, as `answer`."""
    process.answer = variance_along(process.search.published)
