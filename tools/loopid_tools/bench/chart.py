"""A report as a bar chart."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from loopid_tools.bench.measure import Report
from loopid_tools.bench.table import Unit, rounded

_SERIES = {
    "ours": ("uloopid", "#0b6fb8"),
    "ulab": ("textbook RLS of that size, on ulab", "#e69f00"),
    "lists": ("textbook RLS of that size, on lists", "#a0a0a0"),
}
_BAR = 0.28


def draw(report: Report, unit: Unit, path: Path) -> None:
    results = [result for result in report.results if result.cost]
    figure = Figure(figsize=(9, 1.8 + 0.45 * len(results)), layout="constrained")
    ax = figure.subplots()
    offset = -_BAR
    for kind, (label, colour) in _SERIES.items():
        costs = [r.cost if kind == "ours" else r.baselines.get(kind) for r in results]
        means = {row + offset: cost.mean * unit.per_us for row, cost in enumerate(costs) if cost}
        if means:
            bars = ax.barh(list(means), list(means.values()), _BAR, label=label, color=colour)
            ax.bar_label(bars, [rounded(mean) for mean in means.values()], padding=3, fontsize=7)
            offset += _BAR
    ax.set_yticks(range(len(results)), [result.name for result in results])
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.margins(x=0.08)
    ax.set_ylim(len(results) - 0.5, -0.5)
    ax.set_xlabel(f"mean {unit.name} for one call (log scale; less is better)")
    ax.set_title(f"{report.board}\n{report.path}", fontsize=10, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=len(_SERIES), frameon=False)
    figure.savefig(path, dpi=100, format="png")
