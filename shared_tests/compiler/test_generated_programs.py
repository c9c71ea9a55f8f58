"""The compiler against CPython, on random programs in its subset."""

import random
from array import array

import numpy as np
import pytest

from support.emulator import Machine
from support.emulator.functions import compile_functions, load_functions

CORES = ["x64", "armv6m", "armv7m", "armv7emsp", "rv32imc", "xtensawin", "xtensawin-fpu"]
SIZE = 8  # of both arrays
LIMIT = 1000  # no int variable exceeds this, so that no expression outgrows 32 bits


class Writer:
    """Writes functions of (f, k, p, x), each free to call those before it.

    Every float expression holds a float32 from `f`, so CPython computes it in float32 too.
    """

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = []
        self.counters = []

    def pick(self, *forms):
        return self.random.choice(forms)

    def fill(self, depth, leaves, *forms):
        """One of the forms, with {I}, {F} and so on replaced by expressions of that type."""
        form = self.pick(*leaves) if depth <= 0 else self.pick(*leaves[:1], *forms)
        makers = {
            "I": lambda: self.whole(depth - 1),
            "F": lambda: self.real(depth - 1),
            "B": lambda: self.truth(depth - 1),
            "V": lambda: self.pick("p", "q", "r", *self.counters),
            "N": lambda: self.random.randint(-20, 20),
            "R": lambda: self.pick("0.0", "-0.1", "3.0", "1e-30", "1e30", "THIRD", "(THIRD / 7)"),
            "C": lambda: self.pick("<", "<=", "==", "!=", ">=", ">"),
            "G": lambda: self.pick(*self.functions),
        }
        head, *parts = form.split("{")
        return head + "".join(f"{makers[part[0]]()}{part[2:]}" for part in parts)

    def whole(self, depth):
        return self.fill(
            depth,
            ("{V}", "{V}", "({N})", "k[{V} & 7]", "SEVEN"),
            *(f"({{I}} {op} {{I}})" for op in "+-&|^"),
            *("({V} * {V})", "({V} << ({I} & 7))", "({I} >> ({I} & 63))", "(-{I})", "(~{I})"),
            *("({I} // ({I} | 1))", "({I} % ({I} | 1))", "({I} // 4)", "({I} % 8)", "({I} // -3)"),
            *("abs({I})", "min({I}, {I})", "max({I}, {I}, {I})", "({I} if {B} else {I})"),
            *("int({B})", "(int(x) if abs(x) < 1e4 else {I})"),
        )

    def real(self, depth):
        return self.fill(
            depth,
            ("f[{V} & 7]", "x", "y"),
            *(f"({{F}} {op} {{F}})" for op in "+-*/"),
            *(f"({{F}} {op} {{R}})" for op in "+-*/"),
            *("({R} - {F})", "({F} * {I})", "(float({I}) / {F})", "({F} * {F} + {F})", "(-{F})"),
            *("abs({F})", "min({F}, {F})", "max({F}, {F})", "({F} if {B} else {F})"),
        )

    def truth(self, depth):
        return self.fill(
            depth,
            ("({I} {C} {I})", "({F} {C} {F})", "b"),
            *("({F} {C} {R})", "({I} {C} {I} {C} {I})", "({F} {C} {F} {C} {F})", "({F} {C} {V})"),
            *("({B} and {B})", "({B} or {B} or {B})", "(not {B})", "(not {I})", "bool({F} or {I})"),
        )

    def statement(self, depth):
        if depth > 0 and self.random.random() < 0.45:
            return self.compound(depth)
        calls = ["y = {G}(f, k, {V}, {F})"] if self.functions and not self.counters else []
        jumps = ["if {B}: break", "if {B}: continue"] if self.counters else []
        line = self.fill(
            3,
            ("x = {F}",),
            *("y -= {F}", "x, y = y, {F}", "f[{I} & 7] = {F}", "f[{I} % 8] *= {F}", "b = {B}"),
            *(f"{name} = {{I}} % {LIMIT} - 300" for name in ("q", "r", "k[{I} & 7]")),
            *("k[{I} & 7] ^= 5", "p, q = q, p", "if {B}: return {F}", *calls, *jumps),
        )
        return [line]

    def compound(self, depth):
        counter = f"i{depth}"
        loop = self.pick(
            None,
            None,
            f"for {counter} in range({{I}} & 3):",
            f"for {counter} in range({{I}} % 9, {{I}} % 5 - 2, -2):",
            f"for {counter} in range(0, {{I}} % 9 - 4, {{I}} % 5 - 2 | 1):",
            f"for {counter} in range({{I}} % 8, {{I}} % 8 - 1, -1):",
            f"while {counter} < 3 and {{B}}:",
        )
        if loop is None:
            return [f"if {self.truth(2)}:", *self.block(depth), "else:", *self.block(depth)]
        # A loop that leaves its counter alone, and always indexes by it, is checked only once.
        first = f"{counter} += 1"
        if loop.endswith(("3):", "-1):")) and self.pick(True, False):
            first = f"f[{counter}] += y"
        head = [f"{counter} = 0", self.fill(2, (loop,)), f"    {first}"]
        self.counters.append(counter)
        body = self.block(depth)
        self.counters.pop()
        return head + body

    def block(self, depth, length=2):
        return [f"    {line}" for _ in range(length) for line in self.statement(depth - 1)]

    def program(self, count):
        lines = ["SEVEN = 7", "THIRD = 1 / 3", f"__all__ = {[f'run{i}' for i in range(count)]}"]
        for i in range(count):
            lines += [f'def step{i}(f: "Vector", k: "Integers", p: int, x: float) -> float:']
            lines += ["    q, r, y, b = k[0], k[1], f[0], p > 0", *self.block(3, length=4)]
            lines += ["    k[0], k[1], f[0] = q, r + int(b), y", "    return x"]
            lines += [f'def run{i}(f: "Vector", k: "Integers", p: int) -> int:']
            lines += [f"    f[1] = step{i}(f, k, p, f[2])", "    return k[0] - k[1]"]
            self.functions = [f"step{i}"]
        return "\n".join(lines) + "\n"


