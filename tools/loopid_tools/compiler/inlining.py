"""Named numbers written into the source that uses them, before mpy-cross sees it.

On a board each global costs heap and a look-up. And a class that imports a constant from a kernel
module would load the whole of it, even where its compiled twin runs. Lines keep their numbers.
"""

import ast
import math

from loopid_tools.compiler.source import Function, Module, bound_names

Edit = tuple[ast.stmt | ast.expr, str]


def inlined_sources(modules: list[Module]) -> dict[Module, str]:
    unclear = {module: _unclear_names(module) for module in modules}
    kept = set().union(*unclear.values())
    return {
        module: _edited(module.text, _edits(module, unclear[module], kept)) for module in modules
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


def _edits(module: Module, unclear: set[str], kept: set[str]) -> list[Edit]:
    def literal(name: str) -> str | None:
        value = module.lookup(name) if name.isupper() and name not in unclear else None
        if value is None or isinstance(value, Function) or not math.isfinite(value):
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


def _edited(text: str, edits: list[Edit]) -> str:
    lines = text.encode().split(b"\n")  # the parser counts columns in bytes
    for node, new in sorted(edits, key=lambda edit: (-edit[0].lineno, -edit[0].col_offset)):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        line = lines[first][: node.col_offset] + new.encode() + lines[last][node.end_col_offset :]
        lines[first : last + 1] = [line] + [b""] * (last - first)
    return b"\n".join(lines).decode()
