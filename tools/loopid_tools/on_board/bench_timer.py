"""Times single calls of a method, and counts what they allocate. Times are in clock ticks."""

import gc
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    PERIOD = 0  # from bench_signals.py, which is sent first

timing: "Any" = time
heap: "Any" = gc
CALLS = 512
CALIBRATION_US = 50_000
# A call that is over in fewer clock steps than this is timed a period of calls at a time.
FEWEST_STEPS = 20
MOST_TICKS_TO_TUNE = 20_000


def finest_clock() -> "tuple[str, float]":
    """The name of a clock in `time`, and its ticks in a microsecond."""
    ticks_us, diff = timing.ticks_us, timing.ticks_diff
    cpu = getattr(time, "ticks_cpu", ticks_us)
    start_us, start = ticks_us(), cpu()
    while diff(ticks_us(), start_us) < CALIBRATION_US:
        pass  # not a sleep, which stops some cycle counters
    elapsed_us, elapsed = diff(ticks_us(), start_us), diff(cpu(), start)
    rate = elapsed / elapsed_us
    return ("ticks_cpu", rate) if rate > 1.5 else ("ticks_us", 1.0)


def time_calls(clock: "Any", subject: "Any", rows: "Any", times: "Any", calls: int) -> int:
    """Fills `times`, and returns the worst. A subject of None times the clock."""
    diff, worst, size = timing.ticks_diff, 0, len(times)
    controls = hasattr(rows, "apply")
    for i in range(calls):
        first, second = rows[i % PERIOD]
        if subject is None:
            start = clock()
            end = clock()
        elif controls:
            start = clock()
            u = subject.step(first, second)
            end = clock()
            rows.apply(u)
        else:
            start = clock()
            subject.update(first, second)
            end = clock()
        times[i % size] = elapsed = diff(end, start)
        if elapsed > worst:
            worst = elapsed
    return worst


def time_periods(clock: "Any", subject: "Any", rows: "Any", times: "Any") -> None:
    """Each time is that of a period of calls, less that of the bare loop."""
    diff = timing.ticks_diff
    controls = hasattr(rows, "apply")
    for i in range(len(times)):
        period = rehearse(subject, rows) if controls else rows
        start = clock()
        for first, second in period:  # noqa: B007
            pass
        halfway = clock()
        if controls:
            for first, second in period:
                subject.step(first, second)
        else:
            for first, second in period:
                subject.update(first, second)
        times[i] = diff(clock(), halfway) - diff(halfway, start)


def rehearse(controller: "Any", loop: "Any") -> "list[Any]":
    """One period in closed loop. At the set-point, a controller may be shown it once more."""
    rows = []
    for i in range(PERIOD):
        rows.append(loop[i])
        loop.apply(controller.step(*rows[-1]))
    return rows


def bytes_allocated(subject: "Any", rows: "Any") -> int:
    """The most that any call of a period allocates."""
    controls, most = hasattr(rows, "apply"), 0
    for i in range(PERIOD):
        first, second = rows[i]
        if most or not i or controls:
            gc.collect()  # or one within the call would hide what it took
        before = heap.mem_alloc()
        u = subject.step(first, second) if controls else subject.update(first, second)
        most = max(most, heap.mem_alloc() - before)
        if controls:
            rows.apply(u)
    return most


def tune(clock: "Any", controller: "Any", loop: "Any", times: "Any") -> int:
    """Runs a tuner until it is tuned, and returns its worst time."""
    worst = 0
    for _ in range(MOST_TICKS_TO_TUNE // PERIOD):
        if getattr(controller, "state", None) == "identifying":
            worst = max(worst, time_calls(clock, controller, loop, times, PERIOD))
    return worst


def middle(times: "list[int]") -> float:
    times.sort()
    return times[len(times) // 2]


def measure(clock: "Any", subject: "Any", signals: "Any", warm_up: int) -> "tuple":
    """(median, mean, worst, bytes a call). The worst covers tuning and the warm-up too."""
    # Made first and sorted in place: an estimator on lists leaves the heap in small pieces.
    gc.collect()
    times, period_times = [0] * CALLS, [0] * PERIOD
    rows = signals(subject)
    worst: float = tune(clock, subject, rows, times)
    time_calls(clock, None, rows, times, CALLS)
    reading_the_clock = middle(times)
    gc.collect()
    worst = max(worst, time_calls(clock, subject, rows, times, warm_up + CALLS))
    worst -= reading_the_clock
    median = middle(times) - reading_the_clock
    mean = sum(times) / CALLS - reading_the_clock
    if median < FEWEST_STEPS:
        time_periods(clock, subject, rows, period_times)
        median, mean = middle(period_times) / PERIOD, sum(period_times) / PERIOD / PERIOD
    allocated = bytes_allocated(subject, rows)
    # A refusal, or a controller that gave up, would be quick for the wrong reason.
    gave_up = getattr(subject, "state", None) in ("identifying", "failed")
    if gave_up or getattr(subject, "rejected", False) or not getattr(subject, "ready", True):
        raise RuntimeError("it did not do the work that was to be timed")
    return median, mean, max(worst, median), allocated
