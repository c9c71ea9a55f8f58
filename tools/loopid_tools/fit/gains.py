"""PID gains for a fitted model, from the device's own design."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from loopid.identify.findings import Findings
from loopid.identify.record import noise_level, resolution
from loopid.identify.verdict import Verdict
from uloopid.design import design_weighted_pid

# The sensor's noise may move u by this share of its range, in rms, as under the tuner.
NOISE_ON_U = 0.05
# A simulation may have no noise, but no real sensor resolves less of its range than this.
LEAST_NOISE = 2.0**-12 / math.sqrt(12)
STRAY_LOOP_GAIN = 0.4


class Gains(NamedTuple):
    kp: float
    ki: float
    kd: float
    setpoint_weight: float


def suggest(found: Findings, verdict: Verdict) -> Gains:
    """Raises ValueError with the reason why there are none."""
    model, record = found.linear, found.record
    if model.inputs > 1 or model.outputs > 1:
        raise ValueError("a PID takes one input and one output")
    if verdict.grade == "poor":
        raise ValueError("gains from a poor model could be unsafe")
    y = record.y[:, 0]
    noise = max(noise_level(y), resolution(y) / math.sqrt(12), LEAST_NOISE * np.ptp(y))
    # A mean of several rows is quieter than the readings that the PID will get.
    noise *= math.sqrt(found.decimate)
    noise_gain = NOISE_ON_U * np.ptp(np.append(record.u, record.before)) / noise
    doubt = None
    if known := found.uncertainty:
        missed = known.missed
        doubt = partial(
            np.interp, xp=known.frequencies, fp=np.maximum(known.frequency_doubt(), missed)
        )
        # Where the model misses more than it holds, the loop's gain has to stay well under 1.
        size = np.abs(known.frequency_response(model))
        stray = min(np.max(size * missed * (missed > 1)), size.max())
        noise_gain = min(noise_gain, STRAY_LOOP_GAIN / (stray + 1e-300))
    (kp, ki, kd), weight = design_weighted_pid(
        model.a.tolist(), model.b.tolist(), model.delays[0], record.dt, doubt, noise_gain
    )
    return Gains(kp + 0.0, ki + 0.0, kd + 0.0, weight)  # Adding 0 turns -0 into 0.
