"""The vectors for the estimators: each hard scenario, in as few rows as show it."""

from collections.abc import Iterator

import numpy as np
from numpy.random import RandomState

from loopid_dev.golden import scenarios
from loopid_dev.golden.scenarios import Array, Record, Rows, lagged, regression, single
from loopid_tools.verify import limits
from loopid_tools.verify.vector import Vector

Case = tuple[str, Vector]

ADC_ROWS = 330


def cases() -> Iterator[Case]:
    yield from _rls()
    yield from _fixed_memory()
    yield from _others()


def _rls() -> Iterator[Case]:
    vector = Vector(lagged(scenarios.excited(100)), "RLS", 4, forgetting=0.99)
    vector.check("m.theta", limits.EXCITED, every=16, start=12)
    yield "rls_excited", vector.check("m.error", limits.EXCITED, every=40, start=12, scale=4.0)

    vector = Vector(regression(64, 16), "RLS", 16, forgetting=0.99)
    yield "rls_large", vector.check("m.theta", limits.EXCITED, every=16, start=30)

    vector = Vector(regression(200, 2), "RLS", 2).false_start(10)
    vector.check("m.theta", limits.NO_FORGETTING, every=64)
    vector.check("m.predict([2,-1])", limits.NO_FORGETTING, at=[199])
    yield "rls_no_forgetting", vector.check("m.stderr", limits.ADC_CENTRED, at=[199]).counters()

    vector = Vector(_weighted(regression(40, 3)), "RLS", 3, forgetting=0.95, p0=0.5)
    yield "rls_weights_and_prior", vector.check("m.theta", limits.EXCITED, at=[0, 1, 5, 20, 39])

    vector = Vector(regression(40, 3, outputs=2), "RLS", 3, forgetting=0.99, outputs=2)
    yield "rls_two_outputs", vector.check("m.theta", limits.EXCITED, every=15, start=8)

    for name, factor in (("small", 1e-4), ("big", 1e4)):
        vector = Vector(lagged(scenarios.scaled(66, factor)), "RLS", 4, forgetting=0.99)
        yield f"rls_{name}_units", vector.check("m.theta", limits.SCALED, every=6, start=50)

    raw = lagged(scenarios.adc_counts(ADC_ROWS), constant=True)
    vector = Vector(raw, "RLS", 5, forgetting=0.999)
    yield "rls_adc_raw", vector.check("m.theta[1:]", limits.ADC_RAW, every=40, start=200)
    vector = Vector(_centred_counts(), "RLS", 4, forgetting=0.999)
    yield "rls_adc_centred", vector.check("m.theta", limits.ADC_CENTRED, every=40, start=200)

    # At this rate a covariance matrix overflows float32 within 400 rows.
    rows, stuck = _stuck(before=20, quiet=500, after=40)
    vector = Vector(rows, "RLS", 3, forgetting=0.8).check("m.theta", limits.EXCITED, at=[19])
    vector.check(stuck, limits.EXCITED, at=[519], anywhere=True)
    yield "rls_unexcited", vector.check("m.theta", limits.EXCITED, at=[539, 559])

    vector = Vector(_spoiled(regression(40, 2)), "RLS", 2, forgetting=0.9).resume(20)
    yield "rls_refusals_and_resume", vector.check("m.theta", limits.EXCITED, every=7).counters()


