"""One emulated core, with just enough of MicroPython's objects and firmware to call kernels.

Objects are laid out as in representation A. Each array lies by itself beside unmapped memory, and
is copied in before a call and out after it.
"""

import struct
from array import array
from ctypes import c_float
from types import SimpleNamespace
from typing import NamedTuple

from support.emulator import mpy_file
from support.emulator.cores import CORES, PAGE, STACK_TOP, Fault, XtensaCore
from support.emulator.in_qemu import QemuCpu
from support.emulator.in_unicorn import UnicornCpu

CODE, OBJECTS, ARRAYS = 0x10000, 0x200000, 0x1000000
OBJECTS_SIZE = 0x10000
STACK_LIMIT = 768  # native code makes no stack check of its own, and may run inside an interrupt
PAINT = b"\xa5"
NONE, FALSE, TRUE = 6, 14, 30
TYPES = {
    name: 0x500 + 8 * i
    for i, name in enumerate(["array", "list", "tuple", "float", "other", "IndexError"])
}
LOAD = 4  # in place of a value, this makes a subscript read


class Function(NamedTuple):
    machine: "Machine"
    address: int

    def __call__(self, *arguments, plan=None):
        return self.machine.call(self.address, arguments, plan)


class Machine:
    boxes_singles = True  # as most boards do; otherwise only the firmware can read a float

    def __init__(self, arch):
        self.core = core = CORES[arch]
        self._cpu = (QemuCpu if isinstance(core, XtensaCore) else UnicornCpu)(core, self._serve)
        self._word_code = "Q" if core.word == 8 else "I"
        self._objects = self._cpu.share(OBJECTS, OBJECTS_SIZE)
        self._stack = self._cpu.stack
        self._stack[:] = PAINT * PAGE
        self._free = self._lasting = 0
        self._next_code, self._next_array = CODE, ARRAYS
        self._homes = {}
        self._alive = {}
        self._arrays = {}
        self._guard_before = False

        self._services = {
            3: lambda item, kind, *_: (bool if kind == 1 else int)(self._python(item)),
            4: lambda value, *_: self._object(self._signed(value)),
            15: self._subscript,
            19: lambda size, *_: self._place(TYPES["tuple"], size, *[0] * size),
            27: self._call_back,
            34: self._raise,
            70: lambda _, at, *__: self._object(self._read("f", at)),
            71: self._unbox,
        }
        self._table = self._place(NONE, FALSE, TRUE, *map(self._cpu.trap, range(3, 80)))
        self._lasting = self._free

    def load(self, content):
        """The functions of a native module, as attributes."""
        module = mpy_file.read(content)
        assert module.architecture == self.core.number
        start, size = self._next_code, _whole_pages(len(module.code))
        self._next_code += size + PAGE
        self._cpu.load(start, module.code.ljust(size, b"\0"))
        self._free = self._lasting
        names = {**TYPES, "firmware": self._table}
        known = [
            names.get(each, NONE) if isinstance(each, str) else self._object(each)
            for each in module.context
        ]
        context = self._place(TYPES["tuple"], len(known), *known)
        constants = self._place(0, 0, 0, self._place(self._table))
        bind = self._place(TYPES["other"], constants, 0, start)
        # As the module's bytecode does, have the code make its own function objects.
        functions = {
            name: Function(self, self._run(bind, [context, offset << 1 | 1]))
            for name, offset in module.entries.items()
        }
        self._lasting = self._free
        return SimpleNamespace(**functions)

    @property
    def stack_depth(self):
        """The most bytes that any call has used."""
        return len(bytes(self._stack).lstrip(PAINT))

    def check_conventions(self):
        self._cpu.check_registers()
        if self.stack_depth > STACK_LIMIT:
            raise Fault(f"{self.stack_depth} bytes of stack were used")

    def counting(self):
        """A context that yields a Counter of the instructions run inside, by their block."""
        return self._cpu.counting(CODE, self._next_code)

    def call(self, function, arguments, plan=None):
        """A `plan` is a shortcut's data, which holds arrays and so is laid out for each call."""
        self._free, self._alive = self._lasting, {}
        # Where no memory can be watched, the two ends of an array take turns at the unmapped page.
        self._guard_before = not (self._cpu.watches_memory or self._guard_before)
        if plan:
            at = function + 2 * self.core.word - OBJECTS
            struct.pack_into(self._word_code, self._objects, at, self._object(plan))
        return self._python(self._run(function, [self._object(each) for each in arguments]))

    def _run(self, function, arguments):
        entry = self._read(self._word_code, function + 3 * self.core.word)
        try:
            return self._cpu.run(entry, (function, len(arguments), 0, self._place(*arguments)))
        finally:
            self._copy_out()
            self._arrays.clear()

    def _object(self, value):
        if value is None or isinstance(value, bool):
            return NONE if value is None else TRUE if value else FALSE
        if isinstance(value, int) and -(2**30) <= value < 2**30:
            return self._unsigned(value << 1 | 1)
        if type(value) is Function:
            address = value.address
        elif type(value) is array:
            address = self._place(
                TYPES["array"], ord(value.typecode), len(value), self._home(value)
            )
        elif type(value) is list:
            items = self._place(*map(self._object, value))
            address = self._place(TYPES["list"], len(value), len(value), items)
        elif type(value) is tuple:
            address = self._place(TYPES["tuple"], len(value), *map(self._object, value))
        elif isinstance(value, float):
            bits = int.from_bytes(bytes(c_float(value)), "little")
            address = self._place(TYPES["float"], bits if self.boxes_singles else 0)
        else:
            address = self._place(TYPES["other"])
        self._alive[address] = value
        return address

    def _python(self, word):
        if word & 1:
            return self._signed(word) >> 1
        constants = {NONE: None, FALSE: False, TRUE: True}
        return constants[word] if word in constants else self._alive[word]

    def _home(self, values):
        """Copy an array in, to end where mapped memory does, with a watch on what precedes it."""
        size = len(values) * values.itemsize
        key = ([*self._arrays, id(values)].index(id(values)), size, self._guard_before)
        if key not in self._homes:
            start, mapped = self._next_array, _whole_pages(size + 1)
            self._next_array += mapped + 16 * PAGE
            offset = 0 if self._guard_before else mapped - size
            self._homes[key] = start + offset, self._cpu.share(start, mapped)[offset:][:size]
            if self._cpu.watches_memory:
                self._cpu.watch(start, start + offset)
        address, memory = self._homes[key]
        memory[:] = memoryview(values).cast("B")
        self._arrays[id(values)] = values, memory
        return address

    def _serve(self, index, operands, stack):
        if stack % self.core.stack_alignment:
            raise Fault("the firmware was called on a misaligned stack")
        return self._unsigned(self._services[index](*operands) or 0)

    def _call_back(self, function, count, args, _):
        """The context has None in place of `len`. The callee sees the state as it now stands."""
        words = [self._read(self._word_code, args + at * self.core.word) for at in range(count)]
        self._copy_out()
        return self._object((self._python(function) or len)(*map(self._python, words)))

    def _copy_out(self):
        for values, memory in self._arrays.values():
            memoryview(values).cast("B")[:] = memory

    def _raise(self, error, *_):
        kind = IndexError if error == TYPES["IndexError"] else TypeError
        raise kind("refused by native code")

    def _unbox(self, typecode, address, index, item):
        assert (chr(typecode), index) == ("f", 0)
        struct.pack_into("f", self._stack, address - STACK_TOP, c_float(self._python(item)).value)

    def _subscript(self, sequence, index, value, _):
        if value == LOAD:
            return self._object(self._python(sequence)[self._python(index)])
        self._python(sequence)[self._python(index)] = self._python(value)
        return NONE

    def _place(self, *words):
        address = OBJECTS + self._free
        struct.pack_into(f"<{len(words)}{self._word_code}", self._objects, self._free, *words)
        self._free += self.core.word * max(len(words), 1)
        return address

    def _read(self, code, address):
        memory, start = (self._objects, OBJECTS) if address >= OBJECTS else (self._stack, STACK_TOP)
        return struct.unpack_from(code, memory, address - start)[0]

    def _unsigned(self, value):
        return value % 256**self.core.word

    def _signed(self, word):
        half = 256**self.core.word // 2
        return (word + half) % (2 * half) - half


def _whole_pages(size):
    return -(-size // PAGE) * PAGE
