"""The figures of docs/process-model.md, in compiled float32. The quick forms are samples."""

from statistics import median

import pytest

from loopid_dev.model_benchmark import tables
from loopid_dev.plants.linear import EXCITATIONS


def sizes(quick, full):
    return pytest.mark.parametrize("seeds", [quick, pytest.param(full, marks=pytest.mark.long)])


@sizes(40, 200)
def test_linear_plants_are_found_soon_and_ready_is_no_lie(seeds):
    results = {name: tables.run("linear", name, seeds) for name in EXCITATIONS}
    every = [result for name in EXCITATIONS for result in results[name]]
    for name in EXCITATIONS:
        assert tables.within(results[name], 0.05) >= int((0.88 if name == "load" else 0.95) * seeds)
    assert median(result["wait"] for result in every) <= 10
    assert tables.lies(every) <= max(0.01 * len(every), 1)
    assert not any(result["wrong_sign"] for result in every)
    for name in tables.INTERVALS:
        assert tables.covered(every, name) >= 0.9


@sizes(6, 50)
def test_a_loop_that_never_leaves_its_set_point_gives_no_model(seeds):
    assert not any(result["ready"] for result in tables.run("mishap", "unexcited", seeds))


@sizes(8, 50)
@pytest.mark.parametrize("name", tables.SHAPES)
def test_each_shape_of_plant_is_found(name, seeds):
    assert tables.within(tables.run("shape", name, seeds), 0.05) >= 0.75 * seeds


@sizes(4, 50)
@pytest.mark.parametrize("title", tables.MISHAPS)
def test_it_comes_through_each_mishap(title, seeds):
    name, settings, limit = tables.MISHAPS[title]
    assert tables.within(tables.run("mishap", name, seeds, *settings), limit) >= 0.75 * seeds


@pytest.mark.long
def test_a_million_quiet_ticks_leave_it_within_3_percent():
    assert all(result["worst"] < 0.03 for result in tables.run("mishap", "quiet", 5, 1e6))


@pytest.mark.parametrize("name", ["Bed", "TCLab", "Tank"])
def test_a_heater_is_found_near_its_set_point_under_a_pi(name):
    assert tables.within(tables.run("heating", name, 1), 0.15) == 1


@pytest.mark.parametrize(("name", "limit"), [("N20Fine", 0.05), ("BallBeam", 0.15)])
def test_a_motors_constants_are_found_under_feedback(name, limit):
    assert tables.motors_within(tables.run("motor", name, 2), limit) == 2