def _fixed_memory() -> Iterator[Case]:
    vector = Vector(lagged(scenarios.excited(72)), "FixedMemoryLS", 4, 16)
    vector.check("m.theta", limits.WINDOW, every=9, start=12)
    yield "fixed_excited", vector.check("m.stderr", limits.ADC_CENTRED, at=[69])

    vector = Vector(regression(70, 16), "FixedMemoryLS", 16, 32)
    yield "fixed_large", vector.check("m.theta", limits.WINDOW_LARGE, every=18, start=30)

    weighted = _weighted(regression(40, 2, outputs=2))
    vector = Vector(weighted, "FixedMemoryLS", 2, 7, outputs=2).false_start(9)
    yield "fixed_odd_weights_outputs", vector.check("m.theta", limits.WINDOW, every=5, start=6)

    record = scenarios.outlier(110, 1e4, at=20)
    record.y[65] = 4e6
    vector = Vector(lagged(record), "FixedMemoryLS", 4, 16)
    yield "fixed_outliers", vector.check("m.theta", limits.WINDOW, every=7, start=20)

    rows = lagged(scenarios.quiet_spell("noiseless", 130, before=20, after=30))
    sound = [
        t for t in range(148, 178, 3) if _condition(rows.x[t - 15 : t + 1]) < limits.MAX_CONDITION
    ]
    vector = Vector(rows, "FixedMemoryLS", 4, 16)
    yield "fixed_after_quiet", vector.check("m.theta", limits.AFTER_QUIET, at=sound)

    vector = Vector(_centred_counts(), "FixedMemoryLS", 4, 200)
    yield "fixed_adc_large", vector.check("m.theta", limits.WINDOW_ADC, every=40, start=200)

    vector = Vector(_spoiled(regression(40, 2)), "FixedMemoryLS", 2, 8).resume(20)
    yield "fixed_refusals_and_resume", vector.check("m.theta", limits.WINDOW, every=7).counters()


def _others() -> Iterator[Case]:
    x, y, _ = _spoiled(regression(60, 8))
    vector = Vector((x, y), "NLMS", 8, step=0.7).resume(30)
    yield "nlms_filter", vector.check("m.theta", limits.EXCITED, every=19).counters()

    random = RandomState(0)
    counts = np.round(np.linspace(20000, 32000, 30))
    celsius = single(25 + 30 * np.log(counts / 26000) + 0.05 * random.randn(30))
    vector = Vector((counts, celsius), "PolyFit", 3)
    vector.check("m.coefficients", limits.ADC_CENTRED, at=[14, 29])
    vector.check("m.predict(20500),m.predict(25000)", limits.EXCITED, at=[14, 29])
    yield "polyfit_calibration", vector

    x = single(2 * random.rand(40) - 1)
    rows = _spoiled(Rows(x, single(np.exp(x) + 0.01 * random.randn(40))))
    vector = Vector(rows, "PolyFit", 2, span=(-1, 1), forgetting=0.9).resume(20)
    vector.check("m.coefficients", limits.EXCITED, every=11, start=6)
    yield "polyfit_refusals_and_resume", vector.counters()


def _weighted(rows: Rows) -> tuple[Array, Array, Array]:
    """Weights from 0 to 5, neither of them first."""
    return *rows, np.resize([1.0, 3.0, 2.0, 5.0, 0.0, 1.0, 4.0, 2.0], len(rows.y))


def _spoiled(rows: Rows) -> tuple[Array, Array, Array]:
    """A NaN, an infinity and an overflow, in the regressors, the output and the weight."""
    x, y, weights = _weighted(rows)
    x[9], x[24] = np.nan, -np.inf
    y[10], y[17], y[25] = np.inf, np.nan, 2.0**60
    weights[31], weights[32] = np.inf, 2.0**110
    return x, y, weights


def _centred_counts() -> Rows:
    u, y = scenarios.adc_counts(ADC_ROWS)
    return lagged(Record(u - scenarios.ADC_LEVEL, y - scenarios.ADC_LEVEL))


def _stuck(before: int, quiet: int, after: int) -> tuple[Rows, str]:
    """One row over and over between two plants, and the expression that predicts that row."""
    first, second = regression(before, 3), regression(after, 3, seed=1)
    repeats = [1] * (before - 1) + [1 + quiet] + [1] * after
    x, y = (
        np.concatenate(part).repeat(repeats, axis=0) for part in zip(first, second, strict=True)
    )
    return Rows(x, y), f"m.predict({first.x[-1].astype(int).tolist()})"


def _condition(x: Array) -> float:
    return float(np.linalg.cond(x))
