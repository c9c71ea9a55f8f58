"""The translation to Xtensa: each instruction on QEMU, and programs that strain its frames."""

import operator
from array import array
from itertools import product

import numpy as np
import pytest

from loopid_tools.compiler.mpy import mpy_file
from loopid_tools.compiler.places import Places
from loopid_tools.compiler.targets import TARGETS, target_name
from loopid_tools.compiler.xtensa import listing
from loopid_tools.compiler.xtensa.assembler import assemble
from loopid_tools.compiler.xtensa.encodings import NARROW, WIDE
from loopid_tools.compiler.xtensa.selection import translate
from loopid_tools.compiler.xtensa.signatures import Signature
from loopid_tools.errors import CommandError
from support.emulator import Fault, Machine
from support.emulator.cores import CORES, PAGE
from support.emulator.functions import compile_functions, load_functions
from support.emulator.in_qemu import QemuCpu

CODE, DATA = 0x1000000, 0x2000000
WORDS = [0, 1, -1, 7, 8, 0x8280, -(2**31), 2**31 - 1]
FLOATS = np.float32([0.0, -0.0, 1e-40, -1e-40, 1.5, -2.75, 3e9, np.inf, -np.inf, np.nan])


def u(word):
    return word % 2**32


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def branch(test):
    return f"{test}, .LBB_yes; li D, 0; j .LBB_end; .LBB_yes:; li D, 1; .LBB_end:"


def float_class(x):
    size = int(x != 0) + int(abs(x) > 1e-38) + int(np.isinf(x))
    return 512 if np.isnan(x) else 1 << (3 - size if np.signbit(x) else 4 + size)


RELATIONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "ge": operator.ge,
    "ltu": lambda a, b: u(a) < u(b),
    "geu": lambda a, b: u(a) >= u(b),
}
# RISC-V's meaning of each, from its manual. The operands come in a0 and a1; a2 points to memory.
ON_INTEGERS = {
    **{f"{name} D, a0, a1": getattr(operator, f"__{name}__") for name in ("add", "sub", "mul")},
    **{f"{name} D, a0, a1": getattr(operator, f"__{name}__") for name in ("and", "or", "xor")},
    **{f"sh{k}add D, a0, a1": lambda a, b, k=k: (a << k) + b for k in (1, 2, 3)},
    **{f"addi D, a0, {k}": lambda a, b, k=k: a + k for k in (-2048, -128, -1, 15, 127, 128)},
    **{f"andi D, a0, {k}": lambda a, b, k=k: a & k for k in (1, 2047, 6, -1, -256)},
    **{f"srli D, a0, {k}": lambda a, b, k=k: u(a) >> k for k in (1, 15, 16, 31)},
    **{f"li D, {k}": lambda a, b, k=k: k for k in (-2048, -33, -32, 95, 96, 2047)},
    "ori D, a0, -7; xori D, D, 1000": lambda a, b: (a | -7) ^ 1000,
    "lui D, 524288; addi D, D, -1": lambda a, b: 2**31 - 1,
    "lui a4, 3; addi D, a4, 1; add D, D, a4": lambda a, b: 6 * 4096 + 1,
    "andn D, a0, a1": lambda a, b: a & ~b,
    "orn D, a0, a1": lambda a, b: a | ~b,
    "xnor D, a0, a1": lambda a, b: ~(a ^ b),
    "not D, a0; neg D, D": lambda a, b: a + 1,
    "min D, a0, a1": min,
    "max D, a0, zero": lambda a, b: max(a, 0),
    "minu D, a0, a1": lambda a, b: min(u(a), u(b)),
    "maxu D, a0, a1": lambda a, b: max(u(a), u(b)),
    "ori a1, a1, 1; divu D, a0, a1": lambda a, b: u(a) // u(b | 1),
    "ori a1, a1, 1; remu D, a0, a1": lambda a, b: u(a) % u(b | 1),
    "li a1, -3; div D, a0, a1": lambda a, b: int(a / -3),
    "li a1, -3; rem D, a0, a1": lambda a, b: a + 3 * int(a / -3),
    "slli D, a0, 1; srai D, D, 17": lambda a, b: signed(a << 1, 32) >> 17,
    "slli a4, a0, 17; srli D, a4, 24": lambda a, b: a >> 7 & 255,
    "sll D, a0, a1": lambda a, b: a << b % 32,
    "srl D, a0, a1": lambda a, b: u(a) >> b % 32,
    "sra D, a0, a1": lambda a, b: a >> b % 32,
    "rol D, a0, a1": lambda a, b: u(a) * (2**32 + 1) >> 32 - b % 32,
    "ror D, a0, a1": lambda a, b: u(a) * (2**32 + 1) >> b % 32,
    "rori D, a0, 3": lambda a, b: u(a) * (2**32 + 1) >> 3,
    "clz D, a0": lambda a, b: 32 - u(a).bit_length(),
    "ctz D, a0": lambda a, b: u(~a & a - 1).bit_count(),
    "cpop D, a0": lambda a, b: u(a).bit_count(),
    "zext.h D, a0": lambda a, b: a & 0xFFFF,
    "zext.b D, a0": lambda a, b: a & 0xFF,
    "sext.b D, a0": lambda a, b: signed(a, 8),
    "sext.h D, a0": lambda a, b: signed(a, 16),
    "seqz D, a0": lambda a, b: a == 0,
    "snez D, a0": lambda a, b: a != 0,
    "sltz D, a0": lambda a, b: a < 0,
    "sgtz D, a0": lambda a, b: a > 0,
    "slt D, a0, a1": RELATIONS["lt"],
    "sltu D, a0, a1": RELATIONS["ltu"],
    "slti D, a0, 8": lambda a, b: a < 8,
    "sltiu D, a0, -1": lambda a, b: a != -1,
    **{branch(f"b{name} a0, a1"): holds for name, holds in RELATIONS.items()},
    **{
        branch(f"li a4, 7; b{name} {pair}"): lambda a, b, holds=holds, k=k: holds(*(a, 7)[::k])
        for name, holds in RELATIONS.items()
        for pair, k in (("a0, a4", 1), ("a4, a0", -1))
    },
    **{
        branch(f"b{name}z a0"): lambda a, b, name=name: getattr(operator, name)(a, 0)
        for name in ("eq", "ne", "lt", "le", "gt", "ge")
    },
    branch("and a4, a0, a1; beqz a4"): lambda a, b: a & b == 0,
    branch("and a4, a0, a1; bnez a4"): lambda a, b: a & b != 0,
    branch("andi a4, a0, 8; beqz a4"): lambda a, b: a & 8 == 0,
    branch("slli a4, a0, 1; bltz a4"): lambda a, b: a >> 30 & 1,
    "andi D, a0, 8; bnez D, .LBB_end; li D, 3; .LBB_end:": lambda a, b: a & 8 or 3,
    "sw a0, -8(a2); lw D, -8(a2)": lambda a, b: a,
    "sw a0, 2044(a2); sw zero, 2044(a2); lw D, 2044(a2)": lambda a, b: 0,
    "sw a0, 64(a2); sb a1, 64(a2); lhu D, 64(a2)": lambda a, b: a & 0xFF00 | b & 0xFF,
    "sw a0, 0(a2); addi a2, a2, -301; sw zero, 305(a2); lw D, 301(a2)": lambda a, b: a,
    "sh a0, 600(a2); lh D, 600(a2)": lambda a, b: signed(a, 16),
    "sw a0, 4(a2); lbu D, 5(a2)": lambda a, b: a >> 8 & 0xFF,
    "sw a0, 4(a2); lb D, 5(a2)": lambda a, b: signed(a >> 8, 8),
    "call negative; addi D, a0, 1": lambda a, b: 1 - a,
    "tail negative": lambda a, b: -a,
    "jalr a3; addi D, a0, 1": lambda a, b: 1 - a,
    "jr a3": lambda a, b: -a,
    "bnez a2, .LBB_end; unimp; .LBB_end:; mv D, a1": lambda a, b: b,
    **{
        f"blt a0, a1, .LBB_end; {'addi a1, a1, 1; ' * n} .LBB_end:; mv D, a1": (
            lambda a, b, n=n: b + n * (a >= b)
        )
        for n in (64, 65)  # on each side of a branch's reach
    },
}
# The operands come in fa0 and fa1. A result is in F if that is named, and otherwise in D.
ON_FLOATS = {
    **{f"f{name}.s F, fa0, fa1": getattr(operator, name) for name in ("add", "sub", "mul")},
    **{f"f{name}.s D, fa0, fa1": getattr(operator, name) for name in ("eq", "lt", "le")},
    branch("flt.s a4, fa0, fa1; bnez a4"): operator.lt,
    branch("fle.s a4, fa0, fa1; beqz a4"): lambda x, y: not x <= y,
    "fabs.s F, fa0; fneg.s F, F": lambda x, y: -abs(x),
    "fsw fa1, 1024(a2); flw F, 1024(a2)": lambda x, y: y,
    "fmv.w.x ft0, zero; fmin.s F, fa0, fa1; fadd.s F, F, ft0": lambda x, y: np.fmin(x, y) + 0,
    "fmv.w.x ft0, zero; fmax.s F, fa0, fa1; fadd.s F, F, ft0": lambda x, y: np.fmax(x, y) + 0,
    "fsgnj.s F, fa0, fa1": np.copysign,
    "fsgnjn.s F, fa0, fa1": lambda x, y: -np.copysign(x, y),
    "fsgnjx.s F, fa0, fa1": lambda x, y: -x if np.signbit(y) else x,
    "fclass.s D, fa0": lambda x, y: float_class(x),
    "fcvt.w.s D, fa0, rtz": lambda x, y: int(max(min(2**31 - 1, float(x)), -(2**31))),
    "fcvt.s.w F, a0": lambda x, y: np.float32(x.view(np.int32)),
    "fcvt.s.wu F, a0": lambda x, y: np.float32(x.view(np.uint32)),
}


