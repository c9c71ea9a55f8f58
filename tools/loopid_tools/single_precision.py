"""The device package under CPython in true float32, as most boards compute."""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any
from unittest.mock import patch

import numpy as np

import uloopid
from loopid_tools.compiler.following import records_of
from loopid_tools.compiler.layout import TABLES, Kind, Record
from loopid_tools.compiler.source import Function, Module, Package, bound_names


class Singles(list[Any]):
    """A vector that rounds what is stored in it."""

    @classmethod
    def of(cls, values: Iterable[float | None]) -> "Singles":
        return cls(None if value is None else np.float32(value) for value in values)

    def __setitem__(self, index: Any, value: Any) -> None:
        if type(value) is not np.float32:
            value = Singles.of(value) if isinstance(index, slice) else np.float32(value)
        list.__setitem__(self, index, value)


@contextmanager
def single_precision() -> Iterator[None]:
    """Inside, kernels compute in float32, and records that are built get float32 fields."""
    with ExitStack() as stack:
        for kind, init in _rounding_constructors().items():
            stack.enter_context(patch.object(kind, "__init__", init))
        for function, code in _single_kernels().items():
            stack.callback(setattr, function, "__code__", function.__code__)
            function.__code__ = code
        stack.enter_context(np.errstate(all="ignore"))
        yield


@cache
def _modules() -> list[Module]:
    return Package(Path(uloopid.__file__).parent).modules()


@cache
def _single_kernels() -> dict[FunctionType, CodeType]:
    """For each kernel, code in which no double arises: its floats all start as numpy's float32."""
    kernels = [entry for module in _modules() for entry in module.exports().values()]
    for kernel in kernels:
        calls = (node.func for node in ast.walk(kernel.node) if isinstance(node, ast.Call))
        callees = {kernel.module.lookup(ast.unparse(callee)) for callee in calls}
        kernels += [each for each in callees if isinstance(each, Function) and each not in kernels]
    return {
        getattr(import_module(each.module.name), each.node.name): _single_code(each)
        for each in kernels
    }


def _single_code(kernel: Function) -> CodeType:
    local = frozenset(arg.arg for arg in kernel.node.args.args).union(
        *map(bound_names, kernel.node.body)
    )

    def times_one(node: ast.expr) -> ast.expr:
        return ast.BinOp(node, ast.Mult(), ast.Constant(1.0))

    class Rounding(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            constant = kernel.module.constant(node, local) if isinstance(node, ast.expr) else None
            if isinstance(constant, float):
                return ast.Constant(constant)
            match self.generic_visit(node):
                case ast.Call(ast.Name("float" | "reading")) as call:
                    return times_one(call)
                case ast.BinOp(left, ast.Div(), ast.Constant(int(right))):
                    return ast.BinOp(left, ast.Div(), ast.Constant(float(right)))
                case ast.BinOp(left, ast.Div(), right):  # perhaps of two ints
                    return ast.BinOp(left, ast.Div(), times_one(right))
            return node

    tree = ast.Module([Rounding().visit(deepcopy(kernel.node))], [])
    outer = compile(ast.fix_missing_locations(tree), kernel.module.path, "exec")
    code = next(each for each in outer.co_consts if isinstance(each, CodeType))
    with np.errstate(all="ignore"):
        constants = [np.float32(c) if isinstance(c, float) else c for c in code.co_consts]
    return code.replace(co_consts=tuple(constants))


@cache
def _rounding_constructors() -> dict[type, Callable[..., None]]:
    records = records_of(_modules())
    kinds = [getattr(import_module(each.source.module.name), each.value) for each in records]
    return {kind: _constructor(kind, record) for kind, record in zip(kinds, records, strict=True)}


@cache
def rounding_class(kind: type, record: Record) -> type:
    """A subclass that rounds what is stored in the record's float fields."""
    floats = {name for name, field in record.fields.items() if field.kind is Kind.FLOAT}

    def store(self: object, name: str, value: Any) -> None:
        rounds = name in floats and type(value) is not np.float32
        self.__dict__[name] = np.float32(value) if rounds else value

    return type(record.value, (kind,), {"__setattr__": store})


def _constructor(kind: Any, record: Record) -> Callable[..., None]:
    original = kind.__init__

    def init(self: Any, *arguments: Any, **keywords: Any) -> None:
        self.__class__ = rounding_class(kind, record)
        original(self, *arguments, **keywords)
        for name, field in record.fields.items():
            value = getattr(self, name)
            if field.kind in TABLES:
                value = [Singles.of(row) for row in value]
            setattr(self, name, Singles.of(value) if field.kind is Kind.VECTOR else value)

    return init
