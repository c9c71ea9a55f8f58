"""Each example runs on the virtual board, with a simulated plant behind its pins."""

import platform
import re
from pathlib import Path

import pytest

from loopid_tools.board.connection import BoardError
from support.simulated_machine import simulated_run

EXAMPLES = Path(__file__).resolve().parents[2] / "device" / "examples"
ARCH = "x64" if platform.machine() in ("x86_64", "AMD64") else None
RC_SECONDS = 0.22


def example(folder, name, plant, seconds, arch=ARCH, before=""):
    program = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8")
    return simulated_run(folder, program, plant, seconds, arch, before)


def assert_left_safe(board):
    duty, timers, handlers = board.eval(
        "(fake_machine.duty, len(fake_machine.timers), len(fake_machine.pin_handlers))"
    )
    assert set(duty.values()) == {0}
    assert timers == handlers == 0


def assert_found_the_circuit(board, dt):
    assert board.eval("model.ready")
    assert board.eval("model.gain") == pytest.approx(1, rel=0.02)
    assert board.eval("model.time_constant") * dt == pytest.approx(RC_SECONDS, rel=0.02)


def test_every_example_has_a_test():
    source = Path(__file__).read_text(encoding="utf-8")
    assert [path.name for path in EXAMPLES.glob("*.py") if f'"{path.stem}"' not in source] == []


def test_open_loop_identification(tmp_path):
    with example(tmp_path, "rc_identify", "RC", 30) as (board, _):
        assert_found_the_circuit(board, 0.02)
        assert_left_safe(board)


@pytest.mark.parametrize(
    ("name", "plant", "seconds", "setpoint", "tolerance"),
    [
        ("rc_circuit", "RC", 41.9, 35_000, 100),
        ("heater", "Heater", 4000, 45, 0.3),
        ("dc_motor", "Motor", 60, 15, 0.3),
    ],
)
def test_self_tuning_loops_reach_their_setpoints(
    tmp_path, name, plant, seconds, setpoint, tolerance
):
    with example(tmp_path, name, plant, seconds) as (board, _):
        assert board.eval("pid.state") == "tuned", board.eval("pid.reason")
        assert board.eval("fake_machine.history") == pytest.approx([setpoint] * 100, abs=tolerance)
        assert_left_safe(board)


@pytest.mark.parametrize("name", [path.stem for path in sorted(EXAMPLES.glob("*.py"))])
def test_no_output_is_opened_before_the_controller_or_model_is_built(name):
    source = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8")
    built = re.search(r"= (SelfTuningPID|ProcessModel)\(", source)
    assert built.start() < source.index("(Pin(")


def test_the_thermostat_carries_on_after_a_power_cut(tmp_path):
    before = "fake_machine.simulate_asyncio()"
    with example(tmp_path, "thermostat", "Heater", 1500, before=before) as (board, printed):
        assert "starting afresh" in printed
        assert board.eval("fake_machine.history") == pytest.approx([45] * 100, abs=0.5)
        assert_left_safe(board)
    with example(tmp_path, "thermostat", "Heater", 3, before=before) as (board, printed):
        assert (printed, board.eval("pid.state")) == ("", "tuned")


def test_queue_runs_on_lists_and_survives_a_stalled_main_loop(tmp_path):
    stall = "fake_machine.stalls[4_000_000] = 2_000_000"
    with example(tmp_path, "timer_queue", "RC", 45, arch=None, before=stall) as (board, _):
        assert_found_the_circuit(board, 0.02)
        assert_left_safe(board)


@pytest.mark.skipif(ARCH is None, reason="the unix port has compiled kernels on x86-64 only")
def test_compiled_model_learns_with_the_heap_locked(tmp_path):
    with example(tmp_path, "timer_interrupt", "RC", 10) as (board, printed):
        assert_left_safe(board)
    words = printed.splitlines()[-1].split()
    shown = dict(zip(words[::2], map(float, words[1::2]), strict=True))
    assert shown["time_constant"] == pytest.approx(RC_SECONDS, rel=0.02)
    assert shown["gain"] == pytest.approx(1, rel=0.02)


def test_interrupt_example_refuses_to_run_on_lists(tmp_path):
    with (
        pytest.raises(BoardError, match="needs the compiled kernels"),
        example(tmp_path, "timer_interrupt", "RC", 10, arch=None),
    ):
        pass
