"""`ready` is said only of an ARX, ARMAX or NARX that is right, and is said of well-set ones.

`pytest shared_tests/device/test_models_ready.py -m '' -s` prints the figures of docs/arx.md.
"""

from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from loopid_dev.golden import scenarios
from loopid_dev.plants.linear import EXCITATIONS, LinearPlant, record
from loopid_dev.plants.motion import Battery
from support.long_run import long_run
from uloopid import ARMAX, ARX, NARX

FIRST_ORDER = ["ARX(1, 1)", "ARMAX(1, 1, 1)", "NARX(['1', 'y[t-1]', 'u[t-1]'])"]
CLASSES = {"ARX": ARX, "ARMAX": ARMAX, "NARX": NARX}


@cache
def recorded(seed, excitation):
    plant = LinearPlant(seed)
    return plant, tuple(np.transpose(list(record(plant, excitation))))


def well_set(plant):
    """(na, delay, decimate), as docs/arx.md advises."""
    decimate = max(2, int(plant.plant_time / 10))
    return min(2, len(plant.lags)), 1 + plant.dead_time // decimate, decimate


def judged(plant, signals, name, na, nb, delay, decimate):
    """The step response's error and the gain's sign, four times a plant time while it is ready."""
    orders = (na, nb, na) if name == "ARMAX" else (na, nb)
    source = f"{name}(*{orders}, {delay}, decimate={decimate})"
    theta, ready, _ = long_run(source, signals)
    ticks = np.flatnonzero(ready)[:: max(1, int(plant.plant_time / 4))]
    truth = np.array(plant.step_response(plant.horizon))[::decimate]
    errors, signs = [], []
    for row in np.unique(theta[ticks], axis=0):
        a, b = [1, *row[:na]], [0] * delay + list(row[na : na + nb])
        with np.errstate(all="ignore"):
            wrong = np.linalg.norm(lfilter(b, a, np.ones(len(truth))) - truth)
        errors.append(np.nan_to_num(wrong / np.linalg.norm(truth), nan=np.inf))
        signs.append(sum(b) * sum(a) * plant.gain > 0)
    return ready.any(), max(errors, default=0) > 0.25, not all(signs), ready.argmax()


@pytest.mark.parametrize(
    "seeds", [range(2, 4), pytest.param(range(1000, 1200), marks=pytest.mark.long)], ids=len
)
@pytest.mark.parametrize(
    ("name", "orders"),
    [("ARX", (1, 1)), ("ARX", (2, 2)), ("ARMAX", (2, 2)), ("ARX", None), ("ARMAX", None)],
)
@pytest.mark.timeout(1200)
def test_ready_models_of_ordinary_records_are_right(name, orders, seeds):
    outcomes = []
    for seed in seeds:
        for excitation in (*EXCITATIONS, "quiet"):
            plant, signals = recorded(seed, excitation)
            na, delay, decimate = well_set(plant)
            settings = (*orders, 1, 1) if orders else (na, 2, delay, decimate)
            *flags, first = judged(plant, signals, name, *settings)
            if excitation == "quiet":
                assert not flags[0]
            else:
                outcomes.append([*flags, first / plant.plant_time if flags[0] else np.nan])
    ready, wrong, wrong_sign = np.sum(outcomes, axis=0)[:3]
    wait = np.nanmedian([each[3] for each in outcomes]) if ready else np.nan
    print(f"\n{name}{orders or ' well set'}: {ready:.0f} of {len(outcomes)} ready,", end=" ")
    print(f"after {wait:.0f} plant times; {wrong:.0f} ever 25% off, {wrong_sign:.0f} wrong in sign")
    assert wrong <= 0.01 * ready and not wrong_sign
    assert orders or ready >= 0.95 * len(outcomes)


def cycling(plant, relay):
    """u and y under one sine, or under a relay with hysteresis."""
    period = plant.plant_time * plant.chance.spread(0.7, 12)
    band = 3 * plant.noise + plant.y_range * plant.chance.spread(0.003, 0.1)
    rows, level = [], 0.4
    for tick in range(int(40 * plant.plant_time)):
        y = plant.read()
        error = (plant.y_centre - y) * np.sign(plant.gain)
        if not relay:
            level = 0.4 * np.sin(2 * np.pi * tick / period)
        elif abs(error) > band:
            level = 0.4 * np.sign(error)
        rows.append((plant.u_centre + level * plant.u_range, y))
        plant.step(rows[-1][0])
    return tuple(np.transpose(rows))


