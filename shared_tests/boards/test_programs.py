"""Finding MicroPython, and installing it once."""

import time
from concurrent.futures import ThreadPoolExecutor

import platformdirs
import pytest

from loopid_tools import programs
from loopid_tools.errors import CommandError
from support.micropython import OLDEST

find = programs.micropython.__wrapped__  # without its memory of the answer


def test_the_variable_comes_first_then_a_recent_one_on_path(tmp_path, monkeypatch):
    for name in ("chosen", "micropython"):
        (tmp_path / name).symlink_to(programs.micropython())
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("LOOPID_MICROPYTHON", str(tmp_path / "chosen"))
    assert find() == tmp_path / "chosen"
    monkeypatch.delenv("LOOPID_MICROPYTHON")
    assert find() == tmp_path / "micropython"


def test_an_old_one_is_passed_over_on_path_and_refused_by_name(monkeypatch):
    old = programs.install(OLDEST)
    monkeypatch.setenv("PATH", str(old))
    monkeypatch.delenv("LOOPID_MICROPYTHON", raising=False)
    assert find().parent == programs.install(programs.VERSION)
    monkeypatch.setenv("LOOPID_MICROPYTHON", str(old / "micropython"))
    with pytest.raises(CommandError, match="LOOPID_MICROPYTHON"):
        find()


def test_a_failed_install_is_redone_and_two_at_once_are_one(tmp_path, monkeypatch, capsys):
    attempts = []

    def download(version, prefix):
        attempts.append(version)
        prefix.mkdir()
        if len(attempts) == 1:
            raise ConnectionError("no network")
        time.sleep(0.1)

    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(programs, "_install_from_conda_forge", download)
    with pytest.raises(CommandError, match="no network"):
        programs.install("1.29")
    capsys.readouterr()
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(programs.install, ["1.29", "1.29"]))) == 1
    assert len(attempts) == 2
    assert capsys.readouterr().err.count("Installing MicroPython 1.29") == 1


def test_mpy_cross_needs_no_network_and_must_write_our_format(monkeypatch):
    monkeypatch.setattr(programs, "install", None)
    monkeypatch.setenv("PATH", "")
    assert programs.mpy_cross.__wrapped__().is_file()
    monkeypatch.setattr(programs, "BYTECODE_FORMAT", "mpy v7.0")
    assert programs.mpy_cross.__wrapped__() is None
