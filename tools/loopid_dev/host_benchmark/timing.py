"""Measure one call."""

import time
import tracemalloc
from collections.abc import Callable

Call = Callable[[], object]

_ENOUGH_SECONDS = 0.5
_BRIEF_SECONDS = 0.2
_FEWEST_RUNS, _MOST_RUNS = 3, 30


def best_seconds(*calls: Call) -> list[float]:
    """Each call's least CPU time, over all threads. They take turns, and so meet the same load."""
    rounds: list[list[float]] = []
    spent = 0.0
    while len(rounds) < _FEWEST_RUNS or (spent < _ENOUGH_SECONDS and len(rounds) < _MOST_RUNS):
        rounds.append([_seconds(call) for call in calls])
        spent += sum(rounds[-1])
    return [min(times) for times in zip(*rounds, strict=True)]


def _seconds(call: Call) -> float:
    """The better of two runs where they are brief, since the first finds the caches cold."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < _BRIEF_SECONDS:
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
