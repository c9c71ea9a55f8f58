"""The host's `process_model`, on plants whose truth is known."""

import numpy as np
import pytest

import loopid
from loopid import ProcessModel, UndeterminedError, process_model
from loopid_dev.plants import linear, motion
from support.signals import held, respond, under_pid

LAG = ProcessModel([2], [20, 1], 3)
FAMILY = {
    "one lag": LAG,
    "part of a tick": ProcessModel([-0.01], [8, 1], 2.4),
    "two lags": ProcessModel([500], [300, 40, 1], 5),
    "resonance": ProcessModel([1], [9, 0.6, 1], 1),
    "second mass": ProcessModel([30, 1], [800, 108, 1], 0),
    "inverse response": ProcessModel([-10, 1], [100, 25, 1], 0),
    "long dead time": ProcessModel([1], [4, 1], 150),
    "position": ProcessModel([0.1], [10, 1, 0], 1),
}


def noisy(y, share=0.01, seed=0):
    return y + share * y.std() * np.random.default_rng(seed).standard_normal(len(y))


def step_error(model, truth, ticks=None):
    wanted = truth.step_response(ticks or int(4 * truth.plant_time))
    return np.linalg.norm(model.step_response(len(wanted)) - wanted) / np.linalg.norm(wanted)


def test_the_arx_form_is_the_plant_sampled_with_its_input_held():
    t = np.maximum(np.arange(60) - 2.25, 0)
    model = ProcessModel([6, 2], [40, 14, 1], 2.25)  # a lead of 3, and lags of 10 and 4
    exact = 2 * (1 - 7 / 6 * np.exp(-t / 10) + 1 / 6 * np.exp(-t / 4))
    assert model.step_response(60) == pytest.approx(exact, abs=1e-12)
    assert (model.time_constant, model.second_lag, model.delay) == pytest.approx((10, 4, 3))
    assert ProcessModel([3], [1, 0, 0]).step_response(4) == pytest.approx([0, 1.5, 6, 13.5])


@pytest.mark.parametrize("name", FAMILY)
def test_it_finds_each_member_of_the_family_and_no_more(name):
    truth, u = FAMILY[name], held(1500, 25)
    model = process_model(3 + u, 100 + noisy(respond(truth, u), 0.005))
    assert model.ready and not model.holding
    assert step_error(model, truth) < 0.01
    for part in "numerator", "denominator":
        assert list(map(bool, getattr(model, part))) == list(map(bool, getattr(truth, part)))
    assert (model.delay, model.friction) == (truth.delay, 0)


@pytest.mark.parametrize(
    ("truth", "gains"),
    [
        (ProcessModel([1], [30, -1], 1), (6, 0.1, 0)),
        (ProcessModel([1], [400, 0, -1], 0), (4, 0.05, 50)),
        (ProcessModel([0.01], [1, 0, 0], 1), (0.3, 0.003, 8)),
    ],
)
def test_plants_that_only_feedback_holds(truth, gains):
    model = process_model(*under_pid(truth, gains, held(1500, 150), noise=0.003))
    assert model.ready
    assert (model.integrators, model.unstable) == (truth.integrators, truth.unstable)
    assert step_error(model, truth, 40) < 0.03


@pytest.mark.parametrize("seeds", [[3, 4], pytest.param(range(50), marks=pytest.mark.long)])
@pytest.mark.timeout(1800)
def test_ordinary_records(seeds):
    holds = []
    for excitation in linear.EXCITATIONS:
        errors = []
        for plant in map(linear.LinearPlant, seeds):
            model = process_model(*np.array(list(linear.record(plant, excitation))).T)
            error = linear.step_error(model.step_response(plant.horizon), plant)
            assert error < 0.2 or not model.ready
            errors.append(error if model.ready else np.inf)
            low, high = model.interval("gain")
            holds.append(low < plant.gain < high)
        right = np.mean(np.array(errors) < 0.05)
        print(f"{excitation}: {right:.0%} ready and right; median error {np.median(errors):.2%}")
        assert right >= (0.88 if excitation == "load" else 0.95)
    print(f"the gain's interval holds it on {np.mean(holds):.0%}")
    assert np.mean(holds) >= 0.9


