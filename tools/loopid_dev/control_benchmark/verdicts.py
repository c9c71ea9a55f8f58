"""What counts as passing a trial."""

from typing import Any

from loopid_dev.plants.families import Case, spectral_radius

Result = dict[str, Any]

MOST_OVERSHOOT = 0.15
# Of the step, as the mean over the last third of the test. Sensor noise alone leaves up to 1%.
MOST_STEADY_ERROR = 0.02


def well_tuned(result: Result) -> bool:
    return bool(
        result["state"] == "tuned"
        and result["overshoot"] <= MOST_OVERSHOOT
        and result["steady"] <= MOST_STEADY_ERROR
    )


def stopped(result: Result) -> bool:
    return bool(result["state"] == "failed" and result["safe"])


def unstable(case: Case, result: Result) -> bool:
    """Whether the first gains adopted, or the last, are unstable on the true plant."""
    now = {**case, "gain": result.get("gain", case["gain"])}
    kept = ((case, result.get("first_gains")), (now, result["gains"]))
    return any(gains and spectral_radius(plant, gains) >= 1 for plant, gains in kept)
