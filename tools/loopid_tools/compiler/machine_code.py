"""From an LLVM module to machine code."""

import re
from functools import cache

from llvmlite import binding, ir

from loopid_tools.compiler import xtensa
from loopid_tools.compiler.linker import MachineCode, link
from loopid_tools.compiler.primitives import use_instructions
from loopid_tools.compiler.targets import Target

# The code lives in the board's heap, so size counts; and it must bring everything it uses, so
# LLVM may call no memset and build no table.
ATTRIBUTES = 'nounwind minsize optsize "no-builtins" "no-jump-tables"="true" "frame-pointer"="none"'

# LLVM would set up pointers and counts for loops that mostly run a handful of times. Without that
# the kernels are smaller and no slower, and a Cortex-M0 is asked for no long product or division.
OPTIONS: tuple[str, ...] = ("--disable-lsr", "--disable-lftr", "--replexitval=never")
# Only what is no larger than its call is copied into its callers.
OPTIONS += ("--inline-threshold=0",)
NO_FLOAT_TABLE = "--riscv-lower-fpimm-cost=8"  # LLVM 20 would keep RISC-V's constants as data


def machine_code(module: ir.Module, target: Target) -> MachineCode:
    _start_llvm()
    use_instructions(module, target)
    machine = binding.Target.from_triple(target.triple).create_target_machine(
        target.cpu,
        target.features,
        reloc="pic",
        codemodel="small",
        abiname="ilp32" if target.is_xtensa else "",  # floats pass as their bits
    )
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    # llvmlite's builder knows none of LLVM's quoted attributes.
    attributes = ATTRIBUTES + ' "nooutline"' * target.is_xtensa
    text = re.sub(r"^define .*", rf"\g<0> {attributes}", str(module), flags=re.MULTILINE)
    parsed = binding.parse_assembly(text)
    parsed.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_interleaving = False
    tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(parsed, passes)
    if target.is_xtensa:
        binding.set_option("loopid", NO_FLOAT_TABLE)
        return xtensa.machine_code(
            str(parsed), lambda llvm: machine.emit_assembly(binding.parse_assembly(llvm))
        )
    return link(machine.emit_object(parsed))


@cache
def _start_llvm() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for option in OPTIONS:
        binding.set_option("loopid", option)
