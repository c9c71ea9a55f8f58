"""`loopid bench` measures the right things. How fast they are is for the benchmark to say."""

import json
import platform
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import loopid
from loopid_tools.bench.cases import CASES, FORGETTING
from loopid_tools.bench.measure import Cost, Report, Result
from loopid_tools.bench.table import INSTRUCTIONS, MICROSECONDS, format_report
from loopid_tools.board import program_text
from loopid_tools.cli import main
from support import micropython
from support.virtual_board import flashed, virtual_board

TIMER = "".join(program_text(f"bench_{name}") for name in ("signals", "timer"))
# A clock that each reading moves by 3 ticks, and each call by 100, or by 900 on the 30th.
SCRIPTED = """
now, calls = 0, 0
def clock():
    global now
    now += 3
    return now
class Subject:
    def update(self, u, y):
        global now, calls
        calls += 1
        now += 900 if calls == 30 else 100
        self.garbage = bytes(64)
"""


@pytest.mark.parametrize("baseline", ["lists.TextbookRLS", "ulab.UlabRLS"])
def test_the_baselines_are_true_rls(monkeypatch, baseline):
    monkeypatch.setitem(sys.modules, "ulab", SimpleNamespace(numpy=np))
    kind, name = baseline.split(".")
    board = {}
    exec(program_text("bench_signals") + program_text(f"bench_{kind}"), board)
    estimator = board[name](4, FORGETTING)
    rows = board["regression"](estimator)
    for x, y in rows:
        estimator.update(x, y)
    reference = loopid.rls(*zip(*rows, strict=True), forgetting=FORGETTING, p0=100)
    assert estimator.theta == pytest.approx(reference.theta[-1], rel=1e-9)
    assert estimator.theta == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4], abs=0.02)


def test_the_timer_reports_calls_without_the_cost_of_its_clock():
    printed = micropython.run(TIMER + SCRIPTED + "print(*measure(clock, Subject(), plant, 64))")
    *times, allocated = map(float, printed.split())
    assert times == [100, 100, 900]
    assert 64 < allocated <= 160


def test_a_subject_that_refuses_its_rows_is_not_timed():
    code = TIMER + SCRIPTED + "Subject.rejected = 1\nmeasure(clock, Subject(), plant, 64)"
    with pytest.raises(AssertionError, match="did not do the work"):
        micropython.run(code)


def test_the_table_gives_ratios_of_means_and_the_rate_of_the_worst():
    ours, textbook = Cost(2.0, 2.5, 4.0, 0, 9000), Cost(40.0, 50.0, 500.0, 1776, 1000)
    results = [Result("RLS(4)", 4, ours, {"lists": textbook}), Result("Big", None, None, {})]
    report = Report("a board", "compiled kernels", results)

    def rows(unit):
        lines = format_report(report, unit).splitlines()[-3:]
        return [" ".join(line.replace("|", "").split()) for line in lines]

    assert rows(MICROSECONDS) == [
        "RLS(4) 2 2.5 4 0 9,000 250,000 20.0x",
        "Big no memory",
        "RLS(4) on lists 40 50 500 1,776 1,000 2,000",
    ]
    assert rows(INSTRUCTIONS)[0] == "RLS(4) 2,000 2,500 4,000 0 9,000 20.0x"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs compiled kernels")
def test_every_case_runs_and_no_compiled_update_allocates(tmp_path, capsys):
    files = flashed()
    with virtual_board(tmp_path, files) as virtual:
        options = ["--json", "--plot", str(tmp_path / "chart.png")]
        assert main(["bench", "--port", virtual.port, *options]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["path"] == "compiled kernels"
    assert [result["name"] for result in report["results"]] == [case.name for case in CASES]
    one_float = 32
    for result in report["results"]:
        floats = {"PID": 1, "SelfTuningPID": 2}.get(result["name"], 0)
        assert result["cost"]["allocated"] <= floats * one_float, result
        assert not result["parameters"] or result["baselines"]["lists"]["allocated"] > 1000
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_a_mounted_run_writes_nothing_and_reports_what_does_not_fit(tmp_path, capsys):
    with virtual_board(tmp_path, heap="80K") as virtual:
        only = ["--only", "rls(4)", "--only", "FixedMemoryLS(4,1000)"]
        assert main(["bench", "--port", virtual.port, "--mount", *only]) == 0
        assert list(virtual.files.iterdir()) == []
    small, large = capsys.readouterr().out.splitlines()[-3:-1]
    assert small.startswith("| RLS(4)") and small.endswith("x |")
    assert "no memory" in large


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "run `loopid flash`, or add --mount"),
        (["--only", "Kalman"], "matches none of: RLS(2)"),
        (["--plot", __file__], "exists; choose another name, or add --force"),
    ],
)
def test_refusals_say_what_to_do(tmp_path, capsys, options, message):
    with virtual_board(tmp_path) as virtual:
        assert main(["bench", "--port", virtual.port, *options]) == 1
    assert message in capsys.readouterr().err