@pytest.mark.parametrize(
    "seeds", [range(1000, 1006), pytest.param(range(1000, 1100), marks=pytest.mark.long)], ids=len
)
@pytest.mark.parametrize("relay", [False, True])
def test_one_frequency_does_not_prove_wrong_orders(relay, seeds):
    outcomes = []
    for plant in map(LinearPlant, seeds):
        signals, (na, delay, decimate) = cycling(plant, relay), well_set(plant)
        for settings in ((1, 1, 1, 1), (2, 2, 1, 1), (na, 2, delay, decimate)):
            outcomes.append(judged(plant, signals, "ARX", *settings)[:3])
    ready, wrong, wrong_sign = np.sum(outcomes, axis=0)
    print(f"\n{ready} of {len(outcomes)} ready; {wrong} ever 25% off, {wrong_sign} wrong in sign")
    assert not wrong_sign
    assert wrong <= (0.01 if relay else 0.15) * len(outcomes)


def regulated(kp, ki, load=0.0, smoothing=1.0, ticks=6000):
    """A lag of 9 ticks and a gain of 500, with 1% of noise, held at one set-point."""
    random = np.random.default_rng(0)
    loads = load * lfilter([0.1], [1, -0.995], random.normal(size=ticks))
    state, y, integral, rows = 250.0, 250.0, 0.5, []
    for noise, push in zip(5 * random.normal(size=ticks), loads, strict=True):
        y += smoothing * (state + noise - y)
        integral += ki * (250 - y)
        u = integral + kp * (250 - y)
        rows.append((u, y))
        state += (500 * (u + push) - state) / 9.5
    return rows


@pytest.mark.parametrize("source", [*FIRST_ORDER, "ARX(2, 2)", "ARX(2, 2, 3, decimate=3)"])
@pytest.mark.parametrize(
    "loop",
    [(0.001, 0.0002), (0.004, 0.0005, 0.3), (0.004, 0.0005, 0.3, 0.2), (0.004, 0, 0.5)],
    ids=["noise", "a load", "a filtered sensor", "no integral"],
)
def test_the_controller_is_not_taken_for_the_plant(source, loop):
    assert not long_run(source, tuple(np.transpose(regulated(*loop))))[1].any()


def test_nor_does_it_replace_a_given_model():
    model, given = ARX(1, 1), ([-1 + 1 / 9.5], [500 / 9.5])
    model.start_from(*given)
    for row in regulated(0.001, 0.0002, ticks=2000):
        model.update(*row)
    assert (model.a, model.b) == given and model.holding


@pytest.mark.parametrize("seed", range(3))
def test_slow_lags_that_the_noise_hides_give_no_model_until_decimated(seed):
    random = np.random.RandomState(seed)
    u = 30000 + 3000 * scenarios.signs(random, 12_000, hold=100)
    y = 30000 + np.round(scenarios.OVERSAMPLED.respond(u - 30000) + 5 * random.randn(len(u)))
    assert not long_run("ARX(2, 2)", (u, y))[1].any()
    theta, ready, _ = long_run("ARX(2, 2, decimate=25)", (u, y))
    gains = theta[ready, 2:4].sum(axis=1) / (1 + theta[ready, :2].sum(axis=1))
    assert ready[-1] and gains == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize(
    ("a", "b", "kp", "kd"),
    [
        ([-1], [0.1], 1, 0),
        ([-1.8, 0.8], [0.01, 0.01], 1, 2),
        ([-2, 1], [0.005, 0.005], 2, 20),
        ([-1.05], [0.1], 2, 0),
        ([-2.01, 1], [0.005, 0.005], 4, 25),
    ],
    ids=["a level", "a position", "a free mass", "a runaway", "a balancer"],
)
def test_plants_that_integrate_or_are_unstable_become_ready(a, b, kp, kd):
    random = np.random.RandomState(0)
    setpoint, noise = scenarios.signs(random, 2500, hold=20), 0.001 * random.randn(2500)
    closed = np.polynomial.polynomial.polyadd([1, *a], np.convolve([0, *b], [kp + kd, -kd]))
    drive = kp * setpoint - lfilter([kp + kd, -kd], [1], noise)
    u, y = lfilter([1, *a], closed, drive), lfilter([0, *b], closed, drive) + noise
    theta, ready, _ = long_run(f"ARX({len(a)}, {len(b)})", (u, y))
    assert ready[-1]
    assert theta[-1, : len(a)] == pytest.approx(a, abs=0.01)
    assert theta[-1, len(a) : -1].sum() == pytest.approx(sum(b), rel=0.05)


