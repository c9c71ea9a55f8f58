"""Time columns, the choice of input and output, and resampling."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from loopid_tools.errors import CommandError

K = np.arange(40)
U = (K // 7 % 4) * 10.0
Y = np.round(np.sin(K / 3) * 5 + 20, 3)
NOISE = np.round(np.cos(K * 2.1), 3)


@pytest.fixture
def signals(saved, signals_of):
    def signals(header, columns, *options):
        rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
        return signals_of(saved("\n".join([header, *rows, ""])), *options)

    return signals


def stamps(start, step_ms, form):
    times = np.datetime64(start, "ms") + K * np.timedelta64(step_ms, "ms")
    return [time.item().strftime(form) for time in times]


@pytest.mark.parametrize(
    ("name", "times", "dt"),
    [
        ("time", K * 0.02, 0.02),
        ("Time (ms)", K * 20, 0.02),
        ("t_us", K * 500, 0.0005),
        ("Time (10ms)", K, 0.01),
        ("Time [1/100 s]", K * 2, 0.02),
        ("t_100us", K, 1e-4),
        ("timer1_ms", K * 2, 0.002),
        ("millis", K * 1000, 1),
        ("Zeit [min]", K, 60),
        ("Timestamp", 4720 + K * 20, 0.02),
        ("time", 1_700_000_000 + K * 10, 10),
        ("time", 1_700_000_000_000 + K * 20, 0.02),
        ("ticks_us", (2**30 - 9000 + K * 1000) % 2**30, 0.001),
        ("micros", (2**32 - 9000 + K * 1000) % 2**32, 0.001),
        ("ticks", (65400 + K * 20) % 2**16, 0.02),
        ("when", stamps("2024-01-31T23:59:58", 250, "%Y-%m-%dT%H:%M:%S.%f+01:00"), 0.25),
        ("when", stamps("2024-02-01T23:59:50", 1000, "%d/%m/%Y %H:%M:%S"), 1),
        ("when", stamps("2024-02-01T23:59:50", 1000, "%m/%d/%Y %I:%M:%S %p"), 1),
        ("when", stamps("2024-03-14T12:00", 1000, "%d.%m.%Y %H:%M:%S"), 1),
        ("when", stamps("2024-03-14T12:00", 1000, "%m/%d/%Y %H:%M:%S"), 1),
        ("when", stamps("2024-02-01T23:50", 60000, "%d-%b-%Y %H:%M"), 60),
        ("when", stamps("2024-02-01T23:59:58", 100, "%H:%M:%S.%f"), 0.1),
        ("when", stamps("2024-02-01T11:59:58", 100, "%M:%S.%f"), 0.1),
        ("when", stamps("2024-02-01T12:00:00", 250, "%H:%M:%S"), 0.2476),
    ],
)
def test_forms_of_time(signals, name, times, dt):
    got = signals(f"{name},u,y", [times, U, Y])
    assert got.dt == pytest.approx(dt, rel=1e-3)
    assert (got.timed, got.record.starts) == (True, (0,))
    assert_array_equal(got.y, Y)


def test_a_time_that_may_be_seconds_or_milliseconds_is_asked_about(signals):
    with pytest.raises(CommandError, match=r"line 3: 'time' advances by 10 .* --time-unit"):
        signals("time,u,y", [K * 10, U, Y])
    assert signals("time,u,y", [K * 10, U, Y], "--time-unit", "ms").dt == 0.01


def test_an_unknown_unit_of_time_is_asked_about(signals):
    with pytest.raises(CommandError, match="no known unit"):
        signals("time (frames),u,y", [K, U, Y])


def test_rows_count_as_time_unless_dt_is_given(signals):
    for header, columns in (("u,y", [U, Y]), ("sample,a,b", [K, U, Y])):
        assert (signals(header, columns).dt, signals(header, columns).timed) == (1, False)
        assert signals(header, columns, "--dt", "0.5").dt == 0.5


@pytest.mark.parametrize(
    ("header", "columns", "options"),
    [
        ("a,b", [U, Y], []),
        ("", [K / 10, U, Y], []),
        ("rpm,time,PWM", [Y, K, U], []),
        ("T,Q", [Y, U], ["--input", "q"]),
        ("setpoint,temperature,output", [NOISE, Y, U], []),
        ("heater temp,battery,heater", [Y, NOISE, U], []),
        ("speed,y,u,pwm", [NOISE, Y, U, NOISE], []),
        ("T1,T2,Q1,Q2", [Y, NOISE, U, 0 * U], []),
        ("left_rpm,right_rpm,right_pwm,left_pwm", [NOISE, Y, U, NOISE], ["--input", "3"]),
        ("rpm,speed_cmd", [Y, U], []),
        ("sensor.room,sensor.heater_power", [Y, U], []),
        ("Voltage(V),Current(A),Power(W)", [Y, U, U * Y], []),
        ("pwm_r,rpm_r,note", [U, Y, NOISE], []),
        ("", [K, K * 0.3, U, Y], []),
        ("time,uptime2,x,a,temp", [K, K, K * 7, U, Y], []),
        ("a,b,c", [Y, NOISE, U], ["--input", "3", "--output", " A"]),
    ],
)
def test_columns_go_by_clear_names(signals, header, columns, options):
    got = signals(header, columns, *options)
    assert_array_equal([got.u, got.y], [U, Y])


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("a,b,c", [], "choose with --input and --output.* 1 'a', 2 'b', 3 'c'"),
        ("pwm,temp 1,temp 2", [], "choose with --output"),
        ("Setpoint,Input,Output", [], "the controller's or the plant's"),
        ("a,b,c", ["--input", "a", "--output", "1"], "chosen twice"),
        ("a,A,c", ["--input", " a", "--output", "c"], "names several columns"),
    ],
)
def test_unclear_columns_are_listed(signals, header, options, message):
    with pytest.raises(CommandError, match=message):
        signals(header, [U, Y, NOISE], *options)


def test_several_inputs(signals):
    got = signals("a,b,c", [U, Y, NOISE], "--input", "a,c")
    assert (got.inputs, got.outputs, got.u.shape) == (["a", "c"], ["b"], (40, 2))


def test_uneven_time_is_resampled_and_said_so(signals):
    time = K + 0.3 * np.sin(K * 1.7)
    got = signals("time,u,y", [time, U, 2 * time])
    assert_allclose(np.diff(got.y), 2 * got.dt)
    assert got.u.sum() * got.dt == pytest.approx(U[:-1] @ np.diff(time), rel=0.03)
    assert "resampled" in got.notes[-1]


def test_gaps_and_restarts_split_the_record(signals):
    got = signals("time,u,y", [np.r_[K[:10], K[:15] + 50, K[:15]], U, Y])
    assert (got.record.starts, got.dt) == ((0, 10, 25), 1)
    assert "nothing is fitted across a gap" in got.notes[-1]


def test_a_lost_sample_keeps_its_place_in_time(signals):
    y = (K * 2.0).tolist()
    y[10], y[20] = "nan", "40,41,42"
    assert_allclose(signals("u,y", [U, y]).y, K * 2)


def test_newest_first(signals):
    assert_array_equal(signals("time,u,y", [K[::-1], U[::-1], Y[::-1]]).y, Y)


def test_the_setpoint_comes_on_the_records_rows(signals):
    target = ["", *(K[1:] // 20 * 5.0)]
    got = signals("time,r,y,u", [K[::-1], target, Y, U])
    assert_array_equal(got.setpoint, (K // 20 * 5)[::-1])
    assert signals("r,y,u", [target, Y, U], "--setpoint", "none").setpoint is None
    assert_array_equal(signals("a,b,c", [NOISE, U, Y], "--setpoint", "a").setpoint, NOISE)


LONG = np.arange(600)
STEP = 50.0 * (LONG >= 100)
WARMING = np.round(20 + 80 * (1 - np.exp(-np.maximum(LONG - 100, 0) / 150)))


def test_a_pause_is_bridged_only_if_little_can_happen_in_it(signals):
    rows = np.delete(LONG, range(300, 310))
    slow = signals("time,u,y", [rows, STEP[rows], WARMING[rows]])
    assert_allclose(slow.y, WARMING, atol=1)
    assert_array_equal(slow.u, STEP)
    for u, y in ((rows // 7 % 2, WARMING[rows]), (STEP[rows], np.sin(rows / 3))):
        assert signals("time,u,y", [rows, u, y]).record.starts == (0, 300)


@pytest.mark.parametrize(("code", "rows"), [(-127, range(98, 104)), (85, [0]), (-999, [200, 599])])
def test_a_sensors_fault_codes_are_left_out(signals, code, rows):
    y = WARMING.copy()
    y[rows] = code
    got = signals("time,u,y", [LONG, STEP, y])
    kept = slice(int(0 in rows), 600 - (599 in rows))
    assert_allclose(got.y, WARMING[kept], atol=1.5)
    assert_array_equal(got.u, STEP[kept])
    assert f"leaps to {code}, a sensor's code" in " ".join(got.notes)


def test_a_signal_may_pass_through_a_fault_code(signals):
    assert 85 in WARMING
    assert signals("time_s,u,y", [LONG, STEP, WARMING]).notes == []


def test_a_monitors_stamps_are_followed_where_the_rate_changes(saved, signals_of):
    time = np.r_[K, 40 + 3 * K]
    lines = [f"12:{t // 60:02}:{t % 60:02}.000 -> {t // 9 % 2},{2 * t}\n" for t in time]
    got = signals_of(saved("".join(lines)))
    assert_allclose(np.diff(got.y), 2 * got.dt)


@pytest.mark.parametrize(
    ("header", "columns", "options"),
    [
        ("time_s,T,Q", [K / 10, K * 3, U], []),
        ("when,T,Q", [stamps("2024-02-01", 100, "%H:%M:%S.%f"), K * 3, U], []),
        ("T1,Q1,t", [K * 3, U, K / 10], []),
        ("n,t,u,y", [K, K / 10, U, K * 3], ["--input", "u", "--output", "y"]),
    ],
)
def test_a_steadily_rising_output_is_no_clock(signals, header, columns, options):
    got = signals(header, columns, *options)
    assert got.dt == pytest.approx(0.1)
    assert_array_equal([got.u, got.y], [U, K * 3])


def test_a_logger_that_slows_down_during_a_rest_leaves_no_gap(signals):
    rows = np.r_[LONG[:200], LONG[200:500:30], LONG[500:]]
    u = np.where((LONG < 190) | (LONG > 510), LONG // 5 % 2, 0)
    got = signals("time,u,y", [rows, u[rows], WARMING[rows]])
    assert_array_equal(got.u, u)
    assert_allclose(got.y, WARMING, atol=1.5)
