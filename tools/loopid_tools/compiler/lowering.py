"""The package's Python code with its records lowered, so that no field's name is left.

With compiled kernels a record is the tuple (floats, ints, offset, class's number), on the packed
array of compiler/layout.py, and each entry is imported from its native module. Without them it is
a list of its fields' values, and then its class's number. Either way its class becomes a function.
"""

import ast
import copy
from pathlib import Path
from typing import Any

from loopid_tools.compiler import layout
from loopid_tools.compiler.following import Follower, Held, Scope
from loopid_tools.compiler.layout import NUMBERS, TABLES, Field, Kind, Record
from loopid_tools.compiler.source import Class, Function, Module, Package, bound_names

HELPERS = "uloopid._records"  # where on_board/records.py is installed
SAVED_STATE = "uloopid.runtime.saved_state"
WALKERS = Path(__file__).parents[1] / "on_board" / "record_fields.py"
FLOATS, INTS, OFFSET = 0, 1, 2  # of a packed record
MAKERS = {
    Kind.VECTOR: "vector",
    Kind.INTEGERS: "integers",
    Kind.MATRIX: "matrix",
    Kind.TRIANGLE: "triangle",
}


def native_name(family: Module) -> str:
    return f"{family.package.folder.name}.native_{family.path.stem}"


def lowered(package: Package, packed: bool) -> dict[Module, str]:
    """Each module's new text."""
    follower = Follower(package)
    lowering = Packed if packed else Lists
    return {module: _text(lowering(follower, module).module()) for module in package.modules()}


