"""Arithmetic on one target: instructions where it has them, calls into `support/` where not."""

from collections.abc import Callable
from ctypes import c_float, c_int32

from llvmlite import ir

from loopid_tools.compiler.kinds import I1, I32
from loopid_tools.compiler.support.float32 import INFINITY, MAGNITUDE
from loopid_tools.compiler.targets import Target

F32 = ir.FloatType()
SIGN = ir.Constant(I32, -(2**31))

MIRRORED = str.maketrans("<>", "><")

Support = Callable[[str, str], ir.Function]


class HardwareFloats:
    """No instruction carries a fast-math flag, so LLVM neither fuses nor reorders them."""

    type = F32

    def __init__(self, builder: ir.IRBuilder, support: Support, target: Target) -> None:
        self.builder = builder
        self._support = support
        self._has_divide = target.has_float_divide

    def constant(self, value: float) -> ir.Value:
        return ir.Constant(F32, value)

    def binary(self, operation: str, a: ir.Value, b: ir.Value) -> ir.Value:
        build = self.builder
        if operation == "divide" and not self._has_divide:
            bits = [build.bitcast(operand, I32) for operand in (a, b)]
            return build.bitcast(build.call(self._support("float32", operation), bits), F32)
        instruction = {
            "add": build.fadd,
            "subtract": build.fsub,
            "multiply": build.fmul,
            "divide": build.fdiv,
        }
        return instruction[operation](a, b)

    def compare(self, relation: str, a: ir.Value, b: ir.Value) -> ir.Value:
        if relation == "!=":
            return self.builder.fcmp_unordered(relation, a, b)
        return self.builder.fcmp_ordered(relation, a, b)

    def negate(self, a: ir.Value) -> ir.Value:
        return self.builder.fneg(a)

    def magnitude(self, a: ir.Value) -> ir.Value:
        return intrinsic(self.builder, "llvm.fabs.f32", F32, a)

    def from_int(self, i: ir.Value) -> ir.Value:
        return self.builder.sitofp(i, F32)

    def to_int(self, a: ir.Value) -> ir.Value:
        return intrinsic(self.builder, "llvm.fptosi.sat.i32.f32", I32, a)


class SoftwareFloats:
    """A float is its 32 bits, so that LLVM never asks for a library of its own."""

    type = I32

    def __init__(self, builder: ir.IRBuilder, support: Support) -> None:
        self.builder = builder
        self._support = support

    def _call(self, name: str, *operands: ir.Value) -> ir.Value:
        return self.builder.call(self._support("float32", name), operands)

    def constant(self, value: float) -> ir.Value:
        return I32(c_int32.from_buffer(c_float(value)).value)

    def binary(self, operation: str, a: ir.Value, b: ir.Value) -> ir.Value:
        if operation == "subtract":
            operation, b = "add", self.negate(b)
        return self._call(operation, a, b)

    def compare(self, relation: str, a: ir.Value, b: ir.Value) -> ir.Value:
        if _is_number(a):
            relation, a, b = relation.translate(MIRRORED), b, a
        if _is_number(b):
            return self._compare_with_number(relation, a, b.constant)
        if relation[0] == ">":
            relation, a, b = relation.translate(MIRRORED), b, a
        return self.builder.icmp_signed(relation, self._call("order", a, b), I32(0))

    def _compare_with_number(self, relation: str, a: ir.Value, bits: int) -> ir.Value:
        is_zero = bits & MAGNITUDE == 0
        if relation in ("==", "!="):
            a, bits = (self.magnitude(a), 0) if is_zero else (a, bits)
            return self.builder.icmp_signed(relation, a, I32(bits))
        if relation[0] == ">":
            a, bits = self.negate(a), bits ^ SIGN.constant
        if relation[-1] == "=":  # below the next float up
            bits = 1 if is_zero else bits + (1 if bits > 0 else -1)
        return self._call("_below", a, I32(bits))

    def negate(self, a: ir.Value) -> ir.Value:
        return self.builder.xor(a, SIGN)

    def magnitude(self, a: ir.Value) -> ir.Value:
        return self.builder.and_(a, self.builder.not_(SIGN))

    def from_int(self, i: ir.Value) -> ir.Value:
        return self._call("from_int", i)

    def to_int(self, a: ir.Value) -> ir.Value:
        return self._call("to_int", a)


class Integers:
    """Python's integer operations on 32 bits. None traps, whatever its operands."""

    def __init__(self, builder: ir.IRBuilder, support: Support, target: Target) -> None:
        self.builder = builder
        self._support = support
        self._has_divide = target.has_divide

    def binary(self, operation: str, a: ir.Value, b: ir.Value) -> ir.Value:
        build = self.builder
        instruction = {
            "add": build.add,
            "subtract": build.sub,
            "multiply": build.mul,
            "and": build.and_,
            "or": build.or_,
            "xor": build.xor,
            "shift_left": lambda a, b: build.shl(a, build.and_(b, I32(31))),
            "shift_right": self._shift_right,
            "floor_divide": self._floor_divide,
            "modulo": lambda a, b: build.sub(a, build.mul(self._floor_divide(a, b), b)),
        }
        return instruction[operation](a, b)

    def magnitude(self, a: ir.Value) -> ir.Value:
        return intrinsic(self.builder, "llvm.abs.i32", I32, a, I1(0))

    def _shift_right(self, a: ir.Value, b: ir.Value) -> ir.Value:
        return self.builder.ashr(a, intrinsic(self.builder, "llvm.umin.i32", I32, b, I32(31)))

    def _floor_divide(self, a: ir.Value, b: ir.Value) -> ir.Value:
        build = self.builder
        if isinstance(b, ir.Constant) and b.constant > 0 and b.constant.bit_count() == 1:
            return build.ashr(a, I32(b.constant.bit_length() - 1))
        # With opposite signs, floor(a / b) = ~((|a| - 1) / |b|), on unsigned magnitudes.
        opposite = build.and_(
            build.icmp_signed("<", build.xor(a, b), I32(0)), build.icmp_signed("!=", a, I32(0))
        )
        flip = build.sext(opposite, I32)
        dividend = build.add(self.magnitude(a), flip)
        divisor = intrinsic(build, "llvm.umax.i32", I32, self.magnitude(b), I32(1))
        if self._has_divide:
            quotient = build.udiv(dividend, divisor)
        else:
            quotient = build.call(self._support("int32", "divide_unsigned"), [dividend, divisor])
        return build.xor(quotient, flip)


def _is_number(bits: ir.Value) -> bool:
    """Whether a software float is a constant, and not a NaN."""
    return isinstance(bits, ir.Constant) and bits.constant & MAGNITUDE <= INFINITY


def intrinsic(builder: ir.IRBuilder, name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    module = builder.module
    if name not in module.globals:
        ir.Function(module, ir.FunctionType(result, [value.type for value in operands]), name)
    return builder.call(module.globals[name], operands)
