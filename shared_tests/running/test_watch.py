"""`loopid watch` against a loop that runs from main.py on the virtual board."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import loopid
from loopid_tools.cli import main
from loopid_tools.watch.picture import read_recording
from support.simulated_machine import board_files
from support.virtual_board import flashed, virtual_board
from uloopid.runtime.link import REQUEST

PROGRAM = (Path(__file__).resolve().parents[2] / "device/examples/rc_identify.py").read_text(
    "utf-8"
)
CHATTY = PROGRAM.replace("prbs.step()", 'print("y is", y, end="\\n" * (y % 3)) or prbs.step()')
CHATTY = CHATTY.replace("run_loop(\n", "model.start_from(gain=1, time_constant=11)\nrun_loop(\n")


@pytest.fixture
def running(tmp_path):
    files = {**board_files("RC", 1e5, speed=5), "main.py": CHATTY}
    with virtual_board(tmp_path, files) as virtual:
        yield virtual


def start_watch(port, recording):
    """Returns once it has recorded some rows."""
    command = [sys.executable, "-m", "loopid_tools", "watch", "--port", port, "--output", recording]
    watch = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    while watch.poll() is None and not (recording.exists() and recording.stat().st_size > 3000):
        time.sleep(0.02)
    return watch


def assert_whole(recording, printed):
    table = read_recording(recording)
    assert f"Recorded {len(table):,} ticks" in printed
    assert recording.read_bytes().endswith(b"\n")
    assert set(table["u"]) <= {20_000, 40_000}
    return table


def test_it_records_a_loop_that_the_host_can_fit_and_draws_it(running, tmp_path, capsys):
    recording = tmp_path / "run 1.csv"
    options = ["--output", str(recording), "--seconds", "2", "--plot"]
    assert main(["watch", "--port", running.port, *options]) == 0
    table = assert_whole(recording, capsys.readouterr().out)
    # A busy computer may miss some ticks, which leaves gaps.
    stretch = (np.diff(table["time"], prepend=0).round(6) != 0.02).cumsum()
    whole = stretch == np.bincount(stretch).argmax()
    last = table.iloc[-1]
    assert last["state"] in ("holding", "ready")
    assert (last["gain"], last["time_constant"]) == pytest.approx((1, 0.22), rel=0.15)
    log = loopid.read_log(recording)
    found = loopid.arx(log["u"][whole], log["y"][whole], 1, 1)
    assert found.a == pytest.approx([-np.exp(-0.02 / 0.22)], rel=0.01)
    assert (tmp_path / "run 1.png").read_bytes().startswith(b"\x89PNG")


def test_two_compiled_loops_under_asyncio_get_one_recording_each(tmp_path, capsys):
    program = """
import asyncio
from uloopid import PID, run_loop_async

def wheel(name, dt, setpoint):
    return run_loop_async(PID(2, 0, 0, dt), float, float, setpoint, name=name)

async def main():
    await asyncio.gather(wheel("left", 0.01, 3), wheel("right", 0.05, 4))

asyncio.run(main())
"""
    with virtual_board(tmp_path, {**flashed(), "main.py": program}) as virtual:
        options = ["--output", str(tmp_path / "robot.csv"), "--seconds", "2"]
        assert main(["watch", "--port", virtual.port, *options]) == 0
    assert {path.name for path in tmp_path.glob("*.csv")} == {"robot-left.csv", "robot-right.csv"}
    for name, u in (("left", 6), ("right", 8)):
        assert set(read_recording(tmp_path / f"robot-{name}.csv")["u"]) == {u}
    assert "\nright   " in capsys.readouterr().out


def test_ctrl_c_keeps_the_recording_and_the_loop(running, tmp_path, capsys):
    watch = start_watch(running.port, tmp_path / "first.csv")
    watch.send_signal(signal.SIGINT)
    printed, _ = watch.communicate(timeout=10)
    assert watch.returncode == 0
    first = assert_whole(tmp_path / "first.csv", printed)
    options = ["--output", str(tmp_path / "second.csv"), "--seconds", "0.5"]
    assert main(["watch", "--port", running.port, *options]) == 0
    second = assert_whole(tmp_path / "second.csv", capsys.readouterr().out)
    assert second["time"].min() > first["time"].max()


def test_unplugging_ends_it_with_one_message_and_the_recording(running, tmp_path):
    watch = start_watch(running.port, tmp_path / "run.csv")
    running.unplug()
    printed, errors = watch.communicate(timeout=10)
    assert watch.returncode == 1
    assert errors.splitlines()[1:] == [
        f"loopid: lost the board at {running.port}: was it unplugged?"
    ]
    assert len(assert_whole(tmp_path / "run.csv", printed)) > 10


def test_it_sends_only_requests_and_explains_a_silent_board(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board, port = os.openpty()
    try:
        assert main(["watch", "--port", os.ttyname(port), "--seconds", "0.1"]) == 1
        assert set(os.read(board, 100)) == {REQUEST}
    finally:
        os.close(board)
        os.close(port)
    assert "no telemetry came" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "old.csv"], "old.csv exists"),
        (["--output", "nowhere/new.csv"], "no folder nowhere"),
        (["--seconds", "nan"], "above 0"),
        (["--draw", "old.csv"], "not a recording"),
        (["--draw", "missing.csv"], "missing.csv: No such file"),
    ],
)
def test_bad_options_are_refused_before_any_port_is_opened(
    tmp_path, monkeypatch, capsys, options, message
):
    monkeypatch.chdir(tmp_path)
    Path("old.csv").write_text("precious")
    assert main(["watch", "--port", str(tmp_path / "no port"), *options]) == 1
    assert message in capsys.readouterr().err
    assert Path("old.csv").read_text() == "precious"
