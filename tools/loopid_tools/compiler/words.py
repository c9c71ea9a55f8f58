"""An LLVM builder that speaks of MicroPython's objects, for the code around the kernels."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from llvmlite import ir

from loopid_tools.compiler import abi
from loopid_tools.compiler.abi import Firmware
from loopid_tools.compiler.kinds import I1, I8, I32

FLOAT_TYPECODE = ord("f")


class Frame(IntEnum):
    """Words on the stack of an entry."""

    CONTEXT = 0
    HOMES = 1  # one for each record that the entry took; then a zero


class Home(IntEnum):
    """What an entry has found out about a packed array. compiler/places.py relies on it."""

    ARRAY = 0
    ITEMS = 1
    STARTS = 2  # a vector may start below this word
    REACH = 3
    CONTEXT = 4


def new_function(
    module: ir.Module, name: str, result: ir.Type, parameters: list[ir.Type]
) -> ir.Function:
    function = ir.Function(
        module, ir.FunctionType(result, parameters), module.get_unique_name(name)
    )
    function.linkage = "internal"
    return function


class Words(ir.IRBuilder):
    """A builder that also reads MicroPython's objects and calls its firmware."""

    def __init__(self, function: ir.Function, word: ir.IntType) -> None:
        super().__init__(function.append_basic_block())
        self.word = word

    def address(self, base: ir.Value, index: "int | ir.Value", of: ir.Type = None) -> ir.Value:
        """Of a word, or an element of another type, counted from a pointer or an object."""
        cast = self.inttoptr if base.type == self.word else self.bitcast
        pointer = cast(base, (of or self.word).as_pointer())
        return self.gep(pointer, [I32(int(index)) if isinstance(index, int) else index])

    def field(self, base: ir.Value, index: "int | ir.Value") -> ir.Value:
        return self.load(self.address(base, index))

    def known(self, context: ir.Value, name: str) -> ir.Value:
        return self.field(context, abi.TUPLE_ITEMS + abi.CONTEXT.index(name))

    def none(self, context: ir.Value) -> ir.Value:
        return self.field(self.known(context, "firmware"), Firmware.CONST_NONE)

    def firmware(
        self, context: ir.Value, entry: Firmware, *arguments: "int | ir.Value"
    ) -> ir.Value:
        return self.through(self.known(context, "firmware"), entry, *arguments)

    def through(self, table: ir.Value, entry: Firmware, *arguments: "int | ir.Value") -> ir.Value:
        words = [self.as_word(argument) for argument in arguments]
        signature = ir.FunctionType(self.word, [self.word] * len(words))
        address = self.field(table, entry)
        return self.call(self.inttoptr(address, signature.as_pointer()), words)

    def as_word(self, value: "int | ir.Value") -> ir.Value:
        if isinstance(value, int):
            return self.word(value)
        if isinstance(value.type, ir.PointerType):
            return self.ptrtoint(value, self.word)
        return self.sext(value, self.word)

    def equal(self, a: ir.Value, b: "int | ir.Value") -> ir.Value:
        return self.icmp_unsigned("==", a, a.type(b) if isinstance(b, int) else b)

    def is_pointer(self, item: ir.Value) -> ir.Value:
        return self.equal(self.and_(item, self.word(abi.IMMEDIATE_BITS)), 0)

    def is_a(self, context: ir.Value, pointer: ir.Value, name: str) -> ir.Value:
        return self.equal(self.field(pointer, 0), self.known(context, name))

    @contextmanager
    def if_array(
        self, context: ir.Value, item: ir.Value, typecode: "int | ir.Value", name: str = "array"
    ) -> Iterator[None]:
        with (
            self.if_then(self.is_pointer(item)),
            self.if_then(self.is_a(context, item, name)),
            self.if_then(self.equal(self.load(self.typecode(item)), typecode)),
        ):
            yield

    @contextmanager
    def if_floats_are_singles(self, context: ir.Value) -> Iterator[None]:
        """Only where a float is known to be boxed. See abi.MARK."""
        bits = self.field(self.known(context, "mark"), abi.FLOAT_VALUE)
        with self.if_then(self.equal(bits, abi.MARK_BITS) if self.word == I32 else I1(0)):
            yield

    @contextmanager
    def if_float(self, context: ir.Value, item: ir.Value) -> Iterator[None]:
        with self.if_then(self.is_pointer(item)), self.if_then(self.is_a(context, item, "float")):
            yield

    def start_loop(self) -> ir.Block:
        """The block that starts here, to branch back to."""
        loop = self.append_basic_block()
        self.branch(loop)
        self.position_at_end(loop)
        return loop

    def typecode(self, array: ir.Value) -> ir.Value:
        return self.address(self.address(array, abi.ARRAY_TYPECODE), 0, I8)

    @contextmanager
    def if_within(self, index: ir.Value, sequence: ir.Value, length_field: int) -> Iterator[None]:
        """A negative index fails too, and is left to the firmware."""
        length = self.field(sequence, length_field)
        with self.if_then(self.icmp_unsigned("<", self.as_word(index), length)):
            yield

    @contextmanager
    def if_float_element(
        self, context: ir.Value, sequence: ir.Value, index: ir.Value
    ) -> Iterator[ir.Value]:
        """Yields the element's address, where the sequence is an array('f') that has it."""
        with (
            self.if_array(context, sequence, FLOAT_TYPECODE),
            self.if_within(index, sequence, abi.ARRAY_LENGTH),
        ):
            yield self.address(self.field(sequence, abi.ARRAY_ITEMS), index, I32)

    def refuse(self, context: ir.Value, error: str = "TypeError") -> None:
        self.firmware(context, Firmware.RAISE, self.known(context, error))
        self.unreachable()
