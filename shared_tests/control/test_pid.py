import numpy as np
import pytest
from scipy.signal import lfilter

from loopid_dev.plants.families import describe
from loopid_dev.plants.family_plant import FamilyPlant as Plant
from loopid_tools.single_precision import single_precision
from uloopid import PID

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
