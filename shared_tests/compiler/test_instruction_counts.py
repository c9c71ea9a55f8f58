"""A guard on the size of the machine code and on the instructions it runs, firmware not counted.

`python -m pytest -s shared_tests/compiler/test_instruction_counts.py` prints today's figures.
"""

import pytest

import uloopid
from loopid_dev.golden import scenarios
from support.emulator import compiled_for, families, machine_code

CORES = ("armv7emsp", "armv6m", "armv7m", "rv32imc", "xtensawin", "xtensawin-fpu")
ALLOWANCE = 1.05

# For each of CORES.
INSTRUCTIONS = {
    "RLS(2, 0.99)": (690, 3883, 2515, 2882, 3184, 913),
    "RLS(4, 0.99)": (1021, 7746, 4945, 5640, 6374, 1443),
    "RLS(12, 0.99)": (3117, 36723, 23497, 26118, 30950, 4388),
    "FixedMemoryLS(4, 50)": (3121, 27074, 18181, 19909, 23047, 5678),
    "ARX(2, 2)": (5168, 32746, 21284, 23486, 26517, 7980),
}
BYTES = {
    "rls": (3340, 5150, 4752, 5498, 5353, 4017),
    "fixed_memory": (3516, 5094, 4794, 5510, 5401, 4129),
    "equation": (14305, 18596, 17136, 18750, 18671, 15887),
}


def counts(arch, call, warm_up, ticks):
    """The instructions in each of `ticks` updates."""
    with compiled_for(arch) as machine:
        learner = eval(f"uloopid.{call}", {"uloopid": uloopid})
        is_model = isinstance(learner, uloopid.ARX)
        record = scenarios.regression(warm_up + ticks, len(learner.theta))
        if is_model:
            record = scenarios.excited(warm_up + ticks)
        rows = list(zip(*(column.tolist() for column in record), strict=True))
        assert all(learner.update(*row) for row in rows[:warm_up])
        result = []
        with machine.counting() as counter:
            for row in rows[warm_up:]:
                counter.clear()
                assert learner.update(*row)
                result.append(counter.total())
    assert machine.stack_depth <= (768 if is_model else 512)
    return sorted(result)


@pytest.mark.parametrize("arch", CORES)
@pytest.mark.parametrize("call", INSTRUCTIONS)
def test_an_update_takes_no_more_instructions_than_recorded(call, arch):
    median, recorded = counts(arch, call, warm_up=100, ticks=3)[1], INSTRUCTIONS[call]
    print(f"\n{call} on {arch}: {median} instructions")
    assert 0.5 < median / recorded[CORES.index(arch)] <= ALLOWANCE


@pytest.mark.parametrize("arch", CORES)
@pytest.mark.parametrize("family", BYTES)
def test_a_native_module_is_no_larger_than_recorded(family, arch):
    (module,) = (each for each in families() if each.path.stem == family)
    size = len(machine_code(module, arch))
    print(f"\n{family} on {arch}: {size} bytes")
    assert size <= ALLOWANCE * BYTES[family][CORES.index(arch)]


@pytest.mark.parametrize(
    ("arch", "window"),
    [
        ("armv7emsp", 10),
        ("armv7emsp", 101),
        ("armv6m", 10),
        pytest.param("armv7emsp", 1000, marks=pytest.mark.long),
        pytest.param("armv6m", 1000, marks=pytest.mark.long),
    ],
)
def test_no_tick_of_a_window_takes_much_longer_than_the_median(arch, window):
    ticks = counts(arch, f"FixedMemoryLS(4, {window})", warm_up=0, ticks=2 * window + 2)
    print(
        f"\n{arch}, window {window}: worst {ticks[-1] / ticks[len(ticks) // 2]:.2f} of the median"
    )
    assert ticks[-1] <= 1.5 * ticks[len(ticks) // 2]
