"""A core under Unicorn, in this process."""

import mmap
from collections import Counter
from contextlib import contextmanager
from ctypes import addressof, c_char
from functools import cache

import unicorn

from support.emulator.cores import PAGE, STACK_TOP, Fault

TRAPS = 0x1000
FINISHED = TRAPS + 0x800


class UnicornCpu:
    watches_memory = True

    def __init__(self, core, serve):
        """`serve(index, operands, stack)` stands in for that entry of the firmware's table."""
        self._core, self._serve = core, serve
        self._cpu = cpu = unicorn.Uc(core.family, core.mode)
        cpu.ctl_set_cpu_model(core.model)
        self.stack = self.share(STACK_TOP - PAGE, PAGE)
        self._error = None
        self.load(TRAPS, core.return_instruction * (PAGE // len(core.return_instruction)))
        cpu.hook_add(unicorn.UC_HOOK_CODE, self._trapped, begin=TRAPS, end=FINISHED - 1)

        # What a call must preserve is set once: whatever spoils it stays spoiled for the check.
        self._expected = {register: 0x7E570000 + register for register in core.preserved}
        self._expected[core.stack] = STACK_TOP
        for register, value in (*core.setup, *self._expected.items()):
            cpu.reg_write(register, value)

    def trap(self, index):
        return TRAPS + 4 * index + self._core.thumb

    def share(self, address, size):
        memory = mmap.mmap(-1, size)
        rights = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        self._cpu.mem_map_ptr(address, size, rights, addressof(c_char.from_buffer(memory)))
        return memoryview(memory)

    def load(self, address, code):
        self._cpu.mem_map(address, len(code), unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._cpu.mem_write(address, code)

    def watch(self, begin, end):
        def trespass(*_):
            self._fail(Fault("memory just before an array was touched"))

        events = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
        self._cpu.hook_add(events, trespass, begin=begin, end=end - 1)

    def run(self, entry, words):
        core, cpu = self._core, self._cpu
        for register, word in zip(core.arguments, words, strict=True):
            cpu.reg_write(register, word)
        if core.link is None:
            cpu.reg_write(core.stack, cpu.reg_read(core.stack) - core.word)
            self.stack[-core.word :] = FINISHED.to_bytes(core.word, "little")
        else:
            cpu.reg_write(core.link, FINISHED + core.thumb)
        try:
            cpu.emu_start(entry + core.thumb, FINISHED)
        except unicorn.UcError as error:
            distance = cpu.reg_read(core.counter) - entry
            raise Fault(f"{error}, {distance} bytes from the entry") from error
        error, self._error = self._error, None
        if error:
            # The firmware's exceptions restore the registers as they unwind.
            for register, value in self._expected.items():
                cpu.reg_write(register, value)
            raise error
        return cpu.reg_read(core.result)

    def check_registers(self):
        for register, value in self._expected.items():
            if self._cpu.reg_read(register) != value:
                raise Fault(f"Unicorn's register {register} was not preserved")

    @contextmanager
    def counting(self, begin, end):
        counts = Counter()
        length = cache(lambda at, size: self._core.instructions(self._cpu.mem_read(at, size)))

        def count(cpu, address, size, _):
            counts[address] += length(address, size)

        hook = self._cpu.hook_add(unicorn.UC_HOOK_BLOCK, count, begin=begin, end=end)
        self._cpu.ctl_flush_tb()
        yield counts
        self._cpu.hook_del(hook)
        self._cpu.ctl_flush_tb()

    def _trapped(self, cpu, address, *_):
        core = self._core
        *operands, stack = cpu.reg_read_batch((*core.arguments, core.stack))
        stack += core.word if core.link is None else 0
        try:
            result = self._serve((address - TRAPS) // 4, operands, stack)
        except Exception as error:
            self._fail(error)
        else:
            cpu.reg_write(core.result, result)

    def _fail(self, error):
        self._error = self._error or error
        self._cpu.emu_stop()
