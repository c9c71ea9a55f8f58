"""Which expressions of ordinary Python code hold a record.

Types come from annotations and from assignments, whatever their order. A name that is given
records of two classes has no type, and reading a field through it is refused.
"""

import ast
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from loopid_tools.compiler.layout import Record
from loopid_tools.compiler.signatures import signature
from loopid_tools.compiler.source import Class, Function, Module, Package


@dataclass(frozen=True)
class Held:
    record: Record
    offset: int | None = None  # from its root, where that is known: its words are then constants


@dataclass(frozen=True)
class Scope:
    module: Module
    owner: Class | None = None  # what `self` is
    function: ast.FunctionDef | None = None


Known = Held | Class | None  # a Class stands for an instance of an ordinary class
Binding = tuple[Scope, ast.expr | None, ast.expr | None]  # with its annotation and its value


def records_of(modules: Iterable[Module]) -> dict[Record, Module]:
    """The classes that entries take, and those nested in them.

    Each comes with the family that is surest to be loaded with it: the nearest that takes it.
    """
    waiting = [
        (kind, module)
        for module in modules
        for entry in module.exports().values()
        for kind in signature(entry).parameters.values()
    ]
    users: dict[Record, list[Module]] = {}
    for kind, module in waiting:
        if isinstance(kind, Record) and module not in users.setdefault(kind, []):
            users[kind].append(module)
            waiting += [(field.kind, module) for field in kind.fields.values()]

    def nearest(record: Record) -> Module:
        home = record.source.module.path
        return max(users[record], key=lambda user: len(os.path.commonpath([user.path, home])))

    return {record: nearest(record) for record in users}


class Follower:
    def __init__(self, package: Package) -> None:
        modules = package.modules()
        self.families = records_of(modules)
        self.records = {record.source: record for record in self.families}
        self._classes = [
            Class(module, node)
            for module in modules
            for node in module.tree.body
            if isinstance(node, ast.ClassDef)
        ]
        self._open: set[object] = set()  # what is being worked out, which may depend on itself
        self._bindings = cache(_bindings)
        self._attribute = cache(self._find_attribute)
        fields = {name for record in self.records.values() for name in record.fields}
        ordinary = (each for each in self._classes if each not in self.records)
        members = {name.removeprefix("self.") for c in ordinary for name in self._members(c)}
        builtin = {name for kind in (list, dict, str, float, slice) for name in dir(kind)}
        self.only_fields = fields - members - builtin

    @staticmethod
    def class_named(node: ast.expr, module: Module) -> Class | None:
        meaning = module.imported(node.id) if isinstance(node, ast.Name) else None
        return meaning if isinstance(meaning, Class) else None

    def type_of(self, node: ast.expr, scope: Scope) -> Known:
        match node:
            case ast.Name("self") if scope.owner:
                return self._instance(scope.owner)
            case ast.Name(name):
                local = self._bindings(scope).get(name) if scope.function else None
                return self._bound(local or self._bindings(Scope(scope.module)).get(name, []))
            case ast.Attribute(value, name):
                owner = self.type_of(value, scope)
                if isinstance(owner, Held):
                    field = owner.record.field(node, scope.module)
                    offset = None if owner.offset is None else owner.offset + field.offset
                    return Held(field.kind, offset) if isinstance(field.kind, Record) else None
                return self._attribute(owner, name) if owner else None
            case ast.Call(callee):
                return self._result(callee, scope)
            case ast.IfExp(_, body, orelse):
                return _agreed(self.type_of(each, scope) for each in (body, orelse))
            case ast.BoolOp(_, values):
                return _agreed(self.type_of(each, scope) for each in values)
        return None

    def _instance(self, source: Class, offset: int | None = None) -> Known:
        return Held(self.records[source], offset) if source in self.records else source

    def _result(self, callee: ast.expr, scope: Scope) -> Known:
        if source := self.class_named(callee, scope.module):
            return self._instance(source, offset=0)
        match callee:
            case ast.Name(name) if isinstance(function := scope.module.imported(name), Function):
                return self._declared(function.node.returns, function.module)
            case ast.Attribute(value, name) if isinstance(self.type_of(value, scope), Class):
                return self.type_of(callee, scope)  # a method is bound to its result
        return None

    def _declared(self, annotation: ast.expr | None, module: Module) -> Known:
        match annotation:
            case ast.Constant(str(text)):
                return self._declared(ast.parse(text, mode="eval").body, module)
            case ast.BinOp(left, ast.BitOr(), right):
                return _agreed(self._declared(each, module) for each in (left, right))
            case ast.Name() if source := self.class_named(annotation, module):
                return self._instance(source)
        return None

    def _bound(self, bindings: list[Binding]) -> Known:
        key = tuple(bindings)
        if key in self._open:
            return None
        self._open.add(key)
        declared = [self._declared(annotation, scope.module) for scope, annotation, _ in bindings]
        given = [
            self.type_of(value, scope)
            for scope, _, value in bindings
            if value and not (isinstance(value, ast.Constant) and value.value is None)
        ]
        self._open.remove(key)
        known = _agreed(declared if any(declared) else given)
        actual = _agreed(given)
        if isinstance(known, Held) and isinstance(actual, Held) and known.record is actual.record:
            return actual
        return known

    def _find_attribute(self, owner: Class, name: str) -> Known:
        """An instance may be of a subclass, so what those assign counts too."""
        lineage = list(self._lineage(owner))
        family = [each for each in self._classes if each in lineage or owner in self._lineage(each)]
        members = [self._members(each) for each in family]
        return self._bound(
            [b for m in members for key in (name, f"self.{name}") for b in m.get(key, [])]
        )

    def _lineage(self, source: Class) -> Iterator[Class]:
        yield source
        for node in source.node.bases:
            if (base := self.class_named(node, source.module)) and base != source:
                yield from self._lineage(base)

    def _members(self, source: Class) -> dict[str, list[Binding]]:
        scope = Scope(source.module, source)
        members = {name: list(each) for name, each in self._bindings(scope).items()}
        for node in source.node.body:
            if isinstance(node, ast.FunctionDef):
                members.setdefault(node.name, []).append((scope, node.returns, None))
                for name, bindings in self._bindings(Scope(source.module, source, node)).items():
                    if name.startswith("self."):
                        members.setdefault(name, []).extend(bindings)
        return members


