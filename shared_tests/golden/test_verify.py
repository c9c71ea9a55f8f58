"""`loopid verify`, through mpremote's transport, on private virtual boards."""

import re
import subprocess

import numpy as np
import pytest

import loopid_golden
from loopid_dev.golden import scenarios
from loopid_tools.build import build_package
from loopid_tools.cli import main
from loopid_tools.verify import verify_here
from support.micropython import DEVICE
from support.public_data import public_data
from support.virtual_board import LOOPID, contents, flashed, virtual_board

CASES = loopid_golden.names()
ALL_PASSED = f"{len(CASES)} of {len(CASES)} passed"


def sources():
    paths = (DEVICE / "uloopid").rglob("*.py")
    return {f"lib/{path.relative_to(DEVICE).as_posix()}": path.read_text() for path in paths}


@pytest.fixture
def verify(tmp_path, capsys):
    """Runs the command on a new board, checks that it wrote nothing there, and gives its words."""

    def run(files, *options, **board):
        with virtual_board(tmp_path, files, **board) as virtual:
            before = contents(virtual.files)
            status = main(["verify", "--port", virtual.port, "--no-reset", *map(str, options)])
            assert contents(virtual.files) == before
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture
def log(tmp_path):
    def write(header, *columns):
        path = tmp_path / "log.csv"
        np.savetxt(path, np.column_stack(columns), delimiter=",", header=header, comments="")
        return path

    return write


def test_it_reports_the_board_and_each_case_beside_its_limit(verify):
    status, printed = verify(flashed())
    assert status == 0
    assert "MicroPython 1." in printed
    assert "/lib/uloopid runs on compiled kernels, in single precision" in printed
    table = re.findall(r"^(\w+) +\d+ +(\S+) +(\S+)  ok$", printed, re.MULTILINE)
    assert [name for name, _, _ in table] == CASES
    assert all(0 < float(error) <= float(limit) for _, error, limit in table)
    assert ALL_PASSED in printed


def test_a_32_kb_heap_runs_what_fits_and_names_the_rest(verify):
    status, printed = verify(flashed(), heap="32K")
    assert status == 0, printed
    left_out = re.findall(r"(\w+) .* not run: it needs a larger heap", printed)
    assert "processmodel_friction" in left_out and "rls_excited" not in left_out


@pytest.mark.parametrize(
    ("feature", "status"), [("NLMS", 0), pytest.param("PRBS", 1, marks=pytest.mark.long)]
)
def test_what_flash_left_out_is_not_run_and_something_must_be(verify, feature, status):
    files = {f"lib/{name}": data for name, data in build_package(None, None, [feature]).items()}
    found, printed = verify(files)
    assert found == status
    assert printed.count("not run: not installed") == len(CASES) - (feature == "NLMS")
    assert "FAILED" not in printed


def test_it_tests_what_is_on_the_board_and_mount_tests_this_computers_copy(verify):
    files = sources()
    files["lib/uloopid/estimators/nlms.py"] += "\nNLMS.theta = [0.0] * 8\n"
    del files["lib/uloopid/models/narx.py"]
    status, printed = verify(files)
    assert status == 1
    assert "runs on lists" in printed
    failed = dict(re.findall(r"^(\w+) .* FAILED (.*)$", printed, re.MULTILINE))
    assert set(failed) == {name for name in CASES if name.startswith(("nlms", "narx"))}
    assert "m.theta is off by 1.0e+00" in failed["nlms_filter"]
    assert "ImportError" in failed["narx_excited"]

    status, printed = verify(files, "--mount")
    assert status == 0
    assert "/remote/uloopid" in printed
    assert ALL_PASSED in printed


@pytest.mark.parametrize(
    ("files", "message"),
    [({}, "uloopid is not on the board"), ({"lib/uloopid/__init__.py": "1/0"}, "does not load")],
)
def test_a_board_without_a_working_package_gets_advice(verify, files, message):
    status, printed = verify(files)
    assert status == 1
    assert message in printed
    assert "loopid flash" in printed


