"""Compiled kernels that crash, hang or answer wrongly never reach the user's program."""

import platform
from dataclasses import replace

import pytest

from loopid_tools.board import choice, trial
from loopid_tools.board import connection as connection_module
from loopid_tools.board.package import package_of
from loopid_tools.build import build_package
from loopid_tools.cli import main
from loopid_tools.packing.package import INSTRUCTION_MEMORY
from support.virtual_board import connect, contents, flashed, virtual_board

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs compiled kernels")

MAIN = """\
import uloopid
with open("ran", "a") as file:
    file.write("%s " % uloopid.NATIVE)
uloopid.NLMS(1).update([1], 1)
"""
MULTIPLY, ADD = b"\xf3\x0f\x59", b"\xf3\x0f\x58"  # x86's mulss and addss
ILLEGAL, SPIN = b"\x0f\x0b\x90", b"\xeb\xfe\x90"


def spoil(monkeypatch, edit):
    def spoilt(*arguments):
        package = package_of(*arguments)
        files = dict(package.files)
        if package.target:
            edit(files)
        return replace(package, files=files)

    monkeypatch.setattr(choice, "package_of", spoilt)


def instead_of_multiplying(instruction):
    def edit(files):
        for name in [name for name in files if "native_" in name]:
            files[name] = files[name].replace(MULTIPLY, instruction)

    return edit


def without_memory(message):
    def edit(files):
        for name in [name for name in files if "native_" in name]:
            files[name.replace(".mpy", ".py")] = f"raise MemoryError({message!r})".encode()

    return edit


def flash(port, *options):
    return main(["flash", "--port", port, "--only", "NLMS", *options])


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (instead_of_multiplying(ADD), "gave a wrong answer"),
        (instead_of_multiplying(ILLEGAL), "made this board reset or hang"),
        (instead_of_multiplying(SPIN), "made this board reset or hang"),
        (without_memory(INSTRUCTION_MEMORY), "does not fit this board's instruction memory"),
    ],
    ids=["wrong", "crash", "hang", "instruction memory"],
)
def test_lists_are_installed_instead_with_the_reason(tmp_path, monkeypatch, capsys, edit, why):
    spoil(monkeypatch, edit)
    monkeypatch.setattr(trial, "WATCHDOG_SECONDS", 3)
    with virtual_board(tmp_path, {"main.py": MAIN}) as virtual:
        assert flash(virtual.port) == 0
        with connect(virtual) as board:
            board.exec(MAIN)
            assert why in board.eval("uloopid.NATIVE_REASON")
    assert f"It runs on lists: compiled NLMS {why}" in capsys.readouterr().out
    assert "True" not in (virtual.files / "ran").read_text()
    assert not [name for name in contents(virtual.files) if "native_" in name]


def test_a_hang_with_no_watchdog_asks_for_a_hand_and_is_harmless(tmp_path, monkeypatch, capsys):
    spoil(monkeypatch, instead_of_multiplying(SPIN))
    monkeypatch.setattr(trial, "TRIAL_SECONDS", 0.5)
    monkeypatch.setattr(trial, "BUTTON_SECONDS", -1)
    with virtual_board(tmp_path, {"main.py": MAIN}) as virtual:
        monkeypatch.setattr(trial.Board, "reconnect", _with_little_patience(monkeypatch))
        assert flash(virtual.port, "--no-reset") == 1
    assert "Reset it, and run `loopid flash --no-native`" in capsys.readouterr().err
    assert not (virtual.files / "lib/uloopid").exists()


def _with_little_patience(monkeypatch):
    reconnect = trial.Board.reconnect

    def hasty(board, reset):
        monkeypatch.setattr(connection_module, "ANSWER_SECONDS", 0.2)
        monkeypatch.setattr(connection_module, "RETRY_SECONDS", 0.1)
        reconnect(board, reset)

    return hasty


def test_a_heap_too_small_for_a_class_is_no_fault_of_its_kernels(tmp_path, monkeypatch, capsys):
    spoil(monkeypatch, without_memory("memory allocation failed"))
    with virtual_board(tmp_path) as virtual:
        assert flash(virtual.port) == 0
    assert "NLMS was not tried" in capsys.readouterr().out


def test_the_trials_run_every_native_module(tmp_path):
    with virtual_board(tmp_path, flashed()) as virtual, connect(virtual) as board:
        board.load("trial")
        board.exec("import sys, uloopid")
        for each in trial.TRIALS.values():
            answer = board.eval(f"list({each.expression})")
            assert answer == pytest.approx(each.expected or answer, rel=each.tolerance)
        loaded = {name.replace(".", "/") + ".mpy" for name in board.eval("list(sys.modules)")}
    assert {name for name in build_package("x64") if "native_" in name} <= loaded
