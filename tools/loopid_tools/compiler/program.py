"""One LLVM module: a family's exported functions and all that they call."""

from pathlib import Path

from llvmlite import ir

from loopid_tools.compiler.arithmetic import F32
from loopid_tools.compiler.entries import Entries
from loopid_tools.compiler.expressions import Expressions
from loopid_tools.compiler.kinds import I1, I32
from loopid_tools.compiler.layout import TABLES, VECTORS, Kind, Record, Type, is_state
from loopid_tools.compiler.places import PLACE
from loopid_tools.compiler.signatures import USER_OBJECTS, signature
from loopid_tools.compiler.source import Function, Package
from loopid_tools.compiler.statements import Statements
from loopid_tools.compiler.targets import Target
from loopid_tools.compiler.user_objects import UserObjects
from loopid_tools.compiler.words import new_function

SUPPORT = Package(Path(__file__).with_name("support"))


class Program:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.llvm = ir.Module()
        self.word = ir.IntType(target.word_bits)
        self.entries = Entries(self.llvm, self.word)
        self.user_objects = UserObjects(self.llvm, self.word)
        self._functions: dict[tuple[Function, tuple[int, ...]], ir.Function] = {}
        self._translating: set[Function] = set()
        float_type = F32 if target.has_fpu else I32
        self._types: dict[Type, ir.Type] = {
            Kind.BOOL: I1,
            Kind.INT: I32,
            Kind.FLOAT: float_type,
            Kind.NONE: ir.VoidType(),
        } | dict.fromkeys(USER_OBJECTS, self.word)

    def export(self, function: Function) -> ir.Function:
        """The entry that makes a function callable from MicroPython."""
        wanted = signature(function)
        kinds = list(wanted.parameters.values())
        if Kind.FLOAT in (*kinds, wanted.result):
            reason = "an entry takes a float as a Sample, and cannot return one"
            raise function.module.refusal(function.node, reason)
        if any(kind in (*VECTORS, *TABLES) for kind in kinds):
            reason = "an entry takes a vector or a matrix only as a field of a record"
            raise function.module.refusal(function.node, reason)
        homes = tuple(range(sum(isinstance(kind, Record) for kind in kinds)))
        return self.entries.kernel(self.function(function, homes), wanted)

    def function(self, function: Function, homes: tuple[int, ...] = ()) -> ir.Function:
        """The function's translation, made when first asked for.

        `homes` numbers the packed array of each parameter that is state. The bounds of those
        arrays follow the parameters, and then the frame.
        """
        if (function, homes) not in self._functions:
            wanted = signature(function)
            kinds = wanted.parameters.values()
            parameters = [PLACE if is_state(kind) else self._types[kind] for kind in kinds]
            parameters += [self.word.as_pointer()] * len(set(homes))
            if wanted.needs_frame:
                parameters.append(self.word.as_pointer())
            name = f"{function.module.path.stem}.{function.node.name}"
            llvm = new_function(self.llvm, name, self._types[wanted.result], parameters)
            if function.module.package is SUPPORT:
                llvm.attributes.add("alwaysinline" if function.node.name[0] == "_" else "noinline")
            self._functions[function, homes] = llvm
            self._translating.add(function)
            Statements(Expressions(self, function, llvm, homes)).function(function.node)
            self._translating.remove(function)
        return self._functions[function, homes]

    def is_translating(self, function: Function) -> bool:
        return function in self._translating

    def support(self, module: str, name: str) -> ir.Function:
        function = SUPPORT.module(SUPPORT.folder / f"{module}.py").lookup(name)
        assert isinstance(function, Function)
        return self.function(function)
