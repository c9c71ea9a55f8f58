"""A flash cut short leaves the old package, the new one or none, and another one mends it."""

import itertools
import random
import subprocess
import time

import pytest
from mpremote.transport_serial import PyboardCommand

from loopid_tools.board.install import Installer
from loopid_tools.board.link import Link
from loopid_tools.cli import main
from loopid_tools.errors import CommandError
from support.cable import Cable
from support.ram_disk import ram_disk
from support.virtual_board import LOOPID, connect, contents, virtual_board

USERS_FILES = {"main.py": b"print('mine')", "lib/uloopid/notes.txt": b"kp = 2"}

# Cuts the power just before the board's nth change to a folder.
POWER_CUT = """
import machine, os as real, sys
class Failing:
    left = {n}
    def __getattr__(self, name):
        if name in ("rename", "remove", "mkdir", "rmdir"):
            self.left -= 1
            if self.left < 0:
                machine.reset()
        return getattr(real, name)
sys.modules["os"] = Failing()
"""


def modules(files):
    return {
        name: data
        for name, data in files.items()
        if name.startswith("lib/uloopid/") and name.endswith("py")
    }


def older(flashed):
    """An earlier version: one module the same, the others not, and one that has since gone."""
    changed = {name: data + b"old" for name, data in flashed.items() if "design" not in name}
    return flashed | changed | {"lib/uloopid/gone.py": b""}


def version(seed, size):
    noise = random.Random(seed)
    return {f"uloopid/{name}.mpy": noise.randbytes(size) for name in ("a", "b", "sub/c")}


def quiet_install(board, files):
    return Installer(board).install(files, lambda done, total: None)


def flash(port):
    return main(["flash", "--no-native", "--port", port])


