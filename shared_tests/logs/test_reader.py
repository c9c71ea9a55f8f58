"""Each form of log gives the same table as a clean one, or a message that names the cause."""

import datetime

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import loopid
from loopid.logs import LogError
from loopid.logs.log import MAX_BYTES
from support.log_forms import CSV, NAMED, NAMELESS, ROWS, lines
from support.public_data import public_data


@pytest.mark.parametrize("form", NAMED)
def test_forms_with_names(read, form):
    log = read(NAMED[form])
    assert_array_equal(np.column_stack([log[name] for name in "tuy"]), ROWS)
    assert log.names[-3:] == ["t", "u", "y"]


@pytest.mark.parametrize("form", NAMELESS)
def test_forms_without_names(read, form):
    log = read(NAMELESS[form])
    assert_array_equal(log.values, ROWS)
    assert log.names == ["column 1", "column 2", "column 3"]


@pytest.mark.parametrize("row", ["{},{},{}", "{}\t{}\t{}", "t:{} u:{} y:{}", "({}, {}, {})"])
def test_the_arduino_monitors_stamp_becomes_a_column(read, row):
    stamped = [f"12:00:{values[0]:06.3f} -> {row.format(*values)}\n" for values in ROWS]
    log = read("12:00:00.000 -> ready\n" + "".join(stamped))
    assert_array_equal(log.values[:, 1:], ROWS)
    assert_allclose(log["monitor time"], 43200 + np.array(ROWS)[:, 0])


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
def test_names_and_units_in_any_encoding(read, encoding):
    log = read(
        CSV.replace("t,u,y", "Dur\u00e9e (\u00b5s),Heater  PWM,T [\u00b0C]").encode(encoding)
    )
    assert log.units == ["\u00b5s", "", "\u00b0C"]
    assert [log.index(name) for name in ("DUR\u00c9E", "heater_pwm", "t", "3", 2)] == [
        0,
        1,
        2,
        2,
        1,
    ]


def test_names_with_spaces_above_space_separated_rows(read):
    for header in ("Time (s) Power (W) Speed", "Time (s)  Heater power  Speed"):
        assert read(f"{header}\n" + lines("{} {} {}")).names[::2] == ["Time (s)", "Speed"]


def test_a_name_wins_over_a_number(read):
    log = read(CSV.replace("t,u,y", "x-axis,1,2\nsecond,Volt,Volt"))
    assert (log.index("1"), log.index(1), log.index("3"), len(log)) == (1, 0, 2, 4)
    with pytest.raises(LogError, match="no column 'z'; the columns are 1 'x-axis', 2 '1'"):
        log["z"]


def test_the_header_that_pandas_numbers_is_no_row(read):
    assert len(read("0,1,2\n" + lines("{},{},{}") * 2)) == 8


def test_every_line_is_accounted_for(read):
    log = read("title\n" + CSV.replace("21.5\n", "21.5\n0.7,1\n# note\nrestart\n0.8,1,20.9,1,2\n"))
    assert_array_equal(log.lines, [3, 4, 9, 10])
    assert {group.reason: group.lines.tolist() for group in log.skipped} == {
        "above the table": [1],
        "torn or damaged": [5, 8],
        "comment": [6],
        "not a row": [7],
    }
    assert str(log.skipped[1]) == "skipped lines 5, 8 (torn or damaged): '0.7,1'"


@pytest.mark.parametrize("cell", ["", "nan", "inf", "ovf", "#DIV/0!", "n/a", "2x1", "21.5mV"])
def test_a_bad_cell_is_nan_and_keeps_its_row(read, cell):
    log = read(CSV.replace("21.5", cell))
    assert_array_equal(log["y"], [20.25, np.nan, 1234.5, 22.0])
    assert log.notes == ([f"'y' has no number on line 3: '{cell}'"] if "1" in cell else [])


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        ("1.1k 2k 3.5k", [1100, 2000, 3500], ""),
        ("950m 990m 1.02 1.5", [0.95, 0.99, 1.02, 1.5], ""),
        ("950mV 1.2V 1.5V", [0.95, 1.2, 1.5], "V"),
        ("3m 4m 5m 6", [3, 4, 5, np.nan], "m"),
        ("300K 301K 302K", [300, 301, 302], "K"),
    ],
)
def test_prefixes(read, cells, values, unit):
    log = read("u,y\n" + "".join(f"1,{cell}\n" for cell in cells.split()))
    assert_allclose(log["y"], values)
    assert log.units[1] == unit


def test_quotes_may_hold_separators_and_a_stray_one_spoils_only_its_line(read):
    log = read('"a, ""b""",note,y\n1,"x, y",2\n3,"torn,4\n5,z,6\n7,z,8\n')
    assert (log.names[0], log["y"].tolist(), log.damaged.tolist()) == ('a, "b', [2, 6, 8], [3])


def test_a_header_with_other_marks_than_its_rows(read):
    assert read("t [s] || u || y\n" + lines("{}\t{}\t{}")).names == ["t [s]", "u", "y"]


def test_an_overlong_line_is_skipped_whole(read):
    log = read(CSV * 900 + "1," * 10_001 + "\n")
    assert (len(log), log.damaged.tolist()) == (3600, [4501])


def test_switches_and_text(read):
    log = read("heater,state,y\nON,warm,1\noff,cool,2\nTrue,warm,3\n")
    assert_array_equal(log.values, [[1, np.nan, 1], [0, np.nan, 2], [1, np.nan, 3]])


