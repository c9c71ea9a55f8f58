"""The types of the subset, and the signatures made of them."""

import ast
from dataclasses import dataclass
from enum import Enum

from llvmlite import ir

from loopid_tools.compiler.source import Function

I1, I8, I32 = ir.IntType(1), ir.IntType(8), ir.IntType(32)


class Kind(Enum):
    """Each value is the annotation that asks for it."""

    BOOL = "bool"
    INT = "int"
    FLOAT = "float"
    FLOATS = "Floats"
    INTS = "Ints"
    SAMPLE = "Sample"
    SAMPLES = "Samples"
    SIGNAL = "Signal"
    BUFFER = "Buffer"
    NONE = "None"


NUMBERS = (Kind.BOOL, Kind.INT, Kind.FLOAT)
STATE = (Kind.FLOATS, Kind.INTS)
USER_OBJECTS = (Kind.SAMPLE, Kind.SAMPLES, Kind.SIGNAL, Kind.BUFFER)
SCALARS = (Kind.SAMPLE, Kind.SIGNAL)
SEQUENCES = (Kind.SAMPLES, Kind.SIGNAL)


@dataclass(frozen=True)
class Value:
    kind: Kind
    llvm: ir.Value


@dataclass(frozen=True)
class Signature:
    parameters: dict[str, Kind]
    result: Kind

    @property
    def needs_frame(self) -> bool:
        """Only the firmware can open a user's object, and the frame leads to the firmware."""
        return any(kind in USER_OBJECTS for kind in self.parameters.values())


def signature(function: Function) -> Signature:
    node, refusal = function.node, function.module.refusal
    given = node.args
    if given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs or given.defaults:
        raise refusal(node, "a kernel takes plain parameters, without defaults")
    if node.decorator_list:
        raise refusal(node, "a kernel cannot be decorated")

    def kind(annotation: ast.expr | None, what: str, allowed: tuple[Kind, ...]) -> Kind:
        text = ast.unparse(annotation).strip("'") if annotation else ""
        names = [kind.value for kind in allowed]
        if text not in names:
            raise refusal(node, f"annotate {what} as one of {', '.join(names)}")
        return Kind(text)

    takes = NUMBERS + STATE + USER_OBJECTS
    return Signature(
        {arg.arg: kind(arg.annotation, arg.arg, takes) for arg in given.args},
        kind(node.returns, f"the result of {node.name}", (*NUMBERS, Kind.NONE)),
    )
