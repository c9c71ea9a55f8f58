"""What can be known of a `for` loop before it runs, so that its indices are checked only once."""

import ast
from collections.abc import Iterator

from loopid_tools.compiler.source import bound_names


def sure_subscripts(loop: ast.For) -> list[ast.Subscript]:
    """Each `v[i]` that is evaluated for every i of the range, where i is the loop's variable."""
    name = ast.unparse(loop.target)
    inside = [node for statement in loop.body for node in ast.walk(statement)]
    leaves_early = any(isinstance(node, ast.Break | ast.Continue | ast.Return) for node in inside)
    if leaves_early or any(name in bound_names(statement) for statement in loop.body):
        return []
    return [
        node
        for statement in loop.body
        for node in _always_evaluated(statement)
        if isinstance(node, ast.Subscript) and ast.unparse(node.slice) == name
    ]


def _always_evaluated(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    parts: list[ast.AST]
    match node:
        case ast.If(first) | ast.IfExp(first) | ast.While(first) | ast.BoolOp(_, [first, *_]):
            parts = [first]
        case ast.For(_, bounds):
            parts = [bounds]
        case ast.Compare(left, _, [right, *_]):
            parts = [left, right]
        case _:
            parts = list(ast.iter_child_nodes(node))
    for part in parts:
        yield from _always_evaluated(part)
