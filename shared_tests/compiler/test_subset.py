"""The compiler refuses what is outside its subset, with the file and the line."""

import re
from array import array

import pytest

from loopid_tools.compiler.source import SubsetError
from support.emulator import Machine, compile_source
from support.emulator.functions import compile_functions, load_functions

PREAMBLE = """\
from math import sqrt
from uloopid.kernel import kernel
class State:
    f: Vector
    k: Integers
TABLE = (1, 2)
TWICE = 1
TWICE = 2
def half(x: float) -> float:
    return 0.5 * x
def nothing() -> None:
    pass
"""
HEAD = 'def run(s: State, x: "Samples", y: "Sample", out: "Buffer") -> None:\n'


def refusal(source, tmp_path):
    with pytest.raises(SubsetError) as caught:
        compile_source(f"{PREAMBLE}@kernel\n{source}", tmp_path, "armv6m")
    place = re.match(rf"{re.escape(str(tmp_path))}.family\.py:(\d+): ", str(caught.value))
    return int(place[1]) - PREAMBLE.count("\n") - 1, str(caught.value)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("a = [1.0]", "outside the kernel subset"),
        ("a = 'text'", "outside the kernel subset"),
        ("a = f.count", "outside the kernel subset"),
        ("a = f[0:2]", "outside the kernel subset"),
        ("print(1)", "outside the kernel subset"),
        ("raise ValueError", "outside the kernel subset"),
        ("global TABLE", "outside the kernel subset"),
        ("for a in f: pass", "outside the kernel subset"),
        ("a = half(x=1.0)", "outside the kernel subset"),
        ("a = 1 in k", "not a number|`in`"),
        ("a = f[0] ** 2", "Pow of floats"),
        ("a = f[0] % 2.0", "Mod of floats"),
        ("a = sqrt(f[0])", "sqrt is not a kernel function"),
        ("a = TABLE", "TABLE is neither assigned above nor a constant"),
        ("a = TWICE", "TWICE is neither assigned above nor a constant"),
        ("a = a + 1", "a is neither assigned above nor a constant"),
        ("a = 1; a = 0.5", "expected int, found float"),
        ("f[0] = 1", "expected float, found int"),
        ("k[f[0]] = 1", "expected int, found float"),
        ("a = max(f[0], 0)", "expected float, found int"),
        ("a = k[0] or k[1]", "expected bool, found int"),
        ("a = nothing()", "no value to assign"),
        ("a = half(1.0, 2.0)", "half takes 1 arguments, not 2"),
        ("k[0] = 1 << 31", "does not fit a signed 32-bit int"),
        ("k[0] = 1 // 0", "by zero"),
        ("f[-1] = 0.0", "cannot be negative"),
        ("a = len(f)", "len takes a user"),
        ("f[0] = y + 1.0", "`y` is Sample, not a number"),
        ("a = float(y)", "`y` is Sample, not a number"),
        ("f[0] = x[0]", "Samples has no element to use here"),
        ("x[0] = f[0]", "Samples has no element to use here"),
        ("f[0] = out[0]", "Buffer has no element to use here"),
        ("run(s, x, y, out)", "recursive"),
        ("return 1", "annotated to return None"),
        ("a = = 1", "invalid syntax"),
    ],
)
def test_a_statement_is_refused_at_its_line(statement, reason, tmp_path):
    line, message = refusal(f"{HEAD}    f, k = s.f, s.k\n    {statement}\n", tmp_path)
    assert line == 3
    assert re.search(reason, message)


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        ("def run(n) -> None: pass", "annotate n as one of"),
        ("def run(n: list) -> None: pass", "annotate n as one of"),
        ("def run(n: int): pass", "annotate the result of run"),
        ("def run(n: int = 1) -> None: pass", "without defaults"),
        ("def run(*n: int) -> None: pass", "plain parameters"),
        ("def run(x: float) -> None: pass", "takes a float as a Sample"),
        ("def run(v: Vector) -> None: pass", "only as a field of a record"),
        ("def run() -> float: return 1.0", "cannot return one"),
        ("def run(n: int) -> int:\n    if n: return 1", "can end without returning"),
    ],
)
def test_a_definition_is_refused_at_its_line(definition, reason, tmp_path):
    line, message = refusal(definition, tmp_path)
    assert line == 1
    assert reason in message


def test_constants_and_functions_come_from_other_modules(tmp_path):
    (tmp_path / "other.py").write_text(
        "A, B = 2, 3\nC: int = A * B\ndef twice(n: int) -> int:\n    return A * n\n"
    )
    source = """
from .other import C as SIX, twice
__all__ = ["run"]
def run(k: Integers, doubled: bool) -> int:
    while True:
        k[0] += SIX
        if k[0] > 20:
            return twice(k[0]) if doubled else k[0]
"""
    native = load_functions(Machine("rv32imc"), compile_functions(source, tmp_path, "rv32imc"))
    assert native.run(array("i", [0]), True) == 48
    assert native.run(array("i", [1]), False) == 25
