"""Term selection, and the polynomial model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import loopid
from loopid_dev.host_benchmark.accuracy import motor_error
from loopid_dev.host_benchmark.records import nonlinear_record
from support.public_data import public_data

TRUTH = {"y[t-1]": 0.5, "u[t-2]": 0.8, "u[t-1]*y[t-1]": 0.3, "y[t-2]^2": -0.05}


def coefficients(model):
    return dict(zip(model.terms, model.theta, strict=True))


@pytest.mark.parametrize("degree", [2, 3])
def test_a_noise_free_plant_is_found_exactly(degree):
    u, y = nonlinear_record(400, noise=0.0)
    model = loopid.narmax(u, y, 3, degree)
    assert coefficients(model) == pytest.approx(TRUTH, abs=1e-12)
    assert_allclose(model.error_reduction.sum(), 1)
    assert model.terms[0] == "u[t-2]"
    assert_allclose(model.simulate(u, y), y, atol=1e-12)
    assert str(model).startswith("y[t] = 0.8 u[t-2] + 0.5 y[t-1] + 0.3 u[t-1]*y[t-1] - 0.05")


@pytest.mark.parametrize(("c1", "noise_terms"), [(0.0, {}), (0.8, {"e[t-1]": 0.8})])
def test_the_true_terms_are_usually_found_in_noise(c1, noise_terms):
    truth, exact = TRUTH | noise_terms, 0
    for seed in range(20):
        u, y = nonlinear_record(2000, noise=0.1, c1=c1, seed=seed)
        model = loopid.narmax(u, y, 3, 2)
        assert (model.converged, model.forgetting) == (True, 1.0)
        if set(model.terms) == set(truth):
            exact += 1
            assert (np.abs(model.theta - [truth[t] for t in model.terms]) < 4 * model.stderr).all()
            assert_allclose(np.std(model.residuals(u, y)), 0.1, rtol=0.06)
    assert exact >= 15


def test_hundreds_of_candidates_on_coloured_noise():
    model = loopid.narmax(*nonlinear_record(4000, c1=0.6), lags=6, degree=3)
    found = coefficients(model)
    assert {term: found[term] for term in TRUTH} == pytest.approx(TRUTH, abs=0.02)
    assert found["e[t-1]"] == pytest.approx(0.6, abs=0.05)
    assert len(found) <= 7


@pytest.mark.parametrize("rows", [8, 12, 19, 45])
def test_short_records(rows):
    u = np.random.default_rng(0).normal(size=rows)
    model = loopid.narmax(u, 3 * np.roll(u, 1), 1, 1)
    assert coefficients(model) == pytest.approx({"u[t-1]": 3})


def test_the_number_of_terms_can_be_set():
    u, y = nonlinear_record(1000)
    assert set(loopid.narmax(u, y, 3, 2, n_terms=4).terms) == set(TRUTH)
    assert len(loopid.narmax(u, y, 3, 2, n_terms=7).terms) == 7
    assert len(loopid.narmax(u, y, 3, 2, max_terms=3, noise_lags=0).terms) <= 3


def test_several_inputs_delays_and_a_binary_input():
    random = np.random.default_rng(0)
    u = np.column_stack([random.choice([0, 5], 500), random.normal(size=500)])
    y = lfilter([1], [1, -0.5], 2 + u[:, 0] + np.roll(u[:, 1], 3) ** 2)
    model = loopid.narmax(u, y, (1, 2), 2, delay=(0, 2))
    assert coefficients(model) == pytest.approx({"1": 2, "y[t-1]": 0.5, "u1[t]": 1, "u2[t-3]^2": 1})


def test_no_input():
    y = [0.3]
    for _ in range(300):
        y.append(3.9 * y[-1] * (1 - y[-1]))
    model = loopid.narmax(None, y, 1, 3)
    assert coefficients(model) == pytest.approx({"y[t-1]": 3.9, "y[t-1]^2": -3.9})
    assert_allclose(model.predict(None, y), y)


def test_a_gap_of_zero_weights_is_left_out():
    u, y = nonlinear_record(3000, c1=0.7)
    y[1000:1010], weights = 1e6, np.ones(3000)
    weights[1000:1012] = 0
    model = loopid.narmax(u, y, 2, 2, weights=weights)
    assert coefficients(model) == pytest.approx(TRUTH | {"e[t-1]": 0.7}, abs=0.04)


def test_a_drifting_plant_is_described_as_it_ends():
    random = np.random.default_rng(0)
    u = random.normal(size=2000)
    y = np.linspace(1, 2, 2000) * np.roll(u, 1) ** 2 + 0.05 * random.normal(size=2000)
    model = loopid.narmax(u, y, (0, 1), 2)
    assert model.forgetting < 1
    assert "forgetting" in repr(model)
    assert coefficients(model)["u[t-1]^2"] > 1.8
    assert coefficients(loopid.narmax(u, y, (0, 1), 2, forgetting=1))["u[t-1]^2"] < 1.6


def test_raw_counts():
    u, y = nonlinear_record(2000, noise=0.01)
    u, y = np.round(30000 + 500 * u), np.round(30000 + 500 * y)
    assert loopid.narmax(u, y, 2, 2).fit_percent(u, y) > 97


def test_a_long_free_run_is_the_plain_loop():
    u, y = nonlinear_record(70_000, noise=0.0)
    model = loopid.NonlinearModel(list(TRUTH), list(TRUTH.values()))
    assert_allclose(model.simulate(u, np.zeros(len(u))), y, atol=1e-12)
    explosive = loopid.NonlinearModel(["y[t-1]^2", "u[t-1]"], [5, 5])
    assert explosive.fit_percent(u[:200], y[:200]) == -np.inf


def test_the_dc_motor_beats_the_published_figure():
    assert motor_error(public_data("plants/dcmotor_cc_dec500.csv")) <= 0.0568


def test_terms_whose_free_run_diverges_are_passed_over():
    u, y = np.loadtxt(public_data("plants/robot_arm.dat"))[:512].T
    assert loopid.narmax(u, y, lags=5, degree=2).fit_percent(u, y) > 0


def test_an_unstable_plant_under_feedback_keeps_its_true_terms():
    random = np.random.default_rng(0)
    u, y = random.normal(size=1000), 0.01 * random.normal(size=1000)
    for t in range(1, 1000):
        y[t] += 1.2 * y[t - 1] + u[t - 1]
        u[t] -= 0.7 * y[t]
    model = loopid.narmax(u, y, 2, 2)
    assert coefficients(model) == pytest.approx({"y[t-1]": 1.2, "u[t-1]": 1}, abs=0.01)


@pytest.mark.parametrize(
    "term", ["", "y[t]", "x[t-1]", "y[t+1]", "y[t-1]^99", "e[t-1]^2", "exit()", 1]
)
def test_bad_terms_are_refused(term):
    with pytest.raises(ValueError, match="term"):
        loopid.NonlinearModel([term], [1.0])