def translated(text):
    """A function of four words, after one that negates its argument."""
    lines = ["negative:", "neg a0, a0", "ret", "f:", *map(str.strip, text.split(";")), "ret"]
    assembly = "\n".join(line if line.endswith(":") else f"\t{line}" for line in lines)
    known = {"negative": Signature(1, True), "f": Signature(4, True)}
    bodies = listing.functions(assembly)
    return {name: translate(name, body, known) for name, body in bodies.items()}


def with_integer_result(text):
    """Once for each way that the result's register can be an operand's."""
    return [translated(f"{text}; mv a0, D".replace("D", d)) for d in ("a0", "a1", "s0")]


def with_floats(text):
    text = f"fmv.w.x fa0, a0; fmv.w.x fa1, a1; {text}"
    if "F" not in text:
        return with_integer_result(text)
    return [translated(f"{text}; fmv.x.w a0, F".replace("F", f)) for f in ("fa0", "fa1", "fa2")]


def runner(arch):
    cpu = QemuCpu(CORES[arch], None)
    cpu.share(DATA - PAGE, 2 * PAGE)
    starts = iter(range(CODE, DATA, PAGE))

    def load(functions):
        start, linked = next(starts), assemble(functions)
        cpu.load(start, linked.code.ljust(PAGE, b"\0"))
        return lambda a, b: cpu.run(start + linked.offsets["f"], (u(a), u(b), DATA, start))

    return load


def test_each_instruction_on_integers():
    load = runner("xtensawin")
    for text, meaning in ON_INTEGERS.items():
        for function in map(load, with_integer_result(text)):
            for a, b in product(WORDS, WORDS if "a1" in text else [0]):
                assert function(a, b) == u(meaning(a, b)), (text, a, b)


@np.errstate(all="ignore")
def test_each_instruction_on_floats():
    load = runner("xtensawin-fpu")
    for text, meaning in ON_FLOATS.items():
        for function in map(load, with_floats(text)):
            for x, y in product(FLOATS, FLOATS if "fa1" in text else FLOATS[:1]):
                word = function(int(x.view(np.int32)), int(y.view(np.int32)))
                if "F" in text:
                    actual = np.uint32(word).view(np.float32)
                    assert float(actual).hex() == float(meaning(x, y)).hex(), (text, x, y)
                else:
                    assert word == u(int(meaning(x, y))), (text, x, y)


def test_those_cases_hold_every_instruction_that_can_be_written():
    programs = [*map(with_integer_result, ON_INTEGERS), *map(with_floats, ON_FLOATS)]
    used = {item[0] for variants in programs for functions in variants for item in functions["f"]}
    assert used - {"label"} == {*WIDE, *NARROW}


@pytest.mark.parametrize(
    "text",
    [
        "mulhu a0, a0, a1",
        "fdiv.s fa0, fa0, fa1",
        "fmadd.s fa0, fa0, fa0, fa1",
        "fcvt.w.s a0, fa0",  # which rounds to nearest
        "mv a0, t0",
        "call __mulsf3",
        "lui a0, %hi(.LCPI0_0)",
        ".word 7",
        "andn a0, a0, zero",  # which would need two spare registers
        "sub sp, sp, a0",
        "sw a0, 0(sp)",  # outside its frame
    ],
)
def test_what_is_not_known_is_refused(text):
    with pytest.raises(CommandError, match="no Xtensa code for"):
        assemble(translated(text))


