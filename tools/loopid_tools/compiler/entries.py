"""The functions that the firmware calls, each as (self, n_args, n_kw, args)."""

from functools import cached_property

from llvmlite import ir

from loopid_tools.compiler import abi
from loopid_tools.compiler.abi import Firmware
from loopid_tools.compiler.kinds import I8, I32, STATE, Kind, Signature
from loopid_tools.compiler.words import FLOAT_TYPECODE, Frame, Words, new_function

BIND = "bind"
TYPECODES = {Kind.FLOATS: FLOAT_TYPECODE, Kind.INTS: ord("i")}


class Entries:
    def __init__(self, module: ir.Module, word: ir.IntType) -> None:
        self.module = module
        self.word = word
        self._bind()

    def _callable(self, name: str) -> Words:
        function = new_function(self.module, name, self.word, [self.word] * 4)
        function.linkage = ""
        function.attributes.add("noinline")
        return Words(function, self.word)

    def _bind(self) -> None:
        """`bind(data, offset)`: a new function object, on the code at that offset from here.

        An .mpy file gives each function code of its own; this way a family's entries share theirs.
        """
        build = self._callable(BIND)
        bind, _, _, args = build.function.args
        module = build.field(bind, abi.FUNCTION_MODULE)
        table = build.field(build.field(module, abi.MODULE_OBJECTS), 0)
        offset = build.through(
            table, Firmware.NATIVE_FROM_OBJ, build.field(args, 1), abi.NATIVE_INT
        )
        # A tuple of two has the size of a function object, and the firmware raises if it cannot.
        function = build.through(table, Firmware.NEW_TUPLE, 2, 0)
        words = [build.field(bind, 0), module, build.field(args, 0)]
        words.append(build.add(build.field(bind, abi.FUNCTION_CODE), offset))
        for index, word in enumerate(words):
            build.store(word, build.address(function, index))
        build.ret(function)

    def kernel(self, kernel: ir.Function, signature: Signature) -> ir.Function:
        """Checks and converts the arguments, calls the kernel, and converts its result."""
        build = self._callable(f"entry.{kernel.name}")
        function, n_args, n_kw, args = build.function.args
        kinds = list(signature.parameters.values())
        frame = build.alloca(self.word, Frame.STATE + 2 * sum(kind in STATE for kind in kinds) + 1)
        context = build.field(function, abi.FUNCTION_CHILDREN)
        fits = build.and_(build.equal(n_args, len(kinds)), build.equal(n_kw, 0))
        with build.if_then(build.not_(fits)):
            build.refuse(context)
        objects = [build.field(args, index) for index in range(len(kinds))]
        arguments, frame_words = list(objects), [context]
        # Ints come first: converting one can run the user's code, which could move an array.
        for index, kind in enumerate(kinds):
            if kind in (Kind.INT, Kind.BOOL):
                code = abi.NATIVE_INT if kind is Kind.INT else abi.NATIVE_BOOL
                whole = build.firmware(context, Firmware.NATIVE_FROM_OBJ, objects[index], code)
                arguments[index] = build.trunc(whole, kernel.args[index].type)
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

    def shortcut(self, entry: ir.Function, signature: Signature) -> ir.Function:
        """Stands in for a Python method that is `kernel(*state, *args) or refuse(*args)`.

        That method costs a board more than most kernels. This one's data is the tuple
        (kernel, method, refuse, *state), with perhaps a default for the last argument after it.
        Any call but a plain positional one goes to the method.
        """
        build = self._callable(f"shortcut.{entry.name}")
        function, n_args, n_kw, args = build.function.args
        total = len(signature.parameters)
        state = sum(kind in STATE for kind in signature.parameters.values())
        given = total - state
        joined = build.alloca(self.word, total)
        plan = build.field(function, abi.FUNCTION_CHILDREN)
        kernel, method, refuse, *bound, default = (
            build.address(plan, abi.TUPLE_ITEMS + index) for index in range(3 + state + 1)
        )
        context = build.field(build.load(kernel), abi.FUNCTION_CHILDREN)

        def hand_over(to: ir.Value, counts: "int | ir.Value", arguments: ir.Value) -> None:
            call = Firmware.CALL_FUNCTION_N_KW
            build.ret(build.firmware(context, call, build.load(to), counts, arguments))

        has_default = build.equal(build.field(plan, abi.TUPLE_LENGTH), 3 + state + 1)
        defaulted = build.and_(has_default, build.equal(n_args, given - 1))
        plain = build.and_(build.equal(n_kw, 0), build.or_(defaulted, build.equal(n_args, given)))
        with build.if_then(build.not_(plain)):
            hand_over(method, build.or_(n_args, build.shl(n_kw, self.word(8))), args)
        *leading, last = (build.address(args, index) for index in range(given))
        for index, source in enumerate([*bound, *leading, build.select(defaulted, default, last)]):
            build.store(build.load(source), build.address(joined, index))
        words = [build.load(kernel), total, 0, joined]
        result = build.call(entry, [build.as_word(word) for word in words])
        false = build.field(build.known(context, "firmware"), Firmware.CONST_FALSE)
        with build.if_then(build.equal(result, false)):
            hand_over(refuse, given, build.address(joined, state))
        build.ret(result)
        return build.function

    @cached_property
    def _items(self) -> ir.Function:
        """Where a state array keeps its elements; TypeError for any other object."""
        function = new_function(self.module, "entry.items", self.word, [self.word, self.word, I8])
        function.attributes.add("noinline")
        build = Words(function, self.word)
        context, array, typecode = function.args
        with build.if_array(context, array, typecode):
            build.ret(build.field(array, abi.ARRAY_ITEMS))
        build.refuse(context)
        return function
