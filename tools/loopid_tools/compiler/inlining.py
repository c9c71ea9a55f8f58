"""Named numbers written into the source that uses them, before mpy-cross sees it.

On a board each global costs heap and a look-up. And a class that imports a constant from a kernel
module would load the whole of it, even where its compiled twin runs. Lines keep their numbers.
"""

import ast
import math

from loopid_tools.compiler.source import Function, Module, bound_names

Edit = tuple[ast.stmt | ast.expr, str]


def inlined_sources(modules: list[Module]) -> dict[Module, str]:
    pinned = {name for module in modules for name in _pinned_names(module)}
    return {module: _edited(module.text, _edits(module, pinned)) for module in modules}


def _pinned_names(module: Module) -> set[str]:
    """Names reached in some way other than as a plain global, which must stay as they are."""
    names = set()
    for statement in module.tree.body:
        for node in ast.walk(statement):
            match node:
                case ast.Attribute(attr=name) | ast.arg(arg=name):
                    names.add(name)
                case ast.ImportFrom(names=aliases) if node is not statement:
                    names.update(alias.name for alias in aliases)
                case ast.JoinedStr():
                    names.update(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
                case ast.stmt() if node is not statement:
                    names.update(bound_names(node))
    return names


def _edits(module: Module, pinned: set[str]) -> list[Edit]:
    def literal(name: str) -> str | None:
        value = module.lookup(name) if name.isupper() and name not in pinned else None
        if value is None or isinstance(value, Function) or not math.isfinite(value):
            return None
        return None if isinstance(value, bool) and name != "TYPE_CHECKING" else f"({value!r})"

    # Programs outside the package may import from a module that holds nothing but constants.
    has_code = any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in module.tree.body)
    edits: list[Edit] = []
    for statement in module.tree.body:
        names = bound_names(statement)
        if isinstance(statement, ast.ImportFrom):
            pairs = zip(statement.names, names, strict=True)
            needed = [alias for alias, name in pairs if not literal(name)]
            shorter = ast.ImportFrom(statement.module, needed, statement.level)
            edits.append((statement, ast.unparse(shorter) if needed else ""))
        elif (names == ["__all__"] and module.path.parent.name == "kernels") or (
            has_code and names and all(map(literal, names))
        ):
            edits.append((statement, ""))
        else:
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                    edits += [(node, text)] if (text := literal(node.id)) else []
    return edits


def _edited(text: str, edits: list[Edit]) -> str:
    lines = text.encode().split(b"\n")  # the parser counts columns in bytes
    for node, new in sorted(edits, key=lambda edit: (-edit[0].lineno, -edit[0].col_offset)):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        line = lines[first][: node.col_offset] + new.encode() + lines[last][node.end_col_offset :]
        lines[first : last + 1] = [line] + [b""] * (last - first)
    return b"\n".join(lines).decode()
