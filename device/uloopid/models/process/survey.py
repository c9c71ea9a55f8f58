"""A still copy of the history to fit, and its scales."""

from uloopid.models.process.history import OPEN, History, Trace, copy_block

# Two blocks differ if their means are four standard deviations apart.
DISTINCT = 16.0
# Ticks are counted modulo this, plus 1.
CLOCK = 0x3FFFFFFF
SURVEY_WORK = 25


class Survey:
    history: History
    first: int = 0  # the block that the fit starts from
    block: int = 0
    now: int = 0  # the tick at which the copy ends
    travel: float = 0.0  # how far y has gone, up and down
    effort: float = 0.0  # the sum of each such distance times its speed
    duration: float = 0.0  # since y first moved
    lead: float = 0.0  # how far u had moved by then
    ticks: float = 0.0
    drive: float = 0.0  # the sum of |u|
    latency: float = 0.0  # from u's first move until then

    def __init__(self) -> None:
        self.history = History()


def take_copy(live: History, survey: Survey, now: int) -> None:
    copy = survey.history
    copy.count = live.count - OPEN
    copy.cut = live.cut
    copy.y.noise = live.y.noise
    copy.y.grain = live.y.grain
    copy.feedback = live.feedback
    survey.now = now - live.ticks[copy.count] - live.ticks[copy.count + 1]
    for k in range(copy.count):
        copy_block(live, k, copy, k)


def begin_survey(survey: Survey, first: int) -> None:
    survey.first = survey.block = first
    survey.ticks = survey.drive = survey.travel = survey.effort = survey.duration = (
        survey.latency
    ) = 0.0


def _extend(trace: Trace, k: int, first: bool) -> None:
    low = trace.mean[k] - abs(trace.rise[k])
    high = trace.mean[k] + abs(trace.rise[k])
    trace.low = low if first else min(trace.low, low)
    trace.high = high if first else max(trace.high, high)


def survey_block(survey: Survey) -> bool:
    """True once all blocks are done."""
    history = survey.history
    k = survey.block
    survey.block += 1
    reach = history.u.high - history.u.low
    _extend(history.u, k, k == survey.first)
    if k > survey.first and survey.travel == 0.0 and history.u.high - history.u.low > 2.0 * reach:
        survey.latency = 0.0
    _extend(history.y, k, k == survey.first)
    if k > survey.first and history.readings[k] > 0 and history.readings[k - 1] > 0:
        distance = abs(history.y.mean[k] - history.y.mean[k - 1])
        noise = history.y.noise / float(min(history.readings[k], history.readings[k - 1]))
        if distance * distance > DISTINCT * (noise + history.y.grain):
            survey.travel += distance
            survey.effort += distance * distance / float(history.ticks[k] + history.ticks[k - 1])
    survey.ticks += float(history.ticks[k])
    survey.drive += float(history.ticks[k]) * abs(history.u.mean[k])
    if survey.travel > 0.0:
        survey.duration += float(history.ticks[k])
    else:
        survey.latency += float(history.ticks[k])
        survey.lead = history.u.high - history.u.low
    if survey.block < history.count:
        return False
    if survey.effort > 0.0:
        history.pace = 0.5 * (history.y.high - history.y.low) * survey.travel / survey.effort
    return True