@pytest.mark.parametrize("pattern", ["{},{},{}", "{},{},{:.2f}"])
def test_torn_ends_that_still_parse(read, pattern):
    rows = [(4720 + 15 * k, 255, 680 + k) for k in range(30)]
    log = read(lines(pattern, rows)[2:].rstrip()[:-1])
    assert_array_equal(log.values, rows[1:-1])
    assert log.skipped[0].lines.tolist() == [1, 30]


def test_a_step_after_the_first_row_is_not_a_tear(read):
    assert len(read("0,1\n" + "255,2\n" * 30)) == 31


@pytest.mark.parametrize(
    ("content", "message", "options", "expected"),
    [
        ("u;y\n1;1,250\n2;2,500\n", "line 2: '1,250' may be", {"decimal": "comma"}, [1.25, 2.5]),
        ("u;y\n1;1,250\n2;2,500\n", "--decimal point", {"decimal": "point"}, [1250, 2500]),
        ("u;y\n0,5;900\n1;1.100\n", "line 3: '1.100' may be", {"decimal": "comma"}, [900, 1100]),
        ("u,y\n0,5,1,5\n1,5,2,7\n", "line 2 has 4 cells under", {"decimal": "point"}, [5, 7]),
        ("1,2\n" * 12 + "1,2,3\n" * 30, "line 1, .* --lines", {"lines": (None, 12)}, [2] * 12),
        (
            "1,01/02/24\n2,01/03/24\n3,01/05/24\n",
            "line 2: .* --date-order",
            {"date_order": "mdy"},
            [0, 86400, 259200],
        ),
    ],
)
def test_ambiguity_names_the_line_and_the_option(read, content, message, options, expected):
    with pytest.raises(LogError, match=message):
        read(content)
    assert_array_equal(read(content, **options).values[:, -1], expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("t,u,y\n", "no rows of numbers"),
        (b"PK\x03\x04junk", "not a readable .xlsx"),
        (b"\xd0\xcf\x11\xe0junk", "save it as .xlsx"),
        ("# loopid recording 2\n" + CSV, "format 2.* upgrade loopid"),
        ("1," * 600 + "\n", "over 500 columns"),
        pytest.param("u:1 y:2 " * 600, "over 500 columns", id="labels"),
        pytest.param("u:1 y:2 " * 6000, "each row on a line of its own", id="one line"),
    ],
)
def test_refusals(read, content, message):
    with pytest.raises(LogError, match=f"log.csv: .*{message}"):
        read(content)


def test_a_missing_or_oversized_file(tmp_path):
    with pytest.raises(LogError, match="No such file"):
        loopid.read_log(tmp_path / "none.csv")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(LogError, match="more than 500 MB"):
        loopid.read_log(tmp_path / "huge.csv")


def test_a_recording_keeps_rows_that_have_no_model_yet(read):
    log = read(
        "# loopid recording 1\ntime,setpoint,u,y,state,gain,a1\n"
        "0,5,1,2,identifying,,\n10,5,nan,3,identifying,,\n20,5,2,4,tuned,1.5,-0.9\n"
    )
    assert_array_equal(log["y"], [2, 3, 4])
    assert_array_equal(log["gain"], [np.nan, np.nan, 1.5])
    assert (log.units[0], log.skipped, log.notes) == ("s", [], [])


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", 3])
    sheet = book.create_sheet("run 1")
    for row in (["Heater\ntest"], [], [None, "when", "t", "u", "y"]):
        sheet.append(row)
    for row in ROWS:
        when = datetime.datetime(2024, 1, 31, 23, 59, 59) + datetime.timedelta(seconds=row[0])
        sheet.append([None, when, *row])
    path = tmp_path / "log.xlsx"
    book.save(path)
    log = loopid.read_log(path)
    assert (log.names, log.lines.tolist()) == (["when", "t", "u", "y"], [4, 5, 6, 7])
    assert_array_equal(log.values[:, 1:], ROWS)
    assert_allclose(log["when"] - 86399, log["t"])

    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(LogError, match=r"several sheets .* --sheet"):
        loopid.read_log(path)
    assert len(loopid.read_log(path, sheet="run 1")) == 4

    sheet["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(LogError, match="reaches cell XFD1048576"):
        loopid.read_log(path)


@pytest.mark.parametrize(
    ("name", "shape", "column", "last"),
    [
        ("logs/maxpid_excel_semicolon.csv", (51, 8), "position", 60.1),
        ("logs/arduino_motor_position_uneven.csv", (2970, 4), "encoder", -130),
        ("logs/arduino_motor_step.csv", (300, 3), "RPM", 723.809),
        ("logs/putty_thruster_labels.txt", (293, 6), "battery voltage", 26.34),
        ("logs/scope_2ch_motor.csv", (2000, 3), "1", -2.8125),
        ("plants/cascaded_tanks.csv", (1024, 5), "yEst", 3.6831),
    ],
)
def test_public_logs(name, shape, column, last):
    log = loopid.read_log(public_data(name))
    assert (log.values.shape, log[column][-1], log.notes) == (shape, last, [])
    assert np.isfinite(log.values[:, :4]).all()


@pytest.mark.parametrize(
    "name",
    ["dryer.dat", "robot_arm.dat", "CD_player_arm.dat", "dcmotor_cc_dec500.csv", "tclab_mimo.txt"],
)
def test_public_plants_match_numpy(name):
    path = public_data(f"plants/{name}")
    options = {} if name.endswith(".dat") else {"delimiter": ",", "skiprows": 1}
    assert_array_equal(loopid.read_log(path).values, np.loadtxt(path, **options))
