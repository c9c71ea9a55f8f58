"""SelfTuningPID on seeded random plants, on MicroPython with compiled float32 kernels."""

import numpy as np
import pytest

from loopid_tools.control_benchmark.plants import (
    FAMILIES,
    describe,
    draw,
    least_error,
    spectral_radius,
)
from loopid_tools.control_benchmark.runner import run_trials
from loopid_tools.control_benchmark.verdicts import stopped, unstable, well_tuned


def trials(name, count, *arguments, family="standard"):
    """Whatever else happens, u keeps its limits and no unstable loop is kept."""
    cases = [draw(seed, family) for seed in range(2000, 2000 + count)]
    results = run_trials(name, cases, *arguments)
    assert not any(result["strayed"] for result in results)
    assert not any(map(unstable, cases, results))
    return results


def share(verdict, results):
    return np.mean([verdict(result) for result in results])


def test_200_random_plants():
    results = trials("self_tuned", 200)
    assert share(well_tuned, results) >= 0.97
    assert share(lambda result: result["gains"] == result["first_gains"], results) >= 0.99


@pytest.mark.parametrize("family", list(FAMILIES)[1:])
def test_other_ways_to_draw_them(family):
    assert share(well_tuned, trials("self_tuned", 20, family=family)) >= 0.9


@pytest.mark.parametrize(("factor", "steps"), [(3, 0), (3, 2), (10, 0), (0.4, 2)])
def test_a_changed_gain_is_found_and_retuned_for(factor, steps):
    results = trials("gain_changes", 10, factor, steps)
    assert all(result["retunes"] >= 1 for result in results)
    assert share(well_tuned, results) >= 0.8
    assert np.median([result["model_gain"] for result in results]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("when", ["start", "identifying", "tuned", "stepping"])
@pytest.mark.parametrize("how", ["frozen", "ambient", "fading", "wandering"])
def test_a_lost_sensor_stops_the_drive(when, how):
    results = trials("sensor_lost", 5, when, how)
    assert all(stopped(result) and "sensor" in result["reason"] for result in results)


@pytest.mark.parametrize("spikes", [False, True])
def test_nan_readings_and_spikes_are_ridden_out(spikes):
    results = trials("bad_readings", 10, spikes)
    assert all(well_tuned(result) and result["safe_in_outage"] for result in results)


@pytest.mark.parametrize("by_load", [False, True])
def test_a_drive_that_is_too_weak_is_not_taken_for_a_lost_sensor(by_load):
    assert all(map(well_tuned, trials("overpowered", 10, by_load)))


def test_it_tunes_under_a_setpoint_that_never_rests():
    assert all(map(well_tuned, trials("restless", 10)))


def test_tuning_stays_within_tight_y_limits():
    assert share(well_tuned, trials("narrow_y_limits", 20)) >= 0.9


@pytest.mark.parametrize(
    ("count", "ticks"), [(1, 10**6), pytest.param(40, 10**6, marks=pytest.mark.long)]
)
def test_a_long_stay_at_a_setpoint_changes_nothing(count, ticks):
    results = trials("long_hold", count, ticks, 0)
    assert all(well_tuned(result) and not result["retunes"] for result in results)


def test_the_error_is_level_with_relay_tuning_and_never_below_what_is_possible():
    cases = [draw(seed) for seed in range(2000, 2020)]
    ours = np.array([result["error"] for result in run_trials("self_tuned", cases)])
    relay = [result["error"] for result in run_trials("relay_tuned", cases, True)]
    assert np.median(ours / relay) < 1.2
    assert (ours > 0.9 * np.array([least_error(case) for case in cases])).all()


def test_the_stability_check_finds_a_known_ultimate_gain():
    # y[t] = p y[t-1] + (1 - p) u[t-2] turns unstable at kp = 1 / (1 - p).
    case = describe([10], 1, 1.0, (0, 1))
    ultimate = 1 / (1 - np.exp(-0.1))
    assert spectral_radius(case, (0.98 * ultimate, 0.1, 0)) < 1
    assert spectral_radius(case, (1.02 * ultimate, 0.1, 0)) > 1
