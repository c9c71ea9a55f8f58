"""`loopid build`, its cache, and the edits it makes to the source."""

import pytest

from loopid_tools import build_cache
from loopid_tools.build import DEVICE
from loopid_tools.cli import main
from loopid_tools.compiler.slimming import slimmed_sources
from loopid_tools.compiler.source import Package
from support.emulator import built
from support.micropython import OLDEST, run


def test_the_command_writes_the_package_and_clears_stale_modules(tmp_path, capsys):
    for arch, kind in [("armv6m", "compiled for armv6m"), ("xtensa", "to run on lists")]:
        assert main(["build", "--arch", arch, str(tmp_path)]) == 0
        files = {
            path.relative_to(tmp_path).as_posix(): path.read_bytes()
            for path in tmp_path.rglob("*.*")
        }
        assert files == built(arch)
        assert kind in capsys.readouterr().out
    assert not list(tmp_path.rglob("native_*"))


def test_the_command_refuses_a_folder_with_source_or_a_file(tmp_path, capsys):
    (tmp_path / "uloopid").mkdir()
    (tmp_path / "uloopid" / "rls.py").write_text("mine")
    assert main(["build", str(tmp_path)]) == 1
    assert "rls.py would shadow" in capsys.readouterr().err
    assert main(["build", str(tmp_path / "uloopid" / "rls.py")]) == 1
    assert "cannot write" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*.*")] == ["rls.py"]


@pytest.mark.parametrize("version", [None, OLDEST])
def test_every_built_module_imports(install, version):
    stems = [name.removesuffix(".mpy").removesuffix("/__init__") for name in built(None)]
    imports = "".join(f"import {stem.replace('/', '.')}\n" for stem in stems)
    assert run(f"{imports}print('done')", install(None), version=version) == "done\n"


def test_the_cache_follows_its_inputs_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(build_cache, "user_cache_path", lambda name: tmp_path)
    source, made = tmp_path / "input", []

    def build(text, setting=0):
        source.write_text(text)
        files = {"out": f"{text}{setting}".encode()}
        assert build_cache.cached("x", setting, [source], lambda: made.append(1) or files) == files
        return len(made)

    assert [build("a"), build("a"), build("b"), build("b", 1), build("b", 1)] == [1, 1, 2, 3, 3]
    archive = tmp_path / "built" / "x.zip"
    whole = archive.read_bytes()
    for count, damaged in enumerate([whole[:40], whole.replace(b"outb1", b"outb2"), b""], 4):
        archive.write_bytes(damaged)
        assert build("b", 1) == count


def slim(tmp_path, **texts):
    package = Package(tmp_path)
    for name, text in texts.items():
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
    sources = slimmed_sources([package.module(tmp_path / f"{name}.py") for name in texts])
    return {path.stem: text for path, text in sources.items()}


def test_constants_are_written_out_and_lines_keep_their_numbers(tmp_path):
    layout = "LOW = -2\nHIGH = LOW + 5\n"
    user = """\
from .layout import (
    HIGH,
    LOW,
)
SCALE = 0.5
def power(exponent):
    return "é", LOW**exponent * SCALE + HIGH
"""
    sources = slim(tmp_path, layout=layout, user=user)
    names = {}
    exec(sources["user"], names)
    assert set(names) == {"__builtins__", "power"}
    assert names["power"](2) == ("é", 5.0)
    assert names["power"].__code__.co_firstlineno == 6
    assert "HIGH =" in sources["layout"]


def test_what_is_not_plainly_a_constant_or_a_position_is_left_alone(tmp_path):
    source = """\
FLAG = False
COUNTER = 0
READ_ELSEWHERE = 1
SHADOWED = 2
def _bump(by_keyword, by_position, start):
    global COUNTER
    COUNTER += by_keyword + sum(by_position * each for each in range(start))
    SHADOWED = 10
    return COUNTER + SHADOWED
def bump():
    return _bump(by_keyword=1, *[], **{}) if FLAG else _bump(1, 2, 3)
"""
    names = {}
    exec(slim(tmp_path, own=source, other="import own\nown.READ_ELSEWHERE")["own"], names)
    assert [names["bump"](), names["bump"]()] == [17, 24]
    assert {"FLAG", "READ_ELSEWHERE", "SHADOWED"} <= set(names)
    assert names["_bump"].__code__.co_varnames[:3] == ("by_keyword", "args", "start")


def test_the_packages_own_lines_keep_their_numbers():
    package = Package(DEVICE)
    modules = [package.module(path) for path in DEVICE.rglob("*.py")]
    for path, text in slimmed_sources(modules).items():
        assert text.count("\n") == path.read_text(encoding="utf-8").count("\n")
