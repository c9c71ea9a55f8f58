"""Five whole jobs on a flashed virtual board, each on a physical plant of its own.

The plants in support/jobs were written apart from the design. With `-s`, a job prints its figures.
"""

import json

import numpy as np
import pytest

from loopid_tools.cli import main
from loopid_tools.watch.picture import read_recording
from support.simulated_machine import FAKE_MACHINE
from support.virtual_board import connect, flashed, virtual_board

PROGRAMS = [FAKE_MACHINE, *FAKE_MACHINE.with_name("jobs").glob("*.py")]
each_seed = pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 11))]
)
# Collecting early keeps the heap in large pieces, which the growing lists of rows need.
RUN = """
import gc, json, {0}
gc.threshold(2_000_000)
with open("result.json", "w") as file:
    json.dump({1}, file)
"""


def board(folder, **files):
    programs = {path.name: path.read_bytes() for path in PROGRAMS}
    return virtual_board(folder, flashed() | programs | files, heap="64M")


def result(folder, call):
    with board(folder) as virtual, connect(virtual) as connected:
        connected.exec(RUN.format(call.partition(".")[0], call), timeout=120)
        return json.loads((virtual.files / "result.json").read_text().replace("inf", "Infinity"))


def signals(rows):
    """Time, set-point, y and u."""
    return np.array([row[:4] for row in rows], float).T


def legs(rows):
    """For each change of set-point: its time and size, the overshoot, the last third's error."""
    time, setpoint, y, _ = signals(rows)
    found = []
    for leg in np.split(np.arange(len(y)), np.flatnonzero(np.diff(setpoint)) + 1):
        error, size = y[leg] - setpoint[leg], setpoint[leg[0]] - y[leg[0]]
        overshoot = max(0, (np.sign(size) * error).max())
        found.append((time[leg[0]], abs(size), overshoot, abs(error[-len(leg) // 3 :]).mean()))
    return np.array(found).T


def tuned_at(rows):
    """When it tuned, having never failed and never gone back."""
    states = [row[4] for row in rows]
    assert "failed" not in states, rows[states.index("failed")]
    first = states.index("tuned")
    assert set(states[first:]) == {"tuned"}
    return rows[first][0]


@each_seed
def test_a_thermostat_keeps_a_room_through_a_week(tmp_path, seed):
    rows = result(tmp_path, f"thermostat.job({seed})")
    time, setpoint, y, _ = signals(rows)
    hour = time % 86400 / 3600
    evenings = np.abs(y - setpoint)[(hour > 19.5) & (hour < 22)].mean()
    print(f"\nevening error {evenings:.2f} C, hottest {y.max():.1f} C")
    print(f"tuned in {tuned_at(rows) / 3600:.1f} h")
    assert evenings < 0.3
    assert y.max() < setpoint.max() + 2


@each_seed
def test_a_robots_wheels_follow_their_route(tmp_path, seed):
    for rows in result(tmp_path, f"robot.job({seed})"):
        start, size, overshoot, error = legs(rows)
        later = start > tuned_at(rows)
        worst = (overshoot / size)[later].max()
        print(f"\ntuned in {tuned_at(rows):.1f} s, overshoot {worst:.0%}")
        print(f"error {error[later].max():.3f} m/s")
        assert tuned_at(rows) < 20
        assert overshoot[later].max() < 0.1
        assert error[later].max() < 0.02


def test_both_wheels_can_be_watched(tmp_path):
    program = {"main.py": "import robot\nrobot.job(1, laps=100, speed=8)"}
    with board(tmp_path, **program) as virtual:
        output = ["--output", str(tmp_path / "robot.csv"), "--seconds", "5"]
        assert main(["watch", "--port", virtual.port, *output]) == 0
    for name in ("left", "right"):
        table = read_recording(tmp_path / f"robot-{name}.csv")
        assert table["setpoint"][0] == pytest.approx(0.4)
        assert np.median(np.diff(table["time"])) == pytest.approx(0.02)
        assert "identifying" in set(table["state"])


@each_seed
def test_a_servo_tunes_between_its_end_stops(tmp_path, seed):
    rows = result(tmp_path, f"servo.job({seed})")
    start, _, overshoot, error = legs(rows)
    angle, later = signals(rows)[2], start > tuned_at(rows)
    print(f"\ntuned in {tuned_at(rows):.1f} s, overshoot {overshoot[later].max():.1f} degrees")
    print(f"error {error[later].max():.2f} degrees, range {angle.min():.0f} to {angle.max():.0f}")
    assert 5 < angle.min() < angle.max() < 175
    assert tuned_at(rows) < 15
    assert overshoot[later].max() < 5
    assert error[later].max() < 1


@each_seed
def test_a_battery_is_tracked_while_its_voltage_falls(tmp_path, seed):
    (r0, r1, tau), found = result(tmp_path, f"battery.job({seed})")
    ready = {name: [row for row in rows if row] for name, rows in found.items()}
    errors = np.abs(np.array(ready["NARX"]) / (r0, r1, tau) - 1)
    print(f"\nR0, R1, tau: median error {np.median(errors, 0)}, worst {errors.max(0)}")
    assert len(errors) > 0.8 * len(found["NARX"])
    assert np.median(errors, axis=0).max() < 0.1
    for name in ("ProcessModel", "ARX(2, 2)"):
        assert all(row == pytest.approx((r0 + r1, tau), rel=0.3) for row in ready[name]), name


@each_seed
def test_a_step_test_becomes_a_loop_on_the_board(tmp_path, seed, capsys):
    gain, log = result(tmp_path, f"water_heater.step_test({seed})")
    (tmp_path / "serial.txt").write_text(log)
    assert main(["fit", str(tmp_path / "serial.txt"), "--no-save", "--no-plot"]) == 0
    report, _, printed = capsys.readouterr().out.partition("On the board:")
    rows, learned = result(tmp_path, f"water_heater.job({seed}, {printed!r})")
    _, size, overshoot, error = legs(rows)
    print(f"\novershoot {(overshoot / size).max():.0%}, error {error.max():.2f} C")
    assert "good" in report
    assert learned == pytest.approx(gain, rel=0.1)
    assert (overshoot / size).max() < 0.15
    assert error.max() < 0.3
