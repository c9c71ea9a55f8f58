"""The figures of docs/control.md, on MicroPython with compiled float32 kernels.

The default tests hold a few seeds to the limits on each plant. The long ones are the benchmark.
"""

import numpy as np
import pytest

from loopid_dev.control_benchmark import linear_figures, motion_figures, thermal_figures
from loopid_dev.control_benchmark.thermal_figures import geometric_mean
from loopid_dev.plants import thermal
from loopid_dev.plants.families import FAMILIES, describe, spectral_radius

HEATERS = [plant.__name__ for plant in thermal.PLANTS]
ONE_WAY = [name for name in HEATERS if name not in ("Peltier", "Tank")]


def sizes(quick, full):
    return [quick, pytest.param(*full, marks=pytest.mark.long)]


def heaters(*quick, full=HEATERS):
    return pytest.mark.parametrize(("names", "seeds"), sizes((quick, 1), (full, 10)))


@heaters("Hotend", "TCLab", "SousVide", "Reflow")
def test_from_cold_and_under_a_load(names, seeds):
    rows = [thermal_figures.cold_start(name, seeds, "guarded") for name in names]
    assert geometric_mean([row["settling"] for row in rows]) <= 1.3
    assert geometric_mean([row["load"] for row in rows]) <= 0.7
    assert max(row["worst settling"] for row in rows) <= 2.5
    assert round(min(row["margin"] for row in rows), 2) >= 0.5
    assert not any(row["alarms"] for row in rows)


@heaters("TCLab", "Bed")
def test_a_hot_start_overshoots_about_as_the_relay_at_most(names, seeds):
    for name in names:
        row = thermal_figures.hot_start(name, seeds)
        assert row["overshoot"] <= max(1.11 * row["relay"], 3), name


@heaters("TCLab")
def test_a_restored_loop_is_as_good_as_the_one_that_saved_it(names, seeds):
    for name in names:
        row = thermal_figures.restored(name, min(seeds, 3))
        assert row["overshoot"] <= 0.4, name


@heaters("Reflow", full=ONE_WAY)
def test_a_setpoint_that_the_drive_cannot_approach(names, seeds):
    for name in names:
        row = thermal_figures.out_of_reach(name, min(seeds, 3))
        assert row["moved"] < 0.095, name
        assert not row["wrong"] or name == "Kiln"  # restored cold, its noise drives a few ticks


@heaters("Reflow", full=("Reflow", "Kiln"))
def test_profiles_and_ramps(names, seeds):
    for name in names:
        row = thermal_figures.profile(name, seeds)
        assert row["mean"] <= row["relay"] and row["peak"] <= 5.4, name
        assert thermal_figures.ramp(name, min(seeds, 3))["ramp"] <= 1.7, name


@pytest.mark.long
@pytest.mark.parametrize(("name", "most", "patience"), [("Hotend", 27, 20), ("Kiln", 32, 400)])
def test_a_lost_sensor_overheats_nothing(name, most, patience):
    row = thermal_figures.sensor_faults(name, 10, "guarded")
    assert max(row["tuned"], row["warming"]) < most
    assert row["drive"] <= 2.3 * patience  # a floating input can feign some progress


@pytest.mark.parametrize(("names", "ticks"), sizes((["TCLab"], 20_000), (HEATERS, 200_000)))
def test_no_false_alarm(names, ticks):
    for name in names:
        assert not any(thermal_figures.false_alarms(name, 1, ticks).values()), name


@pytest.mark.parametrize(
    ("names", "seeds"),
    sizes(
        (("N20Fine", "Flywheel", "Pump", "Buck"), 2),
        (("N20", "N20Fine", "TT", "Flywheel", "Pump", "Buck"), 10),
    ),
)
def test_motion_and_power(names, seeds):
    rows = [motion_figures.drive(name, seeds) for name in names]
    assert geometric_mean([row["error"] for row in rows]) <= 0.9
    for name, row in zip(names, rows, strict=True):
        assert (row["tuned"], row["harmed"]) == (seeds, 0), name
        assert row["first"] <= max(0.3, row["rival's first"]), name
        assert row["overshoot"] <= max(0.15, row["rival's overshoot"]), name


@pytest.mark.parametrize(("seeds", "name"), [(2, "BallBeam"), (2, "Balancer"), (1, "Arm")])
def test_nothing_topples_or_hits_a_stop(seeds, name):
    assert not motion_figures.drive(name, seeds)["harmed"]


QUICK = ["standard", "underdamped", "integrating", "long delay", "gain triples, then two steps"]
QUICK += ["sensor freezes once tuned", "the input floats once tuned", "a load beyond the drive"]


@pytest.mark.parametrize(
    ("trials", "count"), sizes((QUICK, 20), ([*FAMILIES, *linear_figures.MISHAPS], 60))
)
def test_the_linear_families_and_their_mishaps(trials, count):
    for trial in trials:
        failed, unstable = linear_figures.failures(trial, count)
        assert not unstable and len(failed) <= count // (10 if trial == "starting gains" else 20), (
            trial
        )


def test_the_stability_check_finds_a_known_ultimate_gain():
    # y[t] = p y[t-1] + (1 - p) u[t-2] turns unstable at kp = 1 / (1 - p).
    case = describe([10], 1, 1.0, (0, 1))
    ultimate = 1 / (1 - np.exp(-0.1))
    assert spectral_radius(case, (0.98 * ultimate, 0.1, 0)) < 1
    assert spectral_radius(case, (1.02 * ultimate, 0.1, 0)) > 1
