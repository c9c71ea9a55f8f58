"""The .mpy file around a family's machine code (MicroPython's docs/reference/mpyfiles.rst).

Its bytecode does what this would:

    from array import array
    bind = <the machine code>
    context = (firmware, array, list, ..., bind)
    update = bind(context, <the offset of its entry>)
"""

from loopid_tools.compiler import abi
from loopid_tools.compiler.targets import Target

LOAD_NAME, STORE_NAME, IMPORT_NAME, LOAD_ATTR = 0x11, 0x16, 0x1B, 0x13
LOAD_SMALL_INT, LOAD_OBJECT, BUILD_TUPLE = 0x22, 0x23, 0x2A
MAKE_FUNCTION, CALL_FUNCTION = 0x32, 0x34
LOAD_NONE, RETURN_VALUE, LOAD_LOCAL, STORE_LOCAL = 0x51, 0x63, 0xB0, 0xC0

BYTECODE, VIPER, HAS_CHILDREN = 0, 2, 4  # the low bits of a code element's first number
FUN_TABLE_OBJECT = 0
SMALL_INT_BITS = 31
STACK_SLOTS = len(abi.CONTEXT) + 2


def mpy_file(
    target: Target, code: bytes, entries: dict[str, int], numbers: dict[str, int]
) -> bytes:
    """A module with a function for each entry, given as its offset in the code, and `numbers`."""
    strings = ["<module>"]  # as the file's name and the function's

    def named(opcode: int, name: str) -> bytes:
        if name not in strings:
            strings.append(name)
        return bytes([opcode]) + _unsigned(strings.index(name))

    import_array = _small_int(0) + bytes([LOAD_NONE]) + named(IMPORT_NAME, "array")
    special = {
        "firmware": bytes([LOAD_OBJECT, 0]),
        "mark": named(LOAD_NAME, "float") + _small_int(abi.MARK) + bytes([CALL_FUNCTION, 1]),
        "array": import_array + named(LOAD_ATTR, "array"),
    }
    body = bytes([MAKE_FUNCTION, 0]) + named(STORE_NAME, "bind")
    body += b"".join(special.get(name) or named(LOAD_NAME, name) for name in abi.CONTEXT)
    body += bytes([BUILD_TUPLE, len(abi.CONTEXT), STORE_LOCAL])
    for name, offset in entries.items():
        body += named(LOAD_NAME, "bind") + bytes([LOAD_LOCAL]) + _small_int(offset)
        body += bytes([CALL_FUNCTION, 2]) + named(STORE_NAME, name)
    for name, number in numbers.items():
        body += _small_int(number) + named(STORE_NAME, name)
    # The prelude: the size of the stack, then one byte of source information, which is the name.
    module = bytes([(STACK_SLOTS - 1) << 3, 1 << 1, 0]) + body + bytes([LOAD_NONE, RETURN_VALUE])

    features = target.number << 2 | abi.MPY_SUB_VERSION
    parts = [b"M", bytes([abi.MPY_VERSION, features, SMALL_INT_BITS])]
    parts += [_unsigned(len(strings)), _unsigned(1)]
    parts += [_unsigned(len(text) << 1) + text + b"\0" for text in map(str.encode, strings)]
    parts += [bytes([FUN_TABLE_OBJECT])]
    parts += [_unsigned(len(module) << 3 | HAS_CHILDREN | BYTECODE), module, _unsigned(1)]
    parts += [_unsigned(len(code) << 3 | VIPER), code, _unsigned(0)]  # no data and no relocation
    return b"".join(parts)


def _unsigned(value: int, bits: int = 1) -> bytes:
    """Seven bits to a byte, most significant first; the top bit says that more follow."""
    shifts = range(0, max(value.bit_length(), bits), 7)
    return bytes(value >> shift & 0x7F | (0x80 if shift else 0) for shift in reversed(shifts))


def _small_int(value: int) -> bytes:
    return bytes([LOAD_SMALL_INT]) + _unsigned(value, value.bit_length() + 1)  # a sign bit