class Lowering(ast.NodeTransformer):
    """Finds the uses of records in one module. A subclass says what each becomes."""

    WALKER: str  # the function of on_board/record_fields.py that reads its records

    def __init__(self, follower: Follower, module: Module) -> None:
        self.follower = follower
        self.scope = Scope(module)
        self.refusal = module.refusal
        self.imports: set[str] = set()
        self.building: Record | None = None  # the record whose __init__ this is
        self._originals: dict[ast.AST, Any] = {}
        imports = (node for node in ast.walk(module.tree) if isinstance(node, ast.Import))
        self._modules = {name for node in imports for name in bound_names(node)}

    def module(self) -> ast.Module:
        original = self.scope.module.tree
        tree = copy.deepcopy(original)
        self._originals = dict(zip(ast.walk(tree), ast.walk(original), strict=True))
        tree = self.visit(tree)
        if self.scope.module.name == SAVED_STATE:
            self._teach_fields(tree)
        tree.body[:0] = ast.parse("; ".join(sorted(self.imports))).body
        return tree

    def number(self, record: Record) -> int:
        return list(self.follower.records).index(record.source)

    def held(self, node: ast.expr) -> Held | None:
        known = self.follower.type_of(node, self.scope)
        return known if isinstance(known, Held) else None

    def constructed(self, node: ast.expr) -> Record | None:
        return self.record_named(node.func) if isinstance(node, ast.Call) else None

    def record_named(self, node: ast.expr) -> Record | None:
        source = self.follower.class_named(node, self.scope.module)
        return self.follower.records.get(source) if source else None

    def callee(self, node: ast.expr) -> Function | None:
        meaning = self.scope.module.imported(node.id) if isinstance(node, ast.Name) else None
        return meaning if isinstance(meaning, Function) else None

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        outer, source = self.scope, Class(self.scope.module, self._originals[node])
        self.scope, self.building = Scope(outer.module, source), self.follower.records.get(source)
        if self.building:
            inits = [each for each in node.body if isinstance(each, ast.FunctionDef)]
            function = self.visit(inits[0]) if inits else ast.parse("def f(self): pass").body[0]
            assert isinstance(function, ast.FunctionDef)
            function.name = node.name
            function.body.append(ast.Return(ast.Name("self")))
            result: Any = self.constructor(self.building, function)
        else:
            result = self.generic_visit(node)
        self.scope, self.building = outer, None
        return result

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        outer = self.scope
        if Function(outer.module, node).is_entry:
            node.decorator_list = []
        function = outer.function or self._originals.get(node, node)
        self.scope = Scope(outer.module, outer.owner, function)
        node.returns = None
        self.generic_visit(node)
        self.scope = outer
        return node

    def _teach_fields(self, tree: ast.Module) -> None:
        """Saved state needs the names after all. They load with it, as a string for each class."""

        def word(name: str, kind: layout.Type) -> str:
            code = self.number(kind) if isinstance(kind, Record) else layout.LETTERS[kind][0]
            return f"{name}:{code}"

        names = tuple(
            " ".join(word(name, field.kind) for name, field in record.fields.items())
            for record in self.follower.records.values()
        )
        walker = _function(ast.parse(WALKERS.read_text(encoding="utf-8")), self.WALKER)
        tree.body.append(self.visit_FunctionDef(walker))
        if isinstance(self, Packed):
            self.imports.add(f"from {HELPERS} import _table, _vector")
        call = f"{self.WALKER}(record, {names!r}, prefix, found)"
        test = _statement("if isinstance(record, (list, tuple)): return {}", ast.parse(call))
        _function(tree, "_fields").body.insert(0, test)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if self.building and not node.value:
            node.value = ast.Name("self")
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        match node.value:
            case ast.Constant(str()):
                return ast.Pass()
            case ast.Call(ast.Name("shortcut"), [_, _, name, *_]) if entry := self.callee(name):
                return self.shortcut(self.visit(node.value), entry)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None:
            return ast.Pass()
        return self.visit(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        match node.targets:
            case [ast.Attribute(ast.Name("self")) as target] if self.building:
                field = self.building.field(target, self.scope.module)
                if field.kind not in NUMBERS:
                    return self.make(target, field, self._maker(field, node.value))
        return self.generic_visit(node)

    def _maker(self, field: Field, value: ast.expr) -> ast.Call:
        """The call that makes a vector or a nested record, with its arguments lowered."""
        if isinstance(field.kind, Record):
            name, fits = field.kind.value, self.constructed(value) is field.kind
        else:
            name = MAKERS[field.kind]
            fits = isinstance(value, ast.Call) and ast.unparse(value.func) == name
        if not (fits and isinstance(value, ast.Call)):
            raise self.refusal(value, f"this field's value must be a call of {name}")
        self.generic_visit(value)
        return value

    def visit_Call(self, node: ast.Call) -> ast.AST:
        record, callee = self.constructed(node), self.callee(node.func)
        if self.building and callee and callee.is_entry:
            raise self.refusal(node, "a kernel can take a record only once it is built")
        self.generic_visit(node)
        return self.construct(record, node) if record else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        known = self.follower.type_of(node.value, self.scope)
        if not isinstance(known, Held):
            name = ast.unparse(node.value)
            is_unknown = known is None and name not in self._modules
            if is_unknown and node.attr in self.follower.only_fields:
                raise self.refusal(node, f"annotate `{name}` with its record's class")
            return self.generic_visit(node)
        field = known.record.field(node, self.scope.module)
        if field.kind not in NUMBERS and not isinstance(node.ctx, ast.Load):
            raise self.refusal(node, f"{node.attr} is made once, by a statement of __init__")
        return self.access(node, field)

    def constructor(self, record: Record, function: ast.FunctionDef) -> list[ast.stmt]:
        """What stands in place of the class, given the function that was its `__init__`."""
        raise NotImplementedError

    def construct(self, record: Record, call: ast.Call) -> ast.expr:
        raise NotImplementedError

    def make(self, target: ast.Attribute, field: Field, call: ast.Call) -> ast.stmt:
        raise NotImplementedError

    def access(self, node: ast.Attribute, field: Field) -> ast.expr:
        raise NotImplementedError

    def shortcut(self, call: ast.Call, entry: Function) -> ast.stmt:
        raise NotImplementedError


class Lists(Lowering):
    WALKER = "_lists_fields"

    def constructor(self, record: Record, function: ast.FunctionDef) -> list[ast.stmt]:
        values = [field.default for field in record.fields.values()] + [self.number(record)]
        del function.args.args[0]
        function.body.insert(0, _statement("self = {}", ast.List([*map(ast.Constant, values)])))
        return [function]

    def construct(self, record: Record, call: ast.Call) -> ast.expr:
        return call

    def make(self, target: ast.Attribute, field: Field, call: ast.Call) -> ast.stmt:
        return _statement("self[{}] = {}", field.position, call)

    def access(self, node: ast.Attribute, field: Field) -> ast.expr:
        return _expression("{}[{}]", self.visit(node.value), field.position)

    def shortcut(self, call: ast.Call, entry: Function) -> ast.stmt:
        return ast.Pass()


class Packed(Lowering):
    WALKER = "_packed_fields"

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        if not Function(self.scope.module, node).is_entry:
            return super().visit_FunctionDef(node)
        return _statement(f"from {native_name(self.scope.module)} import {node.name}")

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        """A flag is stored as 0 or 1, whatever stood for it."""
        match node.targets, node.value:
            case _, ast.Constant(bool()) | ast.Compare():
                pass
            case [ast.Attribute(owner) as target], value if held := self.held(owner):
                if held.record.field(target, self.scope.module).kind is Kind.BOOL:
                    node.value = ast.IfExp(value, ast.Constant(1), ast.Constant(0))
        return super().visit_Assign(node)

    def constructor(self, record: Record, function: ast.FunctionDef) -> list[ast.stmt]:
        function.body[:0] = [
            _statement("{} = {}", _draft_word(field.offset), ast.Constant(field.default))
            for field in record.fields.values()
            if field.default
        ]
        draft = f"{record.value}({self._helper('draft')}({len(record.letters)}), *args, **key)"
        shape = f"{record.letters!r}, {self.number(record)}"
        packed = f"{self._helper('pack')}({draft}, {shape}, as_integers)"
        helper = f"from {native_name(self.follower.families[record])} import as_integers"
        maker = f"def {record.value}Packed(*args, **key): {helper}; return {packed}"
        return [function, _statement(maker)]

    def construct(self, record: Record, call: ast.Call) -> ast.expr:
        call.func = ast.Name(f"{ast.unparse(call.func)}Packed")
        return call

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node) == "plug_heap()":
            return ast.Constant(True)
        return super().visit_Call(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        """A record's class brings along the function that builds and packs one."""
        for alias, name in zip(list(node.names), bound_names(node), strict=True):
            if self.record_named(ast.Name(name)):
                node.names.append(ast.alias(f"{alias.name}Packed", f"{name}Packed"))
        return node

    def make(self, target: ast.Attribute, field: Field, call: ast.Call) -> ast.stmt:
        """A vector only has its shape noted, so that its elements never exist twice."""
        if isinstance(field.kind, Record):
            call.args.insert(0, self.access(target, field))
            return ast.Expr(call)
        words = [layout.ROWS, layout.STRIDE] if field.kind in TABLES else [layout.LENGTH]
        if len(call.args) != len(words):
            raise self.refusal(call, "give its sizes by position")
        targets = [_draft_word(field.offset + word) for word in words]
        if len(words) == 1:
            return _statement("{} = {}", targets[0], call.args[0])
        return _statement("{}, {} = {}, {}", *targets, *call.args)

    def access(self, node: ast.Attribute, field: Field) -> ast.expr:
        # A path through nested records is one offset from the record that it starts at.
        start, offset = node.value, field.offset
        while isinstance(start, ast.Attribute) and (outer := self.held(start.value)):
            offset += outer.record.fields[start.attr].offset
            start = start.value
        held = self.held(start)
        assert held
        if any(isinstance(each, ast.Call) for each in ast.walk(start)):
            raise self.refusal(node, f"give `{ast.unparse(start)}` a name first")
        record = self.visit(start)
        base = f"{{0}}[{OFFSET}]" if held.offset is None else held.offset
        if isinstance(field.kind, Record):
            parts = f"{{0}}[{FLOATS}], {{0}}[{INTS}], {base} + {offset}, {self.number(field.kind)}"
            return _expression(f"({parts})", record)
        offset += layout.ROOT
        if field.kind not in NUMBERS:
            view = self._helper("table" if field.kind in TABLES else "vector")
            variant = ", True" * (field.kind in (Kind.INTEGERS, Kind.TRIANGLE))
            return _expression(f"{view}({{}}, {offset}{variant})", record)
        word = f"{{0}}[{FLOATS if field.kind is Kind.FLOAT else INTS}][{base} + {offset}]"
        is_flag = field.kind is Kind.BOOL and isinstance(node.ctx, ast.Load)
        return _expression(f"{word} != 0" if is_flag else word, record)

    def shortcut(self, call: ast.Call, entry: Function) -> ast.stmt:
        stem, name = entry.module.path.stem, f"{entry.node.name}_shortcut"
        names = {"bind": f"_bind_{stem}", name: f"_{stem}_{name}"}
        aliases = ", ".join(f"{theirs} as {ours}" for theirs, ours in names.items())
        self.imports.add(f"from {native_name(entry.module)} import {aliases}")
        call.func = ast.Name(self._helper("shortcut"))
        call.args[:0] = map(ast.Name, names.values())
        return ast.Expr(call)

    def _helper(self, name: str) -> str:
        self.imports.add(f"from {HELPERS} import _{name}")
        return f"_{name}"


def _function(tree: ast.Module, name: str) -> ast.FunctionDef:
    return next(n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == name)


def _draft_word(offset: int) -> ast.expr:
    return _expression(f"self[{INTS}][self[{OFFSET}] + {layout.ROOT + offset}]")


def _statement(template: str, *parts: ast.AST | int) -> ast.stmt:
    texts = [part if isinstance(part, int) else f"({ast.unparse(part)})" for part in parts]
    (statement,) = ast.parse(template.format(*texts)).body
    return statement


def _expression(template: str, *parts: ast.AST | int) -> ast.expr:
    statement = _statement(template, *parts)
    assert isinstance(statement, ast.Expr)
    return statement.value


def _text(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not isinstance(each, ast.Pass)] or [ast.Pass()]
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"
