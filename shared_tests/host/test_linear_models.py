"""`arx`, `armax` and the model that they return."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import loopid
from loopid_dev.host_benchmark.records import linear_record
from support.public_data import public_data

A = np.array([[[-0.9, 0.2], [-0.1, -0.7]], [[0.2, 0.0], [0.05, 0.1]]])
B = np.array([[[1.0, 0.4], [-0.5, 0.8]], [[0.3, 0.0], [0.2, -0.4]]])
C = np.array([[[0.7, 0.2], [-0.1, 0.6]]])
OFFSET, DELAYS = np.array([3.0, -1.0]), (1, 3)


def coupled_record(rows, noise):
    """u, y and e of a 2x2 plant, from its equation written out."""
    random = np.random.default_rng(0)
    u, e = random.normal(size=(rows, 2)), noise * random.normal(size=(rows, 2))
    y, e[:4] = np.zeros((rows, 2)), 0.0
    for t in range(4, rows):
        y[t] = OFFSET + e[t] + C[0] @ e[t - 1]
        for k in range(2):
            y[t] += B[k] @ [u[t - DELAYS[0] - k, 0], u[t - DELAYS[1] - k, 1]] - A[k] @ y[t - 1 - k]
    return u, y, e


def test_armax_recovers_a_coupled_plant_where_arx_is_biased():
    u, y, _ = coupled_record(20_000, noise=1.0)
    model = loopid.armax(u, y, 2, 2, 1, delay=DELAYS)
    assert model.converged
    for found, error, truth in zip(
        (model.a, model.b, model.c, model.offset), model.stderr, (A, B, C, OFFSET), strict=True
    ):
        assert (np.abs(found - truth) < 4 * error).all()
        assert error.max() < 0.02 * np.abs(truth).max()
    assert_allclose(model.noise_std, 1, rtol=0.02)
    assert model.whiteness(u, y).white
    biased = loopid.arx(u, y, 2, 2, delay=DELAYS)
    assert np.abs(biased.a - A).max() > 0.2
    assert not biased.whiteness(u, y).white


def test_prediction_and_simulation_of_a_coupled_plant():
    model = loopid.LinearModel(A, B, C, OFFSET, DELAYS)
    u, y, e = coupled_record(6000, noise=1.0)
    assert_allclose(model.predict(u, y), y - e, atol=1e-11)
    assert_allclose(model.simulate(u, y), coupled_record(6000, noise=0.0)[1], atol=1e-11)
    step = model.simulate(np.tile([1.0, 0.0], (300, 1)), np.zeros((300, 2)))
    rest = model.simulate(np.zeros((300, 2)), np.zeros((300, 2)))
    assert_allclose(model.gain[:, 0], (step - rest)[-1])
    system = model.to_control(0.5)
    response = np.array([system(z) for z in (2.0, 0.5j)])
    for z, found in zip((2.0, 0.5j), response, strict=True):
        numerator = (B[0] + B[1] / z) * z ** -np.array(DELAYS, dtype=float)
        assert_allclose(found, np.linalg.solve(np.eye(2) + A[0] / z + A[1] / z**2, numerator))
    for pole in model.poles:
        assert abs(np.linalg.det(np.eye(2) * pole**2 + A[0] * pole + A[1])) < 1e-12


@pytest.mark.parametrize(
    ("a", "b", "delay"), [([-0.8], [1, 2, 3], 1), ([-1.5, 0.7], [2], 2), ([], [3, 2, 1], 0)]
)
@pytest.mark.parametrize("nc", [0, 2])
def test_impulse_response_through_python_control(a, b, delay, nc):
    import control

    u = np.random.default_rng(0).normal(size=200)
    plant = [0] * delay + b, [1, *a]
    y = lfilter(*plant, u) + 5
    model = loopid.armax(u, y, len(a), len(b), nc, delay)
    assert model.converged
    assert_array_equal(model.c, np.zeros(nc))
    impulse = np.eye(30)[0]
    response = control.forced_response(model.to_control(0.1), U=impulse)
    assert_allclose(response.outputs, lfilter(*plant, impulse), atol=1e-10)
    assert_allclose(response.time[1], 0.1)
    assert_allclose(model.simulate(u, y), y, atol=1e-10)
    assert_allclose(model.gain, sum(b) / (1 + sum(a)))
    assert_allclose(np.sort_complex(model.poles), np.sort_complex(np.roots([1, *a])))


def test_simulation_reads_only_the_first_samples_of_y():
    u, y = linear_record(300)
    model = loopid.arx(u, y, 2, 2, delay=3)
    assert model.max_lag == 4
    assert_array_equal(model.simulate(u, y), model.simulate(u, np.r_[y[:4], np.zeros(296)]))
    assert_array_equal(model.predict(u, y)[:4], y[:4])
    assert_allclose(model.residuals(u, y), (y - model.predict(u, y))[4:], atol=1e-12)
    assert model.fit_percent(u, y) == loopid.fit_percent(y[4:], model.simulate(u, y)[4:])
    assert model.fit_percent(u, y) < model.fit_percent(u, y, free_run=False)


def test_an_unstable_model_scores_minus_infinity():
    model = loopid.LinearModel([-3.0], [1.0])
    assert not model.stable
    assert model.fit_percent(*linear_record(2000)) == -np.inf
    assert loopid.LinearModel([-1.0], [-2.0]).gain == -np.inf


def test_the_dryer():
    data = np.loadtxt(public_data("plants/dryer.dat"))[:300]
    model = loopid.arx(*(data - data.mean(axis=0)).T, 2, 2, delay=3, offset=False)
    assert_allclose([model.a, model.b], [[-1.27374, 0.39355], [0.06662, 0.04448]], atol=5e-6)


@pytest.mark.parametrize("c", [(0.6, 0.3), (-1.5, 0.7), (1.5, 0.75), (-0.98, 0.0), (-2.5, 1.0)])
def test_hard_noise_polynomials_converge_and_stay_stable(c):
    u, y = linear_record(5000, c)
    model = loopid.armax(u, y, 2, 2, 2)
    assert model.converged
    assert_allclose([*model.a, *model.b], [-1.5, 0.7, 1, 0.5], atol=0.06)
    assert_allclose(model.offset, 3, rtol=0.05)
    mirrored = [root if abs(root) < 1 else 1 / root for root in np.roots([1, *c])]
    assert_allclose(model.c, np.poly(mirrored)[1:], atol=0.08)


def test_another_plain_pass_would_change_nothing():
    u, y = linear_record(1000, (0.6,))
    model = loopid.armax(u, y, 2, 1, 1)
    past_errors = np.r_[0, model.residuals(u, y)[:-1]]
    X = np.column_stack([-y[1:-1], -y[:-2], u[1:-1], past_errors, np.ones(998)])
    expected = [*model.a, *model.b, *model.c, model.offset]
    assert_allclose(np.linalg.lstsq(X, y[2:])[0], expected, rtol=1e-6)


def test_running_out_of_passes_is_reported():
    model = loopid.armax(*linear_record(1000, (0.6, 0.3)), 2, 2, 2, max_iterations=1)
    assert (model.converged, model.iterations) == (False, 1)
    assert "not converged" in repr(model)


def test_armax_standard_errors_match_the_scatter():
    models = [loopid.armax(*linear_record(1000, (-0.8,), seed), 2, 2, 1) for seed in range(200)]
    scatter = np.std([np.r_[m.a, m.b, m.c, m.offset] for m in models], axis=0)
    assert_allclose(np.mean([np.hstack(m.stderr) for m in models], axis=0), scatter, rtol=0.2)


def test_no_input():
    e = np.random.default_rng(0).normal(size=20_000)
    y = lfilter([1, 0.5], [1, -0.8], e) + 10
    model = loopid.armax(None, y, 1, 0, 1)
    assert_allclose([*model.a, *model.c, model.offset], [-0.8, 0.5, 2], rtol=0.03)
    assert_allclose(model.predict(None, y)[100:], (y - e)[100:], atol=0.1)
    assert_allclose(model.to_control(1)(2.0), (2 + 0.5) / (2 - 0.8), rtol=0.03)
    assert repr(model).startswith("ARMA(na=1, nc=1)")
    assert_allclose(loopid.arx(None, lfilter([1], [1, -0.8], e), 1).a, [-0.8], atol=0.02)
    pure = loopid.armax(None, lfilter([1, 0.5], [1], e), 0, 0, 1, offset=False)
    assert_allclose(pure.c, [0.5], atol=0.02)


@pytest.mark.parametrize(
    "fit",
    [
        lambda u, y, w: loopid.arx(u, y, 2, 2, weights=w),
        lambda u, y, w: loopid.arx(u, y, 2, 2, weights=w, method="tls"),
        lambda u, y, w: loopid.armax(u, y, 2, 2, 2, weights=w),
    ],
)
def test_nothing_crosses_a_gap_of_zero_weights(fit):
    first, second = np.array(linear_record(400, (0.8,), 1)), np.array(linear_record(400, (0.8,), 2))
    gap, weights = np.full((2, 10), 1e6), np.repeat([2.0, 0.0, 2.0], [400, 12, 398])
    one = fit(*np.hstack([first, gap, second]), weights)
    other = fit(*np.hstack([second, -gap, first]), weights / 7)
    assert_allclose(np.r_[one.a, one.b, one.c], np.r_[other.a, other.b, other.c], rtol=1e-6)
    assert_allclose(np.hstack(one.stderr), np.hstack(other.stderr), rtol=1e-5)
    assert 0.45 < one.noise_std < 0.75


@pytest.mark.parametrize("method", ["arx", "armax"])
def test_data_that_determine_nothing_are_refused(method):
    def fit(u, y, *orders):
        return getattr(loopid, method)(u, y, *orders, *([1] if method == "armax" else []))

    u, y = linear_record(500)
    with pytest.raises(loopid.UndeterminedError, match="u is constant"):
        fit(np.full(500, 0.7), y, 2, 1)
    with pytest.raises(loopid.UndeterminedError, match=r"u\[t-1\].*richer input"):
        fit(np.sin(0.3 * np.arange(500)), y, 2, 3)
    with pytest.raises(loopid.UndeterminedError, match="y is constant"):
        fit(u, np.full(500, 4.0), 2, 2)
    with pytest.raises(loopid.UndeterminedError, match="lower orders"):
        fit(u, lfilter([0, 1], [1, -0.5], u), 2, 2)
    barely = fit(0.7 + 1e-6 * u[::-1], y, 2, 1)
    assert barely.stderr.b[0] > 1e3


def test_the_equation_reads_as_written():
    model = loopid.LinearModel([1.5, -0.7], [2.0], [0.25], offset=-3, delay=0)
    assert repr(model) == (
        "ARMAX(na=2, nb=1, delay=0, nc=1)\n"
        "y[t] = -1.5 y[t-1] + 0.7 y[t-2] + 2 u[t] + 0.25 e[t-1] - 3 + e[t]"
    )
    second = str(loopid.LinearModel(A, B, C, OFFSET, DELAYS)).splitlines()[1]
    assert second.startswith("y2[t] = 0.1 y1[t-1] - 0.05 y1[t-2] + 0.7 y2[t-1]")
    assert "+ 0.8 u2[t-3] - 0.4 u2[t-4]" in second
    assert "+/-" in loopid.arx(*linear_record(100), 2, 2).equation(stderr=True)
