"""How a kernel reads and writes the user's numbers and sequences.

The firmware turns objects into floats and back, always through memory, so its float calling
convention does not matter here. A float is read directly only where abi.MARK shows its layout.
"""

from functools import cache, cached_property

from llvmlite import ir

from loopid_tools.compiler import abi
from loopid_tools.compiler.abi import Firmware
from loopid_tools.compiler.kinds import I32
from loopid_tools.compiler.places import PLACE
from loopid_tools.compiler.words import FLOAT_TYPECODE, Frame, Home, Words, new_function

NAN_BITS = 0x7FC00000


class UserObjects:
    """Makes each helper when a kernel first needs it."""

    def __init__(self, module: ir.Module, word: ir.IntType) -> None:
        self.module = module
        self.word = word
        self._frame = word.as_pointer()
        self.unbox, self.read = cache(self._unbox), cache(self._read)

    def _helper(self, name: str, result: ir.Type, *parameters: ir.Type) -> Words:
        function = new_function(self.module, f"user.{name}", result, list(parameters))
        function.attributes.add("noinline")
        return Words(function, self.word)

    @cached_property
    def _check_state(self) -> ir.Function:
        """Follows whatever may run the user's code: TypeError if that has moved a state array."""
        build = self._helper("check_state", ir.VoidType(), self._frame)
        (frame,) = build.function.args
        cursor = build.alloca(self._frame)
        build.store(build.address(frame, Frame.HOMES), cursor)
        loop = build.start_loop()
        home = build.load(cursor)
        array = build.field(home, Home.ARRAY)
        with build.if_then(build.equal(array, 0)):
            build.ret_void()
        items = build.field(array, abi.ARRAY_ITEMS)
        with build.if_then(build.equal(items, build.field(home, Home.ITEMS))):
            build.store(build.address(home, len(Home)), cursor)
            build.branch(loop)
        build.refuse(build.field(frame, Frame.CONTEXT))
        return build.function

    def _unbox(self, none_is_nan: bool) -> ir.Function:
        """(frame, sample) -> the bits of its float32."""
        build = self._helper("unbox", I32, self._frame, self.word)
        frame, sample = build.function.args
        context = build.field(frame, Frame.CONTEXT)
        with build.if_float(context, sample), build.if_floats_are_singles(context):
            build.ret(build.trunc(build.field(sample, abi.FLOAT_VALUE), I32))
        if none_is_nan:
            with build.if_then(build.equal(sample, build.none(context))):
                build.ret(I32(NAN_BITS))
        build.ret(build.call(self._convert, [frame, sample]))
        return build.function

    @cached_property
    def _convert(self) -> ir.Function:
        """As `unbox`, by the firmware."""
        build = self._helper("convert", I32, self._frame, self.word)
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

    def _read(self, none_is_nan: bool) -> ir.Function:
        """(frame, samples, index) -> bits. Lengths are read anew each time, as they may change."""
        build = self._helper("read", I32, self._frame, self.word, I32)
        frame, samples, index = build.function.args
        context = build.field(frame, Frame.CONTEXT)

        def give(sample: ir.Value) -> None:
            build.ret(build.call(self.unbox(none_is_nan), [frame, sample]))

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
    def read_all(self) -> ir.Function:
        """(frame, samples, count, target): `read` for each index, quicker on a list of floats."""
        build = self._helper("read_all", ir.VoidType(), self._frame, self.word, I32, PLACE)
        frame, samples, count, target = build.function.args
        context = build.field(frame, Frame.CONTEXT)
        cursor = build.alloca(I32)
        build.store(I32(0), cursor)

        def advance(bits: ir.Value, loop: ir.Block) -> None:
            build.store(bits, build.gep(target, [build.load(cursor)]))
            build.store(build.add(build.load(cursor), I32(1)), cursor)
            with build.if_then(build.equal(build.load(cursor), count)):
                build.ret_void()
            build.branch(loop)

        with (
            build.if_then(build.is_pointer(samples)),
            build.if_then(build.is_a(context, samples, "list")),
            build.if_within(build.sub(count, I32(1)), samples, abi.LIST_LENGTH),
            build.if_then(build.is_pointer(build.known(context, "mark"))),
            build.if_floats_are_singles(context),
        ):
            items, float_type = build.field(samples, abi.LIST_ITEMS), build.known(context, "float")
            quick = build.start_loop()
            sample = build.field(items, build.load(cursor))
            with (
                build.if_then(build.is_pointer(sample)),
                build.if_then(build.equal(build.field(sample, 0), float_type)),
            ):
                advance(build.trunc(build.field(sample, abi.FLOAT_VALUE), I32), quick)
        slow = build.start_loop()
        advance(build.call(self.read(False), [frame, samples, build.load(cursor)]), slow)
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
