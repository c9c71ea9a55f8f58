"""The virtual board under plain mpremote, and the lives of its processes."""

import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import serial

from loopid_tools.cli import main
from loopid_tools.errors import CommandError
from support.virtual_board import LOOPID, connect, contents, virtual_board, wait_until

ROOT = Path(__file__).resolve().parents[2]
FIT = "from uloopid import RLS; f = RLS(1); f.update([2.0], 6.0); print(round(f.theta[0], 3))"


def mpremote(port, *arguments, cwd=None):
    command = [sys.executable, "-m", "mpremote", "connect", port, *arguments]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def processes_in(folder):
    """The board's processes are those that work in its folder."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link.parent.name] * link.readlink().is_relative_to(folder)
        except OSError:
            continue
    return found


def test_plain_mpremote_copies_mounts_and_resets(tmp_path):
    every_byte = bytes(range(256))
    (tmp_path / "data").write_bytes(every_byte)
    with virtual_board(tmp_path) as virtual:
        mpremote(virtual.port, "cp", "data", ":", cwd=tmp_path)
        assert contents(virtual.files) == {"data": every_byte}
        code = "print(open('data', 'rb').read() == bytes(range(256)))"
        assert "True" in mpremote(virtual.port, "mount", ".", "exec", code, cwd=tmp_path)
        mpremote(virtual.port, "exec", "open('/main.py', 'w').write('open(\"ran\", \"w\")')")
        mpremote(virtual.port, "reset")
        wait_until((virtual.files / "ran").exists)


def test_mip_installs_package_json_and_flash_then_replaces_it(tmp_path, flashed):
    project = tmp_path / "my project @ home"
    shutil.copytree(ROOT / "device", project / "device")
    shutil.copy(ROOT / "package.json", project)
    with virtual_board(tmp_path) as virtual:
        mpremote(virtual.port, "mip", "install", "package.json", cwd=project)
        assert mpremote(virtual.port, "exec", FIT).strip() == "3.0"
        assert main(["flash", "--no-native", "--port", virtual.port]) == 0
    assert contents(virtual.files) == flashed


def test_it_sees_none_of_the_hosts_files(tmp_path):
    with virtual_board(tmp_path, {"mine.txt": ""}) as virtual, connect(virtual) as board:
        assert board.eval("__import__('os').listdir('/')") == ["mine.txt"]


def test_main_py_prints_as_on_a_board_and_outlasts_an_absent_reader(tmp_path):
    program = (
        "import time\nfor i in range(3000): print('x' * 99)\nopen('done', 'w').close()\n"
        "while True: print('tick'); time.sleep_ms(5)"
    )
    with virtual_board(tmp_path, {"main.py": program}) as virtual:
        wait_until((virtual.files / "done").exists)
        with serial.Serial(virtual.port, timeout=20) as port:
            assert port.read_until(b"\ntick\r\n").endswith(b"\ntick\r\n")
            port.write(b"\x03")
            assert b"KeyboardInterrupt" in port.read_until(b">>> ")


@pytest.mark.parametrize("work", ["[i * 1.5 for i in range(20)]", "time.sleep(999)", "input()"])
def test_ctrl_c_never_corrupts_the_interpreter(tmp_path, work):
    """The unix port's own Ctrl-C hangs or crashes about one allocating loop in ten."""
    code = f"import time\ntry:\n print('go')\n while True: {work}\nfinally: print(['safe'])\x04"
    with (
        virtual_board(tmp_path, heap="64K") as virtual,
        serial.Serial(virtual.port, timeout=0.5) as port,
    ):
        port.write(b"\x01")
        for _ in range(60 if "range" in work else 2):
            port.write(code.encode())
            wait_until(lambda: port.read_until(b"go\n").endswith(b"go\n"))
            time.sleep(0.005)
            port.write(b"\x03")
            wait_until(lambda: port.in_waiting)
            assert port.read_until(b"\x04>").startswith(b"['safe']")


def test_a_board_that_cannot_boot_says_so(tmp_path):
    with pytest.raises(CommandError, match="did not start"):
        virtual_board(tmp_path, heap="4K")


def test_the_board_command_shares_its_board_and_its_files_persist(tmp_path, capsys, flashed):
    with subprocess.Popen([*LOOPID, "board"], stdout=subprocess.PIPE, text=True) as command:
        try:
            port = command.stdout.readline().strip()
            assert main(["flash", "--no-native", "--port", "virtual"]) == 0
            assert mpremote(port, "exec", FIT).strip() == "3.0"
            assert main(["board"]) == 1
            assert f"already running, at {port}" in capsys.readouterr().err
        finally:
            command.send_signal(signal.SIGINT)
    assert command.returncode == 0
    assert main(["flash", "--no-native", "--port", "virtual"]) == 0
    assert f"0 files written and checked, {len(flashed)} unchanged" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("arguments", [["board"], ["flash", "--port", "virtual"]], ids=str)
def test_nothing_outlives_a_command(tmp_path, monkeypatch, ending, arguments):
    files, temporary = tmp_path / "virtual" / "files", tmp_path / "tmp"
    files.mkdir(parents=True)
    temporary.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    (files / "boot.py").write_text("import time\nwhile True: time.sleep(1)")
    with subprocess.Popen([*LOOPID, *arguments], stderr=subprocess.PIPE, text=True) as command:
        command.stderr.readline()
        wait_until(lambda: len(processes_in(files)) == 2)
        command.send_signal(ending)
        assert "Traceback" not in command.stderr.read()
    wait_until(lambda: not processes_in(files))
    assert not list(temporary.iterdir())
