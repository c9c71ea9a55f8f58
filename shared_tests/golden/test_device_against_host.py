"""Seeded random sizes, weights, windows and scales: the device code beside the host reference.

Each draw is made into a vector, so it is judged exactly as the golden ones are.
"""

import numpy as np
import pytest

from loopid_dev.golden.scenarios import signs, single
from loopid_tools.verify import limits
from loopid_tools.verify.targets import LocalTarget
from loopid_tools.verify.vector import Vector

SEEDS = [*range(16), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(16, 500))]


def assert_agreement(vector):
    assert all(vector.checks.values())
    encoded = vector.encode()
    assert [LocalTarget(precision).run(encoded).fault for precision in (False, True)] == ["", ""]


def random_rows(random, rows, n, outputs):
    """Columns in units up to 1e8 apart, a few weights of 0, and a few rows to refuse.

    Returns the rows, and an expression for theta in the units that give each parameter its due.
    """
    units = 2.0 ** random.randint(-13, 14, n)
    x = random.randn(rows, n)
    y = x @ random.choice([-1, 1], (n, outputs)) + random.uniform(0.01, 0.3) * random.randn(
        rows, outputs
    )
    y *= 10 ** random.uniform(-4, 4)
    weights = 10 ** random.uniform(-1, 1, rows) * 10 ** random.uniform(-3, 3)
    weights[random.rand(rows) < 0.05] = 0.0
    x[random.randint(rows), random.randint(n)] = random.choice([np.nan, np.inf, 1e30])
    y[random.randint(rows), random.randint(outputs)] = random.choice([np.nan, -np.inf, 1e30])
    thetas = "m.theta" if outputs > 1 else "[m.theta]"
    theta = f"[t*s for one in {thetas} for t,s in zip(one,{units.tolist()})]".replace(", ", ",")
    return (single(x * units), single(y if outputs > 1 else y[:, 0]), single(weights)), theta


@pytest.mark.parametrize("seed", SEEDS)
def test_rls(seed):
    random = np.random.RandomState(seed)
    n, outputs = random.randint(1, 11), random.choice([1, 1, 2, 3]).item()
    rows, theta = random_rows(random, 50 + 10 * n, n, outputs)
    forgetting = random.choice([1.0, 1 - 1 / random.uniform(5 * n, 500)]).item()
    vector = Vector(rows, "RLS", n, forgetting=forgetting, outputs=outputs)
    vector.check(theta, limits.EXCITED, every=7, start=5 * n + 5)
    assert_agreement(vector.resume(random.randint(len(rows[0]))).counters())


@pytest.mark.parametrize("seed", SEEDS)
def test_fixed_memory(seed):
    random = np.random.RandomState(seed)
    n, outputs = random.randint(1, 9), random.choice([1, 1, 2]).item()
    window = random.randint(2 * n + 4, 50)
    rows, theta = random_rows(random, 3 * window, n, outputs)
    vector = Vector(rows, "FixedMemoryLS", n, window, outputs=outputs)
    vector.check(theta, limits.WINDOW, every=3, start=2 * n + 6)
    assert_agreement(vector.resume(random.randint(len(rows[0]))).counters())


@pytest.mark.parametrize("seed", SEEDS)
def test_nlms(seed):
    random = np.random.RandomState(seed)
    n = random.randint(1, 40)
    x = single(random.randn(80, n) * 10 ** random.uniform(-4, 4))
    vector = Vector((x, single(x @ random.randn(n))), "NLMS", n, step=random.uniform(0.1, 1.5))
    assert_agreement(vector.check("m.theta", limits.EXCITED, every=9))


@pytest.mark.parametrize("seed", SEEDS)
def test_polyfit(seed):
    random = np.random.RandomState(seed)
    degree, width = random.randint(5), 10 ** random.uniform(-2, 4)
    position = random.permutation(np.linspace(-1, 1, 60))
    x = single(width * (position + random.uniform(-20, 20)))
    y = single((np.exp(position) + 0.01 * random.randn(60)) * 10 ** random.uniform(-3, 3))
    vector = Vector((x, y, single(random.uniform(0.5, 2, 60))), "PolyFit", degree)
    values = f"[m.predict(x) for x in {x[:5].tolist()}]"
    assert_agreement(vector.check(values, limits.WINDOW_LARGE, every=10, start=25))


def random_record(random, ticks, na, nb, delays, outputs, decimate):
    """A stable plant at an operating point, in any units, with a few bad ticks."""
    u = np.column_stack([signs(random, ticks, hold=decimate) for _ in delays])
    y = random.uniform(0.01, 0.05) * random.randn(ticks, outputs)
    y += 0.4 * np.roll(y, 1, axis=0)
    for signal, delay in zip(u.T, delays, strict=True):
        for lag in range(delay, delay + nb):
            gains = random.choice([-1, 1], outputs) * random.uniform(0.5, 1.5, outputs)
            y += np.outer(np.roll(signal, lag * decimate), gains)
    for pole in random.uniform(-0.3, 0.8, (na, outputs)):
        for t in range(decimate, ticks):
            y[t] += pole * y[t - decimate]
    y[random.randint(ticks), 0], u[random.randint(ticks), 0] = np.nan, np.inf
    return u, y


@pytest.mark.parametrize("seed", SEEDS)
def test_linear_models(seed):
    random = np.random.RandomState(seed)
    na, nb, nc = random.randint(3), random.randint(1, 3), random.randint(2)
    inputs, outputs, decimate = random.choice([1, 1, 2], 3).tolist()
    if nc and outputs > 1:
        decimate = 1  # a prefilter takes this C to the edge of stability: see docs/numerics.md
    delays = random.randint(4, size=inputs).tolist()
    n = (na + nc) * outputs + nb * inputs + 1
    memory = random.randint(8 * n, 12 * n) if nc else random.randint(12 * n, 30 * n)
    # The first residuals rest on a handful of rows, so ARMAX must forget its start to be compared.
    start = 5 * memory * decimate * nc
    ticks = start + (60 + 20 * n) * decimate
    u, y = random_record(random, ticks, na, nb, delays, outputs, decimate)
    scale = 10 ** random.uniform(-4, 4)
    u, y = (single(scale * (each + random.uniform(-20, 20))).squeeze() for each in (u, y))
    settings = {
        random.choice(["window", "memory"]).item(): memory,
        "delay": delays,
        "inputs": inputs,
        "outputs": outputs,
        "decimate": decimate,
    }
    name, orders = ("ARMAX", (na, nb, nc)) if nc else ("ARX", (na, nb))
    vector = Vector((u, y), name, *orders, **settings)
    compared, rows = "m.a,m.b,m.c" if nc else "m.a,m.b", range(ticks - 1, start, -11)
    if nc:  # where C is close to unstable, the residuals magnify any rounding, the host's too
        rows = vector.insensitive(compared, 0.1 * limits.ADC_CENTRED, rows)
    vector.check(compared, limits.ADC_CENTRED, at=rows)
    assert_agreement(vector.resume(len(y) - 30).counters())
