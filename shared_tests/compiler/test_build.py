"""`loopid build` and its cache."""

import pytest

from loopid_tools import build_cache
from loopid_tools.cli import main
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
    assert "rls.py/uloopid: Not a directory" in capsys.readouterr().err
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
    archives = list((tmp_path / "built").iterdir())
    assert len(archives) == 2
    (archive,) = [each for each in archives if b"outb1" in each.read_bytes()]
    whole = archive.read_bytes()
    for count, damaged in enumerate([whole[:40], whole.replace(b"outb1", b"outb2"), b""], 4):
        archive.write_bytes(damaged)
        assert build("b", 1) == count
