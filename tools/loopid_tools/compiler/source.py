"""Kernel source files, and what their module-level names mean."""

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from loopid_tools.errors import CommandError

Number = bool | int | float

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}


class SubsetError(CommandError):
    """Source that the compiler refuses. The message starts with its file and line."""


@dataclass(frozen=True)
class Function:
    module: "Module"
    node: ast.FunctionDef

    @property
    def is_entry(self) -> bool:
        return [ast.unparse(each) for each in self.node.decorator_list] == ["kernel"]


@dataclass(frozen=True)
class Class:
    module: "Module"
    node: ast.ClassDef


Meaning = Number | Function | Class | None


class Package:
    """The modules of one package, each parsed once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._modules: dict[Path, Module] = {}

    def module(self, path: Path) -> "Module":
        if path not in self._modules:
            self._modules[path] = Module(self, path)
        return self._modules[path]

    def modules(self) -> "list[Module]":
        return [self.module(path) for path in sorted(self.folder.rglob("*.py"))]

    def imported_by(self, node: ast.ImportFrom, importer: Path) -> "Module | None":
        """The module that `from ... import` names, if it is in this package."""
        parts = node.module.split(".") if node.module else []
        if node.level:
            base = importer.parents[node.level - 1]
        elif self.folder.name in parts:
            base, parts = self.folder, parts[parts.index(self.folder.name) + 1 :]
        else:
            return None
        path = base.joinpath(*parts).with_suffix(".py")
        return self.module(path) if path.is_file() else None


class Module:
    def __init__(self, package: Package, path: Path, text: str | None = None) -> None:
        self.package = package
        self.path = path
        self.text = path.read_text(encoding="utf-8") if text is None else text
        try:
            self.tree = ast.parse(self.text)
        except SyntaxError as error:
            raise SubsetError(f"{path}:{error.lineno}: {error.msg}") from error
        self._definitions: dict[str, ast.stmt] = {}
        self._bindings: dict[str, int] = {}
        self._meanings: dict[str, Meaning] = {}
        for statement in self.tree.body:
            for name in bound_names(statement):
                self._definitions[name] = statement
                self._bindings[name] = self._bindings.get(name, 0) + 1
        self._globals = {
            name
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Global)
            for name in node.names
        }

    @property
    def name(self) -> str:
        """As `import` spells it."""
        parts = self.path.relative_to(self.package.folder.parent).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    def refusal(self, node: ast.AST, reason: str) -> SubsetError:
        return SubsetError(f"{self.path}:{getattr(node, 'lineno', 1)}: {reason}")

    def defines(self, name: str) -> bool:
        return name in self._definitions

    def exports(self) -> dict[str, Function]:
        """The functions marked @kernel; a module that has any is a family."""
        nodes = (node for node in self.tree.body if isinstance(node, ast.FunctionDef))
        return {n.name: function for n in nodes if (function := Function(self, n)).is_entry}

    def lookup(self, name: str) -> Meaning:
        """The constant, function or class that a name is bound to once and for all, or None."""
        if name not in self._meanings:
            self._meanings[name] = None  # what a circular definition finds
            if self._bindings.get(name) == 1 and name not in self._globals:
                self._meanings[name] = self._meaning(name, self._definitions[name])
        return self._meanings[name]

    def imported(self, name: str) -> Meaning:
        """As `lookup`, or what an import inside a function or a condition means by the name."""
        meaning = self.lookup(name)
        if meaning is None and name in self._imports:
            return self._meaning(name, self._imports[name])
        return meaning

    @cached_property
    def _imports(self) -> dict[str, ast.ImportFrom]:
        nodes = (node for node in ast.walk(self.tree) if isinstance(node, ast.ImportFrom))
        return {name: node for node in nodes for name in bound_names(node)}

    def _meaning(self, name: str, statement: ast.stmt) -> Meaning:
        match statement:
            case ast.FunctionDef():
                return Function(self, statement)
            case ast.ClassDef():
                return Class(self, statement)
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(
                ast.Name(), _, ast.expr() as value
            ):
                return self.constant(value)
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if len(names) == len(values):
                return self.constant(values[bound_names(statement).index(name)])
            case ast.ImportFrom():
                origin = self.package.imported_by(statement, self.path)
                alias = statement.names[bound_names(statement).index(name)]
                return origin.lookup(alias.name) if origin else None
        return None

    def constant(self, node: ast.expr, shadowed: frozenset[str] = frozenset()) -> Number | None:
        """The value of an expression of literals and constants, worked out as CPython does."""
        match node:
            case ast.Constant(bool() | int() | float() as literal):
                return literal
            case ast.Name(name) if name not in shadowed:
                meaning = self.lookup(name)
                return None if isinstance(meaning, Function | Class) else meaning
            case ast.Call(ast.Name("float"), [ast.Constant("nan" | "inf" | "-inf" as text)], []):
                return float(text)
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                operation, operands = OPERATORS[type(op)], [operand]
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                operation, operands = OPERATORS[type(op)], [left, right]
            case _:
                return None
        values = [self.constant(operand, shadowed) for operand in operands]
        if any(value is None for value in values):
            return None
        try:
            return operation(*values)
        except (ArithmeticError, TypeError, ValueError) as error:
            raise self.refusal(node, str(error)) from error


def bound_names(statement: ast.stmt) -> list[str]:
    """The names that a statement binds in the scope that holds it."""
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return [alias.asname or alias.name for alias in aliases]
    return [
        node.id
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    ]
