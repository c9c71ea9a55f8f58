"""Records: the same results from source, lowered and compiled, and no way out of the array."""

import platform
import random
import re
import shutil
import subprocess
import sys
from array import array

import pytest

from loopid_tools.build import DEVICE, ON_BOARD
from loopid_tools.compiler.lowering import lowered
from loopid_tools.compiler.native_module import compile_family
from loopid_tools.compiler.source import Package, SubsetError
from loopid_tools.compiler.targets import TARGETS
from support.emulator import Machine
from support.micropython import run

KERNELS = """\
from uloopid.kernel import integers, kernel, matrix, reading, triangle, vector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Integers, Matrix, Sample, Triangle, Vector

class Part:
    gain: float = 0.5
    v: "Vector"
    U: "Triangle"
    def __init__(self, n: int) -> None:
        self.v = vector(n)
        self.U = triangle(n, n + 1)
        self.v[0] = 4.0
        self.U[0][n] = 8.0

class Whole:
    n: int
    seen: bool = False
    last: float = 0.0
    first: Part
    M: "Matrix"
    second: Part
    order: "Integers"
    def __init__(self, n: int, rows: int = 2) -> None:
        self.n = n
        self.first = Part(n)
        self.second = Part(n=n)
        self.M = matrix(rows, n)
        self.order = integers(rows)
        self.second.gain = 2.0

def add(source: "Vector", target: "Vector", first: int, n: int, gain: float) -> None:
    for j in range(first, n):
        target[j] += gain * source[j]

def spread(part: Part) -> None:
    for i in range(len(part.U)):
        row = part.U[i]
        for j in range(len(part.v), i, -1):
            row[j] += part.v[i] + float(j)

@kernel
def mix(a: Whole, b: Whole, y: "Sample") -> int:
    a.last = reading(y)
    part = a.second if a.seen else a.first
    a.seen = True
    for i in range(len(a.M)):
        a.order[i] = len(a.order) - 1 - i
        add(part.v, a.M[a.order[i]], i, a.n, part.gain)
        add(a.M[i], b.first.v, 0, a.n, 1.0)
    spread(a.first)
    spread(b.second)
    return a.n

@kernel
def double(part: Part) -> None:
    part.gain *= 2.0
"""
USER = """\
from uloopid.parts import Whole, double, mix

class Base:
    _a: Whole
    def show(self):
        for whole in (self._a, self._b):
            print(whole.n, whole.seen, whole.last, list(whole.order), [list(r) for r in whole.M])
            for part in (whole.first, whole.second):
                print(part.gain, list(part.v), [list(r[i + 1 :]) for i, r in enumerate(part.U)])

class User(Base):
    def __init__(self, n):
        self._a, self._b = Whole(n), Whole(n + 1, rows=3)
    def run(self):
        self._a.second.v[-1] = 3.0
        self._b.first.U[1][2] += 1.0
        self._b.seen = "yes" and True
        double(self._a.second)
        print(mix(self._a, self._b, 1.5), mix(self._a, self._a, None))
        self.show()
"""


def package(tmp_path, parts=KERNELS, user=USER):
    folder = tmp_path / "uloopid"
    folder.mkdir()
    shutil.copy(DEVICE / "kernel.py", folder)
    for name, text in {"__init__": "", "parts": parts, "user": user}.items():
        (folder / f"{name}.py").write_text(text)
    return Package(folder)


def family(source):
    return source.module(source.folder / "parts.py")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the x64 unix port")
@pytest.mark.parametrize("packed", [False, True])
def test_a_build_prints_what_the_source_does(packed, tmp_path):
    program = "from uloopid.user import User\nUser(3).run()"
    source = package(tmp_path)
    expected = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    for module, text in lowered(source, packed).items():
        module.path.write_text(text)
    if packed:
        shutil.copy(ON_BOARD / "records.py", source.folder / "_records.py")
        x64 = TARGETS["x64"]
        (source.folder / "native_parts.mpy").write_bytes(compile_family(family(source), x64))
    assert run(program, [tmp_path]) == expected
    assert "gain" not in (source.folder / "user.py").read_text()


