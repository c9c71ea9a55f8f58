import numpy as np
import pytest
from scipy.signal import lfilter

from loopid_dev.plants.families import describe
from loopid_dev.plants.family_plant import FamilyPlant as Plant
from loopid_tools.single_precision import single_precision
from support.emulator import compiled_for
from uloopid import PID, RLS

NAN = float("nan")


def test_it_follows_the_documented_equation():
    rng = np.random.default_rng(0)
    setpoint, y = rng.normal(size=(2, 200))
    y[0] = 0
    kp, ki, kd, dt, weight = 2.0, 3.0, 0.2, 0.01, 0.6
    smoothing = 1 / (1 + kd / kp / 10 / dt)
    slope = np.diff(y, prepend=0) / dt
    for _ in range(2):
        slope = lfilter([smoothing], [1, smoothing - 1], slope)
    expected = kp * (weight * setpoint - y) + ki * dt * np.cumsum(setpoint - y) - kd * slope
    pid = PID(kp, ki, kd, dt, setpoint_weight=weight)
    assert list(map(pid.step, setpoint, y)) == pytest.approx(expected, abs=1e-10)


def test_neither_a_setpoint_step_nor_the_first_reading_kicks_the_derivative():
    pid = PID(1, 0, 100, 0.01)
    assert [pid.step(setpoint, 500) for setpoint in (500, 503)] == [0, 3]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_saturation_leaves_no_windup(sign):
    plant = Plant(describe([30], 1, sign, (0, 1)))
    pid = PID(3 * sign, 10 * sign, 0, 0.01, (0, 1))
    plant.run(pid, 5 * sign, 3000)
    trace = np.array(plant.run(pid, 0.5 * sign, 400)) * sign
    assert trace[10] < 0.9
    assert trace[-1] == pytest.approx(0.5, abs=1e-4)
    assert not plant.strayed


def test_float32_does_not_widen_the_limits():
    with single_precision():
        pid = PID(1, 0, 0, 1, (-0.1, 0.1))
        outputs = [float(pid.step(setpoint, 0)) for setpoint in (9, -9)]
    assert max(map(abs, outputs)) <= 0.1
    assert outputs == pytest.approx([0.1, -0.1], rel=2e-7)


def test_float32_integrates_errors_below_the_outputs_last_digit():
    with single_precision():
        pid = PID(0, 1e-4, 0, 1, (0, 65535))
        pid.reset(40000)
        for _ in range(10_000):
            u = pid.step(1, 0)
    assert u == pytest.approx(40001, abs=0.01)


def test_a_change_of_gains_makes_no_bump():
    pid = PID(2, 0.01, 0.5, 0.01)
    for tick in range(300):
        before = pid.step(1, 1e-4 * tick)
    pid.gains = (20, 0.02, 3)
    assert pid.gains == (20, 0.02, 3)
    assert pid.step(1, 0.03) == pytest.approx(before, abs=0.003)


@pytest.mark.parametrize("bad", [NAN, float("inf"), -1e38])
def test_bad_readings_hold_the_output_then_make_it_safe_and_leave_no_trace(bad):
    pid = PID(1, 2, 0.1, 0.1, (0, 10), safe_output=0.25)
    twin = PID(1, 2, 0.1, 0.1, (0, 10), safe_output=0.25)
    held = pid.step(3, 1)
    twin.step(3, 1)
    assert [pid.step(3, bad) for _ in range(30)] == [held] * 25 + [0.25] * 5
    assert pid.step(3, 1) == twin.step(3, 1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("dt", {"dt": 0}),
        ("limits", {"limits": (1, 0)}),
        ("limits", {"limits": 5}),
        ("limits", {"limits": (0, NAN)}),
        ("gains", {"ki": NAN}),
        ("gains", {"kp": "1"}),
        ("safe_output", {"limits": (0, 1), "safe_output": 2}),
        ("setpoint_weight", {"setpoint_weight": 2}),
    ],
)
def test_a_bad_setting_is_named(name, settings):
    with pytest.raises(ValueError, match=name):
        PID(**{"kp": 1, "ki": 1, "kd": 0, "dt": 0.1, **settings})


def heat(pid, setpoint, ticks, change=None, y=20.0):
    """A heater of 2.5 degrees for each percent, with a lag of 200 ticks. Returns each y."""
    trace = []
    for tick in range(ticks):
        if change:
            change(tick, y)
        y += (20 + 2.5 * pid.step(setpoint, y) - y) / 200
        trace.append(y)
    return trace


@pytest.mark.parametrize("new", [(5, 0.025, 0), (5, 0, 0), (40, 0.2, 0), (40, 0, 0)])
@pytest.mark.parametrize("weight", [1, 0.5])
@pytest.mark.parametrize("at", [1, 30, 65, 72])
def test_new_gains_during_a_warm_up_end_as_they_would_alone(new, weight, at):
    pid = PID(20, 0.1, 0, 1, (0, 100), weight)
    trace = heat(pid, 100, 2500, lambda tick, y: tick == at and setattr(pid, "gains", new))
    assert max(trace) < 101
    if new[1] or weight == 1:
        assert trace[-1] == pytest.approx(heat(PID(*new, 1, (0, 100)), 100, 2500)[-1], abs=0.2)


