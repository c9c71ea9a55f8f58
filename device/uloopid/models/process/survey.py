"""A still copy of the history to fit, and its scales."""

from uloopid.models.process.history import OPEN, History, Trace, copy_blocks
from uloopid.models.process.readings import Recorder

# Two blocks differ if their means are four standard deviations apart.
DISTINCT = 16.0
# Ticks are counted in these bits.
CLOCK = 0x3FFFFFFF
# The plant was at rest if this share of u's range came before y moved.
LED = 0.1
# A y that moves within this many ticks may have been moving already.
SEEN_AT_REST = 3.0
SURVEY_WORK = 35


class Survey:
    history: History
    feedback: float = 0.0
    feedthrough: float = 0.0  # y's jump for each unit of u's, on the same tick
    now: int = 0  # the tick at which the copy ends
    first: int = 0  # the block that the fit starts from
    block: int = 0
    u_range: float = 0.0
    y_range: float = 0.0
    ticks: float = 0.0
    drive: float = 0.0  # the sum of |u| over them
    travel: float = 0.0  # how far y has gone, up and down
    haste: float = 0.0  # the sum of each such distance times its speed
    duration: float = 0.0  # since y first moved
    latency: float = 0.0  # until then, from u's last large move
    lead: float = 0.0  # how far u had moved by then
    kick: float = 0.0  # and its largest jump

    def __init__(self) -> None:
        self.history = History()


def take_copy(survey: Survey, recorder: Recorder, now: int) -> None:
    live = recorder.history
    copy = survey.history
    copy.count = live.count - OPEN
    copy.cut = live.cut
    copy.y.noise = live.y.noise
    copy.y.grain = live.y.grain
    copy_blocks(live, copy, 0, 0)
    survey.feedback = recorder.feedback
    survey.feedthrough = recorder.leaps / recorder.jumps if recorder.jumps > 0.0 else 0.0
    survey.now = now - live.ticks[copy.count] - live.ticks[copy.count + 1]


def begin_survey(survey: Survey, first: int) -> None:
    survey.first = survey.block = first
    survey.ticks = survey.drive = survey.travel = survey.haste = survey.duration = 0.0
    survey.latency = survey.lead = survey.kick = 0.0


def first_u(survey: Survey) -> float:
    return survey.history.u.mean[survey.first] - survey.history.u.rise[survey.first]


def until_y_moved(survey: Survey) -> float:
    return survey.ticks - survey.duration


def seen_at_rest(survey: Survey) -> bool:
    return until_y_moved(survey) > SEEN_AT_REST and not survey.history.cut


def seems_switched_on(survey: Survey) -> bool:
    """A loop and its model often start together, so that the first u is itself a step from 0."""
    # If u jumped again before y moved, that is the likelier cause.
    stepped = survey.kick < LED * survey.u_range < abs(first_u(survey))
    prompt = until_y_moved(survey) < survey.history.pace
    return stepped and prompt and seen_at_rest(survey)


def _extend(trace: Trace, k: int, first: bool) -> float:
    """Returns the range so far."""
    low = trace.mean[k] - abs(trace.rise[k])
    high = trace.mean[k] + abs(trace.rise[k])
    trace.low = low if first else min(trace.low, low)
    trace.high = high if first else max(trace.high, high)
    return trace.high - trace.low


def survey_block(survey: Survey) -> bool:
    """True once all blocks are done."""
    history = survey.history
    k = survey.block
    survey.block += 1
    survey.u_range = _extend(history.u, k, k == survey.first)
    survey.y_range = _extend(history.y, k, k == survey.first)
    ticks = float(history.ticks[k])
    survey.ticks += ticks
    survey.drive += ticks * abs(history.u.mean[k])
    if k > survey.first and survey.travel == 0.0:
        u = history.u
        survey.kick = max(survey.kick, abs(u.mean[k] - u.rise[k] - u.mean[k - 1] - u.rise[k - 1]))
    readings = min(history.readings[k], history.readings[k - 1]) if k > survey.first else 0
    if readings > 0:
        distance = abs(history.y.mean[k] - history.y.mean[k - 1])
        if distance * distance > DISTINCT * (history.y.noise / float(readings) + history.y.grain):
            survey.travel += distance
            survey.haste += distance * (2.0 * distance / (ticks + float(history.ticks[k - 1])))
    if survey.travel > 0.0:
        survey.duration += ticks
    else:
        survey.latency = ticks + (survey.latency if survey.u_range <= 2.0 * survey.lead else 0.0)
        survey.lead = survey.u_range
    if survey.block < history.count:
        return False
    if survey.haste > 0.0:
        history.pace = survey.y_range * (survey.travel / survey.haste)
    return True
