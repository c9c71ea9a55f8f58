"""Batch least squares and polynomial fits."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import loopid
from loopid_dev.host_benchmark.accuracy import correct_digits, fit_nist
from loopid_dev.host_benchmark.records import regression_rows
from support.public_data import public_data

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{k}" for k in range(1, 6)]
fractions = np.frompyfunc(Fraction, 1, 1)


def exact_solution(X, y, weights):
    """The normal equations in rational arithmetic, where their conditioning does no harm."""
    rows = np.column_stack([X, fractions(y)])
    system = (rows.T * fractions(weights))[:-1] @ rows
    for i in range(len(system)):
        system[i] = system[i] / system[i, i]
        for k in set(range(len(system))) - {i}:
            system[k] = system[k] - system[k, i] * system[i]
    return system[:, -1].astype(float)


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(name):
    fit, _, certified = fit_nist(public_data(f"nist/{name}.dat"))
    assert correct_digits(fit.theta, certified[:, 0]) >= 13
    assert_allclose(fit.stderr, certified[:, 1], rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("seed", range(5))
def test_ill_conditioned_weighted_rows_give_the_exact_solution(seed):
    random = np.random.default_rng(seed)
    X = np.vander(random.uniform(3, 9, 40), 10) * 10.0 ** random.integers(-20, 20, 10)
    y, weights = random.normal(size=40), random.uniform(0, 1e5, 40)
    expected = exact_solution(fractions(X), y, weights)
    assert_allclose(loopid.least_squares(X, y, weights).theta, expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("low", "high", "degree"),
    [(404.26, 404.5, 2), (-9, -3, 10), (1.7e9, 1.7e9 + 60, 4), (0, 1e-9, 5)],
)
def test_polynomial_is_the_exact_solution(low, high, degree):
    x = np.linspace(low, high, 25)
    y = 1 - np.linspace(-1, 2, 25) ** 2 + 0.01 * np.random.default_rng(0).normal(size=25)
    powers = fractions(x)[:, None] ** np.arange(degree + 1, dtype=object)
    fit = loopid.polyfit(x, y, degree)
    assert_allclose(fit.coefficients, exact_solution(powers, y, np.ones(25)), rtol=1e-14)
    assert_allclose(fit(x), y - fit.residuals, atol=1e-12)
    assert np.abs(fit.residuals).max() < 0.03


def test_many_blocks_of_rows_and_several_outputs():
    X, y = regression_rows(20_000, 3)
    Y = np.column_stack([y, 1e9 * y[::-1]])
    fit = loopid.least_squares(X, Y)
    assert_allclose(fit.theta, np.linalg.lstsq(X, Y)[0], rtol=1e-10)
    assert_allclose(fit.residuals[:, 0], y - X @ fit.theta[:, 0], atol=1e-13)
    assert_allclose(fit.stderr[:, 0], loopid.least_squares(X, y).stderr, rtol=1e-12)


def test_zero_weight_leaves_a_row_out():
    X, y = regression_rows(30, 3)
    y[:5] = 1e9
    fit = loopid.least_squares(X, y, [0] * 5 + [7] * 25)
    rest = loopid.least_squares(X[5:], y[5:])
    assert_allclose([fit.theta, fit.stderr], [rest.theta, rest.stderr], rtol=1e-13)
    assert_allclose(fit.residuals[:5], 1e9, rtol=1e-7)


@pytest.mark.parametrize("scale", [2.0**-700, 2.0**700])
def test_extreme_units_change_nothing(scale):
    X, y = regression_rows(30, 3)
    fit, scaled = loopid.least_squares(X, y), loopid.least_squares(X * scale, y * scale)
    assert_allclose([scaled.theta, scaled.stderr], [fit.theta, fit.stderr], rtol=1e-13)


def test_no_spare_row_gives_no_standard_error():
    fit = loopid.least_squares([[1, 0], [1, 1]], [2, 5])
    assert_allclose(fit.theta, [2, 3])
    assert np.isnan(fit.stderr).all()


def test_dependent_columns_are_named():
    X, y = regression_rows(5000, 3)
    with pytest.raises(loopid.UndeterminedError, match=r"X\[:, 0\], X\[:, 2\], X\[:, 3\] are"):
        loopid.least_squares(np.column_stack([X, 0.1 * X[:, 0] - X[:, 2]]), y)
    with pytest.raises(loopid.UndeterminedError, match="2 distinct values"):
        loopid.polyfit([1, 1, 2, 2], [1, 2, 3, 4], 2)


def test_polynomial_of_several_outputs_evaluates_on_any_shape():
    x = np.arange(6)
    fit = loopid.polyfit(x, np.column_stack([x**2, 3 - x]), 2, weights=x + 1)
    assert_allclose(fit(10), [100, -7])
    assert fit(np.ones((4, 5))).shape == (4, 5, 2)
    assert_array_equal(loopid.polyfit([5], [2], 0)([1, 9]), [2, 2])


def test_ridge_is_the_textbook_estimate_and_tames_degree_nine():
    x, grid = np.linspace(0, 1, 10), np.linspace(0, 1, 200)
    y = np.sin(2 * np.pi * x) + 0.3 * np.random.default_rng(1).normal(size=10)
    fit, V = loopid.polyfit(x, y, 9, ridge=1e-3), np.vander(x, increasing=True)
    operator = np.linalg.solve(V.T @ V + 1e-3 * np.diag([0] + [1] * 9), V.T)
    assert_allclose(fit.theta, operator @ y, rtol=1e-8)
    variance = fit.residuals @ fit.residuals / np.sum((np.eye(10) - V @ operator) ** 2)
    assert_allclose(fit.stderr, np.sqrt(variance * np.diag(operator @ operator.T)), rtol=1e-6)
    truth = np.sin(2 * np.pi * grid)
    assert (
        np.abs(fit(grid) - truth).max() < 0.5 * np.abs(loopid.polyfit(x, y, 9)(grid) - truth).max()
    )
