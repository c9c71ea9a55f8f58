"""A report as a Markdown table, which reads as well in a terminal as on a page."""

import textwrap
from dataclasses import dataclass

from loopid_tools.bench.cases import BASELINES, baseline
from loopid_tools.bench.measure import Cost, Report


@dataclass(frozen=True)
class Unit:
    name: str
    per_us: int


MICROSECONDS = Unit("microseconds", 1)
INSTRUCTIONS = Unit("instructions", 1000)  # on an emulator that runs one in each nanosecond


def format_report(report: Report, unit: Unit) -> str:
    kinds = [kind for kind in BASELINES if any(kind in r.baselines for r in report.results)]
    heading = ["call", "median", "mean", "worst", "bytes", "heap"]
    heading += ["max Hz"] * (unit is MICROSECONDS) + [f"vs {kind}" for kind in kinds]
    rows = []
    for result in report.results:
        ratios = [result.speed_up(kind) for kind in kinds]
        cells = [f"{ratio:.1f}x" if ratio else "" for ratio in ratios]
        rows.append([result.name, *_cells(result.cost, unit), *cells])
    for kind in kinds:
        costs = {r.parameters: r.baselines[kind] for r in report.results if kind in r.baselines}
        for n in sorted(filter(None, costs)):
            rows.append([baseline(kind, n).name, *_cells(costs[n], unit)])
    key = (
        f"Running on {report.path}. Times are {unit.name} for one update or step, and bytes are "
        "what one allocates. Heap is code and state, for a program that uses nothing else. Ratios "
        "are of the means, against a textbook RLS with as many parameters."
    )
    return "\n".join([*textwrap.wrap(key, 100), "", *_aligned(heading, rows)])


def _cells(cost: Cost | None, unit: Unit) -> list[str]:
    if cost is None:
        return ["no memory"]
    times = [rounded(time * unit.per_us) for time in (cost.median, cost.mean, cost.worst)]
    rate = [rounded(1e6 / cost.worst)] * (unit is MICROSECONDS)
    return [*times, f"{cost.allocated:,}", f"{cost.heap:,}", *rate]


def rounded(value: float) -> str:
    """To three digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,f}".rstrip("0").rstrip(".")


def _aligned(heading: list[str], rows: list[list[str]]) -> list[str]:
    rows = [row + [""] * (len(heading) - len(row)) for row in [heading, *rows]]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return [
        f"| {' | '.join([name.ljust(first), *map(str.rjust, cells, widths)])} |"
        for name, *cells in rows
    ]
