"""Taking a board over, running code on it, and handing it back."""

import os
import signal
import time

import pytest
from mpremote.transport_serial import PyboardCommand

from loopid_tools.board import BoardInfo, connection
from loopid_tools.board.package import package_for, why_not_native
from loopid_tools.errors import CommandError
from support.cable import Cable
from support.virtual_board import connect, contents, virtual_board, wait_until

COUNT_BOOTS = "with open('boots', 'a') as f: f.write('x')\n"


def boots(virtual):
    return len(contents(virtual.files).get("boots", b""))


def test_exec_keeps_state_streams_lines_and_reports_errors(tmp_path):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:
        assert (board.info.version, board.info.precision) >= ((1, 29, 0), "double")
        lines = []
        assert board.exec("x = 41\nprint('é\\r\\nb', end='')", on_line=lines.append) == "é\nb"
        assert lines == ["é", "b"]
        with pytest.raises(CommandError, match="ZeroDivisionError"):
            board.exec("1 / 0")
        with pytest.raises(CommandError, match="ran out of memory"):
            board.exec("bytearray(10**8)")
        assert board.eval("print('chatter') or x + 1") == 42


@pytest.mark.parametrize("code", ["while True: pass", "while True: print('chatter')"])
def test_code_that_never_ends_meets_its_deadline_and_the_board_is_still_reset(tmp_path, code):
    with virtual_board(tmp_path, {"main.py": COUNT_BOOTS}) as virtual:
        wait_until(lambda: boots(virtual) == 1)
        with (
            pytest.raises(CommandError, match="stopped answering"),
            connect(virtual, reset=True) as board,
        ):
            board.exec(code, timeout=0.1)
        wait_until(lambda: boots(virtual) == 2)


def test_the_stop_is_announced_and_only_a_reset_restarts_the_program(tmp_path, capsys):
    with virtual_board(tmp_path, {"main.py": COUNT_BOOTS}) as virtual:
        wait_until(lambda: boots(virtual) == 1)
        with connect(virtual, reset=False):
            assert "Stopping the program" in capsys.readouterr().err
        with connect(virtual, reset=True):
            assert boots(virtual) == 1
        wait_until(lambda: boots(virtual) == 2)


def test_the_closing_reset_is_a_hard_one(tmp_path):
    with virtual_board(tmp_path) as virtual, connect(virtual, reset=True) as board:
        board.exec("import machine\nmachine.reset = lambda: open('hard', 'w').close()")
    assert "hard" in contents(virtual.files)


def test_firmware_without_a_hard_reset_still_restarts_its_program(tmp_path):
    with virtual_board(tmp_path, {"main.py": COUNT_BOOTS, "lib/machine.py": ""}) as virtual:
        wait_until(lambda: boots(virtual) == 1)
        with connect(virtual, reset=True):
            pass
        wait_until(lambda: boots(virtual) == 2)


def test_a_board_whose_heap_is_full_is_taken_over_and_reset(tmp_path):
    hoard = "hoard = None\nwhile True: hoard = (hoard,)"
    with virtual_board(tmp_path, {"main.py": COUNT_BOOTS + hoard}, heap="32K") as virtual:
        wait_until(lambda: boots(virtual) == 1)
        with connect(virtual, reset=True) as board:
            with pytest.raises(CommandError, match="out of memory"):
                board.exec(hoard)
            board.take_control()
            with pytest.raises(CommandError, match="out of memory"):
                board.exec(hoard)
        wait_until(lambda: boots(virtual) >= 2)


def test_sigterm_still_ends_with_the_reset(tmp_path):
    with virtual_board(tmp_path, {"main.py": COUNT_BOOTS}) as virtual:
        wait_until(lambda: boots(virtual) == 1)
        with pytest.raises(KeyboardInterrupt), connect(virtual, reset=True) as board:
            board.exec(
                "print()\nwhile True: pass", on_line=lambda _: os.kill(os.getpid(), signal.SIGTERM)
            )
        wait_until(lambda: boots(virtual) == 2)


