"""The manual's links and `loopid` commands work, with a virtual board as the one attached."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from loopid_tools.board import ports
from loopid_tools.cli import main
from support.manual import PAGES, ROOT, blocks, text
from support.simulated_machine import board_files
from support.virtual_board import virtual_board

NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
COMMANDS = {
    line.removeprefix("$ loopid ")
    for page in PAGES
    for block in blocks(page, "console")
    for line in block.splitlines()
    # `board` runs until it is stopped: see boards/test_virtual_board.py.
    if line.startswith("$ loopid ") and not line.startswith("$ loopid board")
}


@pytest.fixture(autouse=True)
def beside_the_example_log(tmp_path, monkeypatch):
    shutil.copy(ROOT / "docs/heater.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOOPID_VIRTUAL_BOARD", str(tmp_path / "virtual"))


@pytest.mark.parametrize("command", sorted(COMMANDS))
def test_a_command_succeeds(command, tmp_path, monkeypatch):
    words, files = shlex.split(command), board_files("RC", 10_000, speed=10, arch="x64")
    if words[0] == "watch":
        files["main.py"] = blocks("README.md", "python")[1]
        words += ["--seconds", "1"]
    else:
        del files["boot.py"]
    with virtual_board(tmp_path, files) as virtual:
        monkeypatch.setattr(ports, "attached_boards", lambda: {virtual.port: "a board"})
        assert main(words) == 0


def test_the_worked_example_prints_what_it_shows(capsys):
    command, _, shown = blocks("fit.md", "console")[0].partition("\n")
    assert main(command.split()[2:]) == 0
    printed = capsys.readouterr().out
    assert re.sub(NUMBER, "", printed) == re.sub(NUMBER, "", shown)
    figures = [list(map(float, re.findall(NUMBER, each))) for each in (printed, shown)]
    assert figures[0] == pytest.approx(figures[1], rel=0.05)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    assert page == "README.md" or f"docs/{page}" in text("README.md")
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", text(Path(path).name), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]