def test_a_reader_that_goes_away_causes_no_traceback(tmp_path):
    with virtual_board(tmp_path, flashed()) as virtual:
        command = [*LOOPID, "verify", "--port", virtual.port]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            assert process.stderr.read().count(b"\n") == 1
    assert process.returncode == 1


def test_under_cpython(capsys):
    assert verify_here()
    assert ALL_PASSED in capsys.readouterr().out


def test_a_log_with_a_gap_is_replayed_beside_the_host(verify, log):
    u, y = scenarios.excited(400)
    time = 0.01 * np.arange(400) + 5 * (np.arange(400) >= 250)
    path = log("time,spare,pwm,speed", time, u[::-1], u, y)
    status, printed = verify(
        flashed(), "--log", path, *["--input", "pwm", "--output", "speed", "--na", "2"]
    )
    assert status == 0
    assert re.search(r"log.csv +401 .* ok", printed)
    for side in ("board", "host"):
        a = re.search(rf"a {side} +(\S+) +(\S+)", printed).groups()
        assert np.float64(a) == pytest.approx(scenarios.PLANT_A.a, abs=0.02)


def test_a_log_with_several_signals_and_other_settings(verify, log):
    path = log("u1,u2,y1,y2", *scenarios.coupled(200))
    options = "--input u1 --input u2 --output y1 --output y2 --na 1 --nb 2 --window 60"
    status, printed = verify(flashed(), "--log", path, *options.split())
    assert status == 0
    assert len(re.search(r"b board(.*)", printed)[1].split()) == 2 * 2 * 2


def test_a_log_shows_up_a_wrong_board(verify, log):
    files = sources()
    files["lib/uloopid/models/arx.py"] += "\nARX.b = [1.0, 0.5]\n"
    status, printed = verify(files, "--log", log("u,y", *scenarios.excited(200)), "--na", 2)
    assert status == 1
    assert "m.a,m.b is off by" in printed


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ("", 0, r"gain +-?\d.*responses differ by \d\.\d% .* ok"),
        ("step_response = lambda self, ticks: [0.0] * ticks", 1, "differ by 100.0% .* FAILED"),
        ("ready = False", 0, "board has no process model .not ready., so ARX.* ok"),
    ],
)
def test_a_log_goes_through_the_process_model_by_default(verify, log, change, status, words):
    u = scenarios.signs(np.random.RandomState(0), 400, hold=20)
    y = scenarios.Plant((-0.9,), (0.0, 0.0, 0.3)).respond(u)
    y += 0.02 * np.random.RandomState(1).randn(400)
    files = sources()
    if change:
        files["lib/uloopid/models/process/__init__.py"] += f"\nProcessModel.{change}\n"
    found, printed = verify(files, "--log", log("u,y", u, y))
    assert found == status
    assert re.search(words, printed, re.DOTALL), printed


@pytest.mark.parametrize(
    ("constant", "options", "message"),
    [(True, [], "nothing to compare"), (False, ["--nb", "0"], "nb must be")],
)
def test_an_unusable_log_is_refused_before_the_board_is_stopped(
    verify, log, constant, options, message
):
    u, y = scenarios.excited(200)
    status, printed = verify({}, "--log", log("u,y", u**2 if constant else u, y), *options)
    assert status == 1
    assert message in printed
    assert "Stopping" not in printed


def test_options_for_a_log_are_not_ignored_without_one(verify):
    status, printed = verify({}, "--na", 3)
    assert status == 1
    assert "only with --log" in printed


def test_the_hair_dryer(verify):
    status, printed = verify(flashed(), "--log", public_data("plants/dryer.dat"))
    assert status == 0
    assert re.search(r"dryer.dat: 1000 rows through ProcessModel.* ok", printed, re.DOTALL)
