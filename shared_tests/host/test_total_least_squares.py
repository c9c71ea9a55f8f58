"""Total least squares."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import loopid
from loopid_dev.host_benchmark.records import regression_rows
from loopid_dev.host_benchmark.timing import peak_megabytes

THETA, NOISE = np.array([2.0, 50.0, -0.03]), np.array([0.5, 0.0, 40.0, 0.2])


def noisy_rows(rows, seed):
    """Column 1 is an intercept, and the others have very different units."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3)) * [1, 0, 100] + [2, 1, 0]
    noisy = np.column_stack([X, X @ THETA]) + NOISE * random.normal(size=(rows, 4))
    return noisy[:, :3], noisy[:, 3]


def test_several_outputs_match_the_svd_formula():
    X, y = regression_rows(200, 3)
    Y = np.column_stack([y, X[:, 0] + 0.2 * np.sin(np.arange(200))])
    V = np.linalg.svd(np.column_stack([X, Y]))[2].T
    assert_allclose(loopid.total_least_squares(X, Y).theta, -V[:3, 3:] @ np.linalg.inv(V[3:, 3:]))


def test_it_removes_the_bias_of_least_squares():
    X, y = noisy_rows(50_000, 0)
    assert_allclose(loopid.total_least_squares(X, y, noise=NOISE).theta, THETA, rtol=0.02)
    assert loopid.least_squares(X, y).theta[0] < 1.7


def test_standard_errors_match_the_scatter():
    fits = [loopid.total_least_squares(*noisy_rows(500, seed), noise=NOISE) for seed in range(400)]
    scatter = np.std([fit.theta for fit in fits], axis=0)
    assert_allclose(np.mean([fit.stderr for fit in fits], axis=0), scatter, rtol=0.12)


def test_an_intercept_is_exact_by_default_which_is_centring():
    X, y = noisy_rows(100, 1)
    slopes = loopid.total_least_squares((X - X.mean(axis=0))[:, ::2], y - y.mean()).theta
    assert_allclose(loopid.total_least_squares(X, y).theta[::2], slopes)
    assert_allclose(loopid.total_least_squares(X, y, exact=[1]).theta[::2], slopes)
    assert not np.allclose(loopid.total_least_squares(X, y, exact=[]).theta[::2], slopes)


def test_all_columns_exact_is_least_squares():
    X, y = regression_rows(50, 3)
    total, plain = loopid.total_least_squares(X, y, exact=range(3)), loopid.least_squares(X, y)
    assert_allclose([total.theta, total.stderr], [plain.theta, plain.stderr])


@pytest.mark.parametrize("index", range(3))
def test_a_column_that_dwarfs_its_noise_is_as_good_as_exact(index):
    X, y = regression_rows(200, 3)
    units = np.where(np.arange(3) == index, 1e20, 1.0)
    exact = loopid.total_least_squares(X, y, exact=[index])
    assert_allclose(loopid.total_least_squares(X * units, y).theta * units, exact.theta)


def test_an_output_that_dwarfs_its_noise():
    X, y = regression_rows(200, 3)
    fit, nearly = (loopid.total_least_squares(X, y * scale) for scale in (1e15, 1e5))
    assert_allclose(
        [fit.theta / 1e15, fit.stderr / 1e15], [nearly.theta / 1e5, nearly.stderr / 1e5]
    )


def test_a_weight_of_two_is_a_repeated_row():
    X, y = regression_rows(20, 2)
    weights = np.arange(20) % 3
    repeated = loopid.total_least_squares(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(loopid.total_least_squares(X, y, weights).theta, repeated.theta)


@pytest.mark.parametrize("height", [1, 2], ids=["every line is as good", "the line is vertical"])
def test_no_solution_is_reported(height):
    with pytest.raises(loopid.UndeterminedError, match="no unique solution"):
        loopid.total_least_squares([1, -1, 0, 0], [0, 0, height, -height])


def test_memory_is_linear_in_the_rows():
    X, y = regression_rows(100_000, 4)
    assert peak_megabytes(lambda: loopid.total_least_squares(X, y)) < 2 * X.nbytes / 1e6


def test_arx_with_noise_on_both_signals():
    random = np.random.default_rng(0)
    u = random.normal(size=30_000)
    y = lfilter([0, 1, 0.5], [1, -1.5, 0.7], u) + 10 + random.normal(size=len(u))
    truth = [-1.5, 0.7, 1, 0.5, 2]
    for measured, noise in ((u, None), (u + 0.3 * random.normal(size=len(u)), (0.3, 1))):
        model = loopid.arx(measured, y, 2, 2, method="tls", noise=noise)
        assert_allclose([*model.a, *model.b, model.offset], truth, atol=0.05)
    assert loopid.arx(u, y, 2, 2).a[0] > -1.2


@pytest.mark.parametrize("a", [[1, -1.85, 0.855], [1, 1.5, 0.7]])
def test_arx_standard_errors_allow_for_the_noise_that_lagged_rows_share(a):
    models = []
    for seed in range(200):
        u, on_u, on_y = np.random.default_rng(seed).normal(size=(3, 1500))
        y = lfilter([0, 1, 0.5], a, u) + 10 + 0.3 * on_y
        models.append(loopid.arx(u + 0.05 * on_u, y, 2, 2, method="tls", noise=(0.05, 0.3)))
    scatter = np.std([np.r_[m.a, m.b, m.offset] for m in models], axis=0)
    assert_allclose(np.mean([np.hstack(m.stderr) for m in models], axis=0), scatter, rtol=0.2)
