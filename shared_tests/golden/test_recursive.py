"""The host's row-by-row models, against numpy.linalg.lstsq on each prefix and window."""

import doctest

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import loopid
from loopid import recursive_armax, recursive_arx, recursive_narx
from loopid.recursive import models
from loopid_dev.golden import scenarios
from loopid_dev.golden.scenarios import PLANT_A, PLANT_B

MEMORIES = [{"forgetting": 1.0}, {"forgetting": 0.97}, {"window": 40}, {"window": 41}]
TERMS = ["u[t-1]", "y[t-1]", "1", "y[t-1]^2", "u[t-2]*y[t-1]"]


def solve(X, y, forgetting=1.0, window=None):
    first = -(window or len(X))
    root = np.sqrt(forgetting) ** np.arange(len(X))[::-1]
    return np.linalg.lstsq((np.transpose(X) * root).T[first:], (np.transpose(y) * root).T[first:])[
        0
    ]


def check_against_lstsq(run, row, y, times, memory, tick=lambda t: t, feedback=None):
    """`row(t)` gives the regressors in the order of theta. `feedback` takes the residuals."""
    X, compared = [], 0
    for k, t in enumerate(times):
        X.append(row(t))
        theta = solve(X, y[times[: k + 1]], **memory)
        if feedback is not None and k >= 5 * len(theta):
            feedback[t] = y[t] - X[-1] @ theta
        if run.ready[tick(t)] and not run.holding[tick(t)]:
            assert_allclose(run.theta[tick(t)], theta, rtol=0, atol=1e-9 * np.abs(theta).max())
            compared += 1
    assert compared > len(times) / 4


@pytest.mark.parametrize("memory", MEMORIES)
def test_arx_on_each_prefix_and_window(memory):
    u, y = scenarios.excited(150)
    run = recursive_arx(u, y, 2, 2, **memory)
    check_against_lstsq(
        run, lambda t: [-y[t - 1], -y[t - 2], u[t - 1], u[t - 2], 1], y, np.arange(2, 150), memory
    )
    assert_array_equal(run.theta, np.column_stack([run.a, run.b, run.offset]))
    assert run.c.shape == (150, 0)


def test_no_past_outputs_no_delay_and_no_offset():
    u, noise = scenarios.signs(np.random.RandomState(1), 99), np.random.RandomState(2).randn(99)
    y = 2 * u - np.roll(u, 1) + 0.01 * noise
    run = recursive_arx(u, y, 0, 2, delay=0, offset=False, memory=50)
    check_against_lstsq(run, lambda t: [u[t], u[t - 1]], y, np.arange(1, 99), {"forgetting": 0.98})
    assert not run.offset.any()


@pytest.mark.parametrize("memory", MEMORIES[1:3])
def test_several_inputs_and_outputs(memory):
    u, y = scenarios.coupled(150)
    run = recursive_arx(u, y, 1, 1, delay=(1, 2), **memory)
    check_against_lstsq(
        run, lambda t: [*-y[t - 1], u[t - 1, 0], u[t - 2, 1], 1], y, np.arange(2, 150), memory
    )
    assert_allclose(run.a[-1], [[[-0.7, 0.2], [-0.1, -0.5]]], atol=0.03)
    assert_allclose(run.b[-1], [[[1.0, 0.4], [-0.3, 0.8]]], atol=0.03)
    assert_allclose(run.offset[-1], [0.5, -1.0], atol=0.1)


@pytest.mark.parametrize("memory", [{"forgetting": 0.99}, {"window": 90}])
def test_armax_is_extended_least_squares(memory):
    (u, y), e = scenarios.excited(250, c=(0.5,)), np.zeros(250)
    run = recursive_armax(u, y, 2, 2, 1, **memory)

    def row(t):
        return [-y[t - 1], -y[t - 2], u[t - 1], u[t - 2], e[t - 1], 1]

    check_against_lstsq(run, row, y, np.arange(2, 250), memory, feedback=e)


def test_armax_with_two_outputs():
    (u, y), e = scenarios.coupled(200, c=0.4), np.zeros((200, 2))
    run = recursive_armax(u, y, 1, 1, 1, delay=(1, 2), forgetting=1.0)

    def row(t):
        return [*-y[t - 1], u[t - 1, 0], u[t - 2, 1], *e[t - 1], 1]

    check_against_lstsq(run, row, y, np.arange(2, 200), {}, feedback=e)
    assert_allclose(run.c[-1], [0.4 * np.eye(2)], atol=0.2)


def test_an_unstable_noise_polynomial_is_never_shown():
    run = recursive_armax(*scenarios.excited(600, c=(-0.99,)), 2, 2, 1, memory=25)
    assert np.abs(run.c).max() < 1
    kept = (np.diff(run.c[:, 0]) == 0) & (np.diff(run.a[:, 0]) != 0)
    assert kept[run.ready[1:]].any()


@pytest.mark.parametrize("memory", [{"forgetting": 0.99}, {"window": 90}])
def test_narx_with_noise_terms(memory):
    (u, y), e = scenarios.nonlinear(250, c=0.5, noise=0.02), np.zeros(250)
    run = recursive_narx(u, y, [*TERMS, "e[t-1]", "e[t-1]*u[t-1]"], **memory)

    def row(t):
        plain = [u[t - 1], y[t - 1], 1, y[t - 1] ** 2, u[t - 2] * y[t - 1]]
        return [*plain, e[t - 1], e[t - 1] * u[t - 1]]

    check_against_lstsq(run, row, y, np.arange(2, 250), memory, feedback=e)