def test_gains_set_on_every_tick_change_nothing_if_they_are_the_same():
    pid, twin = PID(5, 0.05, 9, 1, (0, 100)), PID(5, 0.05, 9, 1, (0, 100))
    trace = heat(pid, 100, 500, lambda *_: setattr(pid, "gains", (5, 0.05, 9)))
    assert trace == pytest.approx(heat(twin, 100, 500))


@pytest.mark.parametrize(
    ("name", "value", "setpoint", "u"),
    [
        ("limits", (0, 40), 500, 40),
        ("y_limits", (20, 30), 25, 0),
        ("safe_output", 7, None, 7),
        ("setpoint_weight", 0.5, 20, 10),
        ("kp", 3, 20, 30),
        ("ki", 1, 20, 30),
        ("manual", 40, 20, 40),
    ],
)
def test_a_setting_acts_on_the_next_tick(name, value, setpoint, u):
    pid = PID(2, 0, 0, 1, (0, 100))
    pid.step(10, 10)
    setattr(pid, name, value)
    assert getattr(pid, name) == value
    assert pid.step(setpoint, 10) == u


@pytest.mark.parametrize(
    ("name", "value"),
    [("dt", 2), ("wrap", 360), ("state", "off"), ("limits", (0, 5)), ("manual", 101), ("kp", NAN)],
)
def test_a_setting_that_cannot_act_raises_and_changes_nothing(name, value):
    pid = PID(2, 0, 0, 1, (0, 100), safe_output=10)
    before = getattr(pid, name)
    with pytest.raises((AttributeError, ValueError)):
        setattr(pid, name, value)
    assert getattr(pid, name) == before
    assert pid.step(40, 0) == 80


def test_narrower_limits_leave_no_windup():
    pid = PID(1, 0.1, 0, 1, (0, 100))
    pid.reset(90)
    pid.step(50, 50)
    pid.limits = (0, 40)
    assert [pid.step(50, y) for y in (50, None, 51)] == pytest.approx([40, 40, 38.8])


@pytest.mark.parametrize("ki", [0, 1])
def test_the_safe_output_is_no_bias(ki):
    assert PID(2, ki, 0, 0.1, (0, 100), safe_output=100).step(50, 60) == 0


def test_a_neutral_between_the_limits_is_the_zero():
    assert PID(2, 1, 0, 0.1, (1000, 2000), safe_output=1500).step(50, 50) == 1500


@pytest.mark.parametrize("gains", [(5, 0.025, 20), (5, 0, 0)])
@pytest.mark.parametrize("manual", [0, 10, 40, 100, None])
def test_manual_and_off_hold_u_and_hand_back_without_a_bump_or_windup(gains, manual):
    pid = PID(*gains, 1, (0, 100))
    y = heat(pid, 60, 300)[-1]
    pid.manual, held = manual, manual or 0
    setpoint = None if manual is None else 60
    y = heat(pid, setpoint, 20, y=y)[-1]
    assert [pid.step(setpoint, reading) for reading in [None] * 30 + [y]] == [held] * 31
    assert pid.state == ("off" if manual is None else "manual")
    pid.manual = None
    assert pid.step(100, y) == pytest.approx(held)
    trace = heat(pid, 100, 2500, y=y)
    assert max(trace) < 102
    assert trace[-1] == pytest.approx(heat(PID(*gains, 1, (0, 100)), 100, 2500)[-1], abs=0.1)


def test_off_wins_over_manual():
    pid = PID(1, 0, 0, 1, (0, 100))
    pid.manual = 40
    assert [pid.step(setpoint, 20) for setpoint in (None, 50)] == [0, 40]


@pytest.mark.parametrize("manual", [None, 40])
@pytest.mark.parametrize("glitch", [85.0, -127])
def test_a_glitch_is_safe_at_once_and_only_three_in_a_row_stop_it(glitch, manual):
    pid, twin = (PID(1, 0.1, 5, 1, (0, 100), safe_output=5, y_limits=(0, 80)) for _ in range(2))
    pid.manual = twin.manual = manual
    for _ in range(3):
        assert [pid.step(60, y) for y in (glitch, None, glitch)] == [5, 5, 5]
        assert (pid.state, pid.reason, pid.accepted) == ("running", "y left y_limits", False)
        assert pid.step(60, 50) == twin.step(60, 50) > 5
    assert [pid.step(60, y) for y in [glitch] * 3 + [50] * 3] == [5] * 6
    assert (pid.state, pid.reason) == ("failed", "y left y_limits")
    pid.reset()
    assert pid.step(60, 50) > 5


def test_manual_needs_readings_where_there_are_y_limits():
    pid = PID(1, 0, 0, 1, (0, 100), y_limits=(0, 80))
    pid.manual = 40
    assert [pid.step(60, y) for y in [None] * 26 + [50]] == [40] * 25 + [0, 40]


