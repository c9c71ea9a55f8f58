"""What a watch session makes of samples and statuses: its files, its view and its picture."""

import io
import math
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from rich.console import Console

import loopid
from loopid_tools.errors import CommandError
from loopid_tools.watch.decoder import Sample, Status
from loopid_tools.watch.picture import draw, read_recording
from loopid_tools.watch.quantities import quantities
from loopid_tools.watch.session import Session
from loopid_tools.watch.view import render
from uloopid import ARX

MODEL = {"a": (-0.5,), "b": (1.0,)}


def status(groups=None, state="running", reason="", period_us=10_000, delay=1, decimate=1):
    return Status(period_us, 0, groups or {}, delay, decimate, state, reason)


def sample(tick, y=0.1):
    return Sample(tick, 1.0, 2.5, y)


def hear(path, *events):
    with closing(Session(path)) as session:
        session.decoder.feed = lambda _: events
        session.feed(b"")
    return session


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def test_rows_wait_for_the_sample_time_and_gaps_stay_gaps(tmp_path):
    path = tmp_path / "run.csv"
    session = hear(path, sample(99), sample(100), status(), sample(103, math.nan))
    assert lines(path) == [
        "# loopid recording 1",
        "time,setpoint,u,y,state",
        "0.99,1,2.5,0.1,running",
        "1,1,2.5,0.1,running",
        "1.03,1,2.5,nan,running",
    ]
    assert session.runs[0].missed == 2


def test_a_model_that_appears_midway_adds_its_columns(tmp_path):
    path = tmp_path / "run.csv"
    hear(path, sample(0), status(), sample(1), status(MODEL, "tuned"), sample(2))
    assert lines(path)[1:] == [
        "time,setpoint,u,y,state,gain,time_constant,dead_time,a1,b1",
        "0,1,2.5,0.1,running,,,,,",
        "0.01,1,2.5,0.1,running,,,,,",
        "0.02,1,2.5,0.1,tuned,2,0.01442695,0,-0.5,1",
    ]
    assert list(tmp_path.iterdir()) == [path]
    assert list(loopid.read_log(path)["time"]) == [0, 0.01, 0.02]


def test_a_restart_begins_a_new_file_and_replaces_none(tmp_path):
    (tmp_path / "run-2.csv").write_text("precious")
    events = [sample(7), status(), sample(0), status(period_us=500_000), sample(1)]
    session = hear(tmp_path / "run.csv", *events)
    assert [(r.path.name, r.rows) for r in session.recordings] == [("run.csv", 1), ("run-3.csv", 2)]
    assert lines(tmp_path / "run-3.csv")[-1].startswith("0.5,")
    assert lines(tmp_path / "run-2.csv") == ["precious"]


def test_loops_are_recorded_and_shown_apart(tmp_path):
    names = ["left", "../right wheel", "", ""]
    events = [
        event
        for tick in range(3)
        for loop, name in enumerate(names)
        for event in (
            Sample(tick, 1, 2, loop, loop),
            Status(1000 * (loop + 1), 0, {}, 0, 0, "running", "", name, loop),
        )
    ]
    session = hear(tmp_path / "run.csv", *events)
    files = ["run-left.csv", "run-right-wheel.csv", "run.csv", "run-2.csv"]
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(files)
    for loop, file in enumerate(files):
        assert lines(tmp_path / file)[-1] == f"0.00{2 * loop + 2},1,2,{loop},running"
    screen = Console(file=io.StringIO(), width=100)
    screen.print(render(session, 100))
    for label in ("left", "../right wheel", "loop 3", "loop 4"):
        assert f"name       {label}" in screen.file.getvalue()


def test_a_process_model_is_recorded_in_seconds(tmp_path):
    path = tmp_path / "run.csv"
    hear(path, sample(0), status({"process": (2, 50, 3, 0.25)}, "ready"))
    assert lines(path)[1:] == [
        "time,setpoint,u,y,state,gain,time_constant,dead_time,friction",
        "0,1,2.5,0.1,ready,2,0.5,0.03,0.25",
    ]


def test_a_recording_of_the_first_release_opens(tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("fixtures") / "recording.v1.csv", tmp_path))
    table = read_recording(path)
    assert len(table) == len(loopid.read_log(path)["y"]) == 120
    assert table["gain"].iloc[-1] == pytest.approx(2.5, rel=1e-3)
    assert draw(path).exists()


def test_time_runs_on_when_the_tick_count_wraps(tmp_path):
    path = tmp_path / "run.csv"
    hear(path, sample(2**30 - 1), status(), sample(0), sample(1))
    times = [line.partition(",")[0] for line in lines(path)[2:]]
    assert times == ["10737418.23", "10737418.24", "10737418.25"]


def test_the_boards_text_stays_text(tmp_path):
    path = tmp_path / "$\\oops$.csv"
    session = hear(path, sample(0), status(MODEL, '=A1,"x"', "[/bold]"), "[red]printed")
    assert ',"\'=A1,""x""",' in lines(path)[-1]
    screen = Console(file=io.StringIO(), width=100)
    screen.print(render(session, 100))
    for text in ('=A1,"x"  [/bold]', "[red]printed", "gain 2   time constant 0.0144 s"):
        assert text in screen.file.getvalue()
    assert draw(path).exists()


def test_figures_agree_with_the_devices_own():
    model = ARX(2, 1, delay=3, decimate=4)
    model.start_from([-1.7, 0.72], [0.5])
    found = quantities(status({"a": tuple(model.a), "b": tuple(model.b)}, delay=3, decimate=4))
    assert found["gain"] == pytest.approx(model.gain)
    assert found["time_constant"] == pytest.approx(0.01 * model.time_constant)
    assert found["dead_time"] == pytest.approx(0.08)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("", "damaged"),
        ("time,setpoint,u,y,state\n", "no rows"),
        ("time,u,y\n1,2,3\n", "no column 'setpoint'"),
        ("time,setpoint,u,y,state\n0,1,two,3,ready\n", "damaged.*two"),
        pytest.param("time,setpoint,u,y,state\n0,1,2," + "9" * 400, "damaged", id="overflow"),
    ],
)
def test_a_damaged_recording_is_refused_with_its_cause(tmp_path, rest, message):
    path = tmp_path / "run.csv"
    path.write_text("# loopid recording 1\n" + rest)
    with pytest.raises(CommandError, match=message):
        draw(path)


def test_an_edited_recording_is_drawn_without_what_no_axis_can_hold(tmp_path):
    path = tmp_path / "run.csv"
    rows = "0,1,2,1e308,ready,1\n1,1,2,-1e308,ready,1\n"
    path.write_text("# loopid recording 1\ntime,setpoint,u,y,state,theta$\\x$\n" + rows)
    assert draw(path).stat().st_size > 1000
