"""Expressions of the subset, as LLVM instructions."""

import ast
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import TYPE_CHECKING

from llvmlite import ir

from loopid_tools.compiler import layout
from loopid_tools.compiler.arithmetic import HardwareFloats, Integers, SoftwareFloats
from loopid_tools.compiler.kinds import I1, I32, Value
from loopid_tools.compiler.layout import NUMBERS, TABLES, VECTORS, Kind, Record, Type, is_state
from loopid_tools.compiler.places import Places, Slot
from loopid_tools.compiler.signatures import SEQUENCES, USER_OBJECTS, signature
from loopid_tools.compiler.source import Function, Number, bound_names
from loopid_tools.compiler.words import Frame, Words

if TYPE_CHECKING:
    from loopid_tools.compiler.program import Program

OPERATIONS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "modulo",
    ast.LShift: "shift_left",
    ast.RShift: "shift_right",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
}
RELATIONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
ON_FLOATS = ("add", "subtract", "multiply", "divide")
ON_BOOLS = ("and", "or", "xor")


class Expressions:
    """Translates the expressions of one function, whose variables it holds."""

    def __init__(
        self, program: "Program", function: Function, llvm: ir.Function, homes: tuple[int, ...]
    ) -> None:
        self.program = program
        self.module = function.module
        self.refusal = function.module.refusal
        self.signature = signature(function)
        self.builder = Words(llvm, program.word)
        self.integers = Integers(self.builder, program.support, program.target)
        self.floats = (
            HardwareFloats(self.builder, program.support, program.target)
            if program.target.has_fpu
            else SoftwareFloats(self.builder, program.support)
        )
        self.frame = llvm.args[-1] if self.signature.needs_frame else None
        self.homes = homes
        bounds = llvm.args[len(self.signature.parameters) :][: len(set(homes))]
        for home in bounds:
            home.add_attribute("noalias")
        self.places = Places(self.builder, bounds, self.floats.type, lambda: program.entries.trap)
        assigned = (name for node in function.node.body for name in bound_names(node))
        self.local_names = frozenset((*self.signature.parameters, *assigned))
        self.variables: dict[str, Value] = {}  # each holds the address of a stack slot
        self.assigned: set[str] = set()  # the variables that every path to here has set
        self.checked: set[tuple[str, int]] = set()  # indices known to be within a home's reach
        # For a subscript whose loop checks its whole range: the homes to check it against.
        self.ranges: dict[ast.Subscript, set[int]] = {}

    def value(self, node: ast.expr) -> Value:
        constant = self.module.constant(node, self.local_names)
        if constant is not None:
            return self.literal(constant, node)
        match node:
            case ast.Name(name) if name in self.variables:
                slot = self.variables[name]
                if is_state(slot.kind) and name not in self.assigned:
                    raise self.refusal(node, f"{name} is not assigned on every path to here")
                return Value(slot.kind, self.builder.load(slot.llvm), slot.home)
            case ast.Name(name):
                raise self.refusal(node, f"{name} is neither assigned above nor a constant")
            case ast.Subscript() | ast.Attribute():
                part = self.part(node)
                return part.load() if isinstance(part, Slot) else part
            case ast.BinOp(left, op, right):
                return self.binary(op, self.number(left), self.number(right), node)
            case ast.UnaryOp(ast.Not(), operand):
                return Value(Kind.BOOL, self.builder.not_(self.condition(operand)))
            case ast.UnaryOp(op, operand):
                return self._unary(op, self.number(operand), node)
            case ast.Compare():
                return Value(Kind.BOOL, self._comparisons(node))
            case ast.BoolOp():
                return Value(Kind.BOOL, self._logic(node, partial(self.typed, kind=Kind.BOOL)))
            case ast.IfExp():
                return self._choice(node)
            case ast.Call(ast.Name(name), arguments, []) if name not in self.local_names:
                if self.module.defines(name) and name != "float_bits":
                    return self._call(name, node)
                return self._builtin(name, arguments, node)
        raise self.refusal(node, f"`{ast.unparse(node)}` is outside the kernel subset")

    def literal(self, constant: Number, node: ast.AST) -> Value:
        if isinstance(constant, bool):
            return Value(Kind.BOOL, I1(int(constant)))
        if isinstance(constant, float):
            return Value(Kind.FLOAT, self.floats.constant(constant))
        if not -(2**31) <= constant < 2**31:
            raise self.refusal(node, f"{constant} does not fit a signed 32-bit int")
        return Value(Kind.INT, I32(constant))

    def number(self, node: ast.expr) -> Value:
        value = self.value(node)
        if value.kind not in NUMBERS:
            raise self.refusal(node, f"`{ast.unparse(node)}` is {value.kind.value}, not a number")
        return value

    def typed(self, node: ast.expr, kind: Type) -> ir.Value:
        return self.expect(self.value(node), kind, node)

    def expect(self, value: Value, kind: Type, node: ast.AST) -> ir.Value:
        """An int does not pass as a float, since in Python it would go on acting as an int."""
        if value.kind is kind or (value.kind, kind) == (Kind.BOOL, Kind.INT):
            return self._widened(value, kind)
        if {value.kind, kind} in ({Kind.SIGNAL, Kind.SAMPLE}, {Kind.SIGNAL, Kind.SAMPLES}):
            return value.llvm
        raise self.refusal(node, f"expected {kind.value}, found {value.kind.value}")

    def like(self, model: Value, value: Value, node: ast.AST) -> ir.Value:
        """`value`, where it can stand in for `model`."""
        llvm = self.expect(value, model.kind, node)
        if value.home != model.home:
            raise self.refusal(node, "one name cannot stand for parts of two of an entry's records")
        return llvm

    def condition(self, node: ast.expr) -> ir.Value:
        if isinstance(node, ast.BoolOp):
            return self._logic(node, self.condition)
        value = self.number(node)
        if value.kind is Kind.BOOL:
            return value.llvm
        zero = self.literal(0.0 if value.kind is Kind.FLOAT else 0, node)
        return self._compare("!=", value, zero)

    def part(self, node: ast.Attribute | ast.Subscript) -> Value | Slot:
        """A field, a row or an element."""
        if isinstance(node, ast.Attribute):
            return self.places.field(*self._field(node))
        whole = self.value(node.value)
        if whole.kind not in (*VECTORS, *TABLES):
            raise self.refusal(
                node, f"{whole.kind.value} has no element to use here; see `v[i] = float(x[j])`"
            )
        index = self.typed(node.slice, Kind.INT)
        if isinstance(index, ir.Constant) and index.constant < 0:
            raise self.refusal(node, "an index into state cannot be negative")
        if whole.kind in TABLES:
            return self.places.row(whole, index)
        key = (ast.unparse(node.slice), whole.home)
        if node in self.ranges:
            self.ranges[node].add(whole.home)
            self.checked.add(key)
        return self.places.element(whole, index, key in self.checked)

    def homes_reaching(self, node: ast.expr) -> set[int]:
        """The homes for which it is known to lie from 0 to the reach."""
        if self.module.constant(node, self.local_names) == 0:
            return set(self.homes)
        return {home for name, home in self.checked if ast.unparse(node) == f"{name} + 1"}

    def _field(self, node: ast.Attribute) -> tuple[Value, layout.Field]:
        owner = self.value(node.value)
        if not isinstance(owner.kind, Record):
            raise self.refusal(node, f"`{ast.unparse(node)}` is outside the kernel subset")
        return owner, owner.kind.field(node, self.module)

    def binary(self, op: ast.operator, left: Value, right: Value, node: ast.AST) -> Value:
        operation = OPERATIONS.get(type(op))
        kind = Kind.FLOAT if operation == "divide" else _common_kind(left, right)
        if operation is None or (kind is Kind.FLOAT and operation not in ON_FLOATS):
            raise self.refusal(node, f"{type(op).__name__} of {kind.value}s is outside the subset")
        if left.kind is right.kind is Kind.BOOL and operation in ON_BOOLS:
            kind = Kind.BOOL
        unit = self.floats if kind is Kind.FLOAT else self.integers
        return Value(
            kind, unit.binary(operation, self._widened(left, kind), self._widened(right, kind))
        )

    def _widened(self, value: Value, kind: Type) -> ir.Value:
        if value.kind is kind:
            return value.llvm
        whole = self.builder.zext(value.llvm, I32)
        if kind is Kind.INT:
            return whole
        if isinstance(whole, ir.Constant):
            return self.floats.constant(float(whole.constant))
        return self.floats.from_int(whole)

    def _unary(self, op: ast.unaryop, operand: Value, node: ast.AST) -> Value:
        kind = _common_kind(operand)
        llvm = self._widened(operand, kind)
        if isinstance(op, ast.UAdd):
            return Value(kind, llvm)
        if isinstance(op, ast.Invert):
            return Value(kind, self.builder.not_(self.expect(operand, Kind.INT, node)))
        return Value(kind, (self.floats.negate if kind is Kind.FLOAT else self.builder.neg)(llvm))

    def _compare(self, relation: str, left: Value, right: Value) -> ir.Value:
        kind = _common_kind(left, right)
        compare = self.floats.compare if kind is Kind.FLOAT else self.builder.icmp_signed
        return compare(relation, self._widened(left, kind), self._widened(right, kind))

    def _comparisons(self, node: ast.Compare) -> ir.Value:
        match node:
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                item = self.value(left)
                if item.kind in USER_OBJECTS:
                    context = self.builder.field(self.frame, Frame.CONTEXT)
                    is_none = self.builder.equal(item.llvm, self.builder.none(context))
                    return is_none if isinstance(op, ast.Is) else self.builder.not_(is_none)
        operands = [self.number(node.left)]

        def link(op: ast.cmpop, right: ast.expr) -> ir.Value:
            if type(op) not in RELATIONS:
                raise self.refusal(node, "`is` and `in` are outside the kernel subset")
            operands.append(self.number(right))
            return self._compare(RELATIONS[type(op)], *operands[-2:])

        links = zip(node.ops, node.comparators, strict=True)
        return self._short_circuit((partial(link, *pair) for pair in links), stop_at=False)

    def _logic(self, node: ast.BoolOp, truth: Callable[[ast.expr], ir.Value]) -> ir.Value:
        steps = (partial(truth, operand) for operand in node.values)
        return self._short_circuit(steps, stop_at=isinstance(node.op, ast.Or))

    def _short_circuit(self, steps: Iterable[Callable[[], ir.Value]], stop_at: bool) -> ir.Value:
        build = self.builder
        done = build.append_basic_block()
        *leading, last = steps
        outcomes = []
        for step in leading:
            truth, onward = step(), build.append_basic_block()
            outcomes.append((I1(int(stop_at)), build.block))
            build.cbranch(truth, *((done, onward) if stop_at else (onward, done)))
            build.position_at_end(onward)
        outcomes.append((last(), build.block))
        build.branch(done)
        build.position_at_end(done)
        return self._merged(outcomes)

    def _merged(self, outcomes: list[tuple[ir.Value, ir.Block]]) -> ir.Value:
        phi = self.builder.phi(outcomes[0][0].type)
        for outcome in outcomes:
            phi.add_incoming(*outcome)
        return phi

    def _choice(self, node: ast.IfExp) -> Value:
        with self.builder.if_else(self.condition(node.test)) as (then, otherwise):
            with then:
                first = self.value(node.body)
                if first.kind is Kind.NONE:
                    raise self.refusal(node, "a conditional expression needs values")
                outcomes = [(first.llvm, self.builder.block)]
            with otherwise:
                second = self.like(first, self.value(node.orelse), node.orelse)
                outcomes.append((second, self.builder.block))
        return Value(first.kind, self._merged(outcomes), first.home)

    def _call(self, name: str, node: ast.Call) -> Value:
        callee = self.module.lookup(name)
        if not isinstance(callee, Function):
            raise self.refusal(node, f"{name} is not a kernel function")
        if self.program.is_translating(callee):
            raise self.refusal(node, f"{name} is recursive, so its stack would have no bound")
        wanted = signature(callee)
        kinds = list(wanted.parameters.values())
        if len(node.args) != len(kinds):
            raise self.refusal(node, f"{name} takes {len(kinds)} arguments, not {len(node.args)}")
        values = [self.value(argument) for argument in node.args]
        arguments = [self.expect(*each) for each in zip(values, kinds, node.args, strict=True)]
        ours = [value.home for value in values if is_state(value.kind)]
        passed = list(dict.fromkeys(ours))
        arguments += [self.places.homes[home] for home in passed]
        if wanted.needs_frame:
            arguments.append(self.frame)
        llvm = self.program.function(callee, tuple(map(passed.index, ours)))
        return Value(wanted.result, self.builder.call(llvm, arguments))

    def _builtin(self, name: str, arguments: list[ast.expr], node: ast.Call) -> Value:
        match name, arguments:
            case "len", [argument]:
                return Value(Kind.INT, self._length(argument))
            case "abs", [argument]:
                value = self.number(argument)
                kind = _common_kind(value)
                unit = self.floats if kind is Kind.FLOAT else self.integers
                return Value(kind, unit.magnitude(self._widened(value, kind)))
            case "float", [argument]:
                return Value(Kind.FLOAT, self._widened(self.number(argument), Kind.FLOAT))
            case "int", [argument]:
                value = self.number(argument)
                if value.kind is Kind.FLOAT:
                    return Value(Kind.INT, self.floats.to_int(value.llvm))
                return Value(Kind.INT, self._widened(value, Kind.INT))
            case "float_bits", [argument]:
                return Value(Kind.INT, self.builder.bitcast(self.typed(argument, Kind.FLOAT), I32))
            case "bool", [argument]:
                return Value(Kind.BOOL, self.condition(argument))
            case "min" | "max", [first, _, *_]:
                best = self.number(first)
                others = [Value(best.kind, self.typed(arg, best.kind)) for arg in arguments[1:]]
                return reduce(partial(self._better, "<" if name == "min" else ">"), others, best)
        raise self.refusal(node, f"`{ast.unparse(node)}` is outside the kernel subset")

    def _length(self, node: ast.expr) -> ir.Value:
        if isinstance(node, ast.Attribute):
            owner, field = self._field(node)
            if field.kind in VECTORS:
                return self.places.shape(owner, field.offset + layout.LENGTH)
        sequence = self.value(node)
        if sequence.kind in TABLES:
            return self.places.shape(sequence, layout.ROWS)
        if sequence.kind not in (*SEQUENCES, Kind.BUFFER):
            raise self.refusal(node, "len takes a user's sequence, a matrix, or a vector's field")
        return self.builder.call(self.program.user_objects.length, [self.frame, sequence.llvm])

    def _better(self, relation: str, best: Value, other: Value) -> Value:
        """As Python's min and max, which keep the first of a tie and of a pair with a NaN."""
        wins = self._compare(relation, other, best)
        return Value(best.kind, self.builder.select(wins, other.llvm, best.llvm))


def _common_kind(*values: Value) -> Kind:
    return Kind.FLOAT if any(value.kind is Kind.FLOAT for value in values) else Kind.INT
