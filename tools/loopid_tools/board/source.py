"""The programs in on_board/, as text to send: a board's link is slow and its heap small."""

import re
from pathlib import Path

from loopid_tools.stripping import stripped_text

ON_BOARD = Path(__file__).resolve().parents[1] / "on_board"


def program_text(name: str) -> str:
    """NAME.py, in on_board/ unless absolute, without comments, docstrings and annotations."""
    text = stripped_text((ON_BOARD / f"{name}.py").read_text(encoding="utf-8"))
    return "\n".join(_with_short_indent(line) for line in text.splitlines() if line) + "\n"


def program_parts(name: str) -> list[str]:
    """The same program, a function or a method at a time: compiling takes much heap."""
    parts = []
    for definition in re.split(r"\n(?=def |class )", program_text(name)):
        if not definition.startswith("class "):
            parts.append(definition)
            continue
        head, *methods = re.split(r"\n(?= def )", definition)
        owner = re.findall(r"\w+", head)[1]
        parts.append(f"{head}\n pass")
        for method in methods:
            called = re.findall(r"\w+", method)[1]
            parts.append(f"if 1:\n{method}\n{owner}.{called}={called}\ndel {called}")
    return parts


def _with_short_indent(line: str) -> str:
    code = line.lstrip(" ")
    return " " * ((len(line) - len(code)) // 4) + code
