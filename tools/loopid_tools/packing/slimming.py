"""Edits that make code cheaper on a board, where each distinct name costs heap for good."""

import ast
import math
from collections.abc import Collection, Iterator

from loopid_tools.compiler.source import Module
from loopid_tools.packing.scopes import Function, mentions

# Among the names that all firmware holds in ROM (static_qstr_list in py/makeqstrdata.py).
FREE_NAMES = (
    *("args", "end", "items", "key", "keys", "main", "sep", "start", "step", "stop", "value"),
    *("count", "index", "little", "lower", "upper", "values"),
)
CALLED_BY_USERS = ("__init__", "__call__")


def with_constants_inlined(module: Module) -> str:
    """Each named number is written out. The linker then drops its definition."""
    tree = ast.parse(module.text)
    literals = {}
    for mention in mentions(tree):
        if isinstance(mention.node, ast.Name) and mention.name.isupper() and not mention.binds:
            value = module.lookup(mention.name)
            if isinstance(value, bool):
                continue  # such as NATIVE, which each build sets for itself
            if isinstance(value, int | float) and math.isfinite(value):
                literals[mention.node] = ast.parse(repr(value), mode="eval").body

    class Inliner(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return literals.get(node, node)

    return ast.unparse(Inliner().visit(tree))


def rename_parameters(statement: ast.stmt, is_public: bool, keywords: Collection[str]) -> None:
    """Gives free names to those that no user sees, and that no call gives as `keywords`."""
    for function in _internal_functions(statement, is_public):
        # As a module's, the body's names are the function's own and those that it finds outside.
        body = function.body if isinstance(function.body, list) else [ast.Expr(function.body)]
        found = list(mentions(ast.Module([*body], [])))
        taken = {name for mention in found for name in (mention.name, *mention.locals)}
        parameters = [*function.args.posonlyargs, *function.args.args]
        taken |= {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
        costly = [each for each in parameters if each.arg not in {"self", *FREE_NAMES, *keywords}]
        for parameter, new in zip(costly, (n for n in FREE_NAMES if n not in taken), strict=False):
            for mention in found:
                if mention.name == parameter.arg:
                    mention.rename(new)
            parameter.arg = new


def _internal_functions(statement: ast.stmt, is_public: bool) -> Iterator[Function]:
    """A user may come to hold an object of any class, so its plain methods count as public."""
    public: list[ast.AST] = [statement] if is_public else []
    if isinstance(statement, ast.ClassDef):
        for method in statement.body:
            if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef):
                is_setter = any("setter" in ast.unparse(each) for each in method.decorator_list)
                is_private = method.name.startswith("_") and method.name not in CALLED_BY_USERS
                public += [] if is_setter or is_private else [method]
    for node in ast.walk(statement):
        if isinstance(node, Function) and node not in public:
            yield node