@pytest.mark.parametrize("arch", ["armv7emsp", "armv6m", "rv32imc", "x64"])
def test_no_contents_of_an_array_lead_native_code_out_of_it(arch, tmp_path):
    """The emulator raises Fault for any access outside."""
    native = Machine(arch).load(compile_family(family(package(tmp_path)), TARGETS[arch]))
    pick, outcomes = random.Random(1), []

    def record():
        size = pick.choice([0, 1, 12, 21, 22, 30, 40, 40, 40, 40, 40, 40])
        wild = [-1, -2, size - 1, size, size + 1, 2**30, 2**31 - 1, -(2**31)]
        words = [
            pick.choice(wild) if pick.random() < 0.03 else pick.randrange(4) for _ in range(size)
        ]
        words[:1] = [pick.choice([4, 4, 4, size - 3, *wild[:3]])][:size]
        offset = pick.choice([0] * 12 + [-2, -1, 1, size - 22, size - 21, size, 2**29])
        return array("f", array("i", words).tobytes()), None, offset, 0

    for _ in range(600):
        try:
            outcomes.append(type(native.mix(record(), record(), 1.0)))
        except (TypeError, IndexError) as error:
            outcomes.append(type(error))
    assert min(outcomes.count(kind) for kind in (int, TypeError, IndexError)) > 10


def refusal(action, text, before):
    with pytest.raises(SubsetError) as caught:
        action()
    line = int(re.search(r"\.py:(\d+): ", str(caught.value))[1])
    assert line == before.count("\n") + text.count("\n") + 1
    return str(caught.value)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("a.missing = 1", "Whole has no field missing"),
        ("a.n = 1.0", "expected int, found float"),
        ("a.first = a.second", "cannot be assigned to"),
        ("a.first.v = a.second.v", "cannot be assigned to"),
        ("a.M[0] = a.first.v", "cannot be assigned to"),
        ("spread(a)", "expected Part, found Whole"),
        ("add(a.order, a.M[0], 0, 1, 1.0)", "expected Vector, found Integers"),
        ("a.n = len(a.M[0])", "len takes"),
        ("a.n = a.first + 1", "is Part, not a number"),
        ("v = a.first.v; v = b.first.v", "two of an entry's records"),
        ("spread(a.first if a.seen else b.first)", "two of an entry's records"),
        ("if a.seen: part = a.first\n    spread(part)", "not assigned on every path"),
        ("for i in range(a.n): row = a.M[i]\n    row[0] = 1.0", "not assigned on every path"),
    ],
)
def test_a_kernel_is_refused_at_its_line(statement, reason, tmp_path):
    before = f"{KERNELS}@kernel\ndef wrong(a: Whole, b: Whole) -> None:\n"
    source = package(tmp_path, f"{before}    {statement}\n")
    assert reason in refusal(
        lambda: compile_family(family(source), TARGETS["armv6m"]), statement, before
    )


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("def f(x): return x.gain", "annotate `x`"),
        ("def f(x: Whole): x.first = None", "made once"),
        ("def f(x: Whole): return x.gain", "Whole has no field gain"),
        ("class Bad:\n n: int\n def f(self): pass", "only annotated fields"),
        ("class Bad:\n n: list", "a field is a record or one of"),
        ("class Bad:\n n: float = 1", "of the field's own type"),
        ("class Bad:\n n: 'Bad'", "cannot contain itself"),
        ("class Bad:\n p: Part\n def __init__(self, p): self.p = p", "a call of Part"),
        ("class Bad:\n v: Vector\n def __init__(self): self.v = [1.0]", "a call of vector"),
        ("class Bad:\n n: int\n def __init__(self): take(self)", "once it is built"),
    ],
)
def test_python_code_is_refused_at_its_line(text, reason, tmp_path):
    entry = "\n@kernel\ndef take(bad: Bad) -> None: pass" * text.startswith("class")
    source = package(tmp_path, KERNELS + text + entry)
    assert reason in refusal(lambda: lowered(source, packed=True), text, KERNELS)
