"""A linear model in an engineer's terms: gain, time constant, dead time and step response."""

from dataclasses import dataclass

import numpy as np

from loopid.identify.uncertainty import Uncertainty
from loopid.logs.log import Floats
from loopid.models.linear import LinearModel
from loopid.models.process import ProcessModel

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
    integrators: int
    stable: bool
    """Apart from an integrator."""
    time_constant: float
    """Of the slowest noticeable mode, apart from an integrator; negative if it is unstable."""
    period: float | None
    damping: float | None
    """Of that mode, if it rings."""
    dead_time: list[float]
    """For each input. A delay of 1 is none: no sampled plant answers sooner."""
    dt: float
    second_lag: float = 0.0

    @property
    def settles(self) -> bool:
        return self.stable and not self.integrators

    @property
    def plant_time(self) -> float:
        """About how long it takes to answer."""
        slowest = self.period / (2 * np.pi) if self.period else abs(self.time_constant)
        return slowest + self.second_lag + min(self.dead_time) + self.dt


def describe_process(uncertainty: Uncertainty[ProcessModel], dt: float) -> Response:
    model = uncertainty.model

    def gain(model: ProcessModel) -> Floats:
        return np.array([[model.slope / dt**model.integrators]])

    return Response(
        gain(model),
        uncertainty.stderr(gain),
        model.integrators,
        not model.unstable,
        model.time_constant * dt,
        *_ringing(model.rates[0] / dt if model.rates else 0j),
        [model.dead_time * dt],
        dt,
        model.second_lag * dt,
    )


def describe(model: LinearModel, dt: float, uncertainty: Uncertainty | None) -> Response:
    poles, a = model.poles, np.append(1.0, model.a)
    integrators = 0
    while model.outputs == 1 and len(a) > 1 and abs(a.sum()) < AT_ONE:
        integrators, a = integrators + 1, a.cumsum()[:-1]  # divided by 1 - 1/z
        poles = np.delete(poles, np.abs(poles - 1).argmin())

    def gain(model: LinearModel) -> Floats:
        if not integrators:
            return np.reshape(model.gain, (model.outputs, model.inputs))
        a = np.append(1.0, model.a)
        for _ in range(integrators):
            a = a.cumsum()[:-1]
        return model.b.sum(axis=0).reshape(1, -1) / a.sum() / dt**integrators

    pole = _dominant(model, poles) if len(poles) else 0j
    rate = complex(np.log(pole)) / dt if pole else 0j
    return Response(
        gain(model),
        uncertainty.stderr(gain) if uncertainty else np.full_like(gain(model), np.nan),
        integrators,
        bool(np.all(np.abs(poles) < 1)),
        -1 / rate.real if rate.real else 0.0,
        *_ringing(rate if pole.imag else 0j),
        [_dead_time(model, j) * dt for j in range(model.inputs)],
        dt,
    )


def _ringing(rate: complex) -> tuple[float | None, float | None]:
    """The period and the damping of a pole in s, if it rings."""
    if rate.imag and -rate.real / abs(rate) < RINGS_BELOW:
        return 2 * np.pi / abs(rate.imag), -rate.real / abs(rate)
    return None, None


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
