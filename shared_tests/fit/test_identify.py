"""From a record to a judged model, on seeded plants whose truth is known."""

import numpy as np
import pytest

from loopid import LinearModel, ProcessModel, UndeterminedError
from loopid.identify.equations import Settings
from loopid.identify.procedure import identify
from loopid.identify.record import Record, join
from loopid.identify.thinning import decimate
from loopid.identify.verdict import judge
from support.signals import held, respond, under_pid

ROWS = 1200
PLANT = ProcessModel([2], [10, 1], 1)
NOISE = np.random.default_rng(5).standard_normal(ROWS)


def found_in(u, y, **settings):
    return identify(Record(u.reshape(len(u), -1), y[:, None], 1.0), Settings(**settings))


def step_error(found, truth, ticks=60):
    wanted = truth.step_response(ticks)[:: found.decimate]
    error = found.linear.step_response(len(wanted)) - wanted
    return np.linalg.norm(error) / np.linalg.norm(wanted)


def test_a_higher_order_replaces_the_process_model_only_where_it_is_clearly_better():
    u = held(ROWS, 2)
    assert found_in(u, respond(PLANT, u) + 0.1 * NOISE).method == "process"
    poles = 0.96 * np.exp([0.3j, -0.3j, 1.1j, -1.1j])
    two_modes = LinearModel(np.poly(poles).real[1:], [1, -1])
    found = found_in(u, respond(two_modes, u) + 0.1 * NOISE)
    assert (found.method, found.linear.na) == ("oe", 4)
    assert step_error(found, two_modes) < 0.02


@pytest.mark.parametrize("smoothness", [0.0, 0.9])
@pytest.mark.parametrize("noise", [0.0, 0.02])
def test_an_open_loop_with_no_delay_is_not_taken_for_feedback(smoothness, noise):
    u = respond(LinearModel([-smoothness], [1 - smoothness], delay=0), NOISE[::-1])
    found = found_in(u, respond(LinearModel([-0.7], [0.6], delay=0), u) + noise * NOISE)
    assert (found.loop.feedback, found.linear.delay) == (False, 0)


def test_each_input_gets_its_own_delay():
    u = np.column_stack([held(ROWS, 9), held(ROWS, 13, seed=1)])
    truth = LinearModel([[[-0.9]]], [[[0.2, -0.1]]], delay=(2, 12))
    found = found_in(u, truth.simulate(u, np.zeros(ROWS)) + 0.02 * NOISE)
    assert found.linear.delays == (2, 12)
    assert found.response.gain[0] == pytest.approx([2, -1], rel=0.01)


def test_a_difference_equation_of_an_oversampled_record_is_decimated():
    truth, u = ProcessModel([1], [300, 1]), held(6000, 400)
    found = found_in(u, respond(truth, u) + 0.01 * np.resize(NOISE, 6000), method="oe")
    assert found.record.dt == found.decimate > 1
    assert found.response.time_constant == pytest.approx(300, rel=0.02)


def test_decimation_is_the_devices():
    smooth = np.convolve(NOISE, np.ones(5) / 5, "valid")[:1000].reshape(-1, 5)
    record = decimate(Record(NOISE[:, None], NOISE[:, None], 1.0), 5)
    assert record.u[:200, 0] == pytest.approx(smooth.mean(axis=1))
    assert record.y[:200, 0] == pytest.approx(smooth[:, 0])


def test_nothing_is_fitted_across_a_gap():
    u = held(ROWS, 25)
    y = respond(PLANT, u)
    parts = [(u[rows, None], y[rows, None]) for rows in (slice(0, 490), slice(815, None))]
    assert identify(join(parts, 1.0), Settings()).linear.a == pytest.approx(PLANT.a, abs=1e-6)


def test_tests_from_rest_show_a_lag_far_shorter_than_they_are():
    """As SysId's do: two slow ramps and two steps, with a speed that is renewed every 5 rows."""
    motor = ProcessModel([50], [10, 1], 16, friction=0.7)
    ramp, step = np.arange(3000) / 600, 7.0 * (np.arange(900) > 0)
    tests = [(u, np.repeat(respond(motor, u)[::5], 5)) for u in (ramp, -ramp, step, -step)]
    found = identify(join([(u[:, None], y[:, None]) for u, y in tests], 1.0), Settings())
    model = found.linear
    assert (model.gain, model.friction) == pytest.approx((50, 0.7), rel=0.03)
    assert model.plant_time == pytest.approx(motor.plant_time + 2, rel=0.1)


