"""Prints the figures in docs/control.md: `python -m loopid_tools.control_benchmark`."""

import argparse

import numpy as np
from rich.box import MARKDOWN
from rich.console import Console
from rich.table import Table

from loopid_tools.control_benchmark.plants import FAMILIES, Case, draw, least_error
from loopid_tools.control_benchmark.runner import run_trials
from loopid_tools.control_benchmark.verdicts import Result, stopped, unstable, well_tuned

_MISHAPS = {
    "gain triples at a steady set-point": ("gain_changes", 3, 0),
    "gain triples, then two set-point steps": ("gain_changes", 3, 2),
    "gain falls to 0.4, then two steps": ("gain_changes", 0.4, 2),
    "5% NaN, and an outage of 300 ticks": ("bad_readings", False),
    "a spike every 200 ticks": ("bad_readings", True),
    "a wandering load": ("long_hold", 20_000, 0.12),
    "a set-point out of reach": ("overpowered", False),
    "a load beyond the drive": ("overpowered", True),
    "a set-point that never rests": ("restless",),
    "tight y_limits": ("narrow_y_limits",),
    "no sensor from the start": ("sensor_lost", "start", "ambient"),
    "sensor falls off while identifying": ("sensor_lost", "identifying", "fading"),
    "sensor falls off once tuned": ("sensor_lost", "tuned", "fading"),
    "sensor freezes once tuned": ("sensor_lost", "tuned", "frozen"),
    "a floating input from the start": ("sensor_lost", "start", "wandering"),
    "the input floats once tuned": ("sensor_lost", "tuned", "wandering"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="SelfTuningPID on seeded random plants.")
    parser.add_argument("--plants", type=int, default=200, help="in each family (default 200)")
    parser.add_argument("--seed", type=int, default=1000, help="of the first plant (default 1000)")
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.plants)
    cases = {family: [draw(seed, family) for seed in seeds] for family in FAMILIES}
    results = {family: run_trials("self_tuned", cases[family]) for family in FAMILIES}
    console = Console(width=160)
    console.print(_acceptance(cases, results))
    console.print(_beside_relay(cases, results))
    console.print(_mishaps(cases["standard"][: max(1, args.plants // 4)]))


def _acceptance(cases: dict[str, list[Case]], results: dict[str, list[Result]]) -> Table:
    table = Table(
        *("plants", "pass", "unstable", "u beyond limits", "overshoot, median and worst"),
        *("ticks to tune, median and worst", "in plant times, median"),
        box=MARKDOWN,
    )
    for family, trials in results.items():
        overshoot, ticks = _column(trials, "overshoot"), _column(trials, "ticks")
        table.add_row(
            family,
            f"{sum(map(well_tuned, trials))} of {len(trials)}",
            str(sum(map(unstable, cases[family], trials))),
            str(_column(trials, "strayed").sum()),
            f"{np.median(overshoot):.0%}, {overshoot.max():.0%}",
            f"{np.median(ticks):,.0f}, {ticks.max():,}",
            f"{np.median(ticks / _column(cases[family], 'time')):.0f}",
        )
    return table


def _beside_relay(cases: dict[str, list[Case]], results: dict[str, list[Result]]) -> Table:
    table = Table(
        *("plants", "set-point error", "least possible", "load error", "both"),
        *("relay: overshoot over 15%", "relay: unstable", "relay: ticks"),
        box=MARKDOWN,
    )
    for family in ("standard", "quiet", "underdamped", "long delay", "small steps"):
        ours, relay = results[family], run_trials("relay_tuned", cases[family], True)
        step, load = _column(ours, "error"), _column(ours, "load_error")
        relay_step, relay_load = _column(relay, "error"), _column(relay, "load_error")
        least = np.array([least_error(case) for case in cases[family]])
        ratios = (
            step / relay_step,
            least / relay_step,
            load / relay_load,
            (step + load) / (relay_step + relay_load),
        )
        table.add_row(
            family,
            *(f"{np.median(ratio):.2f}" for ratio in ratios),
            str((_column(relay, "overshoot") > 0.15).sum()),
            str(sum(map(unstable, cases[family], relay))),
            f"{np.median(_column(relay, 'ticks')):,.0f}",
        )
    return table


def _mishaps(cases: list[Case]) -> Table:
    table = Table("mishap", "pass", "unstable", "retuned", "ticks to stop", box=MARKDOWN)
    rows = [(title, cases, job) for title, job in _MISHAPS.items()]
    rows.append(("1e6 ticks at a set-point", cases[:5], ("long_hold", 1_000_000, 0)))
    for title, plants, (name, *arguments) in rows:
        trials = run_trials(str(name), plants, *arguments)
        lost = name == "sensor_lost"
        passed = sum(map(stopped if lost else well_tuned, trials))
        table.add_row(
            title,
            f"{passed} of {len(trials)}",
            str(sum(map(unstable, plants, trials))),
            str(np.count_nonzero(_column(trials, "retunes"))),
            f"{np.median(_column(trials, 'ticks')):,.0f}" if lost else "",
        )
    return table


def _column(rows: list[Result], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows])


if __name__ == "__main__":
    main()
