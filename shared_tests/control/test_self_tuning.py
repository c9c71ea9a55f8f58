"""SelfTuningPID's promises one by one, on lists in float32."""

import numpy as np
import pytest

from loopid_tools.control_benchmark.plants import describe, spectral_radius
from loopid_tools.control_benchmark.simulation import Plant
from loopid_tools.single_precision import single_precision
from support import micropython
from support.long_run import write_package
from uloopid import SelfTuningPID
from uloopid.tuning.search import Search

DT = 0.1
NAN = float("nan")


@pytest.fixture(autouse=True)
def float32():
    with single_precision():
        yield


def heater(lags=(30,), delay=4, noise=0.2):
    """20 degrees when off, and 100 at full power."""
    return Plant({**describe(list(lags), delay, 80, (0, 1), 20), "dt": DT, "noise": noise})


def tuned(plant, **settings):
    loop = SelfTuningPID(DT, (0, 1), **settings)
    plant.tune(loop, 50)
    assert loop.state == "tuned"
    return loop


def test_it_finds_the_plant():
    loop = SelfTuningPID(DT, (0, 1))
    assert (loop.state, loop.model, loop.gains) == ("identifying", None, None)
    heater().tune(loop, 50)
    model = loop.model
    assert (model.delay, len(model.a)) == (5, 1)
    assert (model.gain, model.time_constant) == pytest.approx((80, 30), rel=0.1)
    assert model.offset / (1 + model.a[0]) == pytest.approx(20, abs=1)
    assert loop.margin > 0.6


def test_it_starts_small_and_grows_until_it_sees_a_response():
    loop, plant, outputs = SelfTuningPID(DT, (0, 1)), heater(), []
    while loop.state == "identifying":
        plant.run(loop, 50, 1)
        outputs.append(plant.u)
    sizes = [size for size in dict.fromkeys(np.round(outputs, 3)) if size]
    assert sizes[:3] == pytest.approx([0.05, 0.1, 0.2])
    assert max(outputs[:-1]) < 0.5


def test_a_very_slow_plant_is_waited_for():
    plant = heater(lags=(3000,), noise=0.8)
    loop = tuned(plant)
    assert loop.model.time_constant == pytest.approx(3000, rel=0.25)
    assert plant.ticks < 3 * 3000


def test_patience_sets_how_long_full_drive_may_move_nothing():
    def ticks_to_fail(patience):
        loop = SelfTuningPID(DT, (0, 1), patience=patience)
        return next(t for t in range(10**5) if loop.step(50, 20) == 0 and loop.state == "failed")

    assert ticks_to_fail(10) < ticks_to_fail(None) < 1300 < ticks_to_fail(100)


def test_starting_gains_keep_the_loop_closed_while_it_identifies():
    plant = heater()
    loop = SelfTuningPID(DT, (0, 1), gains=(0.02, 0.008, 0))
    trace = plant.run(loop, 80, 5000, lambda: loop.state != "identifying")
    assert loop.state == "tuned"
    assert np.mean(trace[-60:]) == pytest.approx(80, abs=3)


@pytest.mark.parametrize("gains", [(1.0, 2.0, 0), (-0.02, -0.01, 0), (0.02, 0, 0), (0, 0.001, 0)])
def test_unstable_reversed_or_partial_starting_gains_are_replaced(gains):
    plant = heater()
    assert spectral_radius(plant.case, tuned(plant, gains=gains).gains) < 1


def test_new_gains_that_oscillate_are_rolled_back():
    starting = (0.005, 0.002, 0)
    plant = heater()
    loop = tuned(plant, gains=starting)
    plant.gain *= 6
    plant.run(loop, 200, 2000, lambda: loop.state != "tuned")
    assert loop.gains == starting
    assert "rolled back" in loop.reason


def test_a_longer_delay_is_retuned_for():
    plant = heater(delay=1)
    loop = tuned(plant)
    plant.run(loop, 50, 1000)
    later = heater(delay=25)
    assert spectral_radius(later.case, loop.gains) > 1
    later.run(loop, 50, 4000)
    assert loop.state == "tuned"
    assert loop.model.delay == pytest.approx(26, abs=2)
    assert spectral_radius(later.case, loop.gains) < 1