def test_an_output_that_only_another_output_drives():
    u = scenarios.signs(np.random.RandomState(0), 400)
    upper = lfilter([0, 0.2], [1, -0.8], u)
    tanks = np.column_stack([upper, lfilter([0, 0.1], [1, -0.9], upper)])
    model = ARX(1, 1, outputs=2)
    for row in zip(u, tanks + 1e-3 * np.random.RandomState(1).randn(400, 2), strict=True):
        model.update(*row)
    assert model.ready and np.allclose(model.gain, 1, atol=0.02)


def test_loud_white_equation_noise_only_takes_longer():
    theta, ready, _ = long_run("ARX(2, 2)", scenarios.excited(1000, noise=0.4))
    assert ready[-1] and theta[-1, :4] == pytest.approx([-1.5, 0.7, 1, 0.5], abs=0.06)


def discharge(seed):
    cell, charge = Battery(seed), 0.0
    for _ in range(5000):
        current = cell.drive_cycle()
        yield current, charge, cell.read(current)
        cell.step(current)
        charge += current


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("setting", ["", "forgetting=1", "memory=2000"])
def test_a_batterys_falling_voltage_is_not_taken_for_its_resistance(setting, seed):
    current, _, volts = np.transpose(list(discharge(seed)))
    theta, ready, _ = long_run(f"ARX(1, 2, 0, {setting})", (current, volts))
    a, b0, b1 = theta[ready, :3].T
    # A minute's fall of the open-circuit voltage is another 7 milliohms.
    assert b0 - (b0 + b1) / (1 + a) == pytest.approx(np.full(ready.sum(), Battery.R1), abs=0.01)


def test_with_its_charge_as_an_input_a_battery_is_tracked():
    model = NARX(["1", "y[t-1]", "u1[t]", "u1[t-1]", "u2[t]"], memory=200, prefilter=5)
    for current, charge, volts in discharge(0):
        model.update((current, charge), volts)
    _, pole, now, before, per_charge = model.theta
    r1 = (pole * (per_charge / (1 - pole) - now) - before) / (1 - pole)
    assert model.ready
    assert (-now, r1, -1 / np.log(pole)) == pytest.approx((0.03, 0.015, 30), rel=0.1)


@pytest.mark.parametrize("source", FIRST_ORDER)
@pytest.mark.parametrize("noise", [0.003, 0.01, 0.03, 0.1])
def test_standard_errors_cover_the_bias_of_sensor_noise(source, noise):
    random = np.random.RandomState(0)
    u = scenarios.signs(random, 1500, hold=10)
    model = eval(source, CLASSES)
    y = lfilter([0, 0.1], [1, -0.9], u) + noise * random.randn(1500)
    for row in zip(u, y, strict=True):
        model.update(*row)
    at = int(source.startswith("NARX"))
    errors = np.abs(model.theta[at : at + 2]) - [0.9, 0.1]
    assert (np.abs(errors) < 3 * np.array(model.stderr[at : at + 2])).all()
    assert max(model.stderr[at : at + 2]) < noise / 2


def test_standard_errors_cover_a_pole_that_the_noise_hides():
    random = np.random.RandomState(0)
    u, a = scenarios.signs(random, 3000, hold=30), np.poly([0.97, 0.9, 0.8])
    model = ARX(3, 1)
    for row in zip(u, lfilter([0, a.sum()], a, u) + 0.01 * random.randn(3000), strict=True):
        model.update(*row)
    assert 1 < np.abs(model.a - a[1:]).max() < 3 * min(model.stderr[:3])
