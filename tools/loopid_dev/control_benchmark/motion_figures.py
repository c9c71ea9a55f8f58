"""What the motion trials come to, for each plant."""

import numpy as np

from loopid_dev.control_benchmark.thermal_figures import Figures, geometric_mean
from loopid_dev.plants.catalogue import find
from loopid_dev.plants.motion_rivals import RIVALS
from loopid_dev.runner import run_seeds

_TRIAL = "control_benchmark.motion_trials.trial"


def drive(name: str, seeds: int, tuner: str = "guarded") -> Figures:
    """The error is over the best rival's. Overshoots are medians, beside the least of a rival.

    `harmed` counts the runs that hit an end stop or crossed y_limits.
    """
    ours = run_seeds(_TRIAL, name, seeds, tuner)
    figures = {
        "tuned": sum(result["states"][-1] == "tuned" for result in ours),
        "harmed": sum(bool(result["hits"] or result["crossed"]) for result in ours),
        "ripple": max(result["ripple"] for result in ours),
    }
    if hasattr(find(name), "gains"):
        return figures
    trials = [run_seeds(_TRIAL, name, seeds, rival.__name__) for rival in RIVALS]
    rivals = [results for results in trials if all(results)]
    best = min(geometric_mean([result["error"] for result in results]) for results in rivals)
    figures["error"] = geometric_mean([result["error"] for result in ours]) / best
    figures["seconds"] = np.median([result["seconds"] for result in ours])
    for figure in ("first", "overshoot"):
        medians = [np.median([result[figure] for result in results]) for results in [ours, *rivals]]
        figures[figure], figures[f"rival's {figure}"] = medians[0], min(medians[1:])
        figures[f"worst {figure}"] = max(result[figure] for result in ours)
    return figures
