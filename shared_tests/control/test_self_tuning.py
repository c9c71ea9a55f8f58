"""SelfTuningPID's promises one by one, on lists in float32."""

from pathlib import Path

import numpy as np
import pytest

from loopid_dev.plants.families import describe, spectral_radius
from loopid_dev.plants.family_plant import FamilyPlant
from loopid_tools.single_precision import single_precision
from support import micropython
from support.long_run import write_package
from uloopid import SelfTuningPID

DT = 0.004  # little effort, so that the lists are quick
NAN = float("nan")
SAVED = Path(__file__).parent / "fixtures" / "self_tuning.v2.state"


@pytest.fixture(autouse=True)
def float32():
    with single_precision():
        yield


def heater(delay=4):
    """20 degrees when off, and 100 at full power."""
    return FamilyPlant({**describe([60], delay, 80, (0, 1), 20), "dt": DT, "noise": 0.1})


def restored(plant=None, **settings):
    """A loop that was tuned on `heater()`, and has brought `plant` to 50."""
    loop = SelfTuningPID(DT, (0, 1), **settings)
    loop.restore(SAVED.read_bytes())
    loop.effort = 1
    if plant:
        plant.run(loop, 50, 200)
    return loop


def outputs(loop, plant, setpoint, ticks):
    return [(plant.run(loop, setpoint, 1), plant.u)[1] for _ in range(ticks)]


def test_it_finds_the_plant_and_never_heads_past_the_setpoint():
    loop, plant = SelfTuningPID(DT, (0, 1)), heater()
    assert (loop.state, loop.model, loop.gains, loop.margin) == ("identifying", None, None, None)
    trace = plant.run(loop, 50, 5000, lambda: loop.state != "identifying")
    model = loop.model
    assert (loop.state, model.ready) == ("tuned", True)
    assert (model.gain, model.time_constant, model.dead_time) == pytest.approx(
        (80, 60, 4), rel=0.15
    )
    assert max(trace) < 52
    assert loop.margin > 0.55
    again = SelfTuningPID(DT, (0, 1))
    again.restore(loop.save())
    assert (again.state, again.gains) == ("tuned", pytest.approx(loop.gains))


def test_a_saved_state_of_this_format_is_tuned_at_once_and_has_its_model():
    loop, plant = restored(), heater()
    assert (loop.state, loop.model.gain) == ("tuned", pytest.approx(80, rel=0.1))
    trace = plant.run(loop, 50, 120)
    assert max(trace) < 51 and trace[-1] > 49.5


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:40] + data[41:]])
def test_damaged_or_foreign_state_changes_nothing(damage):
    loop, other = SelfTuningPID(DT, (0, 1)), SelfTuningPID(2 * DT, (0, 1))
    for each, data in ((loop, damage(SAVED.read_bytes())), (other, SAVED.read_bytes())):
        with pytest.raises(ValueError, match="data"):
            each.restore(data)
        assert (each.state, each.gains) == ("identifying", None)


def test_once_tuned_it_adds_nothing_to_u():
    plant = heater()
    loop = restored(plant)
    plant.case["noise"] = 0
    plant.run(loop, 50, 300)
    assert np.ptp(outputs(loop, plant, 50, 500)) < 0.005


def test_a_ramp_is_followed_without_lag():
    plant = heater()
    loop = restored(plant)
    for tick in range(150):
        plant.run(loop, 50 + 0.2 * tick, 1)
    assert plant.y == pytest.approx(50 + 0.2 * 150, abs=0.3)


@pytest.mark.parametrize("direction", [None, 1])
def test_a_setpoint_that_the_drive_cannot_approach_is_waited_out(direction):
    loop, plant = SelfTuningPID(DT, (0, 1), direction=direction), heater()
    assert max(plant.run(loop, 0, 300)) < (20.01 if direction else 22)
    assert not any(outputs(loop, plant, 0, 1000))
    assert max(plant.run(loop, 50, 400)) == pytest.approx(50, abs=5)


@pytest.mark.parametrize(("limits", "patience"), [((0, 1), 2), ((0, 1), 6), ((-1, 1), 2)])
def test_with_no_answer_full_drive_lasts_twice_the_patience_at_most(limits, patience):
    loop = SelfTuningPID(DT, limits, patience=patience)
    drive = sum(abs(loop.step(50, 20)) for _ in range(int(4 * patience / DT)))
    assert 1.8 * patience < drive * DT < 2.01 * patience
    assert (loop.state, loop.step(50, 20)) == ("failed", 0)
    assert "sensor" in loop.reason


