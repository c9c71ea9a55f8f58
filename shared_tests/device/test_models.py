"""ARX, ARMAX and NARX as a user meets them."""

import numpy as np
import pytest
from scipy.signal import lfilter

import loopid
from loopid_dev.golden import scenarios
from loopid_tools.single_precision import single_precision
from support.long_run import long_run
from uloopid import ARMAX, ARX, NARX
from uloopid.models.poles import Poles, decays, expand

each_estimator = pytest.mark.parametrize("setting", [{}, {"window": 150}], ids=["rls", "window"])


def fed(model, record):
    for u, y in zip(*record, strict=True):
        assert model.update(u, y) is True
    return model


@each_estimator
@pytest.mark.parametrize(
    ("a", "b", "delay"),
    [([-0.5], [1, 2, 3], 1), ([-1.5, 0.7], [2], 2), ([], [1, -2, 0.5], 0), ([-0.9], [0.1], 30)],
)
def test_a_noise_free_plant_comes_out_and_predicts(setting, a, b, delay):
    u = np.random.default_rng(0).normal(size=200)
    y = lfilter([0] * delay + b, [1, *a], u) + 10
    model = fed(ARX(len(a), len(b), delay, **setting), (u[:-1], y[:-1]))
    assert model.ready and not model.holding
    assert model.a + model.b == pytest.approx(a + b)
    assert model.offset == pytest.approx(10 * (1 + sum(a)))
    assert model.gain == pytest.approx(sum(b) / (1 + sum(a)))
    assert (model.predict() if delay else model.predict(u[-1])) == pytest.approx(y[-1])


def test_error_is_y_less_the_prediction_and_predicting_changes_nothing():
    record = scenarios.quiet_spell("constant", 300, before=150, after=50)
    model = fed(ARMAX(2, 2, 1, forgetting=0.98), [signal[:10] for signal in record])
    for u, y in list(zip(*record, strict=True))[10:]:
        prediction = model.predict()
        model.update(u, y)
        assert model.error == pytest.approx(y - prediction, abs=1e-9)
    assert model.theta == fed(ARMAX(2, 2, 1, forgetting=0.98), record).theta


@each_estimator
@pytest.mark.parametrize("bad", [None, np.nan, np.inf, 1e20])
def test_a_bad_sample_does_not_linger_in_the_lags(setting, bad):
    u = scenarios.signs(np.random.RandomState(0), 300)
    y = scenarios.PLANT_A.respond(u)
    model = ARX(2, 2, **setting)
    for t in range(300):
        before = model.theta
        spoilt = (bad, y[t]) if t % 20 == 0 else (u[t], bad) if t % 20 == 9 else None
        assert model.update(*(spoilt or (u[t], y[t]))) is (spoilt is None)
        assert spoilt is None or model.theta == before
    assert (model.count, model.rejected) == (270, 30)
    assert model.a + model.b == pytest.approx([-1.5, 0.7, 1, 0.5], abs=1e-9)


@each_estimator
def test_a_constant_input_never_makes_a_model_ready(setting):
    with single_precision():
        y = 5 + 0.05 * np.random.default_rng(0).normal(size=1500)
        assert not fed(ARX(2, 2, **setting), (np.full(1500, 0.7), y)).ready


