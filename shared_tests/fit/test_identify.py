"""From a record to a judged model, on seeded plants whose truth is known."""

import numpy as np
import pytest

from loopid import UndeterminedError
from loopid.identify.orders import Settings
from loopid.identify.procedure import identify
from loopid.identify.record import join
from loopid.identify.response import step_response
from support.fit_plants import KINDS, Plant, held, lag, random_case, record

ROWS = 2000


def step_error(plant, time_constant, found):
    """The relative error of the model's step response, over five time constants."""
    true = plant.respond(np.ones(int(5 * time_constant) + plant.delay + 10))[:: found.decimate]
    fitted = step_response(found.linear, len(true))[:, 0, 0]
    return np.linalg.norm(true - fitted) / np.linalg.norm(true)


@pytest.mark.parametrize("seeds", [3, pytest.param(100, marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", KINDS)
def test_plants_that_people_log(kind, seeds):
    errors = []
    for seed in range(seeds):
        plant, time_constant, u, y = random_case(kind, seed)
        errors.append(step_error(plant, time_constant, identify(record(u, y), Settings())))
    median, high = np.quantile(errors, [0.5, 0.9])
    print(f"{kind}: median {median:.2%}, nine in ten under {high:.2%}")
    assert high < {"noisy": 0.03, "drifting": 0.1}.get(kind, 0.01)


@pytest.mark.parametrize("seed", [20, 70, 414])
def test_a_single_step_is_not_explained_away_by_a_long_delay_or_the_starting_state(seed):
    plant, time_constant, u, y = random_case("heater step", seed)
    assert step_error(plant, time_constant, identify(record(u, y), Settings())) < 0.01


@pytest.mark.parametrize("delay", [0, 1, 7])
def test_it_prefers_the_simplest_model_and_finds_its_delay(delay):
    rng = np.random.default_rng(delay)
    u = held(rng, ROWS, 4)
    y = Plant([lag(10)], 2.0, delay).respond(u) + 0.05 * rng.standard_normal(ROWS)
    found = identify(record(u, y, dt=0.5), Settings())
    assert (found.linear.na, found.linear.nb, found.linear.delay) == (1, 1, delay)
    assert found.response.gain[0, 0] == pytest.approx(2, abs=4 * found.response.gain_stderr[0, 0])
    assert found.response.time_constant == pytest.approx(5, rel=0.02)
    assert found.response.dead_time == [0.5 * max(delay - 1, 0)]
    assert found.verdict.grade == "good"


def test_a_step_test_that_starts_while_the_plant_still_cools():
    u = 1.0 * (np.arange(400) >= 60)
    y = Plant([lag(50)], 2.0, 3).respond(u) + 1.5 * lag(50) ** np.arange(400)
    y += 0.01 * np.random.default_rng(0).standard_normal(400)
    found = identify(record(u, y), Settings())
    assert (found.response.gain[0, 0], found.linear.delay) == (pytest.approx(2, rel=0.02), 3)


def test_an_oversampled_record_is_decimated():
    _, time_constant, u, y = random_case("oversampled", 0)
    found = identify(record(u, y), Settings())
    assert found.record.dt == found.decimate > 1
    assert found.response.time_constant == pytest.approx(time_constant, rel=0.03)


def test_nothing_is_fitted_across_a_gap():
    plant, u = Plant([lag(20)], 1.0, 1), held(np.random.default_rng(0), ROWS, 25)
    y = plant.respond(u)
    parts = [(u[rows, None], y[rows, None]) for rows in (slice(0, 490), slice(1215, None))]
    found = identify(join(parts, 1.0), Settings())
    assert found.linear.a == pytest.approx(plant.a, abs=1e-9)
    assert found.fit_free_run[0] > 99.99


def test_a_sensors_glitches_are_left_out():
    plant, time_constant, u, y = random_case("ordinary", 0)
    y[[100, 300, 450]] = y.mean() - 50 * y.std()
    found = identify(record(u, y), Settings())
    assert found.spikes == 3
    assert step_error(plant, time_constant, found) < 0.01


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rng, u, y: (u, rng.standard_normal(ROWS)), "explains little"),
        (lambda rng, u, y: (u, y + y.std() * rng.standard_normal(ROWS)), "noise is large"),
        (lambda rng, u, y: (u, np.exp(1.2 * y / y.std())), "nonlinear"),
    ],
)
def test_a_poor_model_is_called_poor_with_its_cause(spoil, cause):
    rng = np.random.default_rng(1)
    u = held(rng, ROWS, 12, np.linspace(-1, 1, 9))
    found = identify(record(*spoil(rng, u, Plant([lag(8)], 1.0, 1).respond(u))), Settings())
    assert found.verdict.grade == "poor"
    assert cause in " ".join(found.verdict.causes)