def check(arch, seed, folder):
    source = Writer(seed).program(count=6)
    python = {}
    exec(source, python)
    machine = Machine(arch)
    native = load_functions(machine, compile_functions(source, folder, arch))
    generator = np.random.default_rng(seed)
    for name in python["__all__"] * 20:
        f = generator.normal(size=SIZE).astype(np.float32)
        f[generator.integers(SIZE)] = generator.choice([0.0, -0.0, 1e-40, 3e38, np.inf, np.nan])
        p, *k = generator.integers(-20, 20, SIZE + 1).tolist()
        native_f, native_k = array("f", f), array("i", k)
        with np.errstate(all="ignore"):
            expected = python[name](f, k, p)
        assert getattr(native, name)(native_f, native_k, p) == expected, f"{name} of\n{source}"
        assert list(native_k) == k, f"{name} of\n{source}"
        assert [x.hex() for x in native_f] == [x.hex() for x in f.tolist()], f"{name} of\n{source}"
    machine.check_conventions()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("arch", CORES)
def test_compiled_programs_match_cpython(arch, seed, tmp_path):
    check(arch, 10 * seed + CORES.index(arch), tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("arch", CORES)
def test_many_more_programs(arch, tmp_path):
    for seed in range(100, 160):
        check(arch, seed, tmp_path)


@pytest.mark.parametrize("arch", CORES)
def test_integer_division_floors_at_the_ends_of_the_range_and_never_traps(arch, tmp_path):
    source = """
__all__ = ["divide"]
def divide(k: Integers) -> None:
    k[2], k[3] = k[0] // k[1], k[0] % k[1]
"""
    native = load_functions(Machine(arch), compile_functions(source, tmp_path, arch))
    edges = [-(2**31), 1 - 2**31, -(2**30), -7, -1, 0, 1, 3, 2**30 + 1, 2**31 - 1]
    for a in edges:
        for b in edges:
            k = array("i", [a, b, 0, 0])
            native.divide(k)
            if b and a // b < 2**31:
                assert (k[2], k[3]) == divmod(a, b)
