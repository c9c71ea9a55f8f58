"""The publication rule on random plants, under what a running loop really meets."""

import numpy as np
import pytest
from scipy.signal import lfilter, lfiltic

from loopid_dev.golden import scenarios
from loopid_dev.golden.scenarios import PLANT_A, PLANT_B, Plant, signs
from support.long_run import long_run
from uloopid import ARX

MEMORY, START, END, ROWS = 100, 500, 5500, 7000
QUIET = slice(START, END)
SPELLS = ["constant", "pi", "sine", "set-point steps", "load steps", "drifting load", "spikes"]


def random_plants(seed):
    """A plant of 3 to 8 parameters with its offset, and the same one faster and stronger."""
    random = np.random.default_rng(seed)
    order, poles = random.integers(1, 5), []
    while len(poles) < order:
        if order - len(poles) > 1 and random.random() < 0.5:
            pole = random.uniform(0.5, 0.9) * np.exp(1j * random.uniform(0.2, 1.5))
            poles += [pole, pole.conjugate()]
        else:
            poles.append(random.uniform(0.2, 0.92))
    b = np.atleast_1d(np.poly(random.uniform(-0.9, 0, random.integers(3))))
    return [Plant(np.poly(s * np.array(poles)).real[1:], g * b) for s, g in ((1, 1), (0.9, 1.4))]


def pi_loop(plant, setpoint, load, noise):
    """u under a slow PI controller with a gain margin of 2, from rest."""
    a, b = np.r_[1, plant.a], np.r_[0, plant.b]
    controller = np.array([0.225, -0.15]) * a.sum() / b.sum()

    def closed(gain):
        return np.polynomial.polynomial.polyadd(np.convolve(a, [1, -1]), np.convolve(b, gain))

    while abs(np.roots(closed(2 * controller))).max() >= 1:
        controller *= 0.7
    error = setpoint - noise - lfilter(b, a, load)
    return lfilter(np.convolve(controller, a), closed(controller), error)


