"""`rls`, `fixed_memory` and `lms` against plain solutions of the same problems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import loopid
from loopid_dev.host_benchmark.accuracy import distance_from_qr
from loopid_dev.host_benchmark.records import adc_rows, regression_rows
from loopid_dev.host_benchmark.timing import peak_megabytes

PLANT_A, PLANT_B = [1.5, -0.7, 1.0, 0.5], [1.3, -0.6, 1.4, 0.3]


@pytest.mark.parametrize("seed", range(25))
def test_random_problems_match_lstsq(seed):
    random = np.random.default_rng(seed)
    n, m, rows = random.integers(1, 9), random.integers(1, 4), random.choice([40, 700, 9000])
    units = 10.0 ** random.integers(-30, 30, n)
    X, Y = random.normal(size=(rows, n)), random.normal(size=(rows, m))
    weights = random.uniform(0.1, 3, rows) * (np.arange(rows) % 7 != 3)
    forgetting = random.choice([0.5, 0.9, 0.999, 1.0])
    window = random.choice([2 * n + 3, 64, 300, 4097, 8500, 20_000])
    fading = loopid.rls(X * units, Y, forgetting, weights)
    sliding = loopid.fixed_memory(X * units, Y, window, weights)
    for t in [2 * n + 2, rows - 1, *random.integers(2 * n + 2, rows, 6)]:
        age = np.arange(t, -1, -1)
        for result, share in ((fading, forgetting**age), (sliding, age < window)):
            root = np.sqrt(weights[: t + 1] * share)[:, None]
            expected = np.linalg.lstsq(X[: t + 1] * root, Y[: t + 1] * root)[0]
            assert_allclose(result.theta[t] * units[:, None], expected, atol=1e-10)
            before = (X[t] * units) @ result.theta[t - 1]
            assert_allclose(result.error[t], Y[t] - before, atol=1e-10)


@pytest.mark.parametrize("window", [2, 3, 7, 64, 65, 130])
def test_every_window_with_small_batches(window, monkeypatch):
    monkeypatch.setattr("loopid.estimators.factors._FACTOR_VALUES", 1)
    X, y = regression_rows(400, 2)
    theta = loopid.fixed_memory(X, y, window).theta
    assert distance_from_qr(theta, X, y, range(1, 400), window=window) < 1e-11


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("window", [40, 53])
def test_many_parameters_and_a_record_that_ends_within_a_block(window):
    X, y = regression_rows(333, 40)
    theta = loopid.fixed_memory(X, y, window).theta
    assert distance_from_qr(theta, X, y, range(40, 333, 4), window=window) < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_raw_adc_counts(seed):
    X, y = adc_rows(6000, seed)
    times = range(50, len(y), 61)
    for forgetting in (0.999, 1.0):
        theta = loopid.rls(X, y, forgetting).theta
        assert distance_from_qr(theta, X, y, times, forgetting) < 1e-8
    theta = loopid.fixed_memory(X, y, 500).theta
    assert distance_from_qr(theta, X, y, times, window=500) < 1e-8


@pytest.mark.parametrize("row", [100, 123, 149])
def test_an_outlier_leaves_no_trace(row):
    X, y = regression_rows(400, 4)
    X[row], y[row] = 1e8, -1e8
    theta = loopid.fixed_memory(X, y, 50).theta
    assert np.isfinite(theta[3:]).all()
    assert distance_from_qr(theta, X, y, range(row + 50, 400), window=50) < 1e-13


@pytest.mark.parametrize("fit", [loopid.rls, lambda X, y: loopid.fixed_memory(X, y, 30)])
def test_nan_until_the_rows_determine_the_parameters(fit):
    X, y = regression_rows(40, 3)
    X[:10, 0], X[:20, 2] = 0.0, 0.3 * X[:20, 1]
    result = fit(X, y)
    assert_array_equal(result.determined, np.arange(40) >= 20)
    assert np.isnan(result.theta[:20]).all()
    assert np.isnan(result.error[:21]).all()
    assert distance_from_qr(result.theta, X, y, range(20, 30)) < 1e-10
    assert np.isnan(fit(np.full((9000, 2), [1, 0.7]), np.sin(np.arange(9000))).theta).all()


@pytest.mark.parametrize("p0", [1e-3, 100.0])
def test_p0_is_the_textbook_prior(p0):
    X, y = regression_rows(60, 3)
    result, theta, P = loopid.rls(X, y, 0.95, p0=p0), np.zeros(3), p0 * np.eye(3)
    for t, x in enumerate(X):
        gain, error = P @ x / (0.95 + x @ P @ x), y[t] - x @ theta
        theta, P = theta + gain * error, (P - np.outer(gain, x @ P)) / 0.95
        assert_allclose([*result.theta[t], result.error[t]], [*theta, error], atol=1e-10)


def quiet_spell(level, sensor_noise, quiet=80_000):
    """500 excited rows of plant A, a constant input, then 1,500 excited rows of plant B."""
    random = np.random.default_rng(0)
    u = random.choice([-1.0, 1.0], quiet + 2000)
    u[500:-1500] = level
    y = np.concatenate(
        [
            lfilter([0, *p[2:]], [1, -p[0], -p[1]], u)[part]
            for p, part in ((PLANT_A, slice(-1500)), (PLANT_B, slice(-1500, None)))
        ]
    )
    y += sensor_noise * random.normal(size=len(y))
    return np.column_stack([y[1:-1], y[:-2], u[1:-1], u[:-2]]), y[2:]


@pytest.mark.parametrize("level", [0.0, 0.7])
@pytest.mark.parametrize("sensor_noise", [0.0, 0.01])
@pytest.mark.parametrize(
    "fit", [lambda X, y: loopid.rls(X, y, 0.98), lambda X, y: loopid.fixed_memory(X, y, 150)]
)
def test_a_long_spell_without_excitation(fit, sensor_noise, level):
    X, y = quiet_spell(level, sensor_noise)
    result = fit(X, y)
    # Sensor noise pulls a towards 0, and b then takes up the whole static gain of 7.5.
    assert np.abs(result.theta[20:-1600]).max() < 2 * 7.5
    assert not result.determined[50_000:-1600].any()
    assert np.abs(result.error[5000:-1600]).max() < 6 * sensor_noise + 1e-9
    if not sensor_noise:
        assert_allclose(result.theta[-1600], PLANT_A, atol=1e-4)
    assert result.determined[-1400:].all()
    assert_allclose(result.theta[-1], PLANT_B, atol=0.01)


def test_a_long_window_with_a_column_that_falls_silent():
    X, y = regression_rows(16_000, 3)
    X[100:, 0] = 0.0
    theta = loopid.fixed_memory(X, y, 9000).theta
    assert (
        distance_from_qr(theta[:, 1:], X[:, 1:], y, range(9100, 16_000, 999), window=9000) < 1e-12
    )


def test_excited_parameters_are_followed_while_another_is_held():
    X, _ = regression_rows(3000, 2)
    X[100:, 1] = 0.0
    y = np.where(np.arange(3000) < 2000, 1.0, 5.0) * X[:, 0] + 2 * X[:, 1]
    for result in (loopid.rls(X, y, 0.6), loopid.fixed_memory(X, y, 20)):
        assert_allclose(result.theta[-1], [5, 2])
        assert not result.determined[-1]


def test_large_offsets_are_not_taken_for_lack_of_excitation():
    X, y = regression_rows(2000, 2)
    X[:, 0], X[:, 1] = 1.0, X[:, 1] + 8e6
    result = loopid.rls(X, y + 8e6, 0.99)
    assert result.determined[5:].all()
    assert distance_from_qr(result.theta, X, y + 8e6, range(100, 2000, 99), 0.99) < 1e-7


@pytest.mark.parametrize(("step", "normalized"), [(0.7, True), (0.02, False)])
def test_lms_is_the_plain_loop(step, normalized):
    X, y = regression_rows(2200, 5)
    X[7] = 0.0
    Y = np.column_stack([y, y[::-1]])
    result, theta, history, errors = loopid.lms(X, Y, step, normalized), np.zeros((5, 2)), [], []
    for x, target in zip(X, Y, strict=True):
        errors.append(target - x @ theta)
        theta = theta + step * np.outer(x, errors[-1]) / (x @ x + 1e-30 if normalized else 1)
        history.append(theta)
    assert_allclose(result.theta, history, atol=1e-12)
    assert_allclose(result.error, errors, atol=1e-12)


def test_lms_says_when_it_diverges():
    with pytest.raises(ValueError, match=r"step 1 is too large.* row \d+"):
        loopid.lms(*regression_rows(3000, 8), step=1.0, normalized=False)


def test_a_million_rows_fit_in_500_megabytes():
    X, y = regression_rows(1_000_000, 4)
    assert peak_megabytes(lambda: loopid.rls(X, y, 0.99)) < 150
    assert peak_megabytes(lambda: loopid.fixed_memory(X, y, 400_000)) < 150
    assert peak_megabytes(lambda: loopid.lms(X, y, 0.5)) < 150