def test_a_busy_program_gets_to_finish_its_finally(tmp_path):
    program = (
        "import time\ntry:\n " + COUNT_BOOTS + " while True: print('busy'); time.sleep_ms(1)\n"
        "finally:\n time.sleep_ms(100)\n open('safe', 'w').close()"
    )
    with virtual_board(tmp_path, {"main.py": program}) as virtual:
        wait_until(lambda: boots(virtual) == 1)
        with connect(virtual) as board:
            assert "safe" in board.eval("__import__('os').listdir()")


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": "try:\n while True: pass\nexcept KeyboardInterrupt:\n while True: pass"},
        {"boot.py": "print('connecting')\nwhile True: pass"},
    ],
    ids=["ignores the first Ctrl-C", "never leaves boot.py"],
)
def test_a_stubborn_program_is_stopped(tmp_path, monkeypatch, files):
    monkeypatch.setattr(connection, "BOOT_SECONDS", 0.3)
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.3)
    with virtual_board(tmp_path, files) as virtual:
        time.sleep(0.05)
        with connect(virtual) as board:
            assert board.eval("1 + 1") == 2


def test_a_board_that_is_deaf_at_first_and_prints_its_banner_late(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.2)
    files = {"boot.py": "import time\ntime.sleep(0.3)\nprint('>>> late banner')"}
    with (
        virtual_board(tmp_path, files) as virtual,
        Cable(virtual.port, deaf_seconds=0.3) as cable,
        connect(cable) as board,
    ):
        assert board.exec("print(1)") == "1\n"


@pytest.mark.parametrize("heap", ["48K", "2M"])
def test_mount_runs_the_hosts_copy_and_writes_nothing(tmp_path, heap):
    files = {"boot.py": b"import uloopid", "uloopid/__init__.py": b"RLS = None"}
    with virtual_board(tmp_path, files, heap) as virtual:
        with connect(virtual, mount=True) as board:
            board.exec("from uloopid import RLS\nfit = RLS(1)\nfit.update([2.0], 6.0)")
            assert board.eval("fit.theta") == pytest.approx([3.0])
        with connect(virtual) as board:
            assert board.eval("uloopid.RLS") is None
    assert contents(virtual.files) == files


def test_ctrl_c_in_the_middle_of_a_mounted_import_still_ends_with_the_reset(tmp_path, monkeypatch):
    def interrupted_read(server):
        signal.raise_signal(signal.SIGINT)
        PyboardCommand.do_read(server)

    with virtual_board(tmp_path, {"main.py": COUNT_BOOTS}) as virtual:
        wait_until(lambda: boots(virtual) == 1)
        with pytest.raises(KeyboardInterrupt), connect(virtual, mount=True, reset=True) as board:
            monkeypatch.setitem(PyboardCommand.cmd_table, 6, interrupted_read)
            board.exec("from uloopid import ARX")
        wait_until(lambda: boots(virtual) == 2)


@pytest.mark.parametrize(
    ("version", "mpy", "arch", "reason", "suffix"),
    [
        ((1, 29, 0), 6 | 3 << 8 | 11 << 10 | 1 << 16, "rv32imc", None, ".mpy"),
        ((1, 29, 0), 6 | 3 << 8 | 9 << 10, "xtensa", "no compiled kernels for", ".mpy"),
        ((1, 29, 0), 6 | 3 << 8, None, "loads no native code", ".mpy"),
        ((1, 22, 2), 6 | 2 << 8 | 4 << 10, "armv6m", "1.23 or later", ".mpy"),
        ((2, 0, 0), 7 | 7 << 10, "armv7emsp", "format 7.0", ".py"),
    ],
)
def test_each_firmware_gets_a_package_that_it_can_load(version, mpy, arch, reason, suffix):
    info = BoardInfo.decode("a board", version, mpy, 23)
    assert (info.arch, info.precision) == (arch, "single")
    assert reason in why_not_native(info) if reason else why_not_native(info) is None
    assert all(name.endswith(suffix) for name in package_for(info, native=False))


def test_old_firmware_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "OLDEST_MICROPYTHON", (99,))
    with (
        virtual_board(tmp_path) as virtual,
        pytest.raises(CommandError, match=r"has MicroPython 1\.\d+"),
        connect(virtual),
    ):
        pass
