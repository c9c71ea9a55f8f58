"""The programs in on_board/, as text to send: a board's link is slow and its heap small."""

import ast
import re
from pathlib import Path

ON_BOARD = Path(__file__).resolve().parents[1] / "on_board"


def program_text(name: str) -> str:
    """NAME.py, in on_board/ unless absolute, without comments, docstrings and annotations."""
    tree = ast.parse((ON_BOARD / f"{name}.py").read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _is_for_readers(each)] or [ast.Pass()]
    lines = ast.unparse(tree).splitlines()
    return "\n".join(_with_short_indent(line) for line in lines if line) + "\n"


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


def _is_for_readers(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant()) | ast.If(ast.Name("TYPE_CHECKING"), orelse=[]):
            return True
    return False


def _with_short_indent(line: str) -> str:
    code = line.lstrip(" ")
    return " " * ((len(line) - len(code)) // 4) + code