UNKNOWN = ast.Constant(...)  # the value of a parameter, a loop's variable and the like


def _bindings(scope: Scope) -> dict[str, list[Binding]]:
    """All that a scope's names are given, by each target's text."""
    found: dict[str, list[Binding]] = {}

    def bind(target: ast.expr, value: ast.expr | None, annotation: ast.expr | None = None) -> None:
        if not isinstance(target, ast.Tuple):
            found.setdefault(ast.unparse(target), []).append((scope, annotation, value))
            return
        values = value.elts if isinstance(value, ast.Tuple) else [UNKNOWN] * len(target.elts)
        for pair in zip(target.elts, values, strict=False):
            bind(*pair)

    if scope.function:
        nodes = list(ast.walk(scope.function))
    else:
        body = scope.owner.node.body if scope.owner else scope.module.tree.body
        plain = (each for each in body if not isinstance(each, ast.FunctionDef | ast.ClassDef))
        nodes = [node for statement in plain for node in ast.walk(statement)]
    for node in nodes:
        match node:
            case ast.arg(name, annotation):
                bind(ast.Name(name), UNKNOWN, annotation)
            case ast.AnnAssign(target, annotation, value):
                bind(target, value, annotation)
            case ast.Assign(targets, value):
                for target in targets:
                    bind(target, value)
            case ast.For(target, values) | ast.comprehension(target, values):
                for value in values.elts if isinstance(values, ast.Tuple) else [UNKNOWN]:
                    bind(target, value)
    return found


def _agreed(types: Iterable[Known]) -> Known:
    """The one type among those that are known, if there is just one."""
    given = list(types)
    known = {Held(each.record) if isinstance(each, Held) else each for each in given if each}
    if len(known) != 1:
        return None
    return given[0] if len(set(given)) == 1 else known.pop()
