"""The programs of docs/recipes.md, with a simulated plant behind their pins."""

import pytest

from support.manual import blocks
from support.simulated_machine import simulated_run


@pytest.mark.parametrize(
    ("number", "plant", "seconds", "setpoint", "tolerance"),
    [(0, "Heater", 1500, 45, 0.3), (1, "Motor", 30, 15, 0.3), (2, "Servo", 19.9, 180, 0.5)],
)
def test_a_recipe_tunes_and_holds(tmp_path, number, plant, seconds, setpoint, tolerance):
    program = blocks("recipes.md", "python")[number]
    with simulated_run(tmp_path, program, plant, seconds, arch="x64") as (board, _):
        assert board.eval("pid.state") == "tuned", board.eval("pid.reason")
        assert board.eval("fake_machine.history") == pytest.approx([setpoint] * 100, abs=tolerance)
        assert set(board.eval("fake_machine.duty").values()) == {0}