def test_a_float_instruction_is_a_fault_where_there_is_no_fpu():
    function = runner("xtensawin")(translated("fmv.w.x fa0, a0"))
    with pytest.raises(Fault, match="SIGILL"):
        function(0, 0)


@pytest.mark.parametrize("at", [-4, 3])  # three words precede the vector in its array
def test_a_read_beyond_either_end_of_an_array_is_a_fault_within_two_calls(
    at, tmp_path, monkeypatch
):
    monkeypatch.setattr(Places, "check_index", lambda *_: None)
    source = '__all__ = ["peek"]\ndef peek(k: Integers, at: int) -> int:\n    return k[at]\n'
    native = load_functions(Machine("xtensawin"), compile_functions(source, tmp_path, "xtensawin"))
    k = array("i", [5, 6, 7])
    assert [native.peek(k, index) for index in range(3)] == [5, 6, 7]
    with pytest.raises(Fault, match="SIGSEGV"):
        [native.peek(k, at) for _ in range(2)]


def test_a_deep_stack_is_a_fault():
    code = assemble(translated("addi sp, sp, -1008; sw a0, 0(sp); addi sp, sp, 1008"))
    machine = Machine("xtensawin")
    machine.load(mpy_file(TARGETS["xtensawin"], code.code[code.offsets["f"] :], {"run": 0}, {}))
    with pytest.raises(Fault, match="bytes of stack"):
        machine.check_conventions()


def straining_program(floats=40, parameters=12):
    """More live floats than RISC-V has registers, and more parameters than any core passes in them.

    The loop is longer than any branch's reach, and has many constants and far elements.
    """
    names = [f"v{i}" for i in range(floats)]
    kinds = [("float", "int", "bool")[i % 3] for i in range(parameters)]
    lines = ['__all__ = ["run"]']
    lines += [f"def mix({', '.join(f'p{i}: {kind}' for i, kind in enumerate(kinds))}) -> float:"]
    lines += ["    x = p0"]
    for i, kind in list(enumerate(kinds)) * 3:
        lines += [f"    x = x * 0.{i + 31} + {f'p{i}' if kind == 'float' else f'float(p{i})'}"]
    lines += ["    return x", "def run(f: Vector, n: int) -> None:"]
    lines += [f"    {name} = f[{i}]" for i, name in enumerate(names)]
    lines += ["    for i in range(n):"]
    for i, name in list(enumerate(names)) * 3:
        lines += [f"        {name} = {name} * 0.{i + 301} - {names[i - 7]} * f[{300 + 7 * i}]"]
    for at in range(3):
        forms = {"float": "v{0}", "int": "n + {0}", "bool": "v{0} > 0.0"}
        arguments = (forms[kind].format(at + i) for i, kind in enumerate(kinds))
        lines += [f"    f[{100 + at}] = mix({', '.join(arguments)})"]
    lines += [f"    f[{i}] = {name}" for i, name in enumerate(names)]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("arch", ["xtensawin", "xtensawin-fpu"])
def test_a_program_that_runs_out_of_every_kind_of_register(arch, tmp_path):
    source = straining_program()
    python = {"Vector": None}
    exec(source, python)
    expected = np.random.default_rng(0).uniform(-0.5, 0.5, 600).astype(np.float32)
    actual = array("f", expected)
    python["run"](expected, 3)
    load_functions(Machine(arch), compile_functions(source, tmp_path, arch)).run(actual, 3)
    assert actual.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("machine", "target"),
    [
        ("Generic ESP32 module with ESP32", "xtensawin-fpu"),
        ("Generic ESP32 module with SPIRAM with ESP32", "xtensawin-fpu"),
        ("TinyPICO with ESP32-PICO-D4", "xtensawin-fpu"),
        ("Generic ESP32S3 module with ESP32S3", "xtensawin-fpu"),
        ("TinyS3 with ESP32-S3-FN8", "xtensawin-fpu"),
        ("Generic ESP32S2 module with ESP32S2", "xtensawin"),
        ("LOLIN_S2_MINI with ESP32-S2FN4R2", "xtensawin"),
        ("Board with ESP32 pins with ESP32-S2", "xtensawin"),
        ("Board with ESP32-S31", "xtensawin"),
        ("ESP32", "xtensawin"),
    ],
)
def test_only_a_chip_known_to_have_an_fpu_gets_float_instructions(machine, target):
    assert target_name("xtensawin", machine) == target
    assert target_name("rv32imc", machine) == "rv32imc"
