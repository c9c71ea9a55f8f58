"""The rows of docs/process-model.md's tables, from trials on compiled float32 kernels."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from loopid_dev.model_benchmark import physical
from loopid_dev.model_benchmark.shapes import SHAPES
from loopid_dev.plants import thermal
from loopid_dev.plants.linear import EXCITATIONS
from loopid_dev.runner import run_trials

Results = Sequence[dict[str, Any]]

# No seed from here on was looked at while the model was designed.
FIRST_SEED = 5000
INTERVALS = ("gain", "time_constant", "dead_time", "friction")
# Each has its trial, that trial's settings, and the error in step response that it may leave.
MISHAPS: dict[str, tuple[str, tuple[float, ...], float]] = {
    "one open-loop step, for 12 plant times": ("single_step", (), 0.05),
    "20 plant times after the gain doubles": ("doubled_gain", (), 0.1),
    "set-point steps, and a load that jumps by 10%": ("load_steps", (), 0.05),
    "5% of readings missing, an outage, and spikes": ("bad_readings", (), 0.05),
    "a reading every eighth tick": ("slow_sensor", (), 0.05),
    "20,000 ticks at a set-point, with load jumps": ("quiet", (20_000, 0.15), 0.03),
    "the same, with a wandering load": ("quiet", (20_000, 0, 0.03), 0.03),
}


def run(trial: str, name: str, seeds: int, *settings: float) -> list[Any]:
    jobs = [(name, FIRST_SEED + seed, *settings) for seed in range(seeds)]
    return run_trials(f"model_benchmark.trials.{trial}", jobs)


def within(results: Results, limit: float) -> int:
    return sum(result["ready"] and result["error"] < limit for result in results)


def lies(results: Results) -> int:
    """How many were ever ready while 20% off."""
    return sum(result["worst"] > 0.2 for result in results)


def covered(results: Results, name: str) -> float:
    ready = [result for result in results if result["ready"]]
    return sum(result[name] for result in ready) / len(ready)


def motors_within(results: Sequence[list[float] | None], limit: float) -> int:
    return sum(max(abs(ratio - 1) for ratio in ratios) < limit for ratios in results if ratios)


def _row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def linear_rows(seeds: int) -> Iterator[str]:
    for excitation in EXCITATIONS:
        results = run("linear", excitation, seeds)
        wait = median(result["wait"] for result in results)
        signs = sum(result["wrong_sign"] for result in results)
        shares = ", ".join(f"{100 * covered(results, name):.0f}" for name in INTERVALS)
        yield _row(excitation, within(results, 0.05), f"{wait:.1f}", lies(results), signs, shares)


def other_rows(seeds: int) -> Iterator[str]:
    for name in SHAPES:
        results = run("shape", name, seeds)
        yield _row(name, "5%", within(results, 0.05), lies(results))
    for title, (name, settings, limit) in MISHAPS.items():
        results = run("mishap", name, seeds, *settings)
        yield _row(title, f"{limit:.0%}", within(results, limit), lies(results))
    results = run("mishap", "unexcited", seeds)
    yield _row("a set-point that never moves", "never ready", seeds - lies(results), lies(results))
    results = run("mishap", "warm_up", seeds)
    yield _row("a warm-up", "gain in interval", sum(r["gain"] for r in results), lies(results))


def physical_rows(seeds: int) -> Iterator[str]:
    for kind in thermal.PLANTS:
        results = run("heating", kind.__name__, seeds)
        ready = sum(result["ready"] for result in results)
        yield _row(kind.__name__, ready, within(results, 0.15), lies(results))
    for motor in (*physical.SPEEDS, *physical.POSITIONS):
        ratios = run("motor", motor.__name__, seeds)
        found = [row for row in ratios if row]
        worst = ", ".join(f"{max(abs(x - 1) for x in c):.0%}" for c in zip(*found, strict=True))
        limit = 0.05 if motor in physical.SPEEDS else 0.15
        yield _row(motor.__name__, len(found), motors_within(ratios, limit), worst)


def quiet_row(seeds: int) -> str:
    results = run("mishap", "quiet", seeds, 1e6)
    return _row("1e6 ticks at a set-point", f"{max(result['worst'] for result in results):.1%}")
