"""The values that kernels compute with."""

from dataclasses import dataclass

from llvmlite import ir

from loopid_tools.compiler.layout import Type

I1, I8, I32 = ir.IntType(1), ir.IntType(8), ir.IntType(32)


@dataclass(frozen=True)
class Value:
    kind: Type
    llvm: ir.Value
    home: int = 0  # for state: which of the function's packed arrays holds it
