"""`loopid demo` from end to end."""

import re

import pytest
from matplotlib.image import imread

from loopid_tools import programs, verify
from loopid_tools.cli import main
from loopid_tools.demo.record import Record

RUNS = ("SelfTuningPID", "relay autotuning", "the limit: full drive")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    folder = tmp_path / "my project @ home"
    folder.mkdir()
    monkeypatch.chdir(folder)


def row(printed, name):
    cells = re.search(rf"^{re.escape(name)}  +(.*)$", printed, re.MULTILINE)[1].split()
    return [float(cell) for cell in cells if cell != "to"]


def check_model(printed):
    for name, tolerance in (("gain (degrees for 1%)", 0.02), ("time constant (s)", 0.03)):
        true, learned, low, high = row(printed, name)
        assert learned == pytest.approx(true, rel=tolerance)
        assert low <= learned <= high


def test_the_demo_flashes_verifies_identifies_and_draws(tmp_path, capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert (tmp_path / "virtual/files/lib/uloopid/__init__.mpy").exists()
    assert re.search(r"^(\d+) of \1 passed", printed, re.MULTILINE)
    check_model(printed)
    ours, relay, limit = (row(printed, name) for name in RUNS)
    assert limit[0] < ours[0] < 1.4 * limit[0] < 0.7 * relay[0]
    assert ours[1] < 1 < relay[1]
    assert imread("loopid-demo.png").std() > 0.05


def test_without_a_unix_port_it_runs_under_cpython_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(programs, "HAS_UNIX_PORT", False)
    monkeypatch.setattr(verify, "verify_here", lambda: True)  # slow, and tested with the vectors
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "runs under CPython" in printed
    check_model(printed)
    assert not (tmp_path / "virtual").exists()


def test_a_failed_verification_stops_it(monkeypatch, capsys):
    monkeypatch.setattr(verify, "verify_board", lambda board: False)
    assert main(["demo"]) == 1
    assert "disagrees with the host" in capsys.readouterr().err


def test_other_output_of_the_board_is_ignored():
    record = Record()
    for line in ("", "wifi connected", "tick"):
        record.add(line)
    assert record == Record()
