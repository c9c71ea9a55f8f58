"""What a kernel takes and returns."""

import ast
from dataclasses import dataclass

from loopid_tools.compiler.layout import NUMBERS, TABLES, VECTORS, Kind, Type, annotated, record
from loopid_tools.compiler.source import Class, Function

USER_OBJECTS = (Kind.SAMPLE, Kind.SAMPLES, Kind.SIGNAL, Kind.BUFFER)
SCALARS = (Kind.SAMPLE, Kind.SIGNAL)
SEQUENCES = (Kind.SAMPLES, Kind.SIGNAL)


@dataclass(frozen=True)
class Signature:
    parameters: dict[str, Type]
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
    if node.decorator_list and not function.is_entry:
        raise refusal(node, "a kernel takes no decorator but @kernel")

    def kind(annotation: ast.expr | None, what: str, allowed: tuple[Kind, ...]) -> Kind:
        meaning = annotated(annotation, function.module)
        if not (isinstance(meaning, Kind) and meaning in allowed):
            raise refusal(node, f"annotate {what} as one of {', '.join(k.value for k in allowed)}")
        return meaning

    def parameter(arg: ast.arg) -> Type:
        meaning = annotated(arg.annotation, function.module)
        if isinstance(meaning, Class):
            return record(meaning)
        return kind(arg.annotation, arg.arg, NUMBERS + VECTORS + TABLES + USER_OBJECTS)

    return Signature(
        {arg.arg: parameter(arg) for arg in given.args},
        kind(node.returns, f"the result of {node.name}", (*NUMBERS, Kind.NONE)),
    )
