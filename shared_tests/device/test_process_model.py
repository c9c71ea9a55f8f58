"""ProcessModel as a user meets it, in float32."""

import math
import random

import numpy as np
import pytest

import loopid
from loopid_dev.plants.linear import LinearPlant, record
from loopid_tools.single_precision import single_precision
from support import micropython
from support.emulator import compiled_for
from support.public_data import public_data
from uloopid import PID, ProcessModel

NAMES = ("gain", "time_constant", "dead_time", "friction")


def steps(gain=2.0, lag=12.0, delay=3, u0=0.0, y0=0.0, size=1.0, ticks=500, noise=0.002):
    """Rows of one lag with dead time, driven through three levels."""
    chance, pipe, y = random.Random(1), [0.0] * delay, 0.0
    for tick in range(ticks):
        u = size * (0, 1, 0.3, -0.6)[(tick + 50) // 70 % 4]
        yield u0 + u, y0 + y + noise * abs(gain) * size * chance.gauss(0, 1)
        pipe.append(u)
        y += (gain * pipe.pop(0) - y) * (1 - math.exp(-1 / lag))


def learned(rows, model=None):
    model = model or ProcessModel()
    for u, y in rows:
        model.update(u, y)
    return model


def values(model):
    return [getattr(model, name) for name in NAMES]


@pytest.mark.parametrize(
    ("gain", "u0", "y0", "size"),
    [(2, 0, 0, 1), (-0.8, 30_000, 41_000, 400), (3e-7, 0, 1e-3, 1e3), (5e7, 0, 0, 1e-2)],
)
def test_it_finds_the_plant_in_any_units(gain, u0, y0, size):
    with single_precision():
        model = learned(steps(gain, u0=u0, y0=y0, size=size, ticks=320))
        assert (model.ready, model.holding, model.reason) == (True, False, "")
        assert model.gain == pytest.approx(gain, rel=0.01)
        assert model.time_constant == pytest.approx(12, rel=0.03)
        assert model.dead_time == pytest.approx(3, abs=0.3)
        assert model.friction == 0
        for name, truth in zip(NAMES, (gain, 12, 3, 0), strict=True):
            low, high = model.interval(name)
            assert low <= truth <= high
        low, high = model.interval("gain")
        assert high - low < 0.1 * abs(gain)


def test_before_there_is_a_model_it_says_why():
    model = ProcessModel()
    assert (model.ready, model.holding, model.reason) == (False, False, "u has not moved")
    assert model.interval("gain") == (-math.inf, math.inf)
    assert (model.gain, model.step_response(3)) == (0, [0, 0, 0])
    with pytest.raises(ValueError, match="no model"):
        model.feedforward(0.01)
    chance = random.Random(2)
    learned(((tick // 40 % 2, chance.gauss(20, 0.1)) for tick in range(300)), model)
    assert not model.ready
    assert model.reason.startswith("y has not clearly answered u")


def test_a_warm_up_gives_the_first_slope_and_leaves_the_gain_open():
    chance = random.Random(3)
    heat = [(0, 0.0)] * 30 + [(1, 400 * (1 - math.exp(-t / 2000))) for t in range(300)]
    model = learned((u, 20 + y + chance.gauss(0, 0.1)) for u, y in heat)
    assert not model.ready
    assert "gain is still open" in model.reason
    assert model.step_response(101)[100] == pytest.approx(19.5, rel=0.03)
    low, high = model.interval("gain")
    assert low < 400 < high
    assert high > 1.15 * low


def test_a_loop_and_its_model_may_start_on_the_same_tick():
    plants = [(lag, delay) for lag in (12.0, 25.0) for delay in (6, 10, 14, 18)]
    models = {plant: learned(list(steps(2.0, *plant))[20:]) for plant in plants}
    ready = {plant: model for plant, model in models.items() if model.ready}
    assert len(ready) >= 0.75 * len(plants)
    for plant, model in ready.items():
        assert values(model) == pytest.approx([2.0, *plant, 0.0], rel=0.03)


@pytest.mark.parametrize("first", [20, 30])
def test_a_loop_without_any_noise_is_learned(first):
    model, pid, y = ProcessModel(), PID(2, 0.1, 0, dt=1), 20.0
    for tick in range(900):
        u = pid.step(first + 10 * (tick // 150 % 2), y)
        model.update(u, y)
        y += (20 + 0.5 * u - y) / 25
    assert model.ready
    assert (model.gain, model.time_constant) == pytest.approx((0.5, 24.5), rel=0.01)


def test_a_y_that_jumps_with_u_is_never_ready():
    model = ProcessModel()
    for u, y in steps():
        model.update(u, y + 3 * u)
        assert not model.ready


def test_missing_readings_and_spikes_keep_their_place_in_time():
    model = ProcessModel()
    for tick, (u, y) in enumerate(steps()):
        bad = {3: None, 5: math.nan, 11: math.inf}.get(tick % 17, y)
        reading = 85.0 if tick % 97 == 0 else bad
        assert model.update(u, reading) == (reading is not None and math.isfinite(reading))
    assert model.ready
    assert values(model) == pytest.approx([2, 12, 3, 0], rel=0.05)


def test_skipped_ticks_count_as_time():
    model = ProcessModel()
    for u, y in list(steps(lag=30, delay=0, ticks=1500))[::5]:
        model.update(u, y, 5)
    assert model.ready
    assert (model.gain, model.time_constant) == pytest.approx((2, 30), rel=0.04)


PLANTS = [
    {"numerator": (0, 2), "denominator": (0, 12, 1), "dead_time": 2.5},
    {"numerator": (0, -3), "denominator": (200, 30, 1), "dead_time": 4},
    {"numerator": (20, 1), "denominator": (300, 70, 1), "dead_time": 0.3},
    {"numerator": (0, 1), "denominator": (4, 0.6, 1), "dead_time": 0},
    {"numerator": (0, 0.1), "denominator": (8, 1, 0), "dead_time": 1},
    {"numerator": (0, 0.01), "denominator": (1, 0, -0.002), "dead_time": 0},
]


@pytest.mark.parametrize("plant", PLANTS)
def test_its_forms_are_the_hosts(plant):
    model, host = ProcessModel(), loopid.ProcessModel(**plant, offset=0.25)
    model.start_from(**plant, offset=0.25)
    assert (model.ready, model.holding, model.delay) == (True, True, host.delay)
    assert (model.gain, model.time_constant) == pytest.approx((host.gain, host.time_constant))
    assert model.step_response(60) == pytest.approx(host.step_response(60), rel=2e-3, abs=1e-5)
    assert model.a == pytest.approx(host.a, abs=1e-4)
    assert model.b == pytest.approx(host.b, rel=2e-3, abs=1e-5)
    assert model.offset == pytest.approx(0.25)


def test_a_given_plant_is_held_until_the_data_determine_one():
    model = ProcessModel()
    model.start_from(5, 40, dead_time=1)
    learned(steps(size=0, ticks=100), model)
    assert values(model) == pytest.approx([5, 40, 1, 0])
    learned(steps(), model)
    assert model.ready
    assert (model.gain, model.time_constant) == pytest.approx((2, 12), rel=0.03)


def test_reset_leaves_no_trace():
    used = learned(record(LinearPlant(1), "loop", 30))
    fits = used.fits
    used.reset()
    assert (used.ready, used.gain, used.reason) == (False, 0, "u has not moved")
    assert used.fits != fits
    assert values(learned(steps(), used)) == pytest.approx(values(learned(steps())), rel=5e-3)


def test_a_restored_model_goes_on_as_the_saved_one_does():
    rows = list(steps())
    first, second = learned(rows[:230]), ProcessModel()
    data = first.save()
    with pytest.raises(ValueError, match="torn or damaged"):
        second.restore(data[:-9] + data[-8:])
    assert not second.ready
    second.restore(data)
    assert learned(rows[230:], second).save() == learned(rows[230:], first).save()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.update(0, 0, 0), "ticks"),
        (lambda model: model.interval("lag"), "name must be"),
        (lambda model: setattr(model, "effort", 0.5), "effort"),
        (lambda model: model.start_from(0, 10), "needs a gain"),
        (lambda model: model.start_from(1, -10), "negative"),
        (lambda model: model.start_from(1, math.nan), "infinite"),
        (lambda model: model.feedforward(0), "dt"),
    ],
)
def test_a_wrong_argument_is_named_and_loses_nothing(call, message):
    model = ProcessModel()
    model.start_from(2, 12)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert model.gain == pytest.approx(2)


@pytest.mark.parametrize("seed", range(12))
def test_no_signal_makes_it_raise_or_call_nonsense_ready(seed):
    chance = random.Random(seed)
    sizes = (0, 1e-30, 1e-14, 1, 1e14, 1e38)
    model, u, y = ProcessModel(), 0.0, 0.0
    for _ in range(10):
        u_size, y_size, busy = chance.choice(sizes), chance.choice(sizes), chance.random() ** 3
        for _ in range(40):
            u = u_size * chance.randint(-1, 1) if chance.random() < busy else u
            y = y_size * chance.gauss(0, 1) if chance.random() < 0.5 else y
            model.update(u, y, chance.choice((1, 1, 1, 1, 2, 10**9)) if seed % 2 else 1)
        assert not model.ready
        assert all(low <= high for low, high in map(model.interval, NAMES))


@pytest.mark.parametrize(("arch", "limit"), [("armv7emsp", 24_000), ("armv6m", 119_000)])
@pytest.mark.parametrize("plant_times", [6, pytest.param(100, marks=pytest.mark.long)])
def test_no_update_overruns_a_fast_loop(arch, limit, plant_times):
    """The limits leave 1,000 instructions for the firmware's part of the call."""
    plant = LinearPlant(13)
    with compiled_for(arch) as machine:
        model, worst = ProcessModel(), 0
        for u, y in record(plant, "prbs", plant_times):
            with machine.counting() as count:
                model.update(u, y)
            worst = max(worst, count.total())
    assert limit / 3 < worst <= limit
    assert model.gain > 0


def test_it_runs_on_lists_on_the_oldest_micropython():
    program = f"""
from uloopid import PID, ProcessModel
model = ProcessModel()
for u, y in {list(steps(ticks=300))}:
    model.update(u, y)
print(model.ready, round(model.gain, 1), round(model.time_constant), len(model.a))
"""
    assert micropython.run(program, version=micropython.OLDEST).split() == [
        "True",
        "2.0",
        "12",
        "1",
    ]


def free_run_fit(model, u, y):
    a, b, delay = np.array(model.a), np.array(model.b), model.delay
    v = np.r_[np.full(delay + len(b), u[0]), u - np.clip(u, -model.friction, model.friction)]
    simulated = [y[0]] * len(a)
    for t in range(len(a), len(y)):
        past = simulated[: -len(a) - 1 : -1]
        simulated.append(b[::-1] @ v[t + 1 : t + 1 + len(b)] - a @ past + model.offset)
    return 100 * (1 - np.linalg.norm(y - simulated) / np.linalg.norm(y - y.mean()))


@pytest.mark.parametrize(
    ("name", "columns", "options"),
    [
        ("dryer.dat", (0, 1), {}),
        ("dcmotor_cc_dec500.csv", (0, 1), {"delimiter": ",", "skiprows": 1}),
    ],
)
def test_streamed_through_a_real_record_it_fits_nearly_as_the_host_does(name, columns, options):
    u, y = np.loadtxt(public_data(f"plants/{name}"), usecols=columns, unpack=True, **options)
    model = learned(zip(u.tolist(), y.tolist(), strict=True))
    assert free_run_fit(model, u, y) > free_run_fit(loopid.process_model(u, y), u, y) - 5
