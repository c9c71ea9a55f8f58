"""Device source without what is only for readers and type checkers."""

import ast


def stripped(text: str) -> ast.Module:
    """Its tree without docstrings, annotations and imports for types."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [each for each in node.body if not _is_for_readers(each)] or [ast.Pass()]
    return tree


def stripped_text(text: str) -> str:
    return board_text(stripped(text)) + "\n"


def board_text(tree: ast.AST) -> str:
    """Its source, with `a, b = x, y` bare: in parentheses, MicroPython would allocate the tuple."""
    for node in ast.walk(tree):
        match node:
            case ast.Assign([ast.Tuple()], ast.Tuple([_, _, *_] as values)):
                node.value = ast.Name(", ".join(map(ast.unparse, values)))
    return ast.unparse(tree)


def _is_for_readers(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant()) | ast.AnnAssign(value=None):
            return True
        case ast.Assign([ast.Name("TYPE_CHECKING")]):
            return True
        case ast.If(ast.Name("TYPE_CHECKING") | ast.Constant(False), orelse=[]):
            return True
    return False
