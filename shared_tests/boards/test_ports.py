"""Choosing a port, and the one message for each way in which it can be unusable."""

import errno
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from loopid_tools.board import board_port, connection, ports
from loopid_tools.cli import main
from support.virtual_board import connect, contents, virtual_board


def attach(monkeypatch, usb, other=()):
    found = [ListPortInfo(device, skip_link_detection=True) for device in (*usb, *other)]
    for port in found[: len(usb)]:
        port.vid, port.description = 0x2E8A, "Board in FS mode"
    monkeypatch.setattr(list_ports, "comports", lambda: found)


def refusal(capsys, *arguments):
    assert main(["flash", *arguments]) == 1
    message = capsys.readouterr().err
    assert message.count("loopid: ") == 1
    assert "Traceback" not in message
    return message


def test_without_a_board_the_virtual_one_is_offered_but_not_taken(capsys, tmp_path):
    message = refusal(capsys)
    assert "no board is attached" in message
    assert "--port virtual" in message
    assert not (tmp_path / "virtual").exists()


def test_the_one_usb_port_is_taken(monkeypatch, tmp_path):
    attach(monkeypatch, ["usb-board"], other=["built-in-uart"])
    with board_port(None) as port:
        assert port == "usb-board"


def test_two_boards_are_listed_and_left_alone(monkeypatch, capsys, tmp_path):
    with virtual_board(tmp_path / "a") as first, virtual_board(tmp_path / "b") as second:
        attach(monkeypatch, [first.port, second.port])
        message = refusal(capsys)
    assert f"--port {first.port}" in message
    assert f"--port {second.port}" in message
    assert contents(tmp_path) == {}


def test_a_missing_port(capsys, tmp_path):
    assert "there is no board at" in refusal(capsys, "--port", str(tmp_path / "ttyACM0"))


def test_a_file_that_is_no_port_is_not_written_to(capsys, tmp_path):
    (tmp_path / "log.csv").write_text("1,2")
    assert "as a serial port" in refusal(capsys, "--port", str(tmp_path / "log.csv"))
    assert (tmp_path / "log.csv").read_text() == "1,2"


def test_a_busy_port(capsys, tmp_path):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:
        assert "is busy" in refusal(capsys, "--port", virtual.port)
        assert board.eval("1 + 1") == 2


def test_no_permission(monkeypatch, capsys, tmp_path):
    def deny(self):  # as pyserial does; a file's mode would not stop a test run by root
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial.Serial, "open", deny)
    assert "no permission" in refusal(capsys, "--port", str(tmp_path / "ttyACM0"))


def test_windows_calls_a_busy_port_access_denied(monkeypatch):
    monkeypatch.setattr(ports, "sys", SimpleNamespace(platform="win32"))
    error = serial.SerialException("could not open port 'COM3': PermissionError(13, 'Denied')")
    assert "COM3 is busy" in str(ports.open_error("COM3", error))


def test_a_silent_board(monkeypatch, capsys):
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.2)
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.1)
    ends = os.openpty()
    assert "does not answer" in refusal(capsys, "--port", os.ttyname(ends[1]))
    for end in ends:
        os.close(end)


def test_a_port_that_is_coming_back_from_a_reset_is_waited_for(monkeypatch, tmp_path):
    monkeypatch.setattr(ports, "RETURN_SECONDS", 20)
    port = tmp_path / "ttyACM0"
    with virtual_board(tmp_path) as virtual:
        threading.Timer(0.2, port.symlink_to, [virtual.port]).start()
        with connect(SimpleNamespace(port=str(port))) as board:
            assert board.eval("1 + 1") == 2


def test_wrong_usage_exits_with_2():
    for arguments in (["flash", "--mount"], ["board", "--heap", "3"], ["board", "--heap", "lots"]):
        with pytest.raises(SystemExit) as exit:
            main(arguments)
        assert exit.value.code == 2


def test_the_way_to_a_real_board_imports_nothing_that_windows_lacks():
    code = (
        "import sys, mpremote.transport_serial\n"  # these libraries choose by platform themselves
        "sys.modules.update(dict.fromkeys(['fcntl', 'termios', 'tty', 'pty', 'resource', 'pwd']))\n"
        "import loopid_tools.commands.flash, loopid_tools.commands.board"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