@pytest.mark.parametrize("gains", [None, (0.005, 0.002, 0)])
@pytest.mark.parametrize("error", [ValueError("no margin"), MemoryError("no margin")])
def test_a_failed_design_keeps_the_last_good_gains_or_the_safe_output(monkeypatch, gains, error):
    def fail(self):
        raise error

    monkeypatch.setattr(Search, "run", fail)
    loop, plant = SelfTuningPID(DT, (0, 1), gains), heater()
    plant.tune(loop, 50)
    plant.run(loop, 50, 1500)
    assert (loop.state, loop.gains) == ("failed", gains)
    assert "no margin" in loop.reason
    assert plant.y == pytest.approx(50 if gains else 20, abs=1)


def test_kept_gains_are_still_stopped_by_a_lost_sensor(monkeypatch):
    monkeypatch.setattr(Search, "run", lambda self: 1 / 0)
    loop, plant = SelfTuningPID(DT, (0, 1), (0.005, 0.002, 0)), heater()
    plant.tune(loop, 50)
    plant.sensor = lambda y: 20
    plant.run(loop, 50, 1500)
    assert plant.u == 0
    assert "sensor" in loop.reason


def test_ctrl_c_during_design_leaves_the_output_safe(monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "run", interrupt)
    loop = SelfTuningPID(DT, (0, 1))
    with pytest.raises(KeyboardInterrupt):
        heater().tune(loop, 50)
    assert (loop.step(50, 30), loop.state) == (0, "failed")


@pytest.mark.parametrize("ticks", [0, 60, 1000])
@pytest.mark.parametrize("reading", [91, -1])
def test_y_limits_stop_it_at_once_and_until_retune(ticks, reading):
    loop, plant = SelfTuningPID(DT, (0, 1), y_limits=(0, 90), safe_output=0.125), heater()
    plant.run(loop, 50, ticks)
    assert loop.step(50, reading) == 0.125
    plant.run(loop, 50, 200)
    assert (loop.state, loop.reason, plant.u) == ("failed", "y left y_limits", 0.125)
    loop.retune()
    plant.tune(loop, 50)
    assert loop.state == "tuned"


def test_a_setpoint_beyond_y_limits_is_not_chased():
    plant = heater()
    loop = tuned(plant, y_limits=(None, 70))
    assert max(plant.run(loop, 200, 500)) < 73


@pytest.mark.parametrize("ticks", [0, 60, 1000])
def test_nan_holds_the_output_then_fails_safe_until_readings_return(ticks):
    loop, plant = SelfTuningPID(DT, (0, 1)), heater()
    plant.run(loop, 50, ticks)
    assert [loop.step(50, NAN) for _ in range(30)] == [plant.u] * 25 + [0] * 5
    assert (loop.state, "NaN" in loop.reason) == ("failed", True)
    plant.run(loop, 50, 800)
    assert (loop.state, plant.y) == ("tuned", pytest.approx(50, abs=1))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("dt", {"dt": NAN}),
        ("limits", {"limits": None}),
        ("limits", {"limits": (0, float("inf"))}),
        ("y_limits", {"y_limits": (5, 5)}),
        ("gains", {"gains": (1, 2)}),
        ("gains", {"gains": 1}),
        ("gains", {"gains": (0, 0, 1)}),
        ("patience", {"patience": 0}),
    ],
)
def test_a_bad_setting_is_named(name, settings):
    with pytest.raises(ValueError, match=name):
        SelfTuningPID(**{"dt": DT, "limits": (0, 1), **settings})


# Whole ADC counts in and out, so that the plant itself allocates nothing.
ON_A_BOARD = """
import gc
from uloopid import SelfTuningPID
loop = SelfTuningPID(0.1, (0, 65535))
y = 0
def run(setpoint, ticks):
    global y
    for _ in range(ticks):
        y += (int(loop.step(setpoint, y >> 6)) - y) // 20
run(500, 1000)
print(loop.state, round(loop.model.time_constant), abs((y >> 6) - 500) <= 1)
"""


def test_it_runs_on_the_oldest_micropython():
    state, time_constant, settled = micropython.run(ON_A_BOARD, version=micropython.OLDEST).split()
    assert (state, int(time_constant), settled) == ("tuned", pytest.approx(19.5, abs=2), "True")


def test_once_tuned_a_compiled_step_allocates_only_its_result(tmp_path):
    write_package(tmp_path)
    count = """
def allocated(function, *arguments):
    gc.collect()
    gc.disable()
    before = gc.mem_alloc()
    function(*arguments)
    used = gc.mem_alloc() - before
    gc.enable()
    return used
print(allocated(run, 800, 2000) / allocated(float, 7), loop.state)
"""
    assert micropython.run(ON_A_BOARD + count, [tmp_path], "256K").split()[-2:] == [
        "2000.0",
        "tuned",
    ]
