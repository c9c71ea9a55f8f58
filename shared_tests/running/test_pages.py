"""The programs on the pages about running a loop do what those pages say."""

import re
from pathlib import Path

import pytest

from support.simulated_machine import simulated_run

ROOT = Path(__file__).resolve().parents[2]


def page(name):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    return text, re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def test_the_tutorials_programs_are_the_tested_examples():
    _, programs = page("tutorial.md")
    for program, name in zip(programs, ("rc_identify.py", "rc_circuit.py"), strict=True):
        assert (ROOT / "device/examples" / name).read_text(encoding="utf-8").endswith(program)


def test_a_loop_of_ones_own_identifies_under_feedback(tmp_path):
    _, (program,) = page("watch.md")
    with simulated_run(tmp_path, program, "RC", 10) as (board, _):
        found = board.eval("(model.ready, model.gain, model.time_constant * pid.dt)")
        assert found == pytest.approx((True, 1, 0.22), rel=0.03)
        assert board.eval("fake_machine.duty") == {15: 0}


def test_the_table_on_sample_time_is_what_its_program_prints(capsys):
    text, (program,) = page("choosing.md")
    exec(program, {})
    assert f"|---|\n{capsys.readouterr().out}\n" in text
