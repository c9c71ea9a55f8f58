"""The emulator's checks can fail, and users' sequences do not trip them."""

from array import array
from dataclasses import replace

import pytest

import uloopid
from loopid_tools.build import ARCHITECTURES
from loopid_tools.compiler.mpy import mpy_file
from loopid_tools.compiler.targets import TARGETS
from support.emulator import Fault, Machine, built, compile_source, compiled_for

PEEK_AND_POKE = """
__all__ = ("peek", "poke")
def peek(k: Ints, at: int) -> int:
    return k[at]
def poke(k: Ints, at: int) -> None:
    k[at] = 1
"""


@pytest.mark.parametrize("arch", ["x64", "armv6m", "rv32imc"])
def test_one_element_beyond_either_end_of_an_array_is_a_fault(arch, tmp_path):
    content = compile_source(PEEK_AND_POKE, tmp_path, arch)
    k = array("i", [5, 6, 7])
    assert [Machine(arch).load(content).peek(k, at) for at in range(3)] == [5, 6, 7]
    for name in ("peek", "poke"):
        for at in (-1, 3, -5000, 5000):
            with pytest.raises(Fault):
                getattr(Machine(arch).load(content), name)(k, at)


@pytest.mark.parametrize(
    ("mischief", "complaint"),
    [
        ("0024", "not preserved"),  # movs r4, #0
        ("82b0", "not preserved"),  # sub sp, #8
        ("ffb0 ffb0 0090 7fb0 7fb0", "bytes of stack"),  # a store 1,016 bytes down the stack
    ],
)
def test_a_broken_calling_convention_is_a_fault(mischief, complaint):
    code = bytes.fromhex(f"{mischief} 7047")  # then return; loading a module runs its first byte
    machine = Machine("armv6m")
    machine.load(mpy_file(TARGETS["armv6m"], code, {"run": 0}, {}))
    with pytest.raises(Fault, match=complaint):
        machine.check_conventions()


@pytest.mark.parametrize(("arch", "richer"), [("armv6m", "armv7m"), ("armv7em", "armv7emsp")])
def test_an_instruction_that_the_core_lacks_is_a_fault(arch, richer):
    machine = Machine(arch)
    machine.core = replace(machine.core, number=TARGETS[richer].number)
    with pytest.raises(Fault, match=r"INSN_INVALID|EXCEPTION"):
        native = machine.load(built(richer)["uloopid/native_probe.mpy"])
        native.probe(array("f", [0] * 3), array("i", [5]), (1, 2), [0.5], 3.0, [0.0])


class Boaster:
    """A sequence that claims each of the given lengths in turn."""

    def __init__(self, *lengths):
        self.lengths = list(lengths)

    def __len__(self):
        return self.lengths.pop(0) if len(self.lengths) > 1 else self.lengths[0]

    def __getitem__(self, index):
        return 1.0

    def __setitem__(self, index, value):
        pass


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_no_sequence_leads_native_code_out_of_its_arrays(arch):
    with compiled_for(arch):
        for learner in (uloopid.RLS(3, outputs=2), uloopid.FixedMemoryLS(3, 5, outputs=2)):
            for length in (0, 2, 4, 300):
                for x in ([1.0] * length, (1,) * length, array("f", [1] * length), Boaster(length)):
                    with pytest.raises(ValueError, match="x must hold 3"):
                        learner.update(x, [1.0, 2.0])
            assert learner.update(Boaster(3, 10**6), Boaster(2, 10**6))
            assert learner.update(array("h", [1, 2, 3]), array("d", [1, 2]))
            learner.read_into(Boaster(10**6))
            with pytest.raises(ValueError, match="buffer"):
                learner.read_into(array("f", [0] * 5))
        model = uloopid.ARX(1, 1, inputs=2)
        assert model.update(Boaster(2, 10**6), 1.0)
        with pytest.raises(ValueError, match="u must hold 2"):
            model.update(array("f", [1]), 1.0)
