"""What `flash` installs where the whole package does not fit, or is not wanted."""

import subprocess
import sys

import pytest

from loopid_tools.board import BoardInfo, package
from loopid_tools.board.connection import BoardError
from loopid_tools.board.flash import flash
from loopid_tools.build import build_package, families, lowered_sources
from loopid_tools.cli import main
from loopid_tools.compiler.lowering import native_name
from loopid_tools.packing.features import ESSENTIALS, FEATURES, MOST_FILES
from loopid_tools.packing.package import packed
from support import micropython
from support.ram_disk import ram_disk
from support.virtual_board import connect, contents, virtual_board

WITHOUT_COMPILERS = """
import sys
sys.modules.update(llvmlite=None, mpy_cross=None)
from loopid_tools import build, cli, programs
programs.BYTECODE_FORMAT = "none that exists"
build.version = lambda name: "not the cached one"
sys.exit(cli.main(sys.argv[1:]))
"""


def installed(board):
    board.exec("import uloopid")
    left_out = board.eval("getattr(uloopid, '_LEFT_OUT', '')").split()
    names = [name for name in FEATURES if name not in left_out]
    board.exec("\n".join(f"uloopid.{name}" for name in names if name != "save"))
    return names


@pytest.mark.parametrize("arch", [None, "x64"])
def test_the_whole_package_is_few_files(arch):
    assert len(build_package(arch)) <= MOST_FILES


@pytest.mark.parametrize(
    ("kind", "block"), [("VfsFat", 512), pytest.param("VfsLfs2", 1024, marks=pytest.mark.long)]
)
def test_64_kb_hold_the_estimators_arx_and_pid(tmp_path, capsys, kind, block):
    with virtual_board(tmp_path) as virtual, connect(virtual) as board:
        board.exec(ram_disk(kind, 64 * 1024 // block, block))
        flash(board)
        names = installed(board)
        assert set(ESSENTIALS) <= set(names) < set(FEATURES)
        board.exec("with open('main.py', 'w') as file: file.write('#' * 2000)")
        board.exec("fit = uloopid.RLS(1)")
        if "save" not in names:
            with pytest.raises(BoardError, match="save was left out"):
                board.exec("fit.save()")
    left_out = ", ".join(name for name in FEATURES if name not in names)
    assert (
        f"Left out for lack of room (choose with --only): {left_out}\n" in capsys.readouterr().out
    )


def test_the_user_chooses_and_a_name_left_out_says_so(tmp_path):
    with virtual_board(tmp_path) as virtual:
        assert main(["flash", "--port", virtual.port, "--only", "PID", "design"]) == 0
        with connect(virtual) as board:
            assert installed(board) == ["PID", "save", "design"]
            board.exec("from uloopid.design import design_pid")
            with pytest.raises(BoardError, match="ARX was left out by `loopid flash`"):
                board.exec("from uloopid import ARX")


def test_a_computer_without_compilers_installs_source_on_lists_and_says_so(tmp_path):
    with virtual_board(tmp_path) as virtual:
        command = [sys.executable, "-c", WITHOUT_COMPILERS, "flash", "--port", virtual.port]
        done = subprocess.run([*command, "--only", "RLS"], capture_output=True, text=True)
        assert "It runs on lists: llvmlite does not load" in done.stdout, done.stderr
        with connect(virtual) as board:
            board.exec("from uloopid import RLS\nfit = RLS(1)\nfit.update([2.0], 6.0)")
            assert board.eval("fit.theta") == pytest.approx([3.0])
    assert all(name.endswith(".py") for name in contents(virtual.files))


@pytest.mark.parametrize(
    ("chip", "target"), [("ESP32S3", "xtensawin-fpu"), ("ESP32S2", "xtensawin")]
)
def test_an_esp32_gets_its_chips_kernels(monkeypatch, chip, target):
    monkeypatch.setattr(package, "native_modules", lambda target: {})
    monkeypatch.setattr(package, "build_package", lambda target, *rest: {target: b""})
    info = BoardInfo(f"Generic module with {chip}", (1, 29, 0), "xtensawin", (6, 3), 23)
    assert list(package.package_for(info)) == [target]


def test_full_instruction_memory_names_its_cause_and_remedy(tmp_path):
    sizes = {native_name(family): 1 for family in families()}
    texts = packed(lowered_sources(True), sizes, ["NLMS"], MOST_FILES, has_instruction_memory=True)
    (tmp_path / "uloopid").mkdir()
    for stem, text in texts.items():
        (tmp_path / "uloopid" / f"{stem}.py").write_text(text or "raise MemoryError")
    with pytest.raises(AssertionError, match=r"MemoryError: .*instruction memory.*--no-native"):
        micropython.run("import uloopid\nuloopid.NLMS(2)", [tmp_path])
