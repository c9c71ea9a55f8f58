"""Seeded records on which least squares in float32 is known to go wrong, at any length.

Every sample is a float32 held in a float64 array, so that the host and a board see the same
data. The draws come from `RandomState`, whose streams numpy has frozen.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy.signal import lfilter

Array = NDArray[np.float64]


class Plant(NamedTuple):
    """y[t] + a1 y[t-1] + ... = b1 u[t-1] + ..."""

    a: tuple[float, ...]
    b: tuple[float, ...]

    def respond(self, u: Array, equation_noise: Array | None = None) -> Array:
        """The output from rest."""
        drive = lfilter([0.0, *self.b], [1.0], u)
        if equation_noise is not None:
            drive += equation_noise
        return lfilter([1.0], [1.0, *self.a], drive)


class Record(NamedTuple):
    """The signals that a model takes."""

    u: Array
    y: Array


class Rows(NamedTuple):
    """The rows that an estimator takes."""

    x: Array
    y: Array


PLANT_A = Plant(a=(-1.5, 0.7), b=(1.0, 0.5))
PLANT_B = Plant(a=(-1.3, 0.6), b=(1.4, 0.3))
# Poles at 0.995 and 0.99 and a gain of 1: a plant sampled far faster than it moves.
OVERSAMPLED = Plant(a=(-1.985, 0.98505), b=(5e-5,))
NOISE = 0.05
ADC_LEVEL = 30000.0

SPELLS = ("constant", "noiseless", "zeros", "pi", "quantised", "sine")
QUIET_INPUT = 0.7
SETPOINT, KP, KI = 5.0, 0.02, 0.01
SENSOR_STEP = 0.25


def single(values: ArrayLike) -> Array:
    """The values rounded to float32."""
    return np.asarray(values, np.float32).astype(np.float64)


def signs(random: RandomState, rows: int, hold: int = 1) -> Array:
    """Independent draws of -1 or 1, each held for `hold` rows."""
    return np.repeat(np.where(random.rand(-(-rows // hold)) < 0.5, -1.0, 1.0), hold)[:rows]


def excited(
    rows: int,
    seed: int = 0,
    plant: Plant = PLANT_A,
    c: tuple[float, ...] = (),
    noise: float = NOISE,
) -> Record:
    """A plant under a white binary input, with equation noise that `c` colours."""
    random = RandomState(seed)
    u = signs(random, rows)
    coloured = lfilter([1.0, *c], [1.0], noise * random.randn(rows))
    return Record(u, single(plant.respond(u, coloured)))


def outlier(rows: int, factor: float, at: int, seed: int = 0) -> Record:
    """The excited record, with the output of row `at` set to 4 times `factor`."""
    record = excited(rows, seed)
    record.y[at] = single(4 * factor)
    return record


def scaled(rows: int, factor: float, seed: int = 0) -> Record:
    """The excited record in other units."""
    u, y = excited(rows, seed)
    return Record(single(factor * u), single(factor * y))


def adc_counts(rows: int, seed: int = 0) -> Record:
    """The oversampled plant in whole counts, far from zero."""
    random = RandomState(seed)
    u = 400 * signs(random, rows, hold=200) + 100 * signs(random, rows, hold=5)
    y = OVERSAMPLED.respond(u, 0.01 * random.randn(rows))
    return Record(ADC_LEVEL + u, ADC_LEVEL + np.round(y))


def quiet_spell(
    spell: str,
    rows: int,
    before: int = 500,
    after: int = 1000,
    seed: int = 0,
    plants: tuple[Plant, Plant] = (PLANT_A, PLANT_B),
) -> Record:
    """`before` excited rows, `rows` quiet ones, then `after` excited rows of the second plant.

    The noise is on the sensor. `spell` is one of `SPELLS`: a constant input with or without noise,
    no input and no noise, a PI loop at its set-point, a constant input seen through a coarse
    sensor, or one sine.
    """
    if spell not in SPELLS:
        raise ValueError(f"spell must be one of {SPELLS}, not {spell!r}")
    random = RandomState(seed)
    total, quiet = before + rows + after, slice(before, before + rows)
    u, noise = signs(random, total), NOISE * random.randn(total)
    level = 0.0 if spell == "zeros" else QUIET_INPUT
    u[quiet] = np.sin(0.3 * np.arange(rows)) if spell == "sine" else level
    if spell in ("noiseless", "zeros"):
        noise[quiet] = 0.0

    inputs, y = u.tolist(), noise.tolist()
    states: list[float] = []
    integral = 0.0
    for t in range(total):
        a, b = plants[t >= quiet.stop]
        state = sum(bk * inputs[t - k] for k, bk in enumerate(b[:t], 1))
        state -= sum(ak * states[t - k] for k, ak in enumerate(a[:t], 1))
        states.append(state)
        y[t] += state
        if quiet.start <= t < quiet.stop:
            if spell == "pi":
                integral += KI * (SETPOINT - y[t])
                inputs[t] = KP * (SETPOINT - y[t]) + integral
            elif spell == "quantised":
                y[t] = SENSOR_STEP * round(y[t] / SENSOR_STEP)
    return Record(single(inputs), single(y))


def unstable(rows: int, seed: int = 0) -> Record:
    """y[t] = 1.05 y[t-1] + 0.1 u[t-1], held up by a P controller whose set-point switches."""
    random = RandomState(seed)
    setpoint, noise = signs(random, rows), 0.001 * random.randn(rows)
    y = lfilter([0.0, 0.2], [1.0, -0.85], setpoint - noise) + noise
    return Record(single(2 * (setpoint - y)), single(y))


def regulated(rows: int, seed: int = 0) -> Record:
    """y[t] = 0.9 y[t-1] + 0.1 (u[t-1] + load), under a P controller at one set-point.

    u is in whole counts. The one relation that the record shows is the controller's, y = -u / 2.
    """
    load = lfilter([1.0], np.poly([0.97, 0.97]), RandomState(seed).randn(rows))
    y = lfilter([0.0, 0.1], [1.0, -0.7], load)
    return Record(np.round(-2 * y), single(y))


def coupled(rows: int, seed: int = 0, c: float = 0.0, noise: float = NOISE) -> Record:
    """Two inputs and two outputs with cross terms and offsets; the inputs lag 1 and 2 ticks."""
    random = RandomState(seed)
    a, b = np.array([[-0.7, 0.2], [-0.1, -0.5]]), np.array([[1.0, 0.4], [-0.3, 0.8]])
    u = np.column_stack([signs(random, rows), signs(random, rows)])
    y = lfilter([1.0, c], [1.0], noise * random.randn(rows, 2), axis=0) + np.array([0.5, -1.0])
    for t in range(2, rows):
        y[t] += b @ (u[t - 1, 0], u[t - 2, 1]) - a @ y[t - 1]
    return Record(u, single(y))


def nonlinear(rows: int, seed: int = 0, c: float = 0.0, noise: float = NOISE) -> Record:
    """y[t] = 0.2 + 0.5 y[t-1] - 0.05 y[t-1]^2 + 0.4 u[t-1] + 0.1 u[t-2] y[t-1] + noise."""
    random = RandomState(seed)
    u = np.floor(5 * random.rand(rows)) - 2
    y = lfilter([1.0, c], [1.0], noise * random.randn(rows))
    for t in range(2, rows):
        y[t] += 0.2 + (0.5 - 0.05 * y[t - 1] + 0.1 * u[t - 2]) * y[t - 1] + 0.4 * u[t - 1]
    return Record(u, single(y))


def lagged(record: Record, na: int = 2, nb: int = 2, constant: bool = False) -> Rows:
    """A record as an estimator's rows (1, -y[t-1], ..., u[t-1], ...); theta is (offset, a, b)."""
    u, y = record
    t = np.arange(max(na, nb), len(y))
    columns = [np.ones(len(t))] if constant else []
    columns += [-y[t - k] for k in range(1, na + 1)] + [u[t - k] for k in range(1, nb + 1)]
    return Rows(np.column_stack(columns), y[t])


def regression(rows: int, n: int, seed: int = 0, outputs: int = 1) -> Rows:
    """`n` independent regressors, whole numbers from -3 to 3, and noisy outputs."""
    random = RandomState(seed)
    x = np.floor(7 * random.rand(rows, n)) - 3
    y = single(x @ random.randn(n, outputs) + NOISE * random.randn(rows, outputs))
    return Rows(x, y[:, 0] if outputs == 1 else y)
