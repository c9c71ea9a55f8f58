"""The native modules in real MicroPython: loading, falling back, and the user's objects."""

import platform
import shutil
import struct

import pytest

from loopid_tools.build import DEVICE
from support.micropython import OLDEST, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs the x64 unix port")

FIT = """
import uloopid
est = uloopid.RLS(2)
for x in range(5):
    est.update([1, x], 3 + 2 * x)
print([round(p, 3) for p in est.theta], uloopid.NATIVE)
print(uloopid.NATIVE_REASON)
"""
PRELUDE = """
import gc, micropython
from array import array
from uloopid import ARMAX, ARX, NATIVE, RLS, FixedMemoryLS
assert NATIVE

def outcome(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__
"""


def lines(code, path):
    return run(PRELUDE + code, path).splitlines()


def test_compiled_kernels_run(install):
    assert run(FIT, install("x64")) == "[3.0, 2.0] True\nNone\n"


@pytest.mark.parametrize(
    ("arch", "version", "reason"),
    [
        ("xtensa", None, "there are no compiled kernels for xtensa"),
        (None, OLDEST, "no compiled kernels were flashed"),
    ],
)
def test_a_build_without_them_runs_on_lists(install, arch, version, reason):
    assert run(FIT, install(arch), version=version) == f"[3.0, 2.0] False\n{reason}\n"


def test_source_installed_over_a_flash_ignores_its_kernels(install, tmp_path):
    path = install("x64")
    shutil.copytree(DEVICE, tmp_path / "uloopid", dirs_exist_ok=True)
    assert run(FIT, path).startswith("[3.0, 2.0] False")


def test_updates_run_with_the_heap_locked(install):
    code = """
buffer = array("f", [0] * 8)
rows = [[1, 0.5], (2.5, -1), array("f", [0.25, 3]), array("h", [4, 5]), [float("nan"), 0]]
estimators, models = [RLS(2), FixedMemoryLS(2, 4)], [ARX(2, 2), ARX(1, 1, window=9), ARMAX(1, 1, 1)]
def tick(x, y):
    for est in estimators:
        est.update(x, y)
        est.update(x, 7, 0.5)
        est.update(x, y, weight=2)
        est.read_into(buffer)
    for model in models:
        model.update(3, y)
        model.read_into(buffer)
def main():
    micropython.heap_lock()
    for _ in range(10):
        for x in rows:
            tick(x, 1.5)
    micropython.heap_unlock()
main()
print([(each.count, each.rejected) for each in estimators + models])
"""
    assert lines(code, install("x64")) == [str([(120, 30)] * 2 + [(50, 0)] * 3)]


def test_any_sequence_of_numbers_gives_the_same_bits(install):
    code = """
class Row:
    def __len__(self):
        return 2
    def __getitem__(self, i):
        return (3, 5)[i]
class Listed(list):
    pass
floats = array("f", [9, 3, 5])
for x in ([3, 5], (3.0, 5), floats[1:], memoryview(floats)[1:], array("d", [3, 5]), b"\\3\\5",
          range(3, 6, 2), Row(), Listed([3, 5]), {0: 3, 1: 5}):
    est, out = RLS(2, p0=1.0), array("d", [0, 0])
    assert est.update(x, 1 << 70 >> 68, True)
    est.read_into(out)
    print(bytes(out).hex())
"""
    (only,) = set(lines(code, install("x64")))
    assert struct.unpack("2d", bytes.fromhex(only)) == pytest.approx([12 / 35, 20 / 35])


def test_wrong_arguments_raise_and_leave_the_estimate(install):
    code = """
est = RLS(2)
est.update([1, 2], 3)
before = est.theta
for x in (None, 5, 1.5, "ab", [1, None], [1, "2"], [1, [2]], [1, 2j], {1: 1, 2: 2}, [1], est):
    print(outcome(est.update, x, 1), end=" ")
print()
for call in ((), ([1, 2],), ([1, 2], None), ([1, 2], 1, None), ([1, 2], 1, -1), ([1, 2], 1, 1, 1)):
    print(outcome(est.update, *call), end=" ")
print(outcome(est.update, [1, 2], 1, wait=1), outcome(ARX(1, 1).update, 1))
print([outcome(est.read_into, out) for out in (None, (0, 0), b"ab", array("f", [0]))])
kernel, (f, k, at, number) = est._update, est._state
for state in (f, None, 1, (f, k), [f, k, 0], (k, f, 0), (list(f), k, 0), (f[:9], k, 0), (f, k, -2),
              (f, k, len(f)), (f, k, 1 << 70), (f, k, None)):
    print(outcome(kernel, state, [1, 2], 1, 1), end=" ")
print(est.theta == before, est.count, est.update([1, 2], 3))
"""
    assert [line.split() for line in lines(code, install("x64"))] == [
        ["TypeError"] * 8 + ["KeyError", "ValueError", "TypeError"],
        ["TypeError"] * 4 + ["ValueError"] + ["TypeError"] * 3,
        ["['TypeError',", "'TypeError',", "'TypeError',", "'ValueError']"],
        ["TypeError"] * 12 + ["True", "1", "True"],
    ]


def test_users_code_that_runs_inside_an_update_cannot_free_its_memory(install):
    code = """
def grow_state():
    est._state[0].extend(array("f", range(50000)))
class Number:
    def __init__(self, mischief):
        self.mischief = mischief
    def __float__(self):
        self.mischief()
        gc.collect()
        return 1.0
class Row:
    def __init__(self, on_len, on_item):
        self.on_len, self.on_item = on_len, on_item
    def __len__(self):
        self.on_len()
        return 3
    def __getitem__(self, i):
        self.on_item()
        return 1.0
    def __setitem__(self, i, value):
        self.on_item()
shrinking = [0, 1.0, 2.0]
shrinking[0] = Number(shrinking.clear)
def reenter():
    est.update([1, 2, 3], 4)
for x in (shrinking, [1, Number(grow_state), 1], Row(grow_state, int), Row(int, grow_state),
          Row(reenter, reenter)):
    est = RLS(3)
    print(outcome(est.update, x, 1), est.update([1, 2, 3], 4))
print(outcome(est.read_into, Row(int, grow_state)))
"""
    expected = ["IndexError True", *["TypeError True"] * 3, "True True", "TypeError"]
    assert lines(code, install("x64")) == expected


def test_a_subclass_keeps_its_own_update(install):
    code = """
class Doubled(RLS):
    def update(self, x, y):
        return super().update(x, 2 * y)
est, plain = Doubled(1), RLS(1)
est.update([1], 3)
plain.update(y=3, x=[1])
print(round(est.theta[0], 3), round(plain.theta[0], 3), "update" in plain.__dict__)
"""
    assert lines(code, install("x64")) == ["6.0 3.0 True"]
