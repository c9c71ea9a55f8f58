"""The code between MicroPython and a kernel: entries, and access to the user's objects.

The firmware turns objects into floats and back, always through memory, so neither its float
calling convention nor its way of boxing floats matters here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import cached_property

from llvmlite import ir

from loopid_tools.compiler import abi
from loopid_tools.compiler.abi import Firmware
from loopid_tools.compiler.kinds import I8, I32, STATE, Kind, Signature
from loopid_tools.compiler.targets import Target

BIND = "bind"
TYPECODES = {Kind.FLOATS: ord("f"), Kind.INTS: ord("i")}
FLOAT_TYPECODE = TYPECODES[Kind.FLOATS]


class Frame(IntEnum):
    """Words on the stack of an entry whose kernel takes a user's object."""

    CONTEXT = 0
    STATE = 1  # from here, pairs of an array and where its items were; then a zero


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

    def firmware(
        self, context: ir.Value, entry: Firmware, *arguments: "int | ir.Value"
    ) -> ir.Value:
        words = [self.as_word(argument) for argument in arguments]
        signature = ir.FunctionType(self.word, [self.word] * len(words))
        address = self.field(self.known(context, "firmware"), entry)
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
        self, context: ir.Value, item: ir.Value, typecode: "int | ir.Value"
    ) -> Iterator[None]:
        with self.if_then(self.is_pointer(item)), self.if_then(self.is_a(context, item, "array")):
            actual = self.load(self.address(self.address(item, abi.ARRAY_TYPECODE), 0, I8))
            with self.if_then(self.equal(actual, typecode)):
                yield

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

    def refuse(self, context: ir.Value) -> None:
        self.firmware(context, Firmware.RAISE, self.known(context, "TypeError"))
        self.unreachable()