@pytest.mark.parametrize("y_limits", [(0, 90), (None, 90)])
@pytest.mark.parametrize("ki", [0.025, 0.5])
def test_a_setpoint_beyond_y_limits_causes_no_trip(y_limits, ki):
    pid = PID(5, ki, 0, 1, (0, 100), y_limits=y_limits)
    trace = heat(pid, 200, 2000)
    assert pid.state == "running"
    assert max(trace) < 91.5
    assert 85 < trace[-1] < 87


@pytest.mark.parametrize("start", [10**9, -(2**40), 2**23 - 3])
def test_encoder_counts_subtract_exactly_however_far_they_go(start):
    with single_precision():
        pid, twin = (PID(1, 0.5, 2, 0.1, setpoint_weight=0.5) for _ in range(2))
        for count in range(30):
            assert pid.step(start + count + 20, start + count) == twin.step(count + 20, count)
        pid = PID(1, 0, 0, 0.1, y_limits=(start - 5, None))
        counts = range(start, start + 10**9, 3_000_001)
        assert {float(pid.step(count + 20, count)) for count in counts} == {20}


def test_an_angle_goes_the_short_way_for_ever():
    with single_precision():
        pid = PID(1, 0, 0.1, 0.1, wrap=360)
        outputs = [float(pid.step((100 * k + 20) % 360, 100 * k % 360)) for k in range(3000)]
        assert outputs[20:] == pytest.approx([20 - 100] * 2980, abs=0.01)
        assert PID(1, 0, 0, 1, wrap=4096).step(10, 4096 * 10**6 - 3) == 13


def test_an_angle_keeps_out_of_the_arc_that_y_limits_forbid():
    pid = PID(1, 0, 0, 1, wrap=360, y_limits=(-170, 170))
    assert pid.step(160, 200) == 320


def test_feedforward_is_inside_the_limits_and_the_anti_windup():
    pid = PID(1, 0.1, 0, 1, (0, 10))
    assert pid.step(0, 0, feedforward=4) == 4
    assert {pid.step(1, 0, feedforward=20) for _ in range(100)} == {10}
    assert pid.step(0, 0) == 0


def test_skipped_and_missing_ticks_count_as_time():
    slow, skipping, missing = PID(2, 1, 3, 0.8), PID(2, 1, 3, 0.1), PID(2, 1, 3, 0.1)
    for pid in slow, skipping, missing:
        pid.step(0, 0)
    for y in np.sin(np.arange(20)):
        for _ in range(7):
            missing.step(1, None)
        expected = pytest.approx(slow.step(1, y))
        assert skipping.step(1, y, ticks=8) == expected
        assert missing.step(1, y) == expected


def test_one_long_stall_does_not_throw_the_integral():
    pid = PID(0, 1, 0, 0.01)
    pid.step(1, 0)
    assert pid.step(1, 0, ticks=100_000) < 0.3


def test_a_restored_pid_carries_on_and_damaged_data_change_nothing():
    pid, after = PID(5, 0.05, 9, 1, (0, 100)), PID(1, 0, 0, 1, (0, 100))
    y = heat(pid, 100, 2000)[-1]
    data = pid.save()
    for bad in (data[:-1], data[:20] + b"?" + data[21:], b"", RLS(1).save()):
        with pytest.raises(ValueError, match="data"):
            after.restore(bad)
    assert after.gains == (1, 0, 0)
    after.restore(data)
    assert after.gains == pid.gains
    assert after.step(100, y) == pytest.approx(pid.step(100, y))


def test_a_stop_outlasts_a_power_cut():
    pid, after = (PID(1, 0, 0, 1, (0, 100), y_limits=(0, 80)) for _ in range(2))
    heat(pid, 60, 3, y=99)
    after.restore(pid.save())
    assert (after.step(60, 20), after.state) == (0, "failed")


def test_any_use_keeps_u_within_the_limits_and_compiles_to_the_same_bits():
    def outputs():
        rng = np.random.default_rng(1)
        pid, found = PID(1, 1, 0.1, 0.1, (-3, 5), 0.5, wrap=100, y_limits=(-900, 900)), []
        for _ in range(400):
            match rng.integers(30):
                case 0:
                    pid.gains = rng.choice([0, 0.5, -2, 64], 3).tolist()
                case 1:
                    pid.manual = rng.choice([None, None, 2])
                case 2:
                    pid.reset()
            odd = [None, NAN, 1e38, 10**9, 1000.0]
            setpoint, y = (rng.choice(odd) if rng.random() < 0.1 else rng.normal() for _ in "sy")
            found.append(float(pid.step(setpoint, y, rng.normal(), int(rng.choice([1, 1, 9])))))
        return found

    with single_precision():
        expected = outputs()
    assert -3 <= min(expected) < max(expected) <= 5
    with compiled_for("armv7emsp"):
        assert outputs() == expected