def record(spell, plants, seed):
    """Excited rows, the spell, then the second plant excited. The noise is on the sensor."""
    first, second = plants
    random, t = np.random.RandomState(seed), np.arange(END - START)
    # The signal-to-noise ratio of the first reference plant.
    sigma = 0.087 * np.linalg.norm(first.b) / np.linalg.norm([1, *first.a])
    u, noise, load = signs(random, ROWS), sigma * random.randn(ROWS), np.zeros(ROWS)
    steps, level = random.uniform(-1, 1, len(t)), np.full(len(t), 0.7)
    if spell == "set-point steps":
        level = steps[t // 200]
    if "load" in spell:
        load[QUIET] = steps[t // 300] if spell == "load steps" else np.sin(t / 1000)
    if spell == "spikes":
        noise[START + 100 : END - 1000 : 700] *= 300
    gain = sum(first.b) / (1 + sum(first.a))
    u[QUIET] = {"constant": level, "sine": np.sin(0.3 * t)}.get(
        spell, pi_loop(first, gain * level, load[QUIET], noise[QUIET])
    )
    y, b, a = first.respond(u + load), [0, *second.b], [1, *second.a]
    state = lfiltic(b, a, y[END - 1 :: -1], (u + load)[END - 1 :: -1])
    y[END:] = lfilter(b, a, u[END:], zi=state)[0]
    return u, y + noise


def outcome(spell, plants, seed):
    """The largest drift in the spell, and the rows until the new plant is followed."""
    orders = f"{len(plants[0].a)}, {len(plants[0].b)}"
    found, ready, holding = long_run(f"ARX({orders}, memory={MEMORY})", record(spell, plants, seed))
    assert ready[START - 1]
    before = found[START - 1, :-1]
    drift = np.linalg.norm(found[QUIET, :-1] - before, axis=1).max() / np.linalg.norm(before)
    return drift, np.flatnonzero(holding).max() - END


@pytest.mark.parametrize("spell", SPELLS)
def test_the_reference_plant_is_kept_and_its_successor_followed(spell):
    for seed in range(4):
        drift, rows = outcome(spell, (PLANT_A, PLANT_B), seed)
        print(f"{spell}: drift {drift:.1%}, follows after {rows} rows")
        assert drift < 0.03 and rows < 600


@pytest.mark.parametrize("count", [8, pytest.param(100, marks=pytest.mark.long)])
@pytest.mark.parametrize("spell", SPELLS)
def test_random_plants_are_mostly_kept_and_never_locked(spell, count):
    drift, rows = np.transpose([outcome(spell, random_plants(s), s) for s in range(count)])
    print(f"{spell}: {sum(drift < 0.03)} within 3%, {sum(drift < 0.15)} within 15%,", end=" ")
    print(f"{sum(rows < 600)} followed in 600 rows, the last in {max(rows):.0f}")
    assert np.median(drift) < 0.03
    assert rows.max() < ROWS - END - MEMORY


@pytest.mark.parametrize("setting", ["memory=100", "window=150"])
@pytest.mark.parametrize(("amplitude", "noise"), [(0.3, 1), (0.1, 0.1), (1e-3, 1e-3)])
def test_weaker_excitation_still_replaces_an_outdated_model(setting, amplitude, noise):
    random, late = np.random.RandomState(0), np.arange(4000) >= START
    u = signs(random, 4000) * np.where(late, amplitude, 1)
    y = np.where(late, PLANT_B.respond(u), PLANT_A.respond(u))
    y += 0.05 * random.randn(4000) * np.where(late, noise, 1)
    found = long_run(f"ARX(2, 2, {setting})", (u, y))[0]
    assert found[-1, :4] == pytest.approx(np.concatenate(PLANT_B), abs=0.1)


@pytest.mark.parametrize("setting", ["", "memory=100", "window=150"])
def test_a_stuck_sensor_is_not_learned(setting):
    u, y = scenarios.excited(20_000)
    y[2000:12_000] = y[2000]
    found, _, holding = long_run(f"ARX(2, 2, {setting})", (u, y))
    assert abs(found[1000:, :4] - np.concatenate(PLANT_A)).max() < 0.1
    assert holding[3000:12_000].all() and not holding[-1]


def test_a_perfectly_still_plant_is_followed_afterwards_in_double_too():
    model = ARX(2, 2, memory=MEMORY)
    for row in zip(*scenarios.quiet_spell("noiseless", 8000, after=600), strict=True):
        model.update(*row)
    assert model.a + model.b == pytest.approx(np.concatenate(PLANT_B), abs=0.04)


@pytest.mark.parametrize("seeds", [1, pytest.param(4, marks=pytest.mark.long)])
@pytest.mark.parametrize("setting", ["forgetting=0.99", "window=150"])
@pytest.mark.parametrize("spell", scenarios.SPELLS)
def test_the_model_is_kept_through_a_long_quiet_spell(spell, setting, seeds):
    rows = 50_000 if seeds > 1 else 10_000
    end, after = 500 + rows, np.concatenate(PLANT_B)
    for seed in range(seeds):
        signals = scenarios.quiet_spell(spell, rows, seed=seed)
        found, ready, holding = long_run(f"ARX(2, 2, {setting})", signals)
        found = found[:, :4]
        assert ready[499:].all() and holding[1000:end].all() and not holding[[499, -1]].any()
        drift = np.linalg.norm(found[500:end] - found[499], axis=1) / np.linalg.norm(found[499])
        off = np.linalg.norm(found[end:] - after, axis=1) / np.linalg.norm(after)
        print(f"{spell}: drift {drift.max():.2%}, follows in {np.argmax(off < 0.02)} rows")
        assert drift.max() < 0.03
        assert off[:600].min() < 0.02 and off[600:].max() < 0.04
        assert off.max() < 1.1 * off[0], "a burst on resumption"
