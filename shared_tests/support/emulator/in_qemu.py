"""An Xtensa core under qemu-user, in another process, since Unicorn has none.

The guest's memory is a file that both processes map. A small program there calls what it is told
to, and reports each return and each call of the firmware, through a pair of pipes.
"""

import mmap
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import weakref
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest

from loopid_tools.compiler.xtensa.assembler import assemble
from loopid_tools.compiler.xtensa.encodings import WIDE, Form
from support.emulator.cores import PAGE, STACK_TOP, Fault

PROGRAM = 0x400000
STACK_SIZE = 16 * PAGE  # on each side of STACK_TOP: the program's own frames take a page each
TABLE_SIZE = 80
RETURNED = 0  # in place of an index in the firmware's table
REPORT = struct.Struct("<6I")  # four operands or a result, the index, the stack pointer
ORDER = struct.Struct("<5I")  # a function and its arguments, or 0 and a result for the trap
READ, WRITE, MMAP2, EXIT = 12, 13, 80, 118  # Linux's calls on Xtensa
SHARED_AND_FIXED = 0x11
WINDOWS = 8  # of call8, in the largest register file


class QemuCpu:
    watches_memory = False

    def __init__(self, core, serve):
        """`serve(index, operands, stack)` stands in for that entry of the firmware's table."""
        if not shutil.which("qemu-xtensa"):
            pytest.skip("Xtensa code is not run: install Debian's qemu-user")
        self._core, self._serve = core, serve
        self._file = os.memfd_create("guest")
        weakref.finalize(self, os.close, self._file)
        os.ftruncate(self._file, 1 << 31)
        self._regions = []
        self._guest = None
        self._options = []
        self._after_run = lambda: None
        self.stack = self._view(STACK_TOP - PAGE, PAGE)

    def trap(self, index):
        return _program()[1][f"trap {index}"]

    def share(self, address, size, rights=mmap.PROT_READ | mmap.PROT_WRITE):
        self._regions.append((address, size, rights))
        if self._guest:
            self._map(*self._regions[-1])
        return self._view(address, size)

    def load(self, address, code):
        self.share(address, len(code), mmap.PROT_READ | mmap.PROT_EXEC)[:] = code

    def run(self, entry, words):
        if not self._guest:
            self._start()
        try:
            result = self._call(entry, *words)
        except BaseException:
            self._stop()  # which unwinds its stack; its memory lives on in the file
            raise
        self._after_run()
        return result

    def check_registers(self):
        """Windows keep the caller's. Every trap spills them all, which tries each frame's room."""

    @contextmanager
    def counting(self, begin, end):
        counts = Counter()
        with tempfile.NamedTemporaryFile("r") as log:

            def count():
                addresses = re.findall(r"^Trace .*?\[\w+/(\w+)", log.read(), re.MULTILINE)
                counts.update(int(address, 16) for address in addresses)

            self._stop()
            self._options = ["-d", "exec,nochain", "-dfilter", f"{begin}..{end}", "-D", log.name]
            self._options.append(_one_instruction_at_a_time())
            self._after_run = count
            yield counts
            self._stop()
            self._options, self._after_run = [], lambda: None

    def _view(self, address, size):
        return memoryview(mmap.mmap(self._file, size, offset=address))

    def _start(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "program")
            path.write_bytes(_program()[0])
            path.chmod(0o700)
            command = ["qemu-xtensa", "-cpu", self._core.model, *self._options, path]
            self._guest = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._file,  # so that the guest knows its descriptor; page 0 is not mapped
                bufsize=0,
                cwd=folder,  # gone by the time of any core dump
            )
            self._end = weakref.finalize(self, self._guest.communicate)
            self._report()
        for region in self._regions:
            self._map(*region)

    def _stop(self):
        if self._guest:
            self._end()
            os.lseek(self._file, 0, os.SEEK_SET)
            self._guest = None

    def _map(self, address, size, rights):
        assert self._call(_program()[1]["map"], address, size, rights, 0) == address

    def _call(self, *order):
        while True:
            self._guest.stdin.write(ORDER.pack(*order))
            *operands, index, stack = self._report()
            if index == RETURNED:
                return operands[0]
            order = (0, self._serve(index, operands, stack), 0, 0, 0)

    def _report(self):
        report = self._guest.stdout.read(REPORT.size)
        if not report:
            raise Fault(f"the core stopped with {signal.Signals(-self._guest.wait()).name}")
        return REPORT.unpack(report)


