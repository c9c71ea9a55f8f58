"""Prints the figures of docs/control.md: `python -m loopid_dev.control_benchmark`."""

import argparse
from collections.abc import Callable, Sequence

from rich.box import MARKDOWN
from rich.console import Console
from rich.table import Table

from loopid_dev.control_benchmark import linear_figures, motion_figures, thermal_figures
from loopid_dev.control_benchmark.thermal_figures import Figures, geometric_mean
from loopid_dev.plants import held_back, motion, thermal
from loopid_dev.plants.families import FAMILIES

_MEANS = ("settling", "SIMC settling", "load", "error")


def main() -> None:
    parser = argparse.ArgumentParser(description="SelfTuningPID on simulated plants.")
    parser.add_argument("tables", nargs="*", help="the tables to print (default all)")
    parser.add_argument("--seeds", type=int, default=10, help="of each physical plant")
    parser.add_argument("--linear", type=int, default=60, help="plants in each linear trial")
    parser.add_argument("--ticks", type=int, default=200_000, help="of each run without an alarm")
    parser.add_argument("--y-limits", action="store_true", help="give the tuner the plants' own")
    args = parser.parse_args()
    seeds, tuner = args.seeds, "guarded" if args.y_limits else "ours"
    heaters = _names(thermal.PLANTS)
    one_way = [name for name in heaters if name not in ("Peltier", "Tank")]
    drives = [name for name in _names(motion.PLANTS) if name != "TTBridge"]
    tables: dict[str, tuple[Sequence[str], Callable[[str], Figures]]] = {
        "cold": (heaters, lambda name: thermal_figures.cold_start(name, seeds, tuner)),
        "hot": (heaters, lambda name: thermal_figures.hot_start(name, seeds, tuner)),
        "restored": (heaters, lambda name: thermal_figures.restored(name, seeds, tuner)),
        "away": (one_way, lambda name: thermal_figures.out_of_reach(name, seeds, tuner)),
        "ramp": (heaters, lambda name: thermal_figures.ramp(name, seeds, tuner)),
        "profile": (("Reflow", "Kiln"), lambda name: thermal_figures.profile(name, seeds, tuner)),
        "sensor": (("Hotend", "Kiln"), lambda n: thermal_figures.sensor_faults(n, seeds, tuner)),
        "alarms": (heaters, lambda name: thermal_figures.false_alarms(name, 1, args.ticks, tuner)),
        "motion": (drives, lambda name: motion_figures.drive(name, seeds, tuner)),
        "special": (
            ("TTBridge", "BallBeam", "Balancer"),
            lambda name: motion_figures.drive(name, seeds, tuner),
        ),
        "new cold": (
            _names(held_back.THERMAL),
            lambda n: thermal_figures.cold_start(n, seeds, tuner),
        ),
        "new hot": (
            _names(held_back.THERMAL),
            lambda n: thermal_figures.hot_start(n, seeds, tuner),
        ),
        "new motion": (_names(held_back.MOTION), lambda n: motion_figures.drive(n, seeds, tuner)),
        "linear": ([*FAMILIES, *linear_figures.MISHAPS], lambda name: _linear(name, args.linear)),
    }
    console = Console(width=200)
    for title in args.tables or tables:
        if title not in tables:
            parser.error(f"the tables are {', '.join(tables)}")
        names, measure = tables[title]
        console.print(_table(title, {name: measure(name) for name in names}))


def _names(plants: Sequence[type]) -> list[str]:
    return [plant.__name__ for plant in plants]


def _linear(trial: str, count: int) -> Figures:
    failed, unstable = linear_figures.failures(trial, count)
    return {"pass, %": 100 - 100 * len(failed) / count, "unstable": len(unstable)}


def _table(title: str, rows: dict[str, Figures]) -> Table:
    columns = list(next(iter(rows.values())))
    if title in ("cold", "motion", "new cold", "new motion"):
        rows["geometric mean"] = {
            column: geometric_mean([row[column] for row in rows.values()])
            for column in columns
            if column in _MEANS
        }
    table = Table(title, *columns, box=MARKDOWN)
    for name, row in rows.items():
        table.add_row(name, *(f"{round(row[c], 2):g}" if c in row else "" for c in columns))
    return table


if __name__ == "__main__":
    main()
