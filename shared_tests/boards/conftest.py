import pytest
from serial.tools import list_ports

from loopid_tools.board import ports
from loopid_tools.build import build_package


@pytest.fixture(autouse=True)
def no_boards_of_the_user(tmp_path, monkeypatch):
    """Neither an attached board nor the user's virtual one can be reached, or is waited for."""
    monkeypatch.setenv("LOOPID_VIRTUAL_BOARD", str(tmp_path / "virtual"))
    monkeypatch.setattr(list_ports, "comports", list)
    monkeypatch.setattr(ports, "RETURN_SECONDS", 0.1)


@pytest.fixture
def flashed():
    """The files that a flash with --no-native leaves on a board."""
    files = build_package(None, "flashed with --no-native")
    return {f"lib/{path}": data for path, data in files.items()}
