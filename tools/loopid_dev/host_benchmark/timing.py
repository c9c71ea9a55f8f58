"""Measure one call."""

import time
import tracemalloc
from collections.abc import Callable

Call = Callable[[], object]

_ENOUGH_SECONDS = 4.0
_MOST_RUNS = 30


def best_seconds(*calls: Call) -> list[float]:
    """Each call's least CPU time, over all threads.

    They take turns, and so meet the same load. A turn is two runs, since the first finds the caches
    cold and waits for the system's memory.
    """
    turns: list[list[float]] = [[] for _ in calls]
    while sum(map(sum, turns)) < _ENOUGH_SECONDS and len(turns[0]) < _MOST_RUNS:
        for call, times in zip(calls, turns, strict=True):
            times += [_seconds(call), _seconds(call)]
    return [min(times) for times in turns]


def _seconds(call: Call) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def peak_megabytes(call: Call) -> float:
    """The most memory that the call holds at once, its result included."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