def test_killed_at_ten_points(tmp_path, flashed):
    before = older(flashed) | USERS_FILES
    with virtual_board(tmp_path, before) as virtual, Cable(virtual.port) as cable:
        assert flash(cable.port) == 0
    total = cable.sent
    points = [3, 200, 1500, *(total * n // 5 for n in range(1, 5)), total - 1500, total - 600]
    outcomes = []
    for point in [*points, total - 100]:
        with virtual_board(tmp_path / str(point), before) as virtual:
            with Cable(virtual.port, stop_after=point) as cable:
                command = subprocess.Popen([*LOOPID, "flash", "--no-native", "--port", cable.port])
                reached = cable.stopped.wait(60)
                command.kill()
                command.wait()
                assert reached
            with connect(virtual):  # lets the board finish what it was asked
                left = contents(virtual.files)
            assert USERS_FILES.items() <= left.items()
            assert modules(left) in (modules(before), flashed)
            outcomes.append(modules(left) == flashed)
            assert flash(virtual.port) == 0
        assert contents(virtual.files) == flashed | USERS_FILES
    assert set(outcomes) == {False, True}


def test_power_cut_before_each_change_to_a_folder(tmp_path):
    new = version(1, 10) | {"uloopid/same.mpy": b"same"}
    old = version(2, 10) | {"uloopid/same.mpy": b"same", "uloopid/old/gone.py": b""}
    wanted, before = ({f"lib/{name}": data for name, data in v.items()} for v in (new, old))
    for n in itertools.count():
        with virtual_board(tmp_path / str(n), before | USERS_FILES) as virtual:
            with Cable(virtual.port) as cable, connect(cable) as board:
                board.exec(POWER_CUT.format(n=n))
                try:
                    quiet_install(board, new)
                    break
                except CommandError as error:
                    assert "restarted" in str(error)
            assert modules(contents(virtual.files)) in (before, wanted, {})
            with connect(virtual) as board:
                quiet_install(board, new)
        assert contents(virtual.files) == wanted | USERS_FILES
    assert n > 10


@pytest.mark.parametrize("size", [0, 1, 8191, 8192, 8193])
def test_files_of_any_size_arrive(tmp_path, size):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:
        quiet_install(board, version(1, size))
    assert contents(virtual.files / "lib") == version(1, size)


@pytest.mark.parametrize("point", [100, 20_000])
def test_unplugged(tmp_path, capsys, flashed, point):
    before = older(flashed) | USERS_FILES
    with virtual_board(tmp_path, before) as virtual:
        with Cable(virtual.port, stop_after=point, on_stop=Cable.pull_out) as cable:
            assert flash(cable.port) == 1
        assert capsys.readouterr().err.endswith("was it unplugged?\n")
    assert before.items() <= contents(virtual.files).items()
    with virtual_board(tmp_path) as virtual:
        assert flash(virtual.port) == 0
    assert contents(virtual.files) == flashed | USERS_FILES


@pytest.mark.parametrize("command", [["flash"], ["verify"], ["verify", "--mount"]], ids=" ".join)
def test_the_virtual_board_is_unplugged_in_the_middle_of_a_command(
    tmp_path, monkeypatch, capsys, flashed, command
):
    def write_then_unplug(link, data):
        write(link, data)
        sent.extend(data)
        if len(sent) > 15_000:
            virtual.unplug()

    write, sent = Link.write, bytearray()
    monkeypatch.setattr(Link, "write", write_then_unplug)
    with virtual_board(tmp_path, flashed | USERS_FILES) as virtual:
        assert main([*command, "--port", virtual.port]) == 1
    assert capsys.readouterr().err.endswith("was it unplugged?\n")
    assert (flashed | USERS_FILES).items() <= contents(virtual.files).items()


def test_a_board_left_inside_a_mount_is_recovered(tmp_path, monkeypatch):
    with virtual_board(tmp_path) as virtual:
        with Cable(virtual.port) as cable, connect(cable, mount=True) as board:

            def last_answer(server):
                PyboardCommand.do_read(server)
                time.sleep(0.1)
                cable.pull_out()

            monkeypatch.setitem(PyboardCommand.cmd_table, 6, last_answer)
            with pytest.raises(CommandError, match="unplugged"):
                board.exec("from uloopid import RLS")
        assert flash(virtual.port) == 0


@pytest.mark.parametrize("kind", ["VfsLfs2", "VfsFat"])
def test_a_tight_filesystem_is_enough_and_a_full_one_is_left_as_it_was(tmp_path, kind):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:
        board.exec(ram_disk(kind, 200))
        quiet_install(board, version(1, 18_000))
        assert quiet_install(board, version(2, 18_000)).written == 3  # no room for both at once
        with pytest.raises(CommandError, match=r"too full by \d+ KB, and nothing was changed"):
            quiet_install(board, version(3, 40_000))
        assert quiet_install(board, version(2, 18_000)).unchanged == 3
        assert board.eval("os.listdir('/lib')") == ["uloopid"]


@pytest.mark.parametrize("kind", ["VfsLfs2", "VfsFat"])
def test_a_filesystem_that_fills_up_unforeseen_gets_its_space_back(tmp_path, kind):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:
        board.exec(ram_disk(kind, 200))
        quiet_install(board, version(1, 100))

        def fill(done, total):
            if done < 10_000:
                board.exec("with open('/log', 'wb') as f: f.write(bytes(70_000))")

        with pytest.raises(CommandError, match="too full"):
            Installer(board).install(version(2, 8000), fill)
        assert board.eval("os.listdir('/lib')") == ["uloopid"]
        assert quiet_install(board, version(1, 100)).unchanged == 3


def test_a_second_flash_finds_the_room_that_the_first_did(tmp_path):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:
        board.exec(ram_disk("VfsLfs2", 28, 4096))
        room = Installer(board).room
        quiet_install(board, {"uloopid/a.mpy": bytes(9000)})
        assert Installer(board).room == room


def test_a_file_that_was_written_wrongly_is_never_put_in_place(tmp_path):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:

        def corrupt(done, total):
            board.exec("with open('/lib/uloopid.new/a.mpy', 'r+b') as f: f.write(b'flipped')")

        with pytest.raises(CommandError, match="other contents than were sent"):
            Installer(board).install(version(1, 100), corrupt)
    assert not modules(contents(virtual.files))
