"""What telemetry does on every tick: it queues lines of text. docs/watch.md gives the format."""

from uloopid.kernel import float_bits, integers, kernel, reading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Integers, Sample

# The kinds of line. A status is cut into parts, each check continuing the one before.
SAMPLE = 0
FIRST_PART = 1
NEXT_PART = 2
LAST_PART = 3

# What a tick leaves for Python to do.
SERVE = 0  # the link
READ_MODEL = 1
READ_WORDS = 2
DESCRIBE = 3  # all three

PAYLOAD = 4  # words
LINE = 8  # words of four characters
STATUS = 96  # words at most
MOST_WAITING = 32  # lines
MOST_SAMPLES = 28  # so that a status gets through a saturated link
BURST = 4  # lines: two bursts fit the smallest USB buffer, of 256 bytes
TICK_MASK = (1 << 30) - 1  # the largest int that needs no heap
MODULUS = 16777213  # the largest prime of 24 bits
MULTIPLIER = 61  # the product stays a small int
MARKER = 0x327E  # "~2", where the digit is the format's version
LINE_END = 0x0A0D0000

STATUS_US = 500_000  # between looks at the status
REPEAT = 2  # looks after which it is sent again, though it has not changed
LISTEN_US = 30_000  # between looks for a watch
SLOW_US = 12_000  # a quicker loop spreads its status, and its use of the link, over ticks
GONE_US = 1_000_000  # a watch that lets the queue overflow for this long has gone


class Lines:
    """The board's queue, and what is known of the watch."""

    waiting: "Integers"
    burst: "Integers"
    first: int = 0
    count: int = 0
    most: int = BURST  # lines that one write may hold
    watched: bool = True  # at first, a watch may be waiting for the first ticks
    asked: bool = False  # a request has not been answered
    answered: bool = False  # one has, since the watch came
    overflow_us: int = 0  # since the last answer

    def __init__(self) -> None:
        self.waiting = integers(MOST_WAITING * LINE)
        self.burst = integers(BURST * LINE)


class Report:
    """One loop's part."""

    number: int
    period: int  # microseconds
    sample: "Integers"
    status: "Integers"
    tick: int = -1
    setpoint: float = 0.0
    u: float = 0.0
    y: float = 0.0
    dropped: int = 0
    starved: bool = False  # a sample has been dropped since the last status
    job: int = 0
    wait_us: int = 0  # until the next status, or the next look for a watch
    age: int = 0  # looks at the status since it was last sent
    size: int = 0  # words of the status
    sent: int = 0
    check: int = 0

    def __init__(self, number: int, period: int) -> None:
        self.number = number
        self.period = period
        self.sample = integers(PAYLOAD)
        self.status = integers(STATUS)


@kernel
def stage(report: Report, setpoint: "Sample", u: "Sample", y: "Sample") -> None:
    report.setpoint = reading(setpoint)
    report.u = reading(u)
    report.y = reading(y)


@kernel
def offer(report: Report, lines: Lines, ticks: int) -> bool:
    """Queue the staged sample. True if that leaves a `job`."""
    report.tick = (report.tick + ticks) & TICK_MASK
    report.wait_us = max(report.wait_us - report.period, 0)
    before = report.job
    report.job = SERVE
    lines.watched = lines.watched or lines.asked
    if not lines.watched:
        report.age = REPEAT
        report.wait_us = min(report.wait_us, LISTEN_US)
        if report.wait_us > 0:
            return False
        report.wait_us = LISTEN_US
        return True
    queue_sample(report, lines)
    queue_status(report, lines)
    slow = report.period >= SLOW_US
    # A status waits until the link has caught up, unless it never will.
    due = report.wait_us == 0 and (lines.count <= BURST or report.starved)
    if before == READ_MODEL:
        report.job = READ_WORDS
    elif due and report.sent >= report.size:
        report.job = DESCRIBE if slow else READ_MODEL
        report.wait_us = STATUS_US
        report.starved = False
        report.age += 1
    return slow or lines.count >= lines.most or report.job != SERVE


def queue_sample(report: Report, lines: Lines) -> None:
    if lines.count < MOST_SAMPLES:
        sample = report.sample
        sample[0] = report.tick
        sample[1] = float_bits(report.setpoint)
        sample[2] = float_bits(report.u)
        sample[3] = float_bits(report.y)
        put(lines, sample, 0, SAMPLE | report.number << 8, 0)
        return
    lines.overflow_us += report.period
    if lines.overflow_us >= GONE_US:
        lines.watched = False
        lines.answered = False
        lines.count = 0
        lines.overflow_us = 0
    elif lines.answered:
        report.dropped = (report.dropped + 1) & TICK_MASK
    report.starved = True


@kernel
def queue_status(report: Report, lines: Lines) -> None:
    for _ in range(1 + report.period // SLOW_US):
        at = report.sent
        if at >= report.size or lines.count >= MOST_WAITING:
            return
        report.sent = at + PAYLOAD
        kind = NEXT_PART if report.sent < report.size else LAST_PART
        if at == 0:
            kind = FIRST_PART
            report.check = 0
        report.check = put(lines, report.status, at, kind | report.number << 8, report.check)


def put(lines: Lines, words: "Integers", at: int, label: int, check: int) -> int:
    """Queue four words and a label as six groups of 24 bits. Returns the check, continued."""
    line = ((lines.first + lines.count) & (MOST_WAITING - 1)) * LINE
    lines.count += 1
    waiting = lines.waiting
    tops = 0
    for i in range(6):
        if i < PAYLOAD:
            bits = words[at + i] & 0xFFFFFF
            top = words[at + i] >> 24 & 0xFF
            if i < 3:
                tops |= top << 8 * i
            else:
                label |= top << 16
        else:
            bits = tops if i == PAYLOAD else label
        check = (check * MULTIPLIER + bits + 1) % MODULUS
        waiting[line + 1 + i] = spell(bits)
    waiting[line] = MARKER | (spell(check) & 0xFFFF) << 16
    waiting[line + LINE - 1] = spell(check) >> 16 | LINE_END
    return check


def spell(bits: int) -> int:
    """24 bits as four characters, from "0" up."""
    spread = bits & 0x3F | (bits & 0xFC0) << 2 | (bits & 0x3F000) << 4 | (bits & 0xFC0000) << 6
    return spread + 0x30303030


@kernel
def take_burst(lines: Lines) -> int:
    """Answer any request: move lines into `burst`, and say how many."""
    count = min(lines.count, lines.most)
    if count == 0 or not lines.asked:
        return 0
    burst = lines.burst
    waiting = lines.waiting
    for i in range(count * LINE):
        burst[i] = waiting[(lines.first * LINE + i) & (MOST_WAITING * LINE - 1)]
    lines.first = (lines.first + count) & (MOST_WAITING - 1)
    lines.count -= count
    lines.asked = False
    lines.answered = True
    lines.overflow_us = 0
    return count
