"""One emulated core, with just enough of MicroPython's objects and firmware to call kernels.

Objects are laid out as in representation A. Each array lies by itself between watched memory, and
is copied in before a call and out after it.
"""

import mmap
import struct
from array import array
from collections import Counter
from contextlib import contextmanager
from ctypes import addressof, c_char, c_float
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

import unicorn

from support.emulator import mpy_file
from support.emulator.cores import CORES, Fault

PAGE = 0x1000
TRAPS, CODE, STACK_TOP, OBJECTS, ARRAYS = 0x1000, 0x10000, 0x100000, 0x200000, 0x1000000
OBJECTS_SIZE = 0x10000
FINISHED = TRAPS + 0x800
STACK_LIMIT = 512  # native code makes no stack check of its own, and may run inside an interrupt
PAINT = b"\xa5"
NONE, FALSE, TRUE = 6, 14, 30
TYPES = {name: 0x500 + 8 * i for i, name in enumerate(["array", "list", "tuple", "float", "other"])}
LOAD = 4  # in place of a value, this makes a subscript read


class Function(NamedTuple):
    machine: "Machine"
    address: int

    def __call__(self, *arguments, plan=None):
        return self.machine.call(self.address, arguments, plan)


class Machine:
    def __init__(self, arch):
        self.core = core = CORES[arch]
        self._cpu = cpu = unicorn.Uc(core.family, core.mode)
        cpu.ctl_set_cpu_model(core.model)
        self._word_code = "Q" if core.word == 8 else "I"
        self._objects = self._share(OBJECTS, OBJECTS_SIZE)
        self._stack = self._share(STACK_TOP - PAGE, PAGE)
        self._stack[:] = PAINT * PAGE
        self._free = self._lasting = 0
        self._next_code, self._next_array = CODE, ARRAYS
        self._homes = {}
        self._alive = {}
        self._arrays = {}
        self._error = None

        self._services = {
            3: lambda item, kind, *_: (bool if kind == 1 else int)(self._python(item)),
            4: lambda value, *_: self._object(self._signed(value)),
            15: self._subscript,
            19: lambda size, *_: self._place(TYPES["tuple"], size, *[0] * size),
            27: self._call_back,
            34: self._raise,
            70: lambda _, at, *__: self._object(struct.unpack("f", cpu.mem_read(at, 4))[0]),
            71: self._unbox,
        }
        cpu.mem_map(TRAPS, PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        cpu.mem_write(TRAPS, core.return_instruction * (PAGE // len(core.return_instruction)))
        cpu.hook_add(unicorn.UC_HOOK_CODE, self._serve, begin=TRAPS, end=FINISHED - 1)
        traps = [TRAPS + 4 * index + core.thumb for index in range(3, 80)]
        self._table = self._place(NONE, FALSE, TRUE, *traps)
        self._lasting = self._free

        # What a call must preserve is set once: whatever spoils it stays spoiled for the check.
        self._expected = {register: 0x7E570000 + register for register in core.preserved}
        self._expected[core.stack] = STACK_TOP
        for register, value in (*core.setup, *self._expected.items()):
            cpu.reg_write(register, value)

    def load(self, content):
        """The functions of a native module, as attributes."""
        module = mpy_file.read(content)
        assert module.architecture == self.core.number
        start, size = self._next_code, _whole_pages(len(module.code))
        self._next_code += size + PAGE
        self._cpu.mem_map(start, size, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._cpu.mem_write(start, module.code)
        self._free = self._lasting
        known = [{**TYPES, "firmware": self._table}.get(name, NONE) for name in module.context]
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
        for register, value in self._expected.items():
            if self._cpu.reg_read(register) != value:
                raise Fault(f"Unicorn's register {register} was not preserved")
        if self.stack_depth > STACK_LIMIT:
            raise Fault(f"{self.stack_depth} bytes of stack were used")

    @contextmanager
    def counting(self):
        """Yields a Counter of the instructions run inside, by the address of their block."""
        counts = Counter()
        length = cache(lambda at, size: self.core.instructions(self._cpu.mem_read(at, size)))

        def count(cpu, address, size, _):
            counts[address] += length(address, size)

        hook = self._cpu.hook_add(unicorn.UC_HOOK_BLOCK, count, begin=CODE, end=self._next_code)
        self._cpu.ctl_flush_tb()
        yield counts
        self._cpu.hook_del(hook)
        self._cpu.ctl_flush_tb()

    def call(self, function, arguments, plan=None):
        """A `plan` is a shortcut's data, which holds arrays and so is laid out for each call."""
        self._free, self._alive = self._lasting, {}
        if plan:
            data = struct.pack(self._word_code, self._object(plan))
            self._cpu.mem_write(function + 2 * self.core.word, data)
        return self._python(self._run(function, [self._object(each) for each in arguments]))

    def _run(self, function, arguments):
        core, cpu = self.core, self._cpu
        entry = self._read_word(function + 3 * core.word)
        words = (function, len(arguments), 0, self._place(*arguments))
        for register, word in zip(core.arguments, words, strict=True):
            cpu.reg_write(register, word)
        if core.link is None:
            cpu.reg_write(core.stack, cpu.reg_read(core.stack) - core.word)
            self._stack[-core.word :] = FINISHED.to_bytes(core.word, "little")
        else:
            cpu.reg_write(core.link, FINISHED + core.thumb)
        try:
            cpu.emu_start(entry + core.thumb, FINISHED)
        except unicorn.UcError as error:
            raise Fault(
                f"{error}, {cpu.reg_read(core.counter) - entry} bytes from the entry"
            ) from error
        self._copy_out()
        self._arrays.clear()
        error, self._error = self._error, None
        if error:
            # The firmware's exceptions restore the registers as they unwind.
            for register, value in self._expected.items():
                cpu.reg_write(register, value)
            raise error
        return cpu.reg_read(core.result)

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
        else:
            address = self._place(TYPES["float" if isinstance(value, float) else "other"])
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
        key = ([*self._arrays, id(values)].index(id(values)), size)
        if key not in self._homes:
            start, mapped = self._next_array, _whole_pages(size + 1)
            self._next_array += mapped + 16 * PAGE
            address = start + mapped - size
            self._homes[key] = address, self._share(start, mapped)[mapped - size :]
            watch = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
            self._cpu.hook_add(watch, self._trespass, begin=start, end=address - 1)
        address, memory = self._homes[key]
        memory[:] = memoryview(values).cast("B")
        self._arrays[id(values)] = values, memory
        return address

    def _trespass(self, *_):
        self._fail(Fault("memory just before an array was touched"))

    def _serve(self, cpu, address, *_):
        core = self.core
        *operands, stack = cpu.reg_read_batch((*core.arguments, core.stack))
        try:
            if (stack + (core.word if core.link is None else 0)) % core.stack_alignment:
                raise Fault("the firmware was called on a misaligned stack")
            result = self._services[(address - TRAPS) // 4](*operands)
        except Exception as error:
            self._fail(error)
        else:
            cpu.reg_write(core.result, self._unsigned(result or 0))

    def _fail(self, error):
        self._error = self._error or error
        self._cpu.emu_stop()

    def _call_back(self, function, count, args, _):
        """The context has None in place of `len`. The callee sees the state as it now stands."""
        words = [self._read_word(args + index * self.core.word) for index in range(count)]
        self._copy_out()
        return self._object((self._python(function) or len)(*map(self._python, words)))

    def _copy_out(self):
        for values, memory in self._arrays.values():
            memoryview(values).cast("B")[:] = memory

    def _raise(self, *_):
        raise TypeError("refused by native code")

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

    def _read_word(self, address):
        return struct.unpack(self._word_code, self._cpu.mem_read(address, self.core.word))[0]

    def _share(self, address, size):
        memory = mmap.mmap(-1, size)
        rights = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        self._cpu.mem_map_ptr(address, size, rights, addressof(c_char.from_buffer(memory)))
        return memoryview(memory)

    def _unsigned(self, value):
        return value % 256**self.core.word

    def _signed(self, word):
        half = 256**self.core.word // 2
        return (word + half) % (2 * half) - half


def _whole_pages(size):
    return -(-size // PAGE) * PAGE