class Glue:
    """Makes each helper when a kernel first needs it."""

    def __init__(self, module: ir.Module, target: Target) -> None:
        self.module = module
        self.word = ir.IntType(target.word_bits)
        self._frame = self.word.as_pointer()
        self._bind()

    def _helper(self, name: str, result: ir.Type, *parameters: ir.Type) -> Words:
        function = new_function(self.module, f"glue.{name}", result, list(parameters))
        function.attributes.add("noinline")
        return Words(function, self.word)

    def _callable(self, name: str) -> Words:
        """A function as the firmware calls it: (self, n_args, n_kw, args)."""
        function = new_function(self.module, name, self.word, [self.word] * 4)
        function.linkage = ""
        return Words(function, self.word)

    def _bind(self) -> None:
        """`function(context, offset)`: aim a new function object at one entry, and return it.

        An .mpy file gives each function code of its own; this way a family's entries share theirs.
        """
        build = self._callable(BIND)
        function, _, _, args = build.function.args
        context = build.field(args, 0)
        offset = build.firmware(
            context, Firmware.NATIVE_FROM_OBJ, build.field(args, 1), abi.NATIVE_INT
        )
        code = build.address(function, abi.FUNCTION_CODE)
        build.store(build.add(build.load(code), offset), code)
        build.store(context, build.address(function, abi.FUNCTION_CHILDREN))
        build.ret(function)

    def entry(self, kernel: ir.Function, signature: Signature) -> ir.Function:
        build = self._callable(f"entry.{kernel.name}")
        function, n_args, n_kw, args = build.function.args
        kinds = list(signature.parameters.values())
        frame = build.alloca(self.word, Frame.STATE + 2 * sum(kind in STATE for kind in kinds) + 1)
        context = build.field(function, abi.FUNCTION_CHILDREN)
        with build.if_then(
            build.not_(build.and_(build.equal(n_args, len(kinds)), build.equal(n_kw, 0)))
        ):
            build.refuse(context)
        objects = [build.field(args, index) for index in range(len(kinds))]
        arguments, frame_words = list(objects), [context]
        # Ints come first: converting one can run the user's code, which could move an array.
        for index, kind in enumerate(kinds):
            if kind in (Kind.INT, Kind.BOOL):
                whole = build.firmware(
                    context, Firmware.NATIVE_FROM_OBJ, objects[index], abi.NATIVE_INT
                )
                arguments[index] = (
                    build.trunc(whole, I32)
                    if kind is Kind.INT
                    else build.not_(build.equal(whole, 0))
                )
        for index, kind in enumerate(kinds):
            if kind in STATE:
                items = build.call(self._items, [context, objects[index], I8(TYPECODES[kind])])
                arguments[index] = build.inttoptr(items, kernel.args[index].type)
                frame_words += [objects[index], items]
        if signature.needs_frame:
            for index, word in enumerate([*frame_words, self.word(0)]):
                build.store(word, build.address(frame, index))
            arguments.append(frame)
        result = build.call(kernel, arguments)
        if signature.result is Kind.INT:
            build.ret(build.firmware(context, Firmware.NATIVE_TO_OBJ, result, abi.NATIVE_INT))
        else:
            constant = I32(int(Firmware.CONST_NONE))
            if signature.result is Kind.BOOL:
                constant = build.add(build.zext(result, I32), I32(int(Firmware.CONST_FALSE)))
            build.ret(build.field(build.known(context, "firmware"), constant))
        return build.function

    @cached_property
    def _items(self) -> ir.Function:
        """Where a state array keeps its elements; TypeError for any other object."""
        build = self._helper("items", self.word, self.word, self.word, I8)
        context, array, typecode = build.function.args
        with build.if_array(context, array, typecode):
            build.ret(build.field(array, abi.ARRAY_ITEMS))
        build.refuse(context)
        return build.function

    @cached_property
    def _check_state(self) -> ir.Function:
        """Follows whatever may run the user's code: TypeError if that has moved a state array."""
        build = self._helper("check_state", ir.VoidType(), self._frame)
        (frame,) = build.function.args
        cursor = build.alloca(self._frame)
        build.store(build.address(frame, Frame.STATE), cursor)
        loop = build.append_basic_block()
        build.branch(loop)
        build.position_at_end(loop)
        pair = build.load(cursor)
        array = build.field(pair, 0)
        with build.if_then(build.equal(array, 0)):
            build.ret_void()
        with build.if_then(build.equal(build.field(array, abi.ARRAY_ITEMS), build.field(pair, 1))):
            build.store(build.address(pair, 2), cursor)
            build.branch(loop)
        build.refuse(build.field(frame, Frame.CONTEXT))
        return build.function

    @cached_property
    def unbox(self) -> ir.Function:
        """(frame, sample) -> the bits of its float32."""
        build = self._helper("unbox", I32, self._frame, self.word)
        frame, sample = build.function.args
        bits = build.alloca(I32)
        context = build.field(frame, Frame.CONTEXT)
        build.firmware(context, Firmware.BINARY_SET_VAL_ARRAY, FLOAT_TYPECODE, bits, 0, sample)
        with (
            build.if_then(build.is_pointer(sample)),
            build.if_then(build.not_(build.is_a(context, sample, "float"))),
        ):
            build.call(self._check_state, [frame])
        build.ret(build.load(bits))
        return build.function

    @cached_property
    def _subscript(self) -> ir.Function:
        """(frame, sequence, index, value): the firmware's own `[]`, for any kind of sequence."""
        build = self._helper("subscript", self.word, self._frame, self.word, I32, self.word)
        frame, sequence, index, value = build.function.args
        context = build.field(frame, Frame.CONTEXT)
        boxed = build.firmware(context, Firmware.NATIVE_TO_OBJ, index, abi.NATIVE_INT)
        result = build.firmware(context, Firmware.OBJ_SUBSCR, sequence, boxed, value)
        build.call(self._check_state, [frame])
        build.ret(result)
        return build.function

    @cached_property
    def read(self) -> ir.Function:
        """(frame, samples, index) -> bits. Lengths are read anew each time, as they may change."""
        build = self._helper("read", I32, self._frame, self.word, I32)
        frame, samples, index = build.function.args
        context = build.field(frame, Frame.CONTEXT)

        def give(sample: ir.Value) -> None:
            build.ret(build.call(self.unbox, [frame, sample]))

        with build.if_then(build.is_pointer(samples)):
            with (
                build.if_then(build.is_a(context, samples, "list")),
                build.if_within(index, samples, abi.LIST_LENGTH),
            ):
                give(build.field(build.field(samples, abi.LIST_ITEMS), index))
            with (
                build.if_then(build.is_a(context, samples, "tuple")),
                build.if_within(index, samples, abi.TUPLE_LENGTH),
            ):
                give(build.field(build.address(samples, abi.TUPLE_ITEMS), index))
        with build.if_float_element(context, samples, index) as element:
            build.ret(build.load(element))
        give(build.call(self._subscript, [frame, samples, index, self.word(abi.SUBSCR_LOAD)]))
        return build.function

    @cached_property
    def write(self) -> ir.Function:
        """(frame, buffer, index, bits). Only an array('f') takes a float without allocating."""
        build = self._helper("write", ir.VoidType(), self._frame, self.word, I32, I32)
        frame, buffer, index, bits = build.function.args
        memory = build.alloca(I32)
        context = build.field(frame, Frame.CONTEXT)
        with build.if_float_element(context, buffer, index) as element:
            build.store(bits, element)
            build.ret_void()
        build.store(bits, memory)
        boxed = build.firmware(context, Firmware.BINARY_GET_VAL_ARRAY, FLOAT_TYPECODE, memory, 0)
        build.call(self._subscript, [frame, buffer, index, boxed])
        build.ret_void()
        return build.function

    @cached_property
    def length(self) -> ir.Function:
        """(frame, sequence) -> its len."""
        build = self._helper("length", I32, self._frame, self.word)
        frame, sequence = build.function.args
        argument = build.alloca(self.word)
        context = build.field(frame, Frame.CONTEXT)
        fields = {"list": abi.LIST_LENGTH, "array": abi.ARRAY_LENGTH, "tuple": abi.TUPLE_LENGTH}
        with build.if_then(build.is_pointer(sequence)):
            for name, field in fields.items():
                with build.if_then(build.is_a(context, sequence, name)):
                    build.ret(build.trunc(build.field(sequence, field), I32))
        build.store(sequence, argument)
        builtin = build.known(context, "len")
        boxed = build.firmware(context, Firmware.CALL_FUNCTION_N_KW, builtin, 1, argument)
        length = build.firmware(context, Firmware.NATIVE_FROM_OBJ, boxed, abi.NATIVE_INT)
        build.call(self._check_state, [frame])
        build.ret(build.trunc(length, I32))
        return build.function
