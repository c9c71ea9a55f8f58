"""Steps of the software floats that the subset cannot express, on the cores that have them.

Each takes the place of the function of its name in support/float32.py.
"""

from collections.abc import Callable

from llvmlite import ir

from loopid_tools.compiler.arithmetic import SIGN, intrinsic
from loopid_tools.compiler.kinds import I1, I32
from loopid_tools.compiler.support.float32 import POINT
from loopid_tools.compiler.targets import Target

I64 = ir.IntType(64)
SPARE = 31 - POINT  # bits above a significand in a word


def use_instructions(module: ir.Module, target: Target) -> None:
    writers: list[tuple[Callable[..., None], bool]] = [
        (_branch, True),
        (_product, target.has_long_product),
        (_quotient, target.has_divide),
        (_leading_zeros, target.has_leading_zeros),
    ]
    for write, wanted in writers:
        function = module.globals.get(f"float32.{write.__name__}")
        if function and wanted:
            function.blocks.clear()
            write(ir.IRBuilder(function.append_basic_block()), *function.args)


def _branch(build: ir.IRBuilder) -> None:
    intrinsic(build, "llvm.sideeffect", ir.VoidType())
    build.ret_void()


def _product(build: ir.IRBuilder, a: ir.Value, b: ir.Value) -> None:
    x, y = (build.zext(build.or_(build.shl(bits, I32(SPARE)), SIGN), I64) for bits in (a, b))
    build.ret(build.trunc(build.lshr(build.mul(x, y), I64(32)), I32))


def _quotient(build: ir.IRBuilder, remainder: ir.Value, divisor: ir.Value) -> None:
    quotient = I32(0)
    for bits in (SPARE - 1, SPARE, SPARE):  # as many as the word has room for
        remainder = build.shl(remainder, I32(bits))
        quotient = build.add(build.shl(quotient, I32(bits)), build.udiv(remainder, divisor))
        remainder = build.urem(remainder, divisor)
    half = build.icmp_unsigned(">=", build.add(remainder, remainder), divisor)
    build.ret(build.add(build.add(quotient, quotient), build.zext(half, I32)))


def _leading_zeros(build: ir.IRBuilder, x: ir.Value) -> None:
    build.ret(intrinsic(build, "llvm.ctlz.i32", I32, x, I1(1)))
