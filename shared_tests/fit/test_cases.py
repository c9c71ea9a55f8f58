"""Small logs that each stand for a real one that was once fitted wrongly."""

from pathlib import Path

import numpy as np
import pytest

from loopid_dev.plants import motion
from support.plant_logs import control

CASES = Path(__file__).resolve().parent / "cases"
TCLAB = {"gain": 0.7, "time_constant": 140, "second_lag": 20}
HOTEND = {"gain": 300, "time_constant": 60}
MOTOR = {"gain": 530, "time_constant": 0.089, "kS": 0.156}
# Each is within 7%, and is rated at least fair, with gains.
ANSWERS = {
    "long_delay_hotend_warmup.csv": {"gain": 400, "time_constant": 170, "dead_time": 0},
    "long_delay_ramps_and_steps.csv": {
        "gain": 9,
        "friction": 0.6,
        "time_constant": 0.06,
        "dead_time": 0,
    },
    "input_before_not_at_rest.csv --input-before 0": TCLAB,
    "step_at_repeated_time.csv": TCLAB,
    "oven_pulse_then_cooling.csv": {
        "gain": 7.5,
        "time_constant": 520,
        "second_lag": 45,
        "dead_time": 10,
    },
    "three_slow_reads.csv": {"gain": 0.7},
    "closed_loop_from_the_step.csv --input-before 1240": {"gain": 1, "a": [-0.85], "delay": 2},
    "unstable_closed_loop.csv": {"a": [-1.03], "b": [0.05], "unstable": True},
    "motor_closed_loop.csv": MOTOR | {"feedback": True},
    "motor_ramps_open_loop.csv": MOTOR | {"friction": 0.156, "feedback": False},
    "clock_as_input_events.txt": {"gain": 400, "time_constant": 140},
    "counter_beats_time_us.csv": {"dt": 0.001, "gain": 2, "time_constant": 0.02},
    "header_longer_than_rows.csv": {"gain": 0.15},
    "stats_lines.log": HOTEND,
    "gcode_temperature_reports.log": {"gain": 2.36, "time_constant": 60},
    "history_long_form.csv": {"gain": 0.05, "time_constant": 3600},
    "step.mat": HOTEND,
    "step.npy": HOTEND,
}


@pytest.mark.parametrize("case", ANSWERS)
def test_the_right_answer(fit, case):
    name, *options = case.split()
    found = fit(CASES / name, *options)
    assert found["verdict"] != "poor" and found["pid"]
    for field, answer in ANSWERS[case].items():
        assert found[field] == pytest.approx(answer, rel=0.07), field


def test_a_door_that_opens_turns_neither_the_sign_nor_the_dead_time(fit):
    found = fit(CASES / "long_delay_wrong_sign.csv")
    assert 2.3 < found["gain"] < 7 and found["dead_time"] < 15
    assert found["verdict"] == "fair"


@pytest.mark.parametrize(
    ("name", "kind", "acceleration"),
    [("servo", motion.Servo, 6 * 530 / 0.089), ("ball_and_beam", motion.BallBeam, 122)],
)
def test_a_position_loops_gains_hold_the_plant(fit, name, kind, acceleration):
    found, plant = fit(CASES / f"{name}_closed_loop.csv"), kind(1)
    assert found["integrating"] and found["verdict"] == "good"
    assert 1 / found["kA"] == pytest.approx(acceleration, rel=0.1)
    *_, y = control(plant, found["pid"].values(), found["setpoint_weight"], [50] * 1000)
    assert not plant.hits and np.abs(y[500:] - 50).max() < 5
