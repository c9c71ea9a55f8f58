"""The device package uses only what every supported port has.

The lists are what is common to the builds for the SAMD21, the nRF52832 and the ESP8266, by their
mpconfigport.h and the feature levels of py/mpconfig.h. More may be tried under `except`.
"""

import ast
import builtins

import pytest

from loopid_tools.build import lowered_sources
from loopid_tools.stripping import stripped

MODULES = {
    "array": "array",
    "binascii": "a2b_base64 b2a_base64 hexlify unhexlify",
    "gc": "collect mem_alloc mem_free",
    "io": "BytesIO StringIO",
    "math": "atan2 ceil copysign cos exp floor isfinite isinf isnan log pi pow sin sqrt",
    "micropython": "const schedule",
    "struct": "calcsize pack pack_into unpack unpack_from",
    "sys": "implementation modules platform print_exception stdin stdout",
    "time": "sleep sleep_ms sleep_us ticks_add ticks_diff ticks_ms ticks_us"
    " perf_counter_ns",  # the last under CPython alone
}
# Only the async loop needs asyncio, and its caller has imported that.
CALLERS_OWN = {"asyncio", "uasyncio"}
MISSING_BUILTINS = {"NotImplemented", "complex", "compile", "format", "frozenset", "slice", "vars"}
MISSING_METHODS = {
    *("center", "partition", "rpartition", "splitlines", "hex", "fromhex", "itemsize", "indices"),
    *("real", "imag", "bit_length", "is_integer", "removeprefix", "removesuffix", "zfill"),
}
MISSING_SPECIAL_METHODS = {
    *("__setattr__", "__delattr__", "__get__", "__set__", "__mul__", "__truediv__", "__neg__"),
    *("__radd__", "__rmul__"),
}


def beyond_the_smallest_port(text):
    tree = stripped(text)
    tried = [node.body for node in ast.walk(tree) if isinstance(node, ast.Try) and node.handlers]
    optional = {id(each) for body in tried for node in body for each in ast.walk(node)}
    own = {
        node.id
        for node in ast.walk(tree)
        if isinstance(getattr(node, "ctx", 0), ast.Store) and isinstance(node, ast.Name)
    }
    for node in ast.walk(tree):
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Attribute(ast.Name()) if (
                id(node) in optional
            ):
                pass
            case ast.Import(aliases):
                yield from {alias.name for alias in aliases} - MODULES.keys() - CALLERS_OWN
            case ast.ImportFrom(module, aliases) if module.split(".")[0] not in {
                "uloopid",
                *CALLERS_OWN,
            }:
                has = MODULES.get(module, "").split()
                yield from (f"{module}.{alias.name}" for alias in aliases if alias.name not in has)
            case ast.Attribute(ast.Name(module), name) if module in MODULES and module not in own:
                if name not in MODULES[module].split():
                    yield f"{module}.{name}"
            case ast.Attribute(attr=name) if name in MISSING_METHODS:
                yield name
            case ast.Name(name) if name in MISSING_BUILTINS - own and hasattr(builtins, name):
                yield name
            case ast.FunctionDef(name) if name in MISSING_SPECIAL_METHODS:
                yield name
            case ast.Constant(complex()):
                yield "a complex number"
            case ast.JoinedStr():
                yield "an f-string"
            case ast.Assert():
                yield "an assert, which the build drops"


@pytest.mark.parametrize("native", [False, True])
def test_the_package_fits_the_smallest_port(native):
    found = {name: set(beyond_the_smallest_port(t)) for name, t in lowered_sources(native).items()}
    assert {name: uses for name, uses in found.items() if uses} == {}


@pytest.mark.parametrize(
    "code",
    [
        "x = 1j",
        "x = complex(a, b)",
        "import cmath",
        "from binascii import crc32",
        "import binascii\nbinascii.crc32(b'')",
        "text.partition(' ')",
        "x = f'{y}'",
    ],
)
def test_the_check_can_fail(code):
    assert list(beyond_the_smallest_port(code))
