"""The reference for the device's PID design: the same constraints, met by brute force.

Stability comes from the closed loop's poles, and each shape's gain from a dense grid.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray
from scipy.optimize import minimize

Gains = tuple[float, float, float]

_W = np.geomspace(1e-5, np.pi, 800)
_BACK = np.exp(-1j * _W)  # 1 / z
_SPARE_DELAY = 0.5
_NEAR_EDGE = 0.5 / 1.3
_PEAK = 1.1
_NOISE_GAIN, _SLOW = 20, 0.002
_DERIVATIVE_COST = 1.15
_NOTCH, _RESONANCE = 0.5, 1.2  # a Td / Ti beyond the first needs |P| to rise by the second


def stability_margin(
    a: Sequence[float], b: Sequence[float], delay: int, dt: float, gains: Gains
) -> float:
    """The least |1 + L|, up to 1, and 0 where a pole of the loop is outside the unit circle."""
    top, bottom = _controller(gains[0], gains[1] * dt, gains[2] / dt)
    forward = polynomial.polymul(top, [0] * delay + list(b))
    open_poles = polynomial.polymul(bottom, [1, *a])
    closed: NDArray[Any] = polynomial.polyadd(forward, open_poles)
    if np.abs(np.roots(closed)).max() >= 1:
        return 0.0
    loop = _plant(a, b, delay) * _at(top) / _at(bottom)
    return float(min(np.abs(1 + loop).min(), 1))


def design_pid(a: Sequence[float], b: Sequence[float], delay: int, dt: float) -> Gains:
    """The gains with the most integral action, for a plant that is stable or integrates.

    The optimum is flat in kp and kd, so only ki is comparable with another method's.
    """
    plant = _plant(a, b, delay + _SPARE_DELAY) * np.sign(sum(b))
    noise_gain = _NOISE_GAIN / np.interp(_SLOW, _W, np.abs(plant))

    resonant = (np.abs(plant) > _RESONANCE * np.minimum.accumulate(np.abs(plant))).any()

    def gains(shape: Sequence[float]) -> NDArray[np.float64]:
        ti, td = np.exp(shape[0]), np.exp(shape[1]) if len(shape) > 1 else 0.0
        return _largest_gain(plant, noise_gain, 1 / ti, td) * np.array([1, 1 / ti, td])

    def merit(shape: Sequence[float]) -> float:
        if len(shape) == 1:
            return gains(shape)[1]
        allowed = resonant or shape[1] - shape[0] <= np.log(_NOTCH)
        return gains(shape)[1] / _DERIVATIVE_COST if allowed else 0.0

    def best(starts: list[list[float]]) -> Sequence[float]:
        start = max(starts, key=merit)
        simplex = start + np.vstack([np.zeros(len(start)), 0.3 * np.eye(len(start))])
        options = {"initial_simplex": simplex, "xatol": 0.01}
        return minimize(lambda x: -merit(x), start, method="Nelder-Mead", options=options).x

    times = np.arange(-1, 9, 0.7)
    pi = best([[t] for t in times])
    pid = best([[t, t + np.log(ratio)] for t in times for ratio in (1 / 16, 1 / 4, 1, 4, 16)])
    kp, ki, kd = np.sign(sum(b)) * gains(max(pi, pid, key=merit))
    return float(kp), float(ki / dt), float(kd * dt)


def _largest_gain(plant: NDArray[np.complex128], noise_gain: float, ki: float, kd: float) -> float:
    """The largest k for which k (1, ki, kd) meets the constraints, or 0."""
    top, bottom = _controller(1, ki, kd)
    pid = _at(top) / _at(bottom)
    integral = ki / (1 - _BACK)
    noise = np.sqrt(np.trapezoid(np.abs(pid - integral + ki) ** 2, _W) / np.pi)
    loop = plant * pid
    far = _PEAK / (_PEAK - 1)
    behind = np.unwrap(np.angle(loop)) <= -np.pi
    behind[-1] = True
    most = min(noise_gain / noise, _NEAR_EDGE / np.abs(loop[behind & (_W > 1e-4)]).max())
    k = most * 0.97 ** np.arange(50)[:, None]
    clear = np.abs(k * loop + (far + _NEAR_EDGE) / 2).min(axis=1) >= (far - _NEAR_EDGE) / 2
    tracking = np.abs(k * plant * (1 + integral) / (1 + k * loop)).max(axis=1)
    return float(k[clear & (tracking <= _PEAK)].max(initial=0))


def _controller(kp: float, ki: float, kd: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """kp + ki / d + kd d / (1 + lag d)^2, as two polynomials in 1 / z."""
    times = ([abs(kd / kp)] if kp else []) + ([abs(kd / ki) ** 0.5] if ki else [])
    lag = min(times, default=0) / 10
    d = np.array([1.0, -1.0])
    stages = polynomial.polypow([1 + lag, -lag], 2)
    top = polynomial.polyadd(kp * stages, kd * d)
    if not ki:
        return top, stages
    return polynomial.polyadd(polynomial.polymul(top, d), ki * stages), polynomial.polymul(
        stages, d
    )


def _plant(a: Sequence[float], b: Sequence[float], delay: float) -> NDArray[np.complex128]:
    return _at(b) / _at([1, *a]) * np.exp(-1j * _W * delay)


def _at(coefficients: Sequence[float] | NDArray[np.float64]) -> NDArray[np.complex128]:
    return polynomial.polyval(_BACK, coefficients)
