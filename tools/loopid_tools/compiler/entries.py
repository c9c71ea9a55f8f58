"""The functions that the firmware calls, each as (self, n_args, n_kw, args)."""

from functools import cached_property

from llvmlite import ir

from loopid_tools.compiler import abi
from loopid_tools.compiler.abi import Firmware
from loopid_tools.compiler.kinds import I1, I8, I32
from loopid_tools.compiler.layout import REACH, ROOT, Kind, Record
from loopid_tools.compiler.places import PLACE
from loopid_tools.compiler.signatures import Signature
from loopid_tools.compiler.words import FLOAT_TYPECODE, Frame, Home, Words, new_function

BIND = "bind"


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

    def as_integers(self) -> ir.Function:
        """`as_integers(view)`: turns a memoryview of floats into one of the same words as ints."""
        build = self._callable("as_integers")
        function, n_args, _, args = build.function.args
        context = build.field(function, abi.FUNCTION_CHILDREN)
        with build.if_then(build.equal(n_args, 1)):
            view = build.field(args, 0)
            with build.if_array(context, view, I8(abi.WRITABLE | FLOAT_TYPECODE), "memoryview"):
                build.store(I8(abi.WRITABLE | ord("i")), build.typecode(view))
                build.ret(view)
        build.refuse(context)
        return build.function

    def kernel(self, kernel: ir.Function, signature: Signature) -> ir.Function:
        """Checks and converts the arguments, calls the kernel, and converts its result."""
        build = self._callable(f"entry.{kernel.name}")
        function, n_args, n_kw, args = build.function.args
        kinds = list(signature.parameters.values())
        records = [i for i, kind in enumerate(kinds) if isinstance(kind, Record)]
        end = Frame.HOMES + len(Home) * len(records)
        frame = build.alloca(self.word, end + 1)
        context = build.field(function, abi.FUNCTION_CHILDREN)
        fits = build.and_(build.equal(n_args, len(kinds)), build.equal(n_kw, 0))
        with build.if_then(build.not_(fits)):
            build.refuse(context)
        objects = [build.field(args, index) for index in range(len(kinds))]
        arguments = list(objects)
        # Ints come first: converting one can run the user's code, which could move an array.
        for index, kind in enumerate(kinds):
            if kind in (Kind.INT, Kind.BOOL):
                code = abi.NATIVE_INT if kind is Kind.INT else abi.NATIVE_BOOL
                whole = build.firmware(context, Firmware.NATIVE_FROM_OBJ, objects[index], code)
                arguments[index] = build.trunc(whole, kernel.args[index].type)
        for count, index in enumerate(records):
            home, kind = build.address(frame, Frame.HOMES + len(Home) * count), kinds[index]
            assert isinstance(kind, Record)
            size = self.word(len(kind.letters))
            arguments[index] = build.call(self._open, [context, objects[index], size, home])
            arguments.append(home)
        if signature.needs_frame:
            build.store(context, build.address(frame, Frame.CONTEXT))
            build.store(self.word(0), build.address(frame, end))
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
        state = sum(isinstance(k, Record) for k in signature.parameters.values())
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

        counts = build.or_(n_args, build.shl(n_kw, self.word(8)))
        *leading, last = (build.address(args, index) for index in range(given))
        is_whole = build.equal(counts, given)
        with build.if_then(build.not_(is_whole)):
            # With the default, the plan is longer by the one argument that the call lacks.
            found = build.add(counts, build.field(plan, abi.TUPLE_LENGTH))
            with build.if_then(build.not_(build.equal(found, 3 + total))):
                hand_over(method, counts, args)
        for index, source in enumerate([*bound, *leading, build.select(is_whole, last, default)]):
            build.store(build.load(source), build.address(joined, index))
        words = [build.load(kernel), total, 0, joined]
        result = build.call(entry, [build.as_word(word) for word in words])
        false = build.field(build.known(context, "firmware"), Firmware.CONST_FALSE)
        with build.if_then(build.equal(result, false)):
            hand_over(refuse, given, build.address(joined, state))
        build.ret(result)
        return build.function

    @cached_property
    def _open(self) -> ir.Function:
        """(context, record, size, home) -> its first field, with `home` filled in.

        A record is the tuple (floats, ints, its offset from the root, its class's number).
        TypeError unless its `size` words and the reach fit the array.
        """
        word = self.word
        parameters = [word, word, word, word.as_pointer()]
        build = Words(new_function(self.module, "entry.open", PLACE, parameters), word)
        context, record, size, home = build.function.args
        first = build.alloca(word)
        with (
            build.if_then(build.is_pointer(record)),
            build.if_then(build.is_a(context, record, "tuple")),
            build.if_within(I32(2), record, abi.TUPLE_LENGTH),
        ):
            array, at = (build.field(record, abi.TUPLE_ITEMS + index) for index in (0, 2))
            with build.if_then(build.trunc(at, I1)), build.if_array(context, array, FLOAT_TYPECODE):
                # A small int runs none of the user's code. The usual one is told without a call.
                build.store(word(ROOT), first)
                with build.if_then(build.not_(build.equal(at, abi.SMALL_ZERO))):
                    offset = build.firmware(context, Firmware.NATIVE_FROM_OBJ, at, abi.NATIVE_INT)
                    build.store(build.add(offset, word(ROOT)), first)
                start = build.load(first)
                length, items = (build.field(array, i) for i in (abi.ARRAY_LENGTH, abi.ARRAY_ITEMS))
                with (
                    build.if_within(start, array, abi.ARRAY_LENGTH),
                    build.if_then(build.icmp_unsigned("<=", size, build.sub(length, start))),
                ):
                    reach = build.as_word(build.load(build.address(items, REACH, I32)))
                    with build.if_within(reach, array, abi.ARRAY_LENGTH):
                        starts = build.add(build.sub(length, reach), word(1))
                        for index, value in enumerate([array, items, starts, reach, context]):
                            build.store(value, build.address(home, index))
                        build.ret(build.address(items, start, I32))
        build.refuse(context)
        return build.function

    @cached_property
    def trap(self) -> ir.Function:
        """(home): raises IndexError, for a kernel that was about to leave its array."""
        function = new_function(self.module, "trap", ir.VoidType(), [self.word.as_pointer()])
        for attribute in ("noinline", "noreturn", "cold"):
            function.attributes.add(attribute)
        build = Words(function, self.word)
        build.refuse(build.field(function.args[0], Home.CONTEXT), "IndexError")
        return function
