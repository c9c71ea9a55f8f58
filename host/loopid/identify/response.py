"""A linear model in an engineer's terms: gain, time constant, dead time and step response."""

from dataclasses import dataclass

import numpy as np

from loopid.logs.log import Floats
from loopid.models.linear import LinearModel

# A mode counts as dominant only if it makes this share of the largest one's part of a step.
NOTICEABLE = 0.1
# Above this damping a pair of poles shows no overshoot to speak of.
RINGS_BELOW = 0.8
AT_ONE = 1e-9


@dataclass(frozen=True)
class Response:
    """Times are in the unit of dt."""

    gain: Floats
    """(outputs, inputs). For an integrator, the slope at which y moves for each unit of u."""
    gain_stderr: Floats
    """NaN where the method gives none."""
    integrating: bool
    stable: bool
    """Apart from an integrator."""
    time_constant: float
    """Of the slowest noticeable mode, apart from an integrator."""
    period: float | None
    damping: float | None
    """Of that mode, if it rings."""
    dead_time: list[float]
    """For each input. A delay of 1 is none: no sampled plant answers sooner."""


def describe(model: LinearModel, dt: float, covariance: Floats | None = None) -> Response:
    """`covariance` is that of a, then b input by input, for one output."""
    poles = model.poles
    integrating = model.outputs == 1 and bool(model.na) and abs(1 + model.a.sum()) < AT_ONE
    if integrating:
        poles = np.delete(poles, np.abs(poles - 1).argmin())
    gain, gain_stderr = _gain(model, integrating, covariance)
    stable = bool(np.all(np.abs(poles) < 1))
    time_constant, period, damping = 0.0, None, None
    if len(poles) and abs(pole := _dominant(model, poles)) > 0:
        rate = np.log(complex(pole))
        time_constant = -dt / rate.real if rate.real < 0 else np.inf
        if pole.imag and -rate.real / abs(rate) < RINGS_BELOW:
            period, damping = 2 * np.pi * dt / abs(rate.imag), -rate.real / abs(rate)
    per_time = dt if integrating else 1
    dead_time = [_dead_time(model, j) * dt for j in range(model.inputs)]
    return Response(
        gain / per_time, gain_stderr / per_time, integrating, stable, time_constant, period,
        damping, dead_time,
    )  # fmt: skip


def _gain(
    model: LinearModel, integrating: bool, covariance: Floats | None
) -> tuple[Floats, Floats]:
    shape = (model.outputs, model.inputs)
    if model.outputs > 1:
        return np.reshape(model.gain, shape), np.full(shape, np.nan)
    # With an integrator, A / (1 - 1/z) at z = 1 is minus the sum of k a_k.
    slopes = -np.arange(1.0, model.na + 1) if integrating else np.ones(model.na)
    divisor = (not integrating) + slopes @ model.a.ravel()
    gain = model.b.sum(axis=0).reshape(shape) / divisor
    if covariance is None:
        return gain, np.full(shape, np.nan)
    of_b = np.kron(np.eye(model.inputs), np.ones(model.nb))
    gradient = np.hstack([-gain.T * slopes, of_b]) / divisor
    return gain, np.sqrt(np.abs(np.diag(gradient @ covariance @ gradient.T))).reshape(shape)


def _dominant(model: LinearModel, poles: np.ndarray) -> complex:
    """The slowest of `poles`, passing over a stable one that a zero all but cancels."""
    if model.outputs > 1 or abs(poles[0]) >= 1:
        return complex(poles[0])
    b = model.b.reshape(model.nb, model.inputs)
    with np.errstate(all="ignore"):
        shares = []
        for i, pole in enumerate(poles):
            others = np.prod(1 - np.delete(poles, i) / pole) * (1 - pole)
            shares.append(np.abs(pole ** -np.arange(model.nb) @ b / others))
        weights = np.nan_to_num(np.array(shares) * np.abs(poles[:, None]) ** model.nb)
    noticeable = (weights >= NOTICEABLE * weights.max(axis=0)).any(axis=1)
    return complex(poles[noticeable.argmax()])


def _dead_time(model: LinearModel, which: int) -> float:
    """In samples. A b longer than a, and all of one sign, holds a part of a sample more."""
    whole = model.delays[which] - 1
    b = model.b.reshape(model.nb, model.outputs, model.inputs)[:, 0, which]
    if model.nb > model.na and model.outputs == 1 and abs(b.sum()) > 0.9 * np.abs(b).sum():
        whole += max(np.arange(model.nb) @ b / b.sum() - max(model.na - 1, 0) / 2, 0)
    return float(max(whole, 0))


def step_response(model: LinearModel, rows: int) -> Floats:
    """(rows, outputs, inputs): the change in y after a unit step in each input at row 0."""
    bare = LinearModel(model.a, model.b, (), np.zeros(model.outputs), model.delays)
    after = (np.arange(-model.max_lag, rows) >= 0)[:, None]
    at_rest = np.zeros((len(after), model.outputs))
    runs = [bare.simulate(after * step, at_rest) for step in np.eye(model.inputs)]
    return np.stack(runs, axis=2)[model.max_lag :]
