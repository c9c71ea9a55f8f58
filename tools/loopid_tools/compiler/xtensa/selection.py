"""The Xtensa instructions for each RISC-V one. Whatever is not here is refused."""

from typing import Any

from loopid_tools.compiler.xtensa import listing
from loopid_tools.compiler.xtensa.encodings import BRANCHES, encode
from loopid_tools.compiler.xtensa.frame import INCOMING, LINK, OUTGOING, SCRATCH, STACK, Frame
from loopid_tools.compiler.xtensa.fusion import WIDEST_FIELD, fused
from loopid_tools.compiler.xtensa.listing import ARGUMENTS, Instruction, unknown
from loopid_tools.compiler.xtensa.signatures import IN_REGISTERS, Signature


def _pairs(text: str) -> dict[str, str]:
    """From "risc-v:xtensa ...", where one name alone stands for both."""
    return {word.split(":")[0]: word.split(":")[-1] for word in text.split()}


# These take the same operands in the same order.
RENAMED = _pairs(
    "label j add sub neg and or xor min max minu maxu slli srai extui mv:mov clz:nsau unimp:ill "
    "mul:mull div:quos divu:quou rem:rems remu sh1add:addx2 sh2add:addx4 "
    "sh3add:addx8 call:call8 jalr:callx8 fadd.s:add.s fsub.s:sub.s fmul.s:mul.s fmv.s:mov.s "
    "fabs.s:abs.s fneg.s:neg.s fmv.x.w:rfr fmv.w.x:wfr fcvt.s.w:float.s fcvt.s.wu:ufloat.s"
) | {name: name for name in BRANCHES}
MEMORY = _pairs("lw:l32i sw:s32i flw:lsi fsw:ssi lbu:l8ui sb:s8i lhu:l16ui lh:l16si sh:s16i")
COMPARISONS = _pairs("feq.s:oeq.s flt.s:olt.s fle.s:ole.s")
INVERTED = _pairs("andn:and orn:or xnor:xor")
FLAG = 0  # the boolean register that a comparison of floats sets


def translate(name: str, body: list[Instruction], known: dict[str, Signature]) -> list[Instruction]:
    frame = Frame(body)
    live = listing.live(frame.body, known[name], known)
    function = _Function(name, frame, known)
    function.emit("entry", frame.size)
    for index, argument in enumerate(ARGUMENTS[: known[name].registers]):
        if argument in live[0]:
            function.move(frame.registers[argument], INCOMING + index)
    for item in fused(frame.body, live):
        function.translate(item)
    return function.code


