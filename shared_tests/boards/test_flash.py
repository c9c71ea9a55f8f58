"""What `loopid flash` leaves on a board that behaves."""

import subprocess

import pytest

from loopid_tools.board import program_text
from loopid_tools.build import bytecode
from loopid_tools.cli import main
from support import micropython
from support.cable import Cable
from support.virtual_board import LOOPID, connect, contents, virtual_board

DESIGN = "lib/uloopid/design.mpy"
USERS_FILES = {
    "main.py": b"print('mine')",
    "lib/uloopid_extras.py": b"x = 1",
    "lib/uloopid/notes on tuning.txt": b"kp = 2",
}


def flash(port, *options):
    return main(["flash", "--port", port, *options])


@pytest.mark.parametrize("heap", ["32K", "2M"])
def test_the_flashed_package_works(tmp_path, capsys, flashed, heap):
    older = {name.removesuffix(".mpy") + ".py": "older = True" for name in flashed}
    with virtual_board(tmp_path / "a path @ with spaces", older, heap) as virtual:
        assert flash(virtual.port) == 0
        with connect(virtual) as board:
            board.exec("from uloopid import NATIVE, RLS\nfit = RLS(1)\nfit.update([2.0], 6.0)")
            assert board.eval("fit.theta") == pytest.approx([3.0])
            assert board.eval("NATIVE") == (board.info.arch == "x64")
    printed = capsys.readouterr()
    assert "MicroPython 1." in printed.out
    assert "Written" in printed.err


def test_no_native_takes_the_compiled_kernels_off_again(tmp_path, capsys, flashed):
    with virtual_board(tmp_path) as virtual:
        assert flash(virtual.port) == flash(virtual.port, "--no-native") == 0
    assert contents(virtual.files) == flashed
    assert "It runs on lists: flashed with --no-native" in capsys.readouterr().out


def test_stale_and_damaged_modules_go_and_those_of_others_are_named(tmp_path, capsys, flashed):
    damaged = bytearray(flashed[DESIGN])
    damaged[-1] ^= 1
    stale = {
        DESIGN: bytes(damaged),
        "lib/uloopid/rls.mpy": bytecode("", "uloopid.rls"),
        "lib/uloopid/__init__.py": b"RLS = None",
        "lib/uloopid/gone/module.mpy": bytecode("", "uloopid/gone/module.py"),
    }
    with virtual_board(tmp_path, flashed | stale | USERS_FILES) as virtual:
        assert flash(virtual.port, "--no-native") == 0
    assert contents(virtual.files) == flashed | USERS_FILES
    assert not (virtual.files / "lib/uloopid/gone").exists()
    assert "flash did not write: __init__.py, gone/module.mpy\n" in capsys.readouterr().out


@pytest.mark.parametrize("shadow", ["uloopid.py", "uloopid/__init__.py", "uloopid/design.py"])
def test_a_copy_that_would_be_imported_instead_is_renamed_and_kept(tmp_path, capsys, shadow):
    files = {shadow: b"RLS = 'edited'", "uloopid.old": b"1", "uloopid.py.old": b"2"}
    with virtual_board(tmp_path, files | {"boot.py": b"import uloopid"}) as virtual:
        assert flash(virtual.port, "--no-native") == 0
        with connect(virtual) as board:
            assert board.eval("uloopid.RLS(2).theta") == [0, 0]
    assert "Renamed /uloopid" in capsys.readouterr().out
    assert set(files.values()) <= set(contents(virtual.files).values())


def test_a_copy_in_the_firmware_is_reported(tmp_path, capsys):
    files = {
        "boot.py": "import sys\nsys.path.insert(0, '/rom/lib')",
        "rom/lib/uloopid/__init__.py": "",
    }
    with virtual_board(tmp_path, files) as virtual:
        assert flash(virtual.port, "--no-native") == 1
    assert "built into its firmware" in capsys.readouterr().err


def test_it_goes_where_a_pyboard_looks(tmp_path, flashed):
    boot = "import os, sys\nos.chdir('/flash')\nsys.path[:] = ['', '/flash', '/flash/lib']"
    with virtual_board(tmp_path, {"boot.py": boot, "flash/uloopid.py": ""}) as virtual:
        assert flash(virtual.port, "--no-native") == 0
    assert contents(virtual.files / "flash") == flashed | {"uloopid.py.old": b""}


def test_firmware_without_hashlib_or_deflate(tmp_path, flashed):
    boot = b"import sys\nsys.modules['hashlib'] = sys.modules['deflate'] = sys"
    with virtual_board(tmp_path, {"boot.py": boot}) as virtual:
        assert flash(virtual.port, "--no-native") == 0
    assert contents(virtual.files) == flashed | {"boot.py": boot}


def test_the_programs_run_on_the_oldest_micropython():
    code = program_text("describe") + program_text("installer")
    code += "top = os.getcwd()\nput(top + '/a', [('b/c.py', 2)], b'aGk=')\n"
    code += "merge(top + '/a', top + '/d')\nprint(describe()[1])\nsurvey(top + '/d')"
    printed = micropython.run(code, version=micropython.OLDEST)
    assert printed == "(1, 19, 1)\nfile 2 8f434346648f6b96 False b/c.py\n"


def test_only_what_changed_travels(tmp_path, flashed):
    def bytes_sent(virtual):
        with Cable(virtual.port) as cable:
            assert flash(cable.port, "--no-native") == 0
        return cable.sent

    with virtual_board(tmp_path) as virtual:
        everything, nothing = bytes_sent(virtual), bytes_sent(virtual)
        (virtual.files / DESIGN).unlink()
        one_file = bytes_sent(virtual)
    assert everything - nothing < 1.2 * sum(map(len, flashed.values()))
    assert nothing < 4000
    assert one_file - nothing < 2 * len(flashed[DESIGN]) + 500


def test_two_boards_at_once(tmp_path, flashed):
    with virtual_board(tmp_path / "a") as first, virtual_board(tmp_path / "b") as second:
        commands = [
            subprocess.Popen([*LOOPID, "flash", "--no-native", "--port", virtual.port])
            for virtual in (first, second)
        ]
        assert [command.wait() for command in commands] == [0, 0]
    assert contents(first.files) == contents(second.files) == flashed
