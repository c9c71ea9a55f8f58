"""Measure one call."""

import time
import tracemalloc
from collections.abc import Callable

Call = Callable[[], object]

_ENOUGH_SECONDS = 0.5
_MOST_RUNS = 30


def best_seconds(call: Call) -> float:
    """The least CPU time, over all threads, of two or more runs."""
    times: list[float] = []
    while len(times) < 2 or (sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_RUNS):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(call: Call) -> float:
    """The most memory that the call holds at once, its result included."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
