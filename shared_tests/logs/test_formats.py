"""The formats that programs define give the same signals as a plain table."""

import gzip
import json
import pickle
import zipfile

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from loopid.logs import LogError
from support.log_files import FORMATS, TABLE, T, U, Y, history, lvm, mat, written, zipped


@pytest.mark.parametrize("name", FORMATS)
def test_each_format(saved, signals_of, name):
    got = signals_of(saved(FORMATS[name]))
    assert (got.dt, got.timed) == (0.5, True)
    assert_array_equal([got.u, got.y], [U, Y])


def test_klipper_offers_each_heater_with_its_target(saved, signals_of):
    path = saved(FORMATS["Klipper"])
    assert_array_equal(signals_of(path).setpoint, 200)
    assert "--output can also be 4 'heater_bed temp'" in signals_of(path).notes
    bed = signals_of(path, "--output", "heater_bed temp", "--lines", ":21")
    assert (bed.inputs, bed.rows, bed.setpoint[0]) == (["heater_bed pwm"], 20, 60)


def test_sysid_scales_signs_and_orders_its_tests(saved, signals_of):
    def test(start, sign):
        return [[start + t, u, u, t, t, sign * y, sign * y, 0, 0] for t, u, y in TABLE.tolist()]

    tests = {"fast-backward": test(90, -1), "slow-forward": test(0, 1)}
    got = signals_of(saved(json.dumps(tests | {"units": "Meters", "unitsPerRotation": 2})))
    assert (got.outputs, got.output_units) == (["left velocity"], ["meters/s"])
    assert got.record.starts == (0, 40)
    assert_array_equal([got.u, got.y], [np.r_[U, -U], np.r_[2 * Y, -2 * Y]])


def test_a_thermostats_history(saved, signals_of):
    changes = [
        ("climate.hall", "heat", 600 * k, f",{y},{'heating' if k % 8 < 4 else 'idle'},,,21")
        for k, y in enumerate(Y)
    ]
    attributes = ",current_temperature,hvac_action,target_temp_high,target_temp_low,temperature"
    got = signals_of(saved("My house\n" + history(*changes, attributes=attributes)))
    assert_array_equal([got.u, got.y, got.setpoint], [np.arange(40) % 8 < 4, Y, [21] * 40])


def test_a_quiet_spell_in_a_history_is_held_but_an_unavailable_one_is_a_gap(saved, signals_of):
    times = [*range(10), *range(50, 60), *range(100, 110)]
    changes = [("sensor.temp", 20 + k, 60 * t, "") for k, t in enumerate(times)]
    changes += [("switch.heater", "on", 0, ""), ("switch.heater", "off", 90, "")]
    got = signals_of(saved(history(*changes, ("sensor.temp", "unavailable", 3600, ""))))
    assert (got.dt, got.record.starts, len(got.y)) == (60, (0, 60), 70)
    assert_array_equal(got.y[9:50], 29)
    assert got.notes[0] == "'sensor.temp' has no number on line 34"
    assert_allclose(got.u[:3], [1, 0.5, 0])


def test_lvm_channels_with_their_own_times(read):
    log = read(lvm("Multi", "X_Value\ta\tX_Value\tb", "{t}\t{u}\t{t}5\t{t}5"))
    assert_allclose(log["b"][1:], T[1:])
    assert log.notes == ["'b' has times of its own; it was interpolated"]


def test_arrays_of_another_length_are_named_and_can_be_chosen(read):
    data = mat(first={"u": U, "y": Y}, second={"u": U[:9], "y": Y[:9]}, z=U * 1j)
    assert read(data).names == ["first.u", "first.y"]
    assert "left out 'second.u, second.y'" in read(data).notes[0]
    assert_array_equal(read(data, sheet="second")["second.y"], Y[:9])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (written(np.save, np.array([{}, 1], object)), "pickled objects"),
        (written(np.save, np.zeros((4, 4, 4))), "no real vector or matrix"),
        (written(np.save, TABLE)[:-8], "not a readable .npy"),
        (mat(u=U)[:-8], "MATLAB file is damaged"),
        (mat(title="a step"), "no plain arrays"),
        (written(scipy.io.savemat, {"u": U}, format="4"), "MATLAB 4 file: save it with -v7"),
        (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "MATLAB 7.3 file"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"TDSm\x0e\0\0\0", "TDMS"),
        (b"WPILOG\0\1", "WPILib data log"),
        (gzip.compress(b"1,2\n"), "gzip file: unpack it"),
        (pickle.dumps([1.0, 2.0]), "Python pickle"),
        (zipped({"log.csv": "1,2\n"}), "zip archive: unpack it"),
        (zipped({"u.npy": written(np.save, U)}, zipfile.ZIP_BZIP2), "zip archive: unpack it"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument"}), ".ods"),
        (np.random.default_rng(0).random(999).tobytes(), "a binary .csv file"),
        ("Stats 1.0: gcodein=0 mcu: freq=9\n", "no Stats line with a heater"),
        ('{"slow-forward": [[1, 2, 3]]}', "4 numbers each"),
        (FORMATS["SysId"][:-9], "not valid JSON"),
        (FORMATS["lvm"] + "X_Value\tc\n", "line 56 begins a segment with other channels"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_refusals_name_the_format(read, content, message):
    with pytest.raises(LogError, match=message):
        read(content)


def test_lvm_segments_follow_each_other_and_a_stray_line_costs_only_itself(read):
    first = FORMATS["lvm, no times"]
    second = first[first.index("***Start") :].replace("0.0E+0", "2.0E+1")
    log = read(first.replace("\n\t10.0", "\nnoise\n\t10.0", 1) + second)
    assert_array_equal(log.values, np.column_stack([np.arange(80) / 2, [*U, *U], [*Y, *Y]]))
    assert log.skipped[0].example == "noise"


def test_a_hotend_that_warms_steadily_is_no_clock(saved, signals_of):
    reports = [f"ok T:{20 + 2 * k}.0 /200.0 B:21.0 /0.0 @:{127 - k} B@:0\n" for k in range(40)]
    got = signals_of(saved("".join(reports)))
    assert (got.outputs, got.timed) == (["T"], False)
