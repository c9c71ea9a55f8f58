"""Reads a native module as MicroPython's loader does, independently of the code that wrote it."""

import io
from dataclasses import dataclass


@dataclass(frozen=True)
class NativeModule:
    architecture: int
    code: bytes
    context: list  # the names of what each function's context holds
    entries: dict  # offsets in the code, by name


def read(content):
    stream = io.BytesIO(content)

    def number():
        value = 0
        while True:
            (byte,) = stream.read(1)
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value

    magic, version, features, _ = stream.read(4)
    assert (magic, version, features & 3) == (ord("M"), 6, 3)
    string_count, object_count = number(), number()
    strings = [stream.read((number() >> 1) + 1)[:-1].decode() for _ in range(string_count)]
    assert stream.read(object_count) == b"\0", "the only constant is the firmware's table"
    end = (number() >> 3) + stream.tell()
    stream.read(3)  # the prelude

    # Follow the bytecode just far enough to learn what it passes to the machine code.
    stack, context, entries = [], [], {}
    while stream.tell() < end:
        (opcode,) = stream.read(1)
        operand = number() if opcode < 0x40 else None
        if opcode in (0x11, 0x13):  # load a name, or an attribute
            stack.append(strings[operand])
        elif opcode == 0x22:  # load an int
            stack.append(operand)
        elif opcode == 0x34 and stack[-2] == "float":  # call it
            stack[-2:] = [float(stack[-1])]
        elif opcode == 0x23:  # load the constant
            stack.append("firmware")
        elif opcode == 0x2A:  # build a tuple
            context = [item for item in stack if isinstance(item, str | float)][-operand:]
        elif opcode == 0x16 and stack:  # store a name
            entries[strings[operand]] = stack[-1]

    assert number() == 1
    kind = number()
    assert kind & 7 == 2, "the child is machine code of the viper kind"
    code = stream.read(kind >> 3)
    assert stream.read() == b"\0", "with no data and no relocation"
    return NativeModule(features >> 2, code, context, entries)
