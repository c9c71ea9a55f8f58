"""Time and memory of every feature, from a small record to a very large one."""

from collections.abc import Iterator

import loopid
from loopid_dev.host_benchmark.records import linear_record, nonlinear_record, regression_rows
from loopid_dev.host_benchmark.timing import Call, best_seconds, peak_megabytes

_SIZES = (100, 10_000, 1_000_000)


def _calls(rows: int) -> dict[str, Call]:
    X, y = regression_rows(rows, 4, seed=1)
    linear, curved = linear_record(rows, c=(-0.5,), seed=1), nonlinear_record(rows, seed=1)
    armax, narmax = loopid.armax(*linear, 2, 2, 1), loopid.narmax(*curved, 2, 2)
    return {
        "least_squares": lambda: loopid.least_squares(X, y),
        "polyfit, degree 3": lambda: loopid.polyfit(X[:, 0], y, 3),
        "total_least_squares": lambda: loopid.total_least_squares(X, y),
        "rls": lambda: loopid.rls(X, y, 0.999),
        "fixed_memory, window 20": lambda: loopid.fixed_memory(X, y, 20),
        "fixed_memory, window rows / 2": lambda: loopid.fixed_memory(X, y, rows // 2),
        "lms": lambda: loopid.lms(X, y, 0.5),
        "arx(2, 2)": lambda: loopid.arx(*linear, 2, 2),
        "armax(2, 2, 1)": lambda: loopid.armax(*linear, 2, 2, 1),
        "narmax(2, 2)": lambda: loopid.narmax(*curved, 2, 2),
        "linear predict": lambda: armax.predict(*linear),
        "linear simulate": lambda: armax.simulate(*linear),
        "linear whiteness": lambda: armax.whiteness(*linear),
        "nonlinear predict": lambda: narmax.predict(*curved),
        "nonlinear simulate": lambda: narmax.simulate(*curved),
    }


def report(only: list[str]) -> Iterator[str]:
    sizes = [_calls(rows) for rows in _SIZES]
    heads = " | ".join(f"{rows:,} rows, ms" for rows in _SIZES)
    yield f"| call, n = 4 | {heads} | peak MB at {_SIZES[-1]:,} |"
    yield "|---" * (len(_SIZES) + 2) + "|"
    for name, largest in sizes[-1].items():
        if not only or any(word in name for word in only):
            best = best_seconds(*(calls[name] for calls in sizes))
            times = " | ".join(f"{seconds * 1e3:.3g}" for seconds in best)
            yield f"| {name} | {times} | {peak_megabytes(largest):.0f} |"
