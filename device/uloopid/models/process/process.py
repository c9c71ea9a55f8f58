"""A ProcessModel's tick: record it, then search for a while."""

from uloopid.kernel import kernel, reading, vector
from uloopid.models.process.fit import variance_along
from uloopid.models.process.readings import record_reading, record_silence
from uloopid.models.process.selection import Search, work
from uloopid.models.process.survey import CLOCK
from uloopid.models.process.transfer import LOAD, Span, advance, discretise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Sample, Vector

# A tick starts no more work once it has done this many floating-point operations.
SLICE = 900
# Beyond any real signal, and its square still fits float32.
LARGEST = 1e15


class Process:
    search: Search
    u: float = 0.0
    y: float = 0.0
    held: float = 0.0  # the last u that was a number
    effort: int = 1
    count: int = 0
    rejected: int = 0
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
    recorder = search.recorder
    process.u = reading(u)
    process.y = reading(y)
    done = 0
    if ticks > 1:
        done = record_silence(recorder, process.held, ticks - 1)
    search.now = search.now + ticks & CLOCK
    driven = abs(process.u) < LARGEST
    if driven:
        process.held = process.u
    read = driven and abs(process.y) < LARGEST
    if read:
        process.count += 1
        done += record_reading(recorder, process.held, process.y)
    else:
        process.rejected += 1
        done += record_silence(recorder, process.held, 1)
    while done < SLICE * process.effort:
        done += work(search)
    return read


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
    """The variance along the published fit's gradient, as `answer`."""
    process.answer = variance_along(process.search.published)
