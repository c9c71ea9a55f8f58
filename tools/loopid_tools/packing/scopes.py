"""Where a top-level statement names the globals of its module."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass(frozen=True)
class Mention:
    """`node` spells a global. Renamed to one of `locals`, it would mean something else."""

    node: ast.AST
    name: str
    binds: bool
    locals: frozenset[str]

    def rename(self, new: str) -> None:
        match self.node:
            case ast.Name():
                self.node.id = new
            case ast.alias(name):
                self.node.asname = None if new == name else new
            case ast.Global(names) | ast.Nonlocal(names):
                names[names.index(self.name)] = new
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
                self.node.name = new


def mentions(
    node: ast.AST, enclosing: frozenset[str] = frozenset(), in_class: frozenset[str] = frozenset()
) -> Iterator[Mention]:
    """A function sees the names of the functions around it, and not those of its class."""
    visible = enclosing | in_class if in_class else enclosing
    bound = _bound_by(node)
    names = [node.id] if isinstance(node, ast.Name) else [bound] if bound else []
    for name in node.names if isinstance(node, ast.Global | ast.Nonlocal) else names:
        if name not in visible:
            yield Mention(node, name, bool(bound), visible)

    outside, inside = _parts(node)
    for child in outside:
        yield from mentions(child, enclosing, in_class)
    if not inside:
        return
    own = _locals(inside)
    if isinstance(node, Function):
        own |= {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
    so_far: frozenset[str] = frozenset()
    for child in inside:
        if isinstance(node, ast.ClassDef):  # it reads a global until it has bound that name
            found = mentions(child, enclosing, so_far)
            so_far |= _locals([child])
            yield from (each for each in found if not (each.binds and each.name in own))
        else:
            yield from mentions(child, enclosing | own)


def _parts(node: ast.AST) -> tuple[list[ast.AST], list[ast.AST]]:
    """Its children that run in the scope around it, and those in a scope of its own."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, Comprehension):
        first, *others = node.generators
        elements = [child for child in children if child not in node.generators]
        return [first.iter], [first.target, *first.ifs, *others, *elements]
    if isinstance(node, Function | ast.ClassDef):
        body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        return [child for child in children if child not in body], body
    return children, []


def _locals(body: Iterable[ast.AST]) -> frozenset[str]:
    bound, declared, pending = set(), set(), list(body)
    while pending:
        node = pending.pop()
        pending += _parts(node)[0]
        if isinstance(node, ast.Global | ast.Nonlocal):
            declared.update(node.names)
        elif name := _bound_by(node):
            bound.add(name)
    return frozenset(bound - declared)


def _bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()):
            return name
        case ast.alias(name, asname):
            return asname or name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
            return node.name
    return None