def _one_instruction_at_a_time():
    usage = subprocess.run(
        ["qemu-xtensa", "-h"], capture_output=True, text=True, check=False
    ).stdout
    return "-one-insn-per-tb" if "-one-insn-per-tb" in usage else "-singlestep"  # before QEMU 8.1


def _system(number, **registers):
    """Linux takes the arguments in a6, a3, a4, a5, a8 and a9."""
    loads = [("l32r", int(name[1:]), value) for name, value in registers.items()]
    return [*loads, ("movi", 2, number), ("syscall",)]


@cache
def _program():
    """The guest's program as an ELF file, and the address of each function."""
    mapping = [("srli", 9, 6, 12), *_system(MMAP2, a5=SHARED_AND_FIXED, a8=2)]
    functions = {
        "start": [
            ("l32r", 6, STACK_TOP - STACK_SIZE),
            ("l32r", 3, 2 * STACK_SIZE),
            ("movi", 4, mmap.PROT_READ | mmap.PROT_WRITE),
            *mapping,
            # The outermost window is saved by way of a caller's stack pointer, so invent one.
            ("l32r", 1, STACK_TOP + PAGE),
            ("addi", 2, 1, -12),
            ("addi", 3, 1, 32),
            ("s32i", 3, 2, 0),
            ("call8", f"trap {RETURNED}"),
        ],
        "map": [("entry", 32), ("mov", 6, 2), *mapping, ("retw",)],
        "spill": [
            *[("entry", 32), ("beqz", 2, "spilt"), ("addi", 10, 2, -1), ("call8", "spill")],
            *[("label", "spilt"), ("retw",)],
        ],
        "report": [
            *(("s32i", register, 1, 4 * at) for at, register in enumerate((2, 3, 4, 5, 6, 1))),
            *[("movi", 10, WINDOWS), ("call8", "spill"), ("mov", 3, 1)],
            *_system(WRITE, a6=1, a4=REPORT.size),
            *_system(READ, a6=0, a4=ORDER.size),
            *[("bnez", 2, "obey"), *_system(EXIT, a6=0), ("label", "obey")],
            *(("l32i", register, 1, 4 * at) for at, register in enumerate((8, 10, 11, 12, 13))),
            *[("bnez", 8, "call"), ("mov", 2, 10), ("retw",), ("label", "call")],
            *[("callx8", 8), ("mov", 2, 10), ("movi", 6, RETURNED), ("j", "report")],
        ],
    }
    # A frame of a page keeps the program's own work out of the page whose use is measured.
    for index in range(TABLE_SIZE):
        functions[f"trap {index}"] = [("entry", PAGE), ("movi", 6, index), ("j", "report")]
    with patch.dict(WIDE, syscall=Form(0x5000)):
        linked = assemble(functions)
    addresses = {name: PROGRAM + offset for name, offset in linked.offsets.items()}
    executable, xtensa, loaded, read_and_execute = 2, 94, 1, 5
    header = b"\x7fELF\1\1\1".ljust(16, b"\0") + struct.pack(
        "<2H5I6H", executable, xtensa, 1, addresses["start"], 52, 0, 0, 52, 32, 1, 0, 0, 0
    )
    size = len(linked.code)
    header += struct.pack("<8I", loaded, PAGE, PROGRAM, PROGRAM, size, size, read_and_execute, PAGE)
    return header.ljust(PAGE, b"\0") + linked.code, addresses
