"""The estimators and models on the real interpreter."""

import json
from pathlib import Path

import numpy as np
import pytest

import uloopid
from loopid_tools.single_precision import single_precision
from support import micropython
from support.learners import IMPORTS, LEARNERS, make
from support.long_run import write_package

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    write_package(folder)
    return [folder]


@pytest.mark.parametrize("version", [None, micropython.OLDEST])
def test_every_reading_agrees_with_cpython(version):
    names = ["theta", "stderr", "error", "gain", "time_constant", "a", "offset"]
    program = f"""{IMPORTS}import json
for source, rows in {list(LEARNERS.values())}:
    first, second = eval(source), eval(source)
    for row in rows:
        first.update(*row)
    second.restore(first.save())
    print(json.dumps({{name: getattr(second, name) for name in {names} if hasattr(second, name)}}))
"""
    lines = micropython.run(program, version=version).splitlines()
    for name, line in zip(LEARNERS, lines, strict=True):
        expected = make(name, 160)
        for reading in filter(lambda reading: hasattr(expected, reading), names):
            assert np.allclose(json.loads(line)[reading], getattr(expected, reading))


@pytest.mark.parametrize("name", LEARNERS)
def test_state_moves_from_lists_to_compiled_bit_for_bit(name, compiled):
    source, rows = LEARNERS[name]
    with single_precision():
        before, after = make(name, 90).save(), make(name, 160).save()
    program = f"""{IMPORTS}import micropython
from array import array
learner = {source}
learner.restore({before!r})
rows, buffer = {rows[90:]}, array("f", range(20))
micropython.heap_lock()
for x, y in rows:
    learner.update(x, y)
    learner.read_into(buffer)
micropython.heap_unlock()
print(learner.save().hex())
"""
    assert micropython.run(program, compiled).strip() == after.hex()


@pytest.mark.parametrize("source", ["RLS(2)", "FixedMemoryLS(2, 6)", "ARX(2, 2)"])
def test_running_out_of_memory_leaves_it_intact_or_says_so(source):
    program = f"""{IMPORTS}
def feed(learner, t):
    learner.update(t % 3 if "ARX" in {source!r} else ROWS[t % 3], t * t % 7)
ROWS = [1.0, 2.0], [1.0, -1.0], [1.0, 0.5]
def starved(spare):
    learner, hoard, cushion = {source}, None, [bytearray(99) for _ in range(99)]
    for t in range(20):
        feed(learner, t)
    before, reserve = learner.theta, [float(i) for i in range(spare)]
    try:
        while True:
            hoard = (hoard, None)
    except MemoryError:
        reserve = None
    try:
        feed(learner, 20)
    except MemoryError:
        cushion.clear()
        try:
            return "intact" if learner.theta == before and learner.count == 20 else "wrong"
        except RuntimeError:
            return "says so"
    return "done"
"""
    runs = [f"{program}print(starved({spare}), end='')" for spare in range(0, 40, 2)]
    outcomes = {micropython.run(run, heap="256K") for run in runs}
    assert "says so" in outcomes and "wrong" not in outcomes


@pytest.mark.parametrize("ticks", [300_000, pytest.param(10_000_000, marks=pytest.mark.long)])
@pytest.mark.parametrize("setting", ["memory=100", "window=150"])
def test_a_closed_loop_runs_on_through_everything(ticks, setting, compiled):
    """Every 50,000 ticks: a new plant, 6,000 excited ticks, then quiet with spikes and NaNs."""
    program = f"""{IMPORTS}import gc, random
def run():
    random.seed(1)
    model, heap = ARX(2, 2, {setting}), []
    y1 = y2 = u1 = u2 = integral = worst = 0.0
    for t in range({ticks}):
        phase = t % 50_000
        if phase == 0:
            a1, a2, b1, b2 = (-1.3, 0.6, 1.4, 0.3) if t % 100_000 else (-1.5, 0.7, 1.0, 0.5)
        y1, y2 = b1 * u1 + b2 * u2 - a1 * y1 - a2 * y2, y1
        y = y1 + 0.17 * (random.random() - 0.5)
        integral += 0.01 * (5 - y)
        u1, u2 = 0.02 * (5 - y) + integral, u1
        if phase < 6000:
            u1 += 2 * random.getrandbits(1) - 1
        elif phase % 9000 == 0:
            y += 1000
        model.update(u1, y if t % 997 else float("nan"))
        if phase % 1000 == 999 and phase > 4000:
            found = model.a + model.b
            miss = sum((v - w) ** 2 for v, w in zip(found, (a1, a2, b1, b2))) ** 0.5 / 2
            worst = worst if miss <= worst else miss
        if t in (49_999, {ticks} - 1):
            gc.collect()
            heap.append(gc.mem_alloc())
    print(worst, heap[1] - heap[0], model.count + model.rejected)
run()
"""
    worst, growth, counted = map(float, micropython.run(program, compiled, timeout=900).split())
    print(f"worst error {worst:.1%}, heap growth {growth:.0f} bytes")
    assert worst < 0.05 and growth < 256 and counted == ticks


def test_one_name_loads_only_what_it_needs():
    program = "import sys\nfrom uloopid import RLS\nRLS(4)\nprint(*sys.modules)"
    loaded = micropython.run(program)
    assert "uloopid.estimators.rls" in loaded
    assert not any(word in loaded for word in ("window", "model", "setup", "saved", "tuning"))


def test_package_json_lists_the_whole_package():
    package = json.loads((ROOT / "package.json").read_text())
    files = [path.relative_to(ROOT / "device") for path in (ROOT / "device/uloopid").rglob("*.py")]
    names = sorted(path.as_posix() for path in files)
    assert package == {"version": uloopid.__version__, "urls": [[n, f"device/{n}"] for n in names]}