@pytest.mark.parametrize("seed", [1, 2])
def test_a_loop_that_never_leaves_its_set_point_gives_no_model(seed):
    model = process_model(*np.array(list(linear.record(linear.LinearPlant(seed), "quiet", 30))).T)
    assert not model.ready and "set-point" in model.reason


@pytest.mark.parametrize("rows_before", [1, 3, 30])
def test_a_free_start_does_not_explain_a_step_away(rows_before):
    truth, u = ProcessModel([0.7], [2800, 160, 1]), 50.0 * (np.arange(700) >= rows_before)
    model = process_model(u, np.round((21 + noisy(respond(truth, u), 0.005)) / 0.32) * 0.32)
    assert (model.gain, model.time_constant) == pytest.approx((0.7, 140), rel=0.02)


def test_a_step_test_that_starts_while_the_plant_still_cools():
    u = 1.0 * (np.arange(200) >= 30)
    model = process_model(u, noisy(respond(LAG, u) + 1.5 * np.exp(-np.arange(200) / 20)))
    assert step_error(model, LAG) < 0.02


def test_a_warm_up_leaves_the_gain_open():
    truth, u = ProcessModel([50], [2000, 1], 4), 1.0 * (np.arange(100) >= 10)
    model = process_model(u, noisy(respond(truth, u), 0.02))
    low, high = model.interval("gain")
    assert 0 < low < 50 < high and high > 2 * low
    assert step_error(model, truth, 90) < 0.02


def test_missing_rows_and_spikes_keep_their_place_in_time():
    u = held(1000, 25)
    y = noisy(respond(LAG, u)).tolist()
    y[::7], y[500], y[0] = [None] * len(y[::7]), -127, np.nan
    model = process_model(u, y)
    assert model.dead_time == 3 and step_error(model, LAG) < 0.005


@pytest.mark.parametrize("kind", [motion.N20Fine, motion.Flywheel])
def test_a_motors_feed_forward(kind):
    plant, rows = kind(1), []
    for u in np.repeat([0, 0.4, 0.9, 0.6, -0.5, -0.9, 0, 0.7][: 8 if plant.dead_band else 4], 150):
        rows.append((u, plant.read()))
        plant.step(float(u))
    volts = plant.volts / (1 - plant.dead_band)
    truth = (
        plant.dead_band + plant.kS / volts,
        plant.kV / motion.RPM / volts,
        plant.kA / motion.RPM / volts,
    )
    # The flywheel's log starts in motion, so that kS is only where its speed extrapolates to 0.
    model = process_model(*np.array(rows[0 if plant.dead_band else 200 :]).T)
    assert model.feedforward(plant.dt) == pytest.approx(truth, rel=0.05)


def test_a_long_record_of_a_slow_plant_and_one_of_a_quick_plant():
    for truth, hold in (ProcessModel([1], [5000, 1], 300), 9000), (LAG, 30):
        u = held(100_000, hold)
        assert step_error(process_model(u, noisy(respond(truth, u), 0.05)), truth) < 0.005


def test_its_file_keeps_everything(tmp_path):
    u = held(600, 40, [-1, -0.5, 0, 0.5, 1])
    y = noisy(ProcessModel([3], [8, 1], 1.5, friction=0.2).simulate(u, 0 * u))
    model = process_model(u, y)
    assert model.friction == pytest.approx(0.2, rel=0.1)
    model.save(tmp_path / "model.json")
    loaded = loopid.load_model(tmp_path / "model.json")
    assert (repr(loaded), loaded.intervals) == (repr(model), model.intervals)
    assert loaded.equation(stderr=True) == model.equation(stderr=True)
    assert np.array_equal(loaded.simulate(u, y), model.simulate(u, y))


@pytest.mark.parametrize(
    ("u", "y", "error", "cause"),
    [
        (np.ones(50), np.arange(50), UndeterminedError, "u is constant"),
        (np.arange(50), np.ones(50), UndeterminedError, "y is constant"),
        (np.arange(50), [None] * 45 + [1, 2, 3, 4, 5], UndeterminedError, "too few rows"),
        (np.arange(50), np.arange(49), ValueError, "row 49 is missing"),
        (np.ones((50, 2)), np.arange(50), ValueError, "one input and one output"),
    ],
)
def test_bad_records_are_refused_with_the_cause(u, y, error, cause):
    with pytest.raises(error, match=cause):
        process_model(u, y)
