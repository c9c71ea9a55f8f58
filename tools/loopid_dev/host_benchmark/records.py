"""Seeded synthetic data for the benchmark and the tests."""

import numpy as np
from scipy.signal import lfilter

from loopid.arguments import Array


def regression_rows(rows: int, n: int, seed: int = 0) -> tuple[Array, Array]:
    """White regressors X, and y = X theta + noise."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, n))
    return X, X @ random.normal(size=n) + 0.1 * random.normal(size=rows)


def linear_record(rows: int, c: tuple[float, ...] = (), seed: int = 0) -> tuple[Array, Array]:
    """u and y with a = (-1.5, 0.7), b = (1, 0.5), an offset of 3 and noise of 0.5 through `c`."""
    random = np.random.default_rng(seed)
    u, a = random.choice([-1.0, 1.0], rows), [1, -1.5, 0.7]
    noise = lfilter([1, *c], a, 0.5 * random.normal(size=rows))
    return u, lfilter([0, 1, 0.5], a, u) + noise + 3 / sum(a)


def nonlinear_record(
    rows: int, noise: float = 0.05, c1: float = 0.0, seed: int = 0
) -> tuple[Array, Array]:
    """y = 0.5 y[t-1] + 0.8 u[t-2] + 0.3 u[t-1] y[t-1] - 0.05 y[t-2]^2 + e[t] + c1 e[t-1]."""
    random = np.random.default_rng(seed)
    u, e = random.uniform(-1, 1, rows).tolist(), (noise * random.normal(size=rows)).tolist()
    y = [0.0, 0.0]
    for t in range(2, rows):
        plant = (0.5 + 0.3 * u[t - 1]) * y[t - 1] + 0.8 * u[t - 2] - 0.05 * y[t - 2] ** 2
        y.append(plant + e[t] + c1 * e[t - 1])
    return np.array(u), np.array(y)


def adc_rows(rows: int, seed: int = 0) -> tuple[Array, Array]:
    """The rows [1, y[t-1], y[t-2], u[t-1], u[t-2]] of a slow plant in raw counts near 30000."""
    random = np.random.default_rng(seed)

    def held(ticks: int) -> Array:
        return np.repeat(random.choice([-1.0, 1.0], rows // ticks + 3), ticks)[: rows + 2]

    swing, a = 400 * held(200) + 100 * held(5), np.poly([0.995, 0.99])
    response = lfilter([0, a.sum()], a, swing) + lfilter([0.01], a, random.normal(size=rows + 2))
    u, y = 30000 + swing, np.round(30000 + response)
    return np.column_stack([np.ones(rows), y[1:-1], y[:-2], u[1:-1], u[:-2]]), y[2:]
