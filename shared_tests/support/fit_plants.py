"""Seeded plants of the kinds that people log, with the truth to judge a fit by."""

from dataclasses import dataclass

import numpy as np

from loopid.identify.numerics import through
from loopid.identify.record import Record, lag_rows


@dataclass
class Plant:
    poles: list
    gain: float
    """For an integrator, the slope."""
    delay: int

    def __post_init__(self):
        self.a = np.poly(self.poles).real[1:]
        self.b = self.gain * np.prod([1 - pole for pole in self.poles if pole != 1]).real

    def respond(self, u):
        return through(self.a, self.b * lag_rows(u, [self.delay])[0])

    def under_pi(self, setpoint, load, noise, dither, kp, ki):
        """(u, y) of a PI loop, with the load added at the plant's input."""
        rows, na = len(setpoint), len(self.a)
        u, y, x, integral = np.zeros(rows), np.zeros(rows), np.zeros(rows), 0.0
        for t in range(max(na, self.delay), rows):
            x[t] = self.b * (u[t - self.delay] + load[t]) - self.a[::-1] @ x[t - na : t]
            y[t] = x[t] + noise[t]
            integral += ki * (setpoint[t] - y[t])
            u[t] = kp * (setpoint[t] - y[t]) + integral + dither[t]
        return u, y


def lag(time_constant):
    return np.exp(-1 / time_constant)


def held(rng, rows, hold, levels=(-1.0, 1.0)):
    return np.repeat(rng.choice(levels, rows // hold + 1), hold)[:rows]


def record(u, y, dt=1.0):
    return Record(np.reshape(u, (len(u), -1)), np.reshape(y, (len(y), -1)), dt)


def _between(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_case(kind, seed):
    """(plant, its dominant time constant, u, y), with sensor noise and an operating point."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    gain = _between(rng, 0.01, 100) * rng.choice([-1, 1])
    noise, step, run_in = _between(rng, 0.003, 0.05), 0.0, 200
    tau, delay, rows = _between(rng, 3, 40), int(rng.integers(1, 6)), int(_between(rng, 600, 4000))
    poles = [lag(tau), lag(tau / rng.uniform(2, 6))][: rng.integers(1, 3)]
    hold = max(int(tau / 2), 1)
    if kind == "heater step":
        tau = _between(rng, 30, 1500)
        poles, delay = [lag(tau), lag(tau / 10)][: len(poles)], int(rng.uniform(0, 0.3) * tau) + 1
        rows, step, run_in = int(rng.uniform(4, 7) * tau), _between(rng, 0.005, 0.1), 0
    elif kind == "noisy":
        noise, step = rng.uniform(0.1, 0.3), rng.uniform(0, 0.3)
    elif kind == "dead time":
        delay = int(rng.integers(15, 120))
    elif kind == "position":
        poles, noise, step = [1, lag(tau)], noise / 10, 0.002
    elif kind == "resonant":
        turn, damping = 2 * np.pi / _between(rng, 6, 60), rng.uniform(0.02, 0.3)
        tau, hold = 1 / (turn * damping), max(int(1 / turn), 1)
        pole = np.exp(-1 / tau + 1j * turn)
        poles = [pole, pole.conjugate(), lag(min(tau, 1 / turn))][: rng.integers(2, 4)]
    elif kind == "oversampled":
        tau, rows = _between(rng, 150, 500), 10_000
        poles, hold = [lag(tau), lag(tau / 4)][: len(poles)], int(tau)
    elif kind == "no delay":
        delay, hold, poles = 0, 2, [lag(tau := tau / 4)]
    plant = Plant(poles, gain, delay)
    u = held(rng, rows + run_in, hold)
    if kind == "heater step":
        u = 1.0 * (np.arange(rows) >= rng.integers(3, rows // 10))
    u, y = u[run_in:], plant.respond(u)[run_in:]
    spread = y.std()
    if kind == "drifting":
        drift = np.cumsum(rng.standard_normal(rows))
        y = y + drift * rng.uniform(0.05, 0.3) * spread / drift.std()
    y = y + spread * (noise * rng.standard_normal(rows) + 20)
    if step:
        y = np.round(y / (step * spread)) * step * spread
    return plant, tau, u + 3, y


KINDS = [
    "ordinary", "heater step", "noisy", "dead time", "position", "resonant", "oversampled",
    "no delay", "drifting",
]  # fmt: skip
