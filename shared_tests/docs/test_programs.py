"""The manual's programs run, and do what it says."""

import doctest
import shutil

import matplotlib
import pytest

from support import micropython
from support.manual import PAGES, ROOT, blocks
from support.simulated_machine import simulated_run

PROGRAMS = [
    pytest.param(program, id=f"{page}-{number}")
    for page in PAGES
    for number, program in enumerate(blocks(page, "python"))
    # Those that need pins have tests of their own.
    if "machine" not in program
]


@pytest.fixture(autouse=True)
def beside_the_example_log(tmp_path, monkeypatch):
    shutil.copy(ROOT / "docs/heater.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_runs_on_cpython_and_the_devices_on_micropython_too(program, capsys):
    exec(program, {})
    printed = capsys.readouterr().out
    assert bool(printed) == ("print(" in program)
    if "uloopid" in program:
        on_board = micropython.run(program, version=micropython.OLDEST)
        assert on_board.partition(" ")[0][:4] == printed.partition(" ")[0][:4]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")])
def test_a_session_prints_what_it_shows(page):
    matplotlib.use("agg")
    result = doctest.testfile(str(PAGES[page]), module_relative=False)
    assert result.attempted > 10
    assert result.failed == 0


def test_the_readmes_loop_tunes_itself(tmp_path):
    program = blocks("README.md", "python")[1]
    with simulated_run(tmp_path, program, "RC", 20) as (board, _):
        assert board.eval("pid.state") == "tuned"
        assert board.eval("pid.model.gain") == pytest.approx(1, rel=0.05)


def test_the_tutorials_programs_are_the_tested_examples():
    programs = blocks("tutorial.md", "python")
    for program, name in zip(programs, ("rc_identify.py", "rc_circuit.py"), strict=True):
        assert (ROOT / "device/examples" / name).read_text(encoding="utf-8").endswith(program)


def test_a_loop_of_ones_own_identifies_under_feedback(tmp_path):
    (program,) = blocks("watch.md", "python")
    with simulated_run(tmp_path, program, "RC", 10) as (board, _):
        found = board.eval("(model.ready, model.gain, model.time_constant * pid.dt)")
        assert found == pytest.approx((True, 1, 0.22), rel=0.03)
        assert board.eval("fake_machine.duty") == {15: 0}