def test_refused_ticks_enter_no_row():
    u, y = scenarios.excited(200)
    y[[0, 70]], u[[71, 120]] = (np.nan, 1e15), (np.inf, np.nan)
    run = recursive_arx(u, y, 2, 2, forgetting=0.98)
    assert_array_equal(np.flatnonzero(~run.accepted), [0, 70, 71, 120])
    times = np.array([t for t in range(2, 200) if run.accepted[t - 2 : t + 1].all()])
    assert_array_equal(np.flatnonzero(np.isfinite(run.error)), times)
    assert_array_equal(run.theta[69], run.theta[73])
    check_against_lstsq(
        run, lambda t: [-y[t - 1], -y[t - 2], u[t - 1], u[t - 2], 1], y, times, {"forgetting": 0.98}
    )


def test_decimation_and_prefilter():
    ticks = np.column_stack(scenarios.excited(600))
    run = recursive_arx(*ticks.T, 2, 2, forgetting=1.0, decimate=3, prefilter=2.0)
    for _ in range(2):
        for t in range(1, 600):
            ticks[t] = ticks[t - 1] + (ticks[t] - ticks[t - 1]) / 3
    u, y = ticks[:, 0].reshape(-1, 3).mean(axis=1), ticks[::3, 1]

    def row(t):
        return [-y[t - 1], -y[t - 2], u[t - 1], u[t - 2], 1]

    check_against_lstsq(run, row, y, np.arange(2 + 4, 200), {}, tick=lambda t: 3 * t + 2)


def test_decimation_takes_the_bias_from_an_oversampled_plant():
    record = scenarios.adc_counts(20_000)
    assert recursive_arx(*record, 2, 2, forgetting=0.999).a[-1, 0] > -1.7
    run = recursive_arx(*record, 2, 2, decimate=20)
    model = loopid.LinearModel(run.a[-1], run.b[-1])
    assert model.gain == pytest.approx(1, rel=0.05)
    assert -20 / np.log(abs(model.poles[0])) == pytest.approx(199.5, rel=0.05)


def test_the_error_is_that_of_the_model_published_before():
    u, y = scenarios.quiet_spell("constant", 300, before=100, after=0)
    run, t = recursive_arx(u, y, 2, 2, forgetting=0.97), np.arange(2, 400)
    X = np.column_stack([-y[t - 1], -y[t - 2], u[t - 1], u[t - 2], t**0])
    assert run.holding[-1]
    assert_allclose(run.error[t], y[t] - (X * run.theta[t - 1]).sum(axis=1), atol=1e-9)


@pytest.mark.parametrize("memory", [{"forgetting": 0.99}, {"window": 150}])
@pytest.mark.parametrize("spell", scenarios.SPELLS)
def test_a_quiet_spell_keeps_the_model_and_a_new_plant_is_followed(spell, memory):
    run = recursive_arx(*scenarios.quiet_spell(spell, 2000, after=600), 2, 2, **memory)
    estimates = np.hstack([run.a, run.b])
    drift = np.linalg.norm(estimates[500:2500] - estimates[499], axis=1)
    assert drift.max() < 0.03 * np.linalg.norm(np.hstack(PLANT_A))
    assert run.holding[2499]
    assert not run.holding[-1]
    assert np.linalg.norm(estimates[-1] - np.hstack(PLANT_B)) < 0.02 * np.linalg.norm(PLANT_B)


@pytest.mark.parametrize("level", [0.0, 3.0])
def test_an_input_that_never_moves_is_never_ready(level):
    u, y = scenarios.coupled(300)
    u[:, 1] = level
    run = recursive_arx(u, y, 1, 1)
    assert not run.ready.any()
    assert not run.determined.any()


@pytest.mark.parametrize("y", [[1.0], [1.0, 2.0], [np.nan] * 5])
def test_a_record_with_no_usable_row_gives_zeros(y):
    run = recursive_armax(np.ones(len(y)), y, 2, 2, 1)
    assert run.theta.shape == (len(y), 6)
    assert not run.theta.any()
    assert not run.ready.any()


def test_lists_integers_and_pandas_agree_and_stay_untouched():
    u, y = scenarios.adc_counts(400)
    expected = recursive_arx(u, y, 2, 2).theta
    assert_array_equal((u, y), scenarios.adc_counts(400))
    for form in (list, np.int16, pd.Series):
        assert_array_equal(recursive_arx(form(u), form(y), 2, 2).theta, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"u": np.ones(9)}, "u has 9 rows but y has 50"),
        ({"u": [], "y": []}, "no rows"),
        ({"y": ["one"] * 50}, "y must be real numbers"),
        ({"na": -1}, "na must"),
        ({"nb": 0}, "nb must"),
        ({"na": 10**9}, "the limit is"),
        ({"delay": (1, 2)}, "delay has 2 values"),
        ({"forgetting": 1.1}, "forgetting must"),
        ({"memory": 1}, "memory must"),
        ({"window": 10}, "window must"),
        ({"decimate": 0}, "decimate must"),
        ({"prefilter": -1}, "prefilter must"),
        ({"prefilter": np.nan}, "prefilter must"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        recursive_arx(**{**scenarios.excited(50)._asdict(), "na": 2, "nb": 2, **change})


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("u[t-1]", "not the one string"),
        (["1", "y[t-1]"], "must include an input"),
        (["u[t-1]^2", "u[t-1]*u[t-1]"], "twice"),
        (["u2[t-1]"], "u has only 1"),
        (["u[t]", "y[t]"], "needs a lag"),
    ],
)
def test_bad_terms_are_named(terms, message):
    with pytest.raises(ValueError, match=message):
        recursive_narx(*scenarios.excited(50), terms)


def test_the_example_runs():
    assert doctest.testmod(models) == (0, 4)