def test_a_warm_up_that_never_settles_is_poor_however_well_it_fits():
    u = 1.0 * (np.arange(300) >= 10)
    y = Plant([lag(400)], 50.0, 1).respond(u) + 0.05 * np.random.default_rng(0).standard_normal(300)
    found = identify(record(u, y), Settings())
    assert found.fit_free_run[0] > 95
    assert found.verdict.grade == "poor"
    assert "too short" in found.verdict.causes[0]


@pytest.mark.parametrize("smoothness", [0.0, 0.9])
@pytest.mark.parametrize("noise", [0.0, 0.02])
def test_an_open_loop_with_no_delay_is_not_taken_for_feedback(smoothness, noise):
    rng = np.random.default_rng(0)
    u = Plant([smoothness], 1.0, 0).respond(rng.standard_normal(ROWS))
    y = Plant([lag(3)], 2.0, 0).respond(u) + noise * rng.standard_normal(ROWS)
    found = identify(record(u, y), Settings())
    assert (found.loop.controlled, found.linear.delay) == (False, 0)


def pi_loop(seed, noise=0.01, steps=0.0, dither=0.0):
    """A plant, its time constant, and its record under a PI controller and load steps."""
    rng = np.random.default_rng(seed)
    time_constant, gain = rng.uniform(5, 40), rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 1)
    plant = Plant([lag(time_constant)], gain, int(rng.integers(1, 4)))
    u, y = plant.under_pi(
        setpoint=5 + steps * (np.arange(ROWS) // int(6 * time_constant) % 2),
        load=held(rng, ROWS, 150, np.linspace(-0.3, 0.3, 9)) / gain,
        noise=noise * rng.standard_normal(ROWS),
        dither=dither * held(rng, ROWS, int(time_constant / 3)) / gain,
        kp=1 / gain,
        ki=1 / gain / time_constant,
    )
    return plant, time_constant, u[400:], y[400:]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("noise", "digits"), [(0, 15), (0.01, 15), (0.01, 3)])
def test_a_loop_that_nothing_excites_is_refused(seed, noise, digits):
    *_, u, y = pi_loop(seed, noise)
    with pytest.raises(UndeterminedError, match="under feedback, and nothing excites"):
        identify(record(u.round(digits), y.round(digits)), Settings())


@pytest.mark.parametrize("excitation", [{"steps": 2.0}, {"steps": 0.5}, {"dither": 1.0}])
def test_an_excited_loop_gives_the_plant_and_not_the_controller(excitation):
    errors = []
    for seed in (2, 3, 4, 8, 14):
        plant, time_constant, u, y = pi_loop(seed, **excitation)
        found = identify(record(u, y), Settings())
        assert found.loop.feedback and found.linear.delay >= 1
        errors.append(step_error(plant, time_constant, found))
        assert errors[-1] < 0.2 or found.verdict.grade == "poor"
    assert np.median(errors) < 0.1
    with pytest.raises(UndeterminedError, match="a delay of 0 fits the controller"):
        identify(record(u, y), Settings(delays=(0,)))
