"""What the trials on the linear families come to."""

from typing import Any

from loopid_dev.plants.families import FAMILIES, Case, draw, spectral_radius
from loopid_dev.runner import run_trials

Result = dict[str, Any]

MOST_OVERSHOOT = 0.15
# Of the step, as the mean over the last third of the test. Sensor noise alone leaves up to 1%.
MOST_STEADY_ERROR = 0.02

# Each is a function of linear_trials.py with its arguments, on the standard family.
MISHAPS: dict[str, tuple[Any, ...]] = {
    "gain triples at a steady set-point": ("gain_changes", 3, 0),
    "gain triples, then two steps": ("gain_changes", 3, 2),
    "gain falls to 0.4, then two steps": ("gain_changes", 0.4, 2),
    "5% NaN, and an outage": ("bad_readings", False),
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


def failures(trial: str, count: int, first_seed: int = 1000) -> tuple[list[int], list[int]]:
    """For a family or a mishap: the seeds that do not pass, and those left with unstable gains."""
    function, *arguments = MISHAPS.get(trial, ("plain",))
    family = trial if trial in FAMILIES else "standard"
    cases = [draw(seed, family) for seed in range(first_seed, first_seed + count)]
    results = run_trials(
        f"control_benchmark.linear_trials.{function}", [[case, *arguments] for case in cases]
    )
    passes = _stopped if function == "sensor_lost" else _well_tuned
    pairs = list(zip(cases, results, strict=True))
    return (
        [case["seed"] for case, result in pairs if result["strayed"] or not passes(result)],
        [case["seed"] for case, result in pairs if _unstable(case, result)],
    )


def _well_tuned(result: Result) -> bool:
    return bool(
        result["state"] == "tuned"
        and result["overshoot"] <= MOST_OVERSHOOT
        and result["steady"] <= MOST_STEADY_ERROR
    )


def _stopped(result: Result) -> bool:
    return bool(result["state"] == "failed" and result["safe"])


def _unstable(case: Case, result: Result) -> bool:
    """Whether the gains that were first called tuned, or the last in use, are unstable."""
    last = None if _stopped(result) else result["gains"]
    kept = ((case, result.get("first_gains")), ({**case, "gain": result["gain"]}, last))
    return any(gains and spectral_radius(plant, gains) >= 1 for plant, gains in kept)
