"""The emulator's checks can fail, and users' sequences do not trip them."""

from array import array
from dataclasses import replace

import pytest

import uloopid
from loopid_tools.compiler.mpy import mpy_file
from loopid_tools.compiler.places import Places
from loopid_tools.compiler.targets import TARGETS
from support.emulator import Fault, Machine, compiled_for
from support.emulator.functions import compile_functions, load_functions

PEEK_AND_POKE = """
__all__ = ("peek", "poke")
def peek(k: Integers, at: int) -> int:
    return k[at]
def poke(k: Integers, at: int) -> None:
    k[at] = 1
"""
BEYOND = (-4, 3, -5000, 5000)  # three words precede the vector in its array


@pytest.mark.parametrize("arch", ["x64", "armv6m", "rv32imc"])
@pytest.mark.parametrize("outcome", [IndexError, Fault])
def test_a_step_out_of_the_array_is_refused_or_is_a_fault(arch, outcome, tmp_path, monkeypatch):
    if outcome is Fault:
        monkeypatch.setattr(Places, "check_index", lambda *_: None)
    content = compile_functions(PEEK_AND_POKE, tmp_path, arch)
    k = array("i", [5, 6, 7])
    assert [load_functions(Machine(arch), content).peek(k, at) for at in range(3)] == [5, 6, 7]
    for name in ("peek", "poke"):
        for at in BEYOND:
            with pytest.raises(outcome):
                getattr(load_functions(Machine(arch), content), name)(k, at)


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
def test_an_instruction_that_the_core_lacks_is_a_fault(arch, richer, tmp_path):
    source = '__all__ = ["divide"]\ndef divide(f: Vector) -> None: f[0] /= f[1]'
    machine = Machine(arch)
    machine.core = replace(machine.core, number=TARGETS[richer].number)
    with pytest.raises(Fault, match=r"INSN_INVALID|EXCEPTION"):
        native = load_functions(machine, compile_functions(source, tmp_path, richer))
        native.divide(array("f", [1, 3]))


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


@pytest.mark.parametrize("arch", ["armv7emsp", "armv6m"])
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


@pytest.mark.parametrize("arch", ["armv7emsp", "rv32imc"])
def test_floats_that_only_the_firmware_can_read_give_the_same_bits(arch, monkeypatch):
    found = []
    for boxes_singles in (True, False):
        monkeypatch.setattr(Machine, "boxes_singles", boxes_singles)
        with compiled_for(arch):
            est = uloopid.RLS(3)
            for x in ([0.1, 0.2, 0.3], [0.7, 2, 0.5], [1, 0.9, -0.4]):
                est.update(x, 1.1)
        found.append(est.theta)
    assert found[0] == found[1] != [0, 0, 0]
