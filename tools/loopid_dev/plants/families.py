"""Families of seeded linear plants, and the exact stability of a PID on one. It needs numpy."""

from typing import Any

import numpy as np
from scipy.linalg import expm

from uloopid.control.feedback import filter_time

Case = dict[str, Any]

LIMITS = ((0, 1), (-1, 1), (0, 65535), (0, 100), (-12, 12))
SAMPLE_TIMES = (0.001, 0.01, 0.1, 1.0)

# Each family is the standard one with something changed. Noise and the sensor's step are shares
# of the range that the drive can move y over.
FAMILIES: dict[str, dict[str, Any]] = {
    "standard": {},
    "quiet": {"noise": 0.001, "quantum": 0.001},
    "noiseless": {"noise": 0.0, "quantum": 0.0},
    "noisy": {"noise": 0.03, "step": (0.4, 0.6)},
    "coarse": {"noise": 0.002, "quantum": 0.02, "step": (0.3, 0.6)},
    "underdamped": {"damping": (0.15, 0.8)},
    "integrating": {"integrating": True},
    "displaced": {"displaced": True},
    "starting gains": {"gains": True},
    "long delay": {"delay": 60},
    "small steps": {"noise": 0.0003, "quantum": 0.0001, "step": (0.02, 0.04)},
}


def draw(seed: int, family: str = "standard") -> Case:
    """A plant and its trial, in plain numbers. Time is in ticks."""
    kind = FAMILIES[family]
    rng = np.random.default_rng([seed, list(FAMILIES).index(family)])

    def log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    low, high = LIMITS[rng.integers(len(LIMITS))]
    gain = log_uniform(0.01, 100) * float(rng.choice((-1, 1)))
    reach = gain * (high - low)
    lags = [log_uniform(5, 200) for _ in range(rng.integers(1, 3))]
    delay = int(rng.integers(kind.get("delay", 8) + 1))
    offset = float(rng.uniform(-5, 5)) * abs(reach)
    step = float(rng.uniform(*kind.get("step", (0.2, 0.6))))
    first = float(rng.uniform(0.15, 0.85 - step))
    shares = (first, first + step)[:: rng.choice((-1, 1))]
    damping = float(rng.uniform(*kind["damping"])) if "damping" in kind else None
    integrating = kind.get("integrating", False)
    case = describe(lags, delay, gain, (low, high), offset, damping, integrating)
    case.update(
        seed=seed,
        dt=float(rng.choice(SAMPLE_TIMES)),
        noise=kind.get("noise", 0.01) * abs(reach),
        quantum=kind.get("quantum", 0.0025) * abs(reach),
        setpoints=[offset + gain * low + reach * share for share in shares],
        # A load that the drive has room to cancel.
        load=(high - low) * (0.15 if shares[1] > 0.5 else -0.15),
    )
    if integrating:
        case["balance"] = low + (high - low) * float(rng.uniform(0.35, 0.65))
    if kind.get("displaced"):
        case["start"] = gain * low + reach * float(rng.uniform(-0.3, 1.3))
    if kind.get("gains"):
        time = sum(lags) + delay
        kp = log_uniform(0.05, 1) * (sum(lags) / time) / gain
        case["gains"] = (kp, kp / (time * case["dt"]), 0.0)
    return case


def describe(
    lags: list[float],
    delay: int,
    gain: float,
    limits: tuple[float, float],
    offset: float = 0.0,
    damping: float | None = None,
    integrating: bool = False,
) -> Case:
    """A noiseless plant at rest. u acts `delay` ticks later than the next sample.

    With `damping`, the first lag is 1 over the natural frequency. With `integrating`, it is the
    time in which the output moves by gain times u.
    """
    slow = lags[0]
    leak = 0.0 if integrating else 1.0
    if damping is not None:
        system = [[0, 1, 0], [-(slow**-2), -2 * damping / slow, slow**-2]]
        time = slow / damping
    elif len(lags) == 2:
        system = [[-leak / slow, 1 / slow, 0], [0, -1 / lags[1], 1 / lags[1]]]
        time = sum(lags)
    else:
        system = [[-leak / slow, 0, 1 / slow], [0, -1, 0]]
        time = slow
    change = expm(np.array([*system, [0, 0, 0]], float))[:2] - np.eye(3)[:2]
    rest = 0.0 if integrating else gain * min(max(0, limits[0]), limits[1])
    return {
        "seed": 0,
        "dt": 0.01,
        "limits": limits,
        "change": change.ravel().tolist(),
        "gain": gain,
        "delay": delay,
        "offset": offset,
        "start": rest,
        "balance": 0.0,
        "noise": 0.0,
        "quantum": 0.0,
        "time": time + delay + 1,
        "gains": None,
    }


def spectral_radius(case: Case, gains: tuple[float, float, float]) -> float:
    """Of the true plant under these gains: below 1 for a stable loop."""
    kp, ki, kd = gains[0], gains[1] * case["dt"], gains[2] / case["dt"]
    smoothing = 1 / (1 + filter_time(kp, ki, kd))
    state = np.eye(6 + case["delay"])
    y, _, integral, last, rough, slope, *queue = state
    rough = rough + smoothing * (y - last - rough)
    slope = slope + smoothing * (rough - slope)
    integral = integral - ki * case["gain"] * y
    *queue, drive = [integral - case["gain"] * (kp * y + kd * slope), *queue]
    plant = state[:2] + np.reshape(case["change"], (2, 3)) @ np.vstack([state[:2], drive])
    loop = np.vstack([plant, integral, y, rough, slope, *queue])
    return float(np.abs(np.linalg.eigvals(loop)).max())
