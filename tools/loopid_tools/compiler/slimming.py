"""Edits that make the source cheaper on a board, ahead of mpy-cross. Lines keep their numbers.

Each global costs heap and a look-up, and each distinct name costs heap for good. A class that
imported a constant from a kernel module would also load the whole of it, beside its compiled twin.
"""

import ast
import math
import re
from collections.abc import Iterator
from pathlib import Path

from loopid_tools.compiler.source import Class, Function, Module, bound_names

Edit = tuple[ast.stmt | ast.expr | ast.arg, str]

# Among the names that all firmware holds in ROM (static_qstr_list in py/makeqstrdata.py).
FREE_NAMES = (
    "args",
    "end",
    "items",
    "key",
    "keys",
    "main",
    "sep",
    "start",
    "step",
    "stop",
    "value",
)


def slimmed_sources(modules: list[Module]) -> dict[Path, str]:
    unclear = {module: _unclear_names(module) for module in modules}
    kept = set().union(*unclear.values())
    nodes = (node for module in modules for node in ast.walk(module.tree))
    keywords = {node.arg for node in nodes if isinstance(node, ast.keyword)}
    return {
        module.path: _edited(
            module.text,
            [*_inlined_constants(module, unclear[module], kept), *_free_names(module, keywords)],
        )
        for module in modules
    }


def _unclear_names(module: Module) -> set[str]:
    """Names that the module uses as something other than a plain global."""
    names = set()
    for statement in module.tree.body:
        for node in ast.walk(statement):
            match node:
                case ast.Attribute(attr=name) | ast.arg(arg=name):
                    names.add(name)
                case ast.JoinedStr():  # the parser misplaces what is inside
                    names.update(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
                case ast.stmt() if node is not statement:
                    names.update(bound_names(node))
    return names


def _inlined_constants(module: Module, unclear: set[str], kept: set[str]) -> list[Edit]:
    """Write out each named number, and drop its import and, unless it is `kept`, its definition."""

    def literal(name: str) -> str | None:
        value = module.lookup(name) if name.isupper() and name not in unclear else None
        if value is None or isinstance(value, Function | Class) or not math.isfinite(value):
            return None
        return None if isinstance(value, bool) and name != "TYPE_CHECKING" else f"({value!r})"

    # Programs outside the package may import from a module that holds nothing but constants.
    has_code = any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in module.tree.body)

    def unneeded(name: str) -> bool:
        if name == "__all__":
            return module.path.parent.name == "kernels"
        return has_code and name not in kept and literal(name) is not None

    edits: list[Edit] = []
    for statement in module.tree.body:
        names = bound_names(statement)
        if isinstance(statement, ast.ImportFrom):
            pairs = zip(statement.names, names, strict=True)
            needed = [alias for alias, name in pairs if not literal(name)]
            shorter = ast.ImportFrom(statement.module, needed, statement.level)
            edits.append((statement, ast.unparse(shorter) if needed else ""))
        elif names and all(map(unneeded, names)):
            edits.append((statement, ""))
        else:
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                    edits += [(node, text)] if (text := literal(node.id)) else []
    return edits


def _free_names(module: Module, keywords: set[str | None]) -> Iterator[Edit]:
    """Rename the parameters of functions that only this package calls, and only by position."""
    is_private = module.path.stem.startswith("_") or module.path.parent.name == "kernels"
    for function in _internal_functions(module.tree, is_private):
        inside = [node for statement in function.body for node in ast.walk(statement)]
        binds_by_text = ast.JoinedStr | ast.Lambda | ast.FunctionDef | ast.ExceptHandler
        if any(isinstance(node, binds_by_text) for node in inside):
            continue
        uses = [node for node in inside if isinstance(node, ast.Name)]
        parameters = function.args.args
        imported = {node.asname or node.name for node in inside if isinstance(node, ast.alias)}
        taken = {use.id for use in uses} | {parameter.arg for parameter in parameters} | imported
        fixed = {"self", *FREE_NAMES, *keywords, *imported}
        costly = [each for each in parameters if each.arg not in fixed]
        for parameter, name in zip(costly, (n for n in FREE_NAMES if n not in taken), strict=False):
            yield parameter, name
            yield from ((use, name) for use in uses if use.id == parameter.arg)


def _internal_functions(
    scope: ast.Module | ast.ClassDef | ast.If, all_of: bool
) -> Iterator[ast.FunctionDef]:
    for node in scope.body:
        if isinstance(node, ast.ClassDef | ast.If):
            yield from _internal_functions(node, all_of and isinstance(node, ast.If))
        elif isinstance(node, ast.FunctionDef) and (all_of or re.match("_[a-z]", node.name)):
            yield node


def _edited(text: str, edits: list[Edit]) -> str:
    lines = text.encode().split(b"\n")  # the parser counts columns in bytes
    for node, new in sorted(edits, key=lambda edit: (-edit[0].lineno, -edit[0].col_offset)):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        line = lines[first][: node.col_offset] + new.encode() + lines[last][node.end_col_offset :]
        lines[first : last + 1] = [line] + [b""] * (last - first)
    return b"\n".join(lines).decode()
