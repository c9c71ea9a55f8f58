"""Each float operation as each core runs it, against numpy's float32, bit for bit."""

from array import array
from functools import cache

import numpy as np
import pytest

from support.emulator import Machine
from support.emulator.functions import compile_functions, load_functions

SOFTWARE = ["armv6m", "armv7m", "rv32imc", "xtensawin"]
HARDWARE = ["x64", "armv7emsp", "xtensawin-fpu"]
SOURCE = """
__all__ = ("add", "subtract", "multiply", "divide", "compare", "to_int", "from_int")

def compare(out: Integers, a: Vector, b: Vector, n: int) -> None:
    for i in range(n):
        x, y = a[i], b[i]
        out[i] = (x < y) + 2 * (x <= y) + 4 * (x == y) + 8 * (x != y) + 16 * (x >= y) + 32 * (x > y)

def to_int(out: Integers, a: Vector, n: int) -> None:
    for i in range(n):
        out[i] = int(a[i])

def from_int(out: Vector, a: Integers, n: int) -> None:
    for i in range(n):
        out[i] = float(a[i])
""" + "".join(
    f"""
def {name}(out: Vector, a: Vector, b: Vector, n: int) -> None:
    for i in range(n):
        out[i] = a[i] {symbol} b[i]
"""
    for name, symbol in {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}.items()
)


def floats(sign, exponent, fraction):
    return np.ravel(sign << 31 | exponent << 23 | fraction).astype(np.uint32).view(np.float32)


def edge_cases():
    """Zeros, subnormals, infinities, NaNs, and both sides of every threshold in the code."""
    exponents = [0, 1, 2, 23, 24, 25, 26, 27, 49, 50, 63, 64, 101, 102, 103, 126, 127, 128, 150]
    exponents += [151, 157, 158, 187, 188, 190, 191, 192, 228, 229, 253, 254, 255]
    fractions = [0, 1, 0x3FFFFF, 0x400000, 0x7FFFFE, 0x7FFFFF]
    return floats(*np.meshgrid([0, 1], exponents, fractions))


@cache
def pairs(count, seed=0):
    """Every pair of edge cases, then random ones: a third each wild, near and short."""
    random = np.random.default_rng(seed)
    sign = random.integers(0, 2, (2, count))
    exponent = random.integers(0, 256, (2, count))
    fraction = random.integers(0, 1 << 23, (2, count))
    style = random.integers(0, 3, count)
    near = np.clip(exponent[0] + np.round(random.laplace(0, 5, count)).astype(int), 0, 255)
    exponent[1] = np.where(style > 0, near, exponent[1])
    # Short fractions make exact results and ties.
    fraction &= -1 << np.where(style == 2, random.integers(0, 24, (2, count)), 0)
    drawn = floats(sign, exponent, fraction).reshape(2, count)
    edges = np.reshape(np.meshgrid(edge_cases(), edge_cases()), (2, -1))
    return np.hstack([edges, drawn])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("float32")
    compiled = cache(lambda arch: compile_functions(SOURCE, folder, arch))

    def run(arch, name, result_type, *operands):
        inputs = [array(operand.dtype.char, operand.tobytes()) for operand in operands]
        out = array(result_type, bytes(4 * len(inputs[0])))
        getattr(load_functions(Machine(arch), compiled(arch)), name)(out, *inputs, len(out))
        return np.array(out)

    return run


def check_arithmetic(run, arch, name, a, b):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(a, b)
    actual = run(arch, name, "f", a, b)
    same = (actual.view("i") == expected.view("i")) | (np.isnan(actual) & np.isnan(expected))
    assert same.all(), f"{name} of {a[~same][:3]} and {b[~same][:3]}"


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
@pytest.mark.parametrize("arch", SOFTWARE)
def test_arithmetic_on_edge_cases_and_a_million_pairs(run, arch, name):
    check_arithmetic(run, arch, name, *pairs(1_000_000))


def test_division_beside_an_fpu_that_leaves_it_to_software(run):
    check_arithmetic(run, "xtensawin-fpu", "divide", *pairs(10_000))


@pytest.mark.long
@pytest.mark.parametrize("numerator", [0, 1, 0x2AAAAA, 0x7FFFFF, "just below the divisor"])
def test_division_by_every_significand(run, numerator):
    fraction = np.arange(1 << 23)
    above = np.maximum(fraction - 1, 0) if isinstance(numerator, str) else 0 * fraction + numerator
    check_arithmetic(run, "armv6m", "divide", floats(0, 127, above), floats(0, 127, fraction))


@pytest.mark.parametrize("arch", SOFTWARE + HARDWARE)
def test_comparisons(run, arch):
    a, b = pairs(1_000_000 if arch == "rv32imc" else 10_000)
    expected = (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a != b) + 16 * (a >= b) + 32 * (a > b)
    assert np.array_equal(run(arch, "compare", "i", a, b), expected)


@pytest.mark.parametrize("arch", ["armv6m", "xtensawin", "xtensawin-fpu"])
def test_comparisons_with_a_constant_on_either_side(arch, tmp_path):
    numbers = [
        "0.0",
        "-0.0",
        "1.0",
        "-1.0",
        "1e-45",
        "-1e-45",
        "3.4028235e38",
        "INF",
        "-INF",
        "NAN",
    ]
    forms = [f"x {relation} c" for relation in ("<", "<=", "==", "!=", ">=", ">")] + ["c < x"]
    forms += ["abs(x) < c", "x != x or abs(x) == c", "x == 0.0 or x == c"]
    tests = [form.replace("c", number) for number in numbers for form in forms]
    source = 'INF = float("inf")\nNAN = float("nan")\n__all__ = ["compare"]\n'
    source += "def compare(out: Integers, a: Vector, n: int) -> None:\n    for i in range(n):\n"
    for index, test in enumerate(tests):
        source += f"        x = a[{index} * n + i]\n        out[{index} * n + i] = int({test})\n"
    a = edge_cases()
    out = array("i", [0] * len(tests) * len(a))
    native = load_functions(Machine(arch), compile_functions(source, tmp_path, arch))
    native.compare(out, array("f", np.tile(a, len(tests)).tobytes()), len(a))
    for test, actual in zip(tests, np.reshape(out, (len(tests), -1)), strict=True):
        holds = eval(f"lambda x: {test}", {"INF": np.inf, "NAN": np.nan})
        assert actual.tolist() == list(map(holds, a)), test


@pytest.mark.parametrize("arch", SOFTWARE + HARDWARE)
def test_int_of_a_float_truncates_and_saturates(run, arch):
    a = np.hstack(
        [edge_cases(), pairs(1_000_000)[0, -1_000_000 if arch == "rv32imc" else -50_000 :]]
    )
    with np.errstate(invalid="ignore"):
        expected = np.clip(np.trunc(np.nan_to_num(a.astype(float))), -(2**31), 2**31 - 1)
    assert np.array_equal(run(arch, "to_int", "i", a), expected)


@pytest.mark.parametrize("arch", SOFTWARE + HARDWARE)
def test_float_of_an_int_rounds_to_nearest(run, arch):
    random = np.random.default_rng(1)
    count = 1_000_000 if arch == "rv32imc" else 50_000
    drawn = random.integers(-(2**31), 2**31, count) >> random.integers(0, 12, count)
    edges = [sign * 2**bit + near for sign in (1, -1) for bit in range(32) for near in range(-3, 4)]
    a = np.clip([*edges, *drawn], -(2**31), 2**31 - 1).astype(np.intc)
    assert run(arch, "from_int", "f", a).tobytes() == a.astype(np.float32).tobytes()
