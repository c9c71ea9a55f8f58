"""`loopid demo` from end to end."""

import re

import pytest
from matplotlib.image import imread

from loopid_tools import programs, verify
from loopid_tools.cli import main
from loopid_tools.demo.record import Record, true_parameters
from loopid_tools.on_board import demo_loop


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    folder = tmp_path / "my project @ home"
    folder.mkdir()
    monkeypatch.chdir(folder)


def row(printed, name):
    cells = re.search(rf"^{re.escape(name)}  +(.*)$", printed, re.MULTILINE)[1].split()
    return [float(cell.rstrip("%")) for cell in cells]


def test_the_demo_flashes_verifies_identifies_and_draws(tmp_path, capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert (tmp_path / "virtual/files/lib/uloopid/__init__.mpy").exists()
    assert re.search(r"^(\d+) of \1 passed", printed, re.MULTILINE)
    true, identified = row(printed, "gain")[::2], row(printed, "gain")[1::2]
    assert true == list(demo_loop.PLANT_GAINS)
    assert identified == pytest.approx(true, rel=0.15)
    assert max(row(printed, "overshoot")[1::2]) <= 15
    kp = row(printed, "kp")
    assert kp[1] / kp[3] == pytest.approx(true[1] / true[0], rel=0.3)
    assert imread("loopid-demo.png").std() > 0.05


def test_without_a_unix_port_it_runs_under_cpython_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(programs, "HAS_UNIX_PORT", False)
    monkeypatch.setattr(verify, "verify_here", lambda: True)  # slow, and tested with the vectors
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "runs under CPython" in printed
    assert row(printed, "gain")[1::2] == pytest.approx(demo_loop.PLANT_GAINS, rel=0.15)
    assert not (tmp_path / "virtual").exists()


def test_a_failed_verification_stops_it(monkeypatch, capsys):
    monkeypatch.setattr(verify, "verify_board", lambda board: False)
    assert main(["demo"]) == 1
    assert "disagrees with the host" in capsys.readouterr().err


def test_the_true_parameters_describe_the_simulated_plant():
    true, plant = true_parameters(3.0), demo_loop.Plant(3.0, 0.0)
    u, y = [0.0] * 10 + [1.0, -2.0] * 10, []
    for value in u:
        y.append(plant.y)
        plant.step(value)
    for t in range(10, len(u)):
        expected = true.b[0] * u[t - true.delay] - true.a[0] * y[t - 1] - true.a[1] * y[t - 2]
        assert y[t] == pytest.approx(expected, abs=1e-12)


def test_other_output_of_the_board_is_ignored():
    record = Record()
    for line in ("", "wifi connected", "tick"):
        record.add(line)
    assert record == Record()
