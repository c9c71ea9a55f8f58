"""The linked package means what its source means, and a program loads only what it uses."""

import pytest

from loopid_tools.compiler.source import Package
from loopid_tools.errors import CommandError
from loopid_tools.packing.linker import link
from loopid_tools.packing.package import TRANSIENT
from loopid_tools.packing.slimming import with_constants_inlined
from support import micropython

BULK = repr("x" * 3000)  # makes a definition too large to be merged for nothing


def linked(public, most=35, **modules):
    sources = {f"uloopid.{name}": text for name, text in modules.items()}
    return link(sources, {name: f"uloopid.{home}" for name, home in public.items()}, {}, most)


def run(tmp_path, package, code, version=None):
    """`code` has each public name as a function that loads it, and `loaded()`: the text in use."""
    folder = tmp_path / "uloopid"
    folder.mkdir(exist_ok=True)
    (folder / "__init__.py").write_text(TRANSIENT.read_text())
    for stem, text in package.modules.items():
        (folder / f"{stem}.py").write_text(text)
    start = "import sys\n"
    start += "loaded = lambda: ''.join(open(m.__file__).read() for n, m in sys.modules.items()"
    start += " if n.startswith('uloopid.'))\n"
    for name, home in package.homes.items():
        start += f"{name} = lambda: __import__('uloopid.{home}', None, None, '_').{name}\n"
    return micropython.run(start + code, [tmp_path], version=version).split()


def test_a_name_loads_what_it_needs_and_what_nothing_needs_is_dropped(tmp_path):
    package = linked(
        {"small": "a", "large": "a"},
        a="from uloopid.b import shared, bulky\n"
        "def small(): return shared()\n"
        "def large():\n from uloopid.b import rare\n return bulky(), rare()",
        b=f"def shared(): return 7\ndef bulky(): return {BULK}\n"
        f"def rare(): return {BULK}, 'seldom'\ndef unused(): pass",
    )
    assert "unused" not in "".join(package.modules.values())
    code = "print(small()(), 'bulky' in loaded())\nlarge()\nprint('seldom' in loaded())\n"
    assert run(tmp_path, package, code + "print(large()()[1][1])") == [
        *("7", "False", "False", "seldom")
    ]


@pytest.mark.parametrize("most", [1, 2, 35])
def test_names_keep_their_meaning_in_any_number_of_files(tmp_path, most):
    package = linked(
        {"first": "a", "second": "b", "Box": "b"},
        most,
        a="import math\ncount = 0\n"
        "def helper(): return 'a'\n"
        "def min(*given): return 'shadow'\n"
        "def bump():\n global count\n count += 1\n"
        "def peek(): return count\n"
        "def first(times=1):\n bump()\n return helper(), min(1, 2), math.floor(1.5)",
        b="from uloopid.a import helper as other, peek\nsize = [3]\n"
        "def helper(by_keyword, by_position=2):\n"
        " def inner():\n  nonlocal by_position\n  by_position += 1\n inner()\n"
        " return [by_keyword * by_position for args in 'x'][0]\n"
        "class Box:\n size = size\n def helper(self, n): return helper(by_keyword=n)\n"
        "def second():\n helper2 = math = 5\n return other(), helper(1), min(1, 2), peek(), math",
    )
    assert len(package.modules) <= most
    code = "print(*first()(times=2), end=' ')\nprint(*second()())\n"
    code += "print(Box().size[0], Box()().helper(n=2))"
    assert " ".join(run(tmp_path, package, code)) == "a shadow 1 a 3 1 1 5 3 6"


@pytest.mark.parametrize("version", [None, micropython.OLDEST])
def test_constructors_are_unloaded_and_classes_stay_the_same(tmp_path, version):
    package = linked(
        {"Model": "a"},
        a="class Part: pass\n"
        "def checked(size):\n if size < 0: raise ValueError('negative')\n return size\n"
        "def Record(size): return [checked(size)]\n"
        "class Base:\n def __init__(self): self.part = Part()\n"
        "class Model(Base):\n"
        " def __init__(self, size=1):\n  super().__init__()\n  self.state = Record(size)\n"
        " def reset(self): self.state = Record(0)",
    )
    code = """
class Mine(Model()):
    def __init__(self):
        super().__init__(size=5)
one, two = Mine(), Model()()
two.reset()
try:
    Model()(-1)
except ValueError as error:
    print(error)
print(one.state, two.state, type(one.part) is type(two.part), 'negative' in loaded())
"""
    assert run(tmp_path, package, code, version) == ["negative", "[5]", "[0]", "True", "False"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from uloopid import b\ndef f(): return b.g()", "cannot follow `from uloopid import b`"),
        ("def f(): return missing", "cannot follow `from uloopid.a import missing`"),
        ("def f(): pass\nf.x = 1", "uloopid.a:\\d: a top-level statement must define a name"),
    ],
)
def test_what_cannot_be_followed_is_refused(text, message):
    with pytest.raises(CommandError, match=message):
        linked({"f": "a"}, a=text)


def test_only_plain_constants_are_written_out(tmp_path):
    (tmp_path / "limits.py").write_text("LOW = -2\nHIGH = LOW + 5\n")
    (tmp_path / "user.py").write_text(
        "from .limits import HIGH, LOW\nCOUNT = 0\n"
        "def power(exponent):\n global COUNT\n COUNT += 1\n return LOW**exponent + HIGH + COUNT\n"
        "def shadowed(LOW):\n return LOW\n"
    )
    names = {}
    text = with_constants_inlined(Package(tmp_path).module(tmp_path / "user.py"))
    exec(text.partition("\n")[2], names)
    assert [names["power"](2), names["power"](2), names["shadowed"](9)] == [8, 9, 9]


def test_a_swap_allocates_no_tuple(tmp_path):
    package = linked({"swap": "a"}, a="def swap(a, b):\n a, b = b, a\n return a")
    code = "import micropython\nf, x = swap(), 0\nmicropython.heap_lock()\nx = f(1, 2)\n"
    assert run(tmp_path, package, code + "micropython.heap_unlock()\nprint(x)") == ["2"]