def test_a_regular_test_of_a_curved_plant_is_not_paired_with_its_next_step():
    u = np.tile(np.repeat([0.2, 1.0, 0.5], 100), 4)
    found = found_in(u, respond(PLANT, u**3) + 0.01 * NOISE)
    assert found.response.dead_time[0] < 3 and found.response.gain.item() > 0


@pytest.mark.parametrize(
    ("spoil", "grade", "cause"),
    [
        (lambda y: NOISE, "poor", "explains little"),
        (lambda y: y + NOISE.cumsum() / 2, "poor", "not logged"),
        (lambda y: y + 0.15 * y**2, "fair", "nonlinear"),
    ],
)
def test_a_model_short_of_good_has_its_cause(spoil, grade, cause):
    u = held(ROWS, 30, np.linspace(-1, 1, 9))
    verdict = judge(found_in(u, spoil(respond(PLANT, u))))
    assert verdict.grade == grade
    assert cause in " ".join(verdict.causes)


def test_a_coarse_encoders_noise_is_no_fault_of_the_model():
    u = held(ROWS, 60, [1.0, 1.5, 2.0])
    counts = np.diff(np.floor(np.cumsum(respond(PLANT, u))), prepend=0)
    found = found_in(u, counts)
    assert found.misfit[0] > 0.25 and judge(found).grade == "good"


def test_a_warm_up_that_never_settles_is_not_good_however_well_it_fits():
    u = 1.0 * (np.arange(300) >= 10)
    found = found_in(u, respond(ProcessModel([50], [400, 1]), u) + 0.05 * NOISE[:300])
    assert found.misfit[0] < 0.05
    assert judge(found).grade == "fair" and "too short" in judge(found).causes[0]


def pi_loop(seed, noise=0.01, steps=0.0, dither=0.0, ki=1.0):
    """A plant, and its record under a PI controller and load steps."""
    rng = np.random.default_rng(seed)
    lag, gain = rng.uniform(5, 40), rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 1)
    plant, rows = ProcessModel([gain], [lag, 1], rng.integers(3)), ROWS + 400
    u, y = under_pid(
        plant,
        (1 / gain, ki / gain / lag, 0),
        5 + steps * (np.arange(rows) // int(6 * lag) % 2),
        noise,
        load=held(rows, 150, np.linspace(-0.3, 0.3, 9), seed) / gain,
        dither=dither * held(rows, int(lag / 3), seed=seed + 1) / gain,
    )
    return plant, u[400:], y[400:]


@pytest.mark.parametrize("seeds", [1, pytest.param(30, marks=pytest.mark.long)])
@pytest.mark.parametrize(("noise", "digits"), [(0, 15), (0.01, 3)])
def test_a_loop_that_nothing_excites_is_refused(seeds, noise, digits):
    for seed in range(seeds):
        _, u, y = pi_loop(seed, noise)
        with pytest.raises(UndeterminedError, match="under feedback, and nothing excites"):
            found_in(u.round(digits), y.round(digits))


@pytest.mark.parametrize("seeds", [1, pytest.param(30, marks=pytest.mark.long)])
@pytest.mark.parametrize("ki", [0, 1])
def test_nor_is_its_controller_taken_for_the_plant_in_a_slower_log(seeds, ki):
    for seed in range(seeds):
        plant, u, y = pi_loop(seed, ki=ki)
        try:
            found = found_in(u[::4], y[::4])
        except UndeterminedError:
            continue
        assert judge(found).grade == "poor" or found.response.gain.item() * plant.gain > 0


@pytest.mark.parametrize("excitation", [{"steps": 2.0}, {"steps": 0.5}, {"dither": 1.0}])
def test_an_excited_loop_gives_the_plant_and_not_the_controller(excitation):
    plant, u, y = pi_loop(2, **excitation)
    found = found_in(u, y)
    assert found.loop.feedback and found.linear.delay >= 1
    assert step_error(found, plant) < 0.15


def test_a_delay_of_0_under_feedback_is_fitted_when_asked_for_and_called_poor():
    _, u, y = pi_loop(2, steps=2.0)
    assert judge(found_in(u, y, delays=(0,))).grade == "poor"