class _Function:
    """Writes one function. Besides LLVM's registers it has one, SCRATCH, within an instruction."""

    def __init__(self, name: str, frame: Frame, known: dict[str, Signature]) -> None:
        self.code: list[Instruction] = []
        self._name = name
        self._registers = frame.registers
        self._known = known
        self._item: Instruction = ()
        self._scratch_taken = False

    def emit(self, *instruction: Any) -> None:
        self.code.append(instruction)

    def move(self, target: int, source: int) -> None:
        if target != source:
            self.emit("mov", target, source)

    def translate(self, item: Instruction) -> None:
        self._item, self._scratch_taken = item, False
        name, *words = item
        if name in MEMORY or name == "lb":
            self._access(*item)
            return
        zero = self._scratch(0) if "zero" in words else None
        operands = [zero if word == "zero" else self._operand(word) for word in words]
        if name in RENAMED:
            self.emit(RENAMED[name], *operands)
        elif name in ("ret", *listing.TAIL_CALLS):
            self._leave(name, *operands)
        elif any(map(listing.is_float, words)):
            self._on_floats(name, *operands)
        else:
            self._on_integers(name, *operands)

    def _operand(self, word: Any) -> Any:
        if word in self._registers:
            return self._registers[word]
        if isinstance(word, int) or word in self._known or word == "rtz" or word[:4] == ".LBB":
            return word
        raise unknown(self._item)

    def _leave(self, name: str, callee: Any = None) -> None:
        """A window has no tail call: it is a call and a return."""
        result = self._registers["a0"]
        if callee is not None:
            if name == "jr":
                self.move(LINK, callee)
            count = self._known[callee].registers if name == "tail" else IN_REGISTERS
            for index in range(count):
                self.move(OUTGOING + index, result + index)
            self.emit(*(("call8", callee) if name == "tail" else ("callx8", LINK)))
            result = OUTGOING
        if self._known[self._name].returns:
            self.move(INCOMING, result)
        self.emit("retw")

    def _access(self, name: str, word: str, offset: int, base_word: str) -> None:
        value = self._scratch(0) if word == "zero" else self._operand(word)
        base, access = self._operand(base_word), MEMORY.get(name, "l8ui")
        if encode(access, (value, base, offset)):
            self.emit(access, value, base, offset)
        else:
            # An offset can be odd, where LLVM has put the rest of a large one into the base.
            steps = [step for step in (("addmi", offset & -256), ("addi", offset & 3)) if step[1]]
            borrowed = word == "zero" and base != STACK
            address = base if borrowed else self._scratch()
            for step, size in steps:
                self.emit(step, address, base, size)
                base = address
            self.emit(access, value, address, offset & 252)
            if borrowed:
                self.code += [(step, base, base, -size) for step, size in steps]
        if name == "lb":
            self.emit("sext", value, value, 7)

    def _on_integers(self, *instruction: Any) -> None:
        emit = self.emit
        match instruction:
            case "li", d, k:
                self._constant(d, k)
            case "lui", d, k:
                self._constant(d, k << 12)
            case "addi", d, s, k if encode("addi", (d, s, k)):
                emit("addi", d, s, k)
            case "andi", d, s, k if k > 0 and not k & k + 1:
                emit("extui", d, s, 0, k.bit_length())
            case "addi" | "andi" | "ori" | "xori" as name, d, s, k:
                emit(name[:-1], d, s, self._scratch(k))
            case "not", d, s:
                emit("xor", d, s, self._scratch(-1))
            case name, d, a, b if name in INVERTED:
                emit("xor", SCRATCH, b, self._scratch(-1))
                emit(INVERTED[name], d, a, SCRATCH)
            case "zext.b" | "zext.h" as name, d, s:
                emit("extui", d, s, 0, 8 if name == "zext.b" else 16)
            case "sext.b" | "sext.h" as name, d, s:
                emit("sext", d, s, 7 if name == "sext.b" else 15)
            case "srli", d, s, k:
                emit(*(("srli", d, s, k) if k < WIDEST_FIELD else ("extui", d, s, k, 32 - k)))
            case "sll" | "srl" | "sra" as name, d, s, count:
                emit("ssl" if name == "sll" else "ssr", count)
                emit(name, d, s)
            case "rol" | "ror" | "rori" as name, d, s, count:
                count = self._scratch(count) if name == "rori" else count
                emit("ssl" if name == "rol" else "ssr", count)
                emit("src", d, s, s)
            case "seqz", d, s:  # only zero has 32 leading zeros
                emit("nsau", d, s)
                emit("srli", d, d, 5)
            case "snez", d, s:
                emit("minu", d, s, self._scratch(1))
            case "sltz", d, s:
                emit("extui", d, s, 31, 1)
            case "sgtz", d, s:
                self._truth(d, "bgei", s, 1)
            case "slt" | "sltu" as name, d, a, b:
                self._truth(d, "blt" + name[3:], a, b)
            case "slti" | "sltiu" as name, d, a, k:
                self._truth(d, "blt" + name[4:], a, self._scratch(k))
            case "blez" | "bgtz" as name, s, label:
                emit("blti" if name == "blez" else "bgei", s, 1, label)
            case "ctz", d, s:  # the bits below the lowest set one, counted from the top
                emit("addi", self._scratch(), s, -1)
                emit("and", d, s, SCRATCH)
                emit("xor", d, d, SCRATCH)
                emit("nsau", d, d)
                emit("movi", SCRATCH, 32)
                emit("sub", d, SCRATCH, d)
            case "cpop", d, s:
                self._count_ones(d, s)
            case _:
                raise unknown(self._item)

    def _on_floats(self, name: str, *operands: Any) -> None:
        emit = self.emit
        branch, _, comparison = name.partition(".")
        match name, *operands:
            case _, d, a, b if name in COMPARISONS:
                emit(COMPARISONS[name], FLAG, a, b)
                emit("movi", d, 0)
                emit("movt", d, self._scratch(1), FLAG)
            case _, a, b, label if comparison in COMPARISONS:
                emit(COMPARISONS[comparison], FLAG, a, b)
                emit("bt" if branch == "bnez" else "bf", FLAG, label)
            case "fcvt.w.s", d, s, "rtz":
                emit("trunc.s", d, s)
            case "fmin.s" | "fmax.s", d, a, b:  # LLVM uses these only where zero's sign cannot tell
                a, b = (b, a) if d == a else (a, b)
                emit("olt.s", FLAG, *((a, b) if name == "fmin.s" else (b, a)))
                emit("un.s", FLAG + 1, b, b)
                emit("mov.s", d, b)
                emit("movt.s", d, a, FLAG)
                emit("movt.s", d, a, FLAG + 1)
            case "fsgnj.s" | "fsgnjn.s" | "fsgnjx.s", d, a, b:
                done = self._label()
                emit("rfr", self._scratch(), b)
                emit("mov.s" if name == "fsgnjx.s" else "abs.s", d, a)
                emit("bltz" if name == "fsgnjn.s" else "bgez", SCRATCH, done)
                emit("neg.s", d, d)
                emit("label", done)
            case "fclass.s", _, _:
                self._classify(*operands)
            case _:
                raise unknown(self._item)

    def _classify(self, d: int, s: int) -> None:
        """Sets one bit: 4 to 7 for zero, subnormal, normal and infinite, 3 to 0 if negative.

        Any NaN sets bit 9, as the subset cannot tell a signalling one.
        """
        emit = self.emit
        signed, done = self._label("signed"), self._label()
        emit("rfr", self._scratch(), s)
        emit("movi", d, 9)
        emit("un.s", FLAG, s, s)
        emit("bt", FLAG, done)
        emit("slli", SCRATCH, SCRATCH, 1)
        emit("movi", d, 4)
        emit("beqz", SCRATCH, signed)
        emit("extui", SCRATCH, SCRATCH, 24, 8)
        emit("movi", d, 5)
        emit("beqz", SCRATCH, signed)
        emit("addi", SCRATCH, SCRATCH, 1)
        emit("srli", SCRATCH, SCRATCH, 8)
        emit("addi", d, SCRATCH, 6)
        emit("label", signed)
        emit("rfr", SCRATCH, s)
        emit("extui", SCRATCH, SCRATCH, 31, 1)
        emit("beqz", SCRATCH, done)
        emit("neg", d, d)
        emit("addi", d, d, 7)
        emit("label", done)
        emit("ssl", d)
        emit("movi", d, 1)
        emit("sll", d, d)

    def _count_ones(self, d: int, s: int) -> None:
        again, clear = self._label("again"), self._label()
        self.move(self._scratch(), s)
        self.emit("movi", d, 0)
        self.emit("label", again)
        self.emit("bgez", SCRATCH, clear)
        self.emit("addi", d, d, 1)
        self.emit("label", clear)
        self.emit("add", SCRATCH, SCRATCH, SCRATCH)
        self.emit("bnez", SCRATCH, again)

    def _truth(self, d: int, branch: str, *operands: int) -> None:
        """d = whether the branch would be taken."""
        done = self._label()
        if d in operands and SCRATCH in operands:
            yes = self._label("yes")
            self.code += [(branch, *operands, yes), ("movi", d, 0), ("j", done)]
            self.code += [("label", yes), ("movi", d, 1), ("label", done)]
        else:
            t = SCRATCH if d in operands else d
            self.code += [("movi", t, 1), (branch, *operands, done), ("movi", t, 0)]
            self.emit("label", done)
            self.move(d, t)

    def _constant(self, d: int, value: int) -> None:
        value = (value + 2**31) % 2**32 - 2**31
        self.emit("movi" if encode("movi", (d, value)) else "l32r", d, value)

    def _scratch(self, value: int | None = None) -> int:
        if self._scratch_taken:
            raise unknown(self._item)
        self._scratch_taken = True
        if value is not None:
            self._constant(SCRATCH, value)
        return SCRATCH

    def _label(self, role: str = "done") -> str:
        return f"{self._name} {len(self.code)} {role}"