@each_estimator
def test_the_operating_point_may_move_far_from_the_first_sample(setting):
    u = scenarios.signs(np.random.RandomState(0), 900) * 20
    u[100:] += 6000
    y = np.round(scenarios.PLANT_A.respond(u))
    with single_precision():
        model = fed(ARX(2, 2, **setting), (u, y))
    exact = fed(ARX(2, 2, **setting), (u, y))
    assert model.a + model.b == pytest.approx(exact.a + exact.b, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dropouts", [0, 0.05])
def test_decimation_removes_the_bias_of_an_oversampled_plant(seed, dropouts):
    u, y = scenarios.adc_counts(10000, seed)
    y[np.random.default_rng(seed).random(len(y)) < dropouts] = np.nan
    with single_precision():
        model = ARX(2, 2, decimate=10)
        for row in zip(u, y, strict=True):
            model.update(*row)
    print(f" gain {model.gain:.3f}, time constant {-model.time_constant * np.log(0.995):.3f}")
    assert model.ready
    assert model.gain == pytest.approx(1, rel=0.05)
    assert model.time_constant == pytest.approx(-1 / np.log(0.995), rel=0.05)


@pytest.mark.parametrize(("setting", "limit"), [("forgetting=0.999", 1e-3), ("window=1000", 2e-3)])
def test_raw_adc_counts_cost_no_digits_in_float32(setting, limit):
    record = scenarios.adc_counts(30_000)
    found, _, holding = long_run(f"ARX(2, 2, {setting})", record)
    centred = scenarios.Record(*(signal - scenarios.ADC_LEVEL for signal in record))
    rows = scenarios.lagged(centred, constant=True)
    run = loopid.rls(*rows, 0.999) if "0.9" in setting else loopid.fixed_memory(*rows, 1000)
    live, exact = ~holding[1002:], run.theta[1000:, 1:]
    errors = np.linalg.norm(found[1002:, :4] - exact, axis=1) / np.linalg.norm(exact, axis=1)
    print(f" {errors[live].max():.1e} of {limit:.0e}")
    assert live.mean() > 0.5 and errors[live].max() < limit


def test_armax_finds_a_coupled_plant_and_its_noise():
    with single_precision():
        model = fed(ARMAX(1, 1, 1, [1, 2], inputs=2, outputs=2), scenarios.coupled(1500, c=0.6))
    a, b = np.array([[-0.7, 0.2], [-0.1, -0.5]]), np.array([[1.0, 0.4], [-0.3, 0.8]])
    assert np.allclose(model.a, [a], atol=0.01) and np.allclose(model.b, [b], atol=0.01)
    assert np.allclose(model.c, [0.6 * np.eye(2)], atol=0.1)
    assert np.allclose(model.offset, [0.5, -1], atol=0.02)
    assert np.allclose(model.gain, np.linalg.solve(np.eye(2) + a, b), atol=0.03)
    assert model.time_constant == pytest.approx(-1 / np.log(abs(np.linalg.eigvals(a)).max()), 0.03)


def test_the_noise_polynomial_is_stable_on_every_tick():
    model = ARMAX(2, 2, 2, memory=20)
    for row in zip(*scenarios.excited(1500, c=(-1.9, 0.95)), strict=True):
        model.update(*row)
        assert abs(np.roots([1, *model.c])).max() < 1


@pytest.mark.parametrize(("m", "order"), [(1, 1), (1, 4), (2, 1), (2, 3), (3, 2)])
def test_the_stability_test_agrees_with_the_companion_matrix(m, order):
    random = np.random.default_rng(m + order)
    for scale in random.uniform(0.2, 1.2, 40):
        top = scale * random.normal(size=(m, m * order)) / np.sqrt(m)
        companion = np.vstack([-top, np.eye(m * order)[: m * (order - 1)]])
        poles = Poles(m, order)
        poles.P[:] = top.tolist()
        expand(poles, order)
        assert np.allclose([1, *poles.p], np.poly(companion))
        radius = abs(np.linalg.eigvals(companion)).max()
        assert decays(poles, 0.999 / radius) and not decays(poles, 1.001 / radius)


def test_narx_keeps_the_order_of_its_terms():
    terms = ["u[t-1]", "y[t-1]^2", "1", "y[t-1] * u[t-2]", "e[t-1]", "y[t-1]"]
    with single_precision():
        model = fed(NARX(terms), scenarios.nonlinear(1500, c=0.5))
    assert model.ready
    assert model.theta == pytest.approx([0.4, -0.05, 0.2, 0.1, 0.5, 0.5], rel=0.15)


def test_standard_errors_are_those_of_least_squares_and_outlast_a_quiet_spell():
    record = scenarios.excited(400)
    x, y = scenarios.lagged(record, constant=True)
    squares = np.linalg.lstsq(x, y)[1] / (len(y) - 5)
    exact = np.roll(np.sqrt(squares * np.diag(np.linalg.inv(x.T @ x))), -1)
    assert fed(ARX(2, 2, forgetting=1), record).stderr == pytest.approx(exact, rel=1e-4)
    model = fed(ARX(2, 2, forgetting=0.99), scenarios.quiet_spell("constant", 3000, after=0))
    assert model.holding and max(model.stderr) < 0.05


@pytest.mark.parametrize(
    ("poles", "slowest"),
    [([0.995, 0.99], 0.995), ([0.9, 0.9], 0.9), ([0.3, 0.6j, -0.6j], 0.6), ([0.0], 0), ([1.0], 1)],
)
def test_the_time_constant_is_that_of_the_slowest_pole(poles, slowest):
    model = ARX(len(poles), 1, decimate=3)
    model.start_from(np.poly(poles)[1:].real, [1])
    assert np.exp(-3 / (model.time_constant or 1e-9)) == pytest.approx(slowest, abs=1e-5)


@each_estimator
def test_a_given_model_is_held_until_the_data_determine_one(setting):
    model = ARX(2, 2, **setting)
    model.start_from([-1.3, 0.6], [1.4, 0.3], 0.5)
    fed(model, ([1] * 50, [2] * 50))
    assert (model.ready, model.holding, model.theta) == (True, True, [-1.3, 0.6, 1.4, 0.3, 0.5])
    assert model.predict() == pytest.approx(0.7 * 2 + 1.7 + 0.5)
    assert fed(model, scenarios.excited(800)).a == pytest.approx([-1.5, 0.7], abs=0.03)


def test_none_is_a_missing_reading_for_several_signals_too():
    model = ARX(1, 1, inputs=2, outputs=2)
    ticks = [([1, 2], None), (None, [1, 2]), ([1, None], [1, 2]), ([1, 2], [3, 4])]
    assert [model.update(*tick) for tick in ticks] == [False, False, False, True]


@pytest.mark.parametrize(("decimate", "ready"), [(1, False), (40, True)])
def test_a_slow_sensor_gives_the_right_time_scale_or_no_model(decimate, ready):
    u = scenarios.signs(np.random.RandomState(0), 20_000, hold=200)
    y = lfilter([0, 0.005], [1, -0.995], u)
    model = ARX(1, 2, decimate=decimate)
    for t in range(len(u)):
        model.update(u[t], y[t] if t % 3 == 0 else None)
    assert model.ready == ready
    assert not ready or model.time_constant == pytest.approx(200, rel=0.03)


@pytest.mark.parametrize(
    "name",
    [
        "na",
        "nb",
        "nc",
        "delay",
        "forgetting",
        "window",
        "offset",
        "inputs",
        "outputs",
        "memory",
        "decimate",
        "prefilter",
    ],
)
def test_a_setting_cannot_be_assigned_to_no_effect(name):
    with pytest.raises(AttributeError):
        setattr(ARMAX(1, 1, 1), name, 2)


def test_nor_can_the_terms():
    with pytest.raises(AttributeError):
        NARX(["u[t-1]"]).terms = ["1"]


def test_start_from_takes_matrices():
    record = scenarios.coupled(200)
    trained = fed(ARMAX(2, 2, 1, inputs=2, outputs=2), record)
    model = ARMAX(2, 2, 1, inputs=2, outputs=2)
    model.start_from(trained.a, trained.b, trained.offset, trained.c)
    assert model.theta == trained.theta


@each_estimator
def test_reset_starts_afresh(setting):
    model = fed(ARMAX(2, 2, 1, decimate=2, **setting), scenarios.excited(301, seed=1))
    model.reset()
    assert model.save() == ARMAX(2, 2, 1, decimate=2, **setting).save()


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: ARX(-1, 1), "na"),
        (lambda: ARX(1, 0), "nb"),
        (lambda: ARMAX(1, 1, -1), "nc"),
        (lambda: ARX(1, 1, -1), "delay"),
        (lambda: ARX(1, 1, [1, 2]), "delay"),
        (lambda: ARX(2, 2, forgetting=2), "forgetting"),
        (lambda: ARX(2, 2, forgetting=0.5), "forgetting"),
        (lambda: ARX(2, 2, window=4), "window"),
        (lambda: ARX(2, 2, decimate=0), "decimate"),
        (lambda: ARX(2, 2, prefilter=-1), "prefilter"),
        (lambda: ARX(1, 1, inputs=2).update([1], 1), "u"),
        (lambda: ARX(1, 1, outputs=2).update(1, [1, 2, 3]), "y"),
        (lambda: ARX(1, 1, 0).predict(), "u"),
        (lambda: ARX(2, 1).start_from([1], [1]), "a"),
        (lambda: ARX(1, 1, offset=False).start_from([1], [1], 3), "offset"),
        (lambda: NARX(["y[t-1]"]), "terms"),
        (lambda: NARX(["u[t-1]", "y[t]"]), "terms"),
        (lambda: NARX(["u[t+1]"]), "terms"),
        (lambda: NARX(["u[t-1]^2", "u[t-1]*u[t-1]"]), "terms"),
        (lambda: NARX(["u3[t-1]"], inputs=2), "inputs"),
        (lambda: NARX(["u[t-1]"]).start_from([1, 2]), "theta"),
    ],
)
def test_a_mistake_names_its_argument(call, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        call()