def test_a_longer_delay_oscillates_and_is_backed_off_from():
    later, loop = heater(delay=25), restored()
    assert spectral_radius(later.case, loop.gains) > 1
    later.run(loop, 50, 2000, lambda: loop.state != "tuned")
    assert "oscillated" in loop.reason
    later.run(loop, 50, 2500)
    assert loop.state == "tuned"
    assert spectral_radius(later.case, loop.gains) < 1


def test_without_adapt_the_gains_stay_and_an_oscillation_stops_it():
    loop = restored(adapt=False)
    gains = loop.gains
    heater(delay=25).run(loop, 50, 2000, lambda: loop.state != "tuned")
    assert (loop.state, loop.gains, loop.step(50, 40)) == ("failed", gains, 0)
    assert "oscillates" in loop.reason


def test_a_periodic_load_is_not_taken_for_instability():
    plant = heater()
    loop = restored(plant)
    gains = loop.gains
    for tick in range(1500):
        plant.load = 0.15 * np.sin(tick / 5)
        plant.run(loop, 50, 1)
    assert (loop.state, loop.gains[0]) == ("tuned", pytest.approx(gains[0], rel=0.3))


def test_retune_tests_in_small_steps_on_the_safe_side():
    plant = heater()
    loop = restored(plant)
    loop.effort = 4
    plant.gain *= 1.5
    plant.run(loop, 50, 200)
    loop.retune()
    trace = plant.run(loop, 50, 3000, lambda: loop.state == "tuned")
    assert loop.state == "tuned"
    assert 40 < min(trace) < 49.5 and max(trace) < 51.5
    assert loop.model.gain / loop.model.time_constant == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("manual", [0.6, None])
def test_manual_and_off_hand_back_without_a_bump(manual):
    plant = heater()
    loop = restored(plant)
    loop.manual = manual
    held = outputs(loop, plant, 50 if manual else None, 60)
    assert held == pytest.approx([manual or 0] * 60)
    loop.manual = None
    assert np.abs(np.diff(held[-1:] + outputs(loop, plant, 50, 5))).max() < 0.06
    assert (plant.run(loop, 50, 200)[-1], loop.state) == (pytest.approx(50, abs=0.5), "tuned")


def test_y_limits_stop_it_until_retune():
    plant = heater()
    loop = restored(plant, y_limits=(0, 90), safe_output=0.125)
    assert [loop.step(50, 91) for _ in range(3)] == [0.125] * 3
    plant.run(loop, 50, 100)
    assert (loop.state, loop.reason, plant.u) == ("failed", "y left y_limits", 0.125)
    loop.retune()
    assert max(plant.run(loop, 50, 500)) == pytest.approx(50, abs=5)


def test_nan_holds_the_output_then_fails_safe_until_readings_return():
    plant = heater()
    loop = restored(plant)
    assert [loop.step(50, NAN) for _ in range(30)] == [plant.u] * 25 + [0] * 5
    assert (loop.state, "NaN" in loop.reason) == ("failed", True)
    plant.run(loop, 50, 200)
    assert (loop.state, plant.y) == ("tuned", pytest.approx(50, abs=1))


def test_an_angle_goes_the_short_way_round():
    loop, angle, seen = SelfTuningPID(DT, (-1, 1), wrap=360), 350.0, []
    for _ in range(600):
        angle += 2 * loop.step(20, angle % 360)
        seen.append(angle)
    assert min(seen) >= 350 and max(seen) == pytest.approx(380, abs=4)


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
        ("direction", {"direction": 0}),
    ],
)
def test_a_bad_setting_is_named(name, settings):
    with pytest.raises(ValueError, match=name):
        SelfTuningPID(**{"dt": DT, "limits": (0, 1), **settings})


# Whole ADC counts in and out, so that the plant itself allocates nothing.
ON_A_BOARD = """
import gc
from uloopid import SelfTuningPID
loop = SelfTuningPID(0.01, (0, 65535))
y = 0
def run(setpoint, ticks):
    global y
    for _ in range(ticks):
        y += (int(loop.step(setpoint, y >> 6)) - y) // 20
run(500, 1500)
print(loop.state, round(loop.model.time_constant), abs((y >> 6) - 500) <= 1)
"""


def test_it_runs_on_the_oldest_micropython():
    state, time_constant, settled = micropython.run(ON_A_BOARD, version=micropython.OLDEST).split()
    assert (state, int(time_constant), settled) == ("tuned", pytest.approx(19.5, abs=2), "True")


def test_a_compiled_step_allocates_only_u_and_y(tmp_path):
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
    floats, state = micropython.run(ON_A_BOARD + count, [tmp_path], "512K").split()[-2:]
    assert (float(floats), state) == (pytest.approx(4000, abs=50), "tuned")
