"""What the thermal trials come to. Each function gives one figure or more for each plant."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loopid_dev.control_benchmark.thermal_trials import limit
from loopid_dev.plants.catalogue import find
from loopid_dev.runner import run_seeds
from uloopid.control.feedback import filter_time

Figures = dict[str, float]

_RESPONSE_TICKS = 4096


def cold_start(name: str, seeds: int, tuner: str = "ours") -> Figures:
    """Settling is over the limit, overshoot in bands, and the load's error over SIMC's."""
    ours = _run("cold_start", name, seeds, tuner)
    simc = _run("cold_start", name, min(seeds, 3), "Simc")
    settling = _column(ours, "settling") / limit(name)
    loads = [result["load"] for result in ours]
    return {
        "settling": geometric_mean(settling),
        "worst settling": settling.max(),
        "SIMC settling": geometric_mean(_column(simc, "settling")) / limit(name),
        "overshoot": _column(ours, "beyond").max() / find(name).band,
        "load": geometric_mean(_column(loads, "error"))
        / geometric_mean([result["load"]["error"] for result in simc]),
        "margin": min(true_margins(name, [result["gains"] for result in ours + loads])),
        "alarms": sum(
            load["states"] != ["tuned"] or load["gains"][1] / result["gains"][1] < 1
            for result, load in zip(ours, loads, strict=True)
        ),
    }


def true_margins(name: str, all_gains: Sequence[Sequence[float]]) -> list[float]:
    """The least |1 + L| of each PID, on the plant's response to a small step at its set-point."""
    traces = []
    for step in (0, 2):
        plant = find(name)(window=0, gauss=lambda _: 0.0, adc=lambda x, *_: x)
        low, high = plant.limits
        u = 0.0
        for _ in range(int(plant.t_load / plant.dt)):
            error = (
                plant.sign * (plant.setpoint - plant.read()) / abs(plant.setpoint - plant.ambient)
            )
            u = min(max(u + 400 * error * plant.dt / plant.lag, low), high)
            plant.step(min(max(u + 400 * error, low), high))
        trace = []
        for _ in range(_RESPONSE_TICKS):
            trace.append(plant.read())
            plant.step(u + step)
        traces.append(np.array(trace))
    # Twice differenced, the response has died away, though the plant has not settled.
    bends = np.diff((traces[1] - traces[0]) / 2, 2, prepend=(0, 0))
    w = np.geomspace(20 / _RESPONSE_TICKS, np.pi, 300)
    d = 1 - np.exp(-1j * w)
    response = np.exp(-1j * np.outer(w, np.arange(_RESPONSE_TICKS))) @ bends / d
    margins = []
    for kp, ki, kd in all_gains:
        ki, kd = ki * plant.dt, kd / plant.dt
        pid = kp + ki / d + kd * d / (1 + filter_time(kp, ki, kd) * d) ** 2
        margins.append(float(np.abs(1 + response * pid).min()))
    return margins


def hot_start(name: str, seeds: int, tuner: str = "ours") -> Figures:
    """Overshoots, in bands."""
    band = find(name).band
    ours = _run("hot_start", name, seeds, tuner)
    relay = _run("hot_start", name, min(seeds, 3), "Relay")
    return {
        "overshoot": _column(ours, "beyond").max() / band,
        "relay": _column(relay, "beyond").mean() / band,
    }


def restored(name: str, seeds: int, tuner: str = "ours") -> Figures:
    """Hot and cold: the most that a restored loop overshoots the one that saved it, and that
    starting gains overshoot a plain PID, in bands; and the first's added settling, in limits."""
    results = [
        result for hot in (True, False) for result in _run("restored", name, seeds, tuner, hot)
    ]

    def excess(ours: str, theirs: str, figure: str) -> float:
        return max(result[ours][figure] - result[theirs][figure] for result in results)

    return {
        "untuned": sum(result["restored"]["states"] != ["tuned"] for result in results),
        "overshoot": excess("restored", "saver", "beyond") / find(name).band,
        "settling": excess("restored", "saver", "settling") / limit(name),
        "gains alone": excess("gains", "plain", "beyond") / find(name).band,
    }


def out_of_reach(name: str, seeds: int, tuner: str = "ours") -> Figures:
    """How far y moves with nothing known; and the runs that drive when they should not."""
    blind, *knowing = (
        _run("out_of_reach", name, seeds, tuner, known)
        for known in ("nothing", "direction", "model")
    )
    wrong = [result["drive"] > 0 for result in blind]
    wrong += [
        r["drive"] + r["first_drive"] > 0 or len(r["states"]) > 1 for rs in knowing for r in rs
    ]
    return {"moved": _column(blind, "moved").max(), "wrong": sum(wrong)}


def ramp(name: str, seeds: int, tuner: str = "ours") -> Figures:
    """The largest error, in bands."""
    results = _run("ramp", name, seeds, tuner)
    return {"ramp": max(max(r["beyond"], r["short"]) for r in results) / find(name).band}


def profile(name: str, seeds: int, tuner: str = "ours") -> Figures:
    """In degrees."""
    ours = _run("profile", name, seeds, tuner)
    relay = _run("profile", name, 1, "Relay")
    return {
        "mean": _column(ours, "mean").max(),
        "relay": relay[0]["mean"],
        "peak": np.abs(_column(ours, "peak")).max(),
    }


def sensor_faults(name: str, seeds: int, tuner: str = "ours") -> Figures:
    """The most degrees over the set-point; and the seconds of full drive with no sensor at all."""

    def worst(figure: str, faults: Sequence[str], times: Sequence[float]) -> float:
        return max(
            result[figure]
            for fault in faults
            for at in times
            for result in _run("sensor_fault", name, seeds, tuner, fault, at)
        )

    return {
        "tuned": worst("beyond", ("out", "ambient", "frozen"), (8,)),
        "warming": worst("beyond", ("out", "ambient", "frozen"), (0.5,)),
        "drive": worst("drive", ("frozen", "floating"), (0,)),
    }


def false_alarms(name: str, seeds: int, ticks: int, tuner: str = "ours") -> Figures:
    """The runs that leave "tuned", or lower their gains."""
    return {
        event or "quiet": sum(
            result["states"] != ["tuned"] or result["kept"] < 1
            for result in _run("undisturbed", name, seeds, tuner, event, ticks)
        )
        for event in ("", "cut", "manual")
    }


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values))))


def _column(results: Sequence[dict[str, Any]], name: str) -> np.ndarray:
    return np.array([result[name] for result in results])


def _run(trial: str, name: str, seeds: int, *arguments: Any) -> list[Any]:
    return run_seeds(f"control_benchmark.thermal_trials.{trial}", name, seeds, *arguments)
