"""Calibration in float32, on the points that people really take."""

import numpy as np
import pytest
from numpy.polynomial import Polynomial

from loopid_tools.single_precision import single_precision
from uloopid import PolyFit

RANDOM = np.random.default_rng(0)
POINTS = {
    "a sweep in counts": np.linspace(0, 65535, 400).round(),
    "dwelling at each level": np.repeat([30000, 5000, 60000, 45000, 15000, 20, 52000], 60)
    + RANDOM.integers(-2, 3, 420),
    "microvolts": RANDOM.uniform(0, 3e-6, 200),
    "a narrow band": np.linspace(404.26, 404.5, 25),
}


@pytest.mark.parametrize("degree", [0, 1, 3, 5])
@pytest.mark.parametrize("x", POINTS.values(), ids=POINTS)
def test_it_predicts_as_least_squares_does(x, degree):
    x = np.float32(x).astype(float)
    y = np.exp((x - x.min()) / np.ptp(x)) + 0.01 * np.random.default_rng(1).normal(size=len(x))
    with single_precision():
        fit = PolyFit(degree)
        assert all(fit.update(*point) for point in zip(x, y, strict=True))
    assert [fit.predict(v) for v in x] == pytest.approx(Polynomial.fit(x, y, degree)(x), abs=1e-4)


@pytest.mark.parametrize("span", [None, (0, 10)])
def test_coefficients_run_from_the_lowest_power_with_their_errors(span):
    x, noise, w = np.random.default_rng(2).uniform(1, 9, (3, 50))
    y = 1 + 2 * x - 0.3 * x**2 + 0.01 * noise
    fit = PolyFit(2, span)
    for point in zip(x, y, w, strict=True):
        fit.update(*point)
    exact, covariance = np.polyfit(x, y, 2, w=np.sqrt(w), cov=True)
    assert fit.coefficients == pytest.approx(exact[::-1])
    assert fit.stderr == pytest.approx(np.sqrt(np.diag(covariance))[::-1])


def test_forgetting_follows_a_drifting_sensor():
    fit = PolyFit(1, memory=10)
    for t in range(400):
        fit.update(t % 7, (t % 7) * (2 if t < 200 else 3))
    assert fit.coefficients == pytest.approx([0, 3], abs=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e20])
def test_a_bad_point_is_refused(bad):
    fit = PolyFit(1)
    for x in (1, 2, 3):
        assert not fit.update(bad, 1) and not fit.update(1e9, bad)
        fit.update(x, 2 * x)
    assert fit.coefficients == pytest.approx([0, 2], abs=1e-12)
    assert (fit.count, fit.rejected) == (3, 6)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: PolyFit(-1), "degree"),
        (lambda: PolyFit(2, (3, 3)), "span"),
        (lambda: PolyFit(2).update(1, 1, -1), "weight"),
    ],
)
def test_a_mistake_names_its_argument(call, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        call()
