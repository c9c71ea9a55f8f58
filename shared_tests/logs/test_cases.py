"""Small simulated logs, each of which stands for a real one that is easy to misread."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import loopid
from loopid_tools.errors import CommandError
from support.log_files import CASES


@pytest.mark.parametrize(
    ("name", "u", "y", "rows", "dt"),
    [
        ("clock_as_input_events.txt", "pwm", "temp", 1000, 0.3),
        ("closed_loop_from_the_step.csv", "control", "measured", 200, 0.008),
        ("counter_beats_time_us.csv", "motor[0]", "gyro[0] (deg/s)", 400, 0.001),
        ("gcode_temperature_reports.log", "@", "T", 400, 1),
        ("header_longer_than_rows.csv", "power", "temp", 500, 1.2),
        ("history_long_form.csv", "sensor.heater_power", "sensor.room_temperature", 133, 120),
        ("labview.lvm", "Untitled", "Untitled 1", 400, 0.5),
        ("nested_arrays.json", "voltage", "velocity", 150, 0.02),
        ("stats_lines.log", "extruder pwm", "extruder temp", 400, 1),
        ("step.mat", "u", "y", 400, 1),
        ("step.npy", "column 2", "column 3", 400, 1),
        ("step_at_repeated_time.csv", "heater", "temp", 601, 1),
        ("three_slow_reads.csv", "power", "temp", 560, 1.9),
    ],
)
def test_columns_and_time_with_no_option(signals_of, name, u, y, rows, dt):
    got = signals_of(CASES / name)
    assert (got.inputs, got.outputs, got.rows, got.record.starts) == ([u], [y], rows, (0,))
    assert got.dt == pytest.approx(dt, rel=0.01)
    assert np.ptp(got.u) > 0


@pytest.mark.parametrize(
    ("name", "names", "units"),
    [
        ("header_longer_than_rows.csv", ["time", "power", "temp"], ["", "", ""]),
        ("labview.lvm", ["X_Value", "Untitled", "Untitled 1"], ["s", "", ""]),
        ("nested_arrays.json", ["time", "voltage", "position", "velocity"], ["s", "V", "", ""]),
        (
            "counter_beats_time_us.csv",
            ["loopIteration", "time (us)", "motor[0]", "gyro[0] (deg/s)"],
            ["", "us", "", "deg/s"],
        ),
    ],
)
def test_names_and_units(name, names, units):
    log = loopid.read_log(CASES / name)
    assert (log.names, log.units) == (names, units)


def test_a_clock_is_no_input(signals_of):
    with pytest.raises(CommandError, match=r"needs an input .* Column 1 advances like a clock"):
        signals_of(CASES / "clock_as_input_two_columns.txt")
    assert signals_of(CASES / "clock_as_input_two_columns.txt", "--input", "1").u[0] == 12.5


def test_thousands_as_k():
    rpm = loopid.read_log(CASES / "suffix_k.csv")["rpm"]
    assert_array_equal(rpm, [950, 990, 1020, 1100, 1150, 1200])


def test_a_step_at_a_repeated_time_is_kept(signals_of):
    assert_array_equal(signals_of(CASES / "step_at_repeated_time.csv").u[:3], [0, 50, 50])


def test_power_holds_from_the_time_of_its_line():
    log = loopid.read_log(CASES / "clock_as_input_events.txt")
    assert_array_equal(log["pwm"], (log["time"] >= 311) & (log["time"] < 380))
