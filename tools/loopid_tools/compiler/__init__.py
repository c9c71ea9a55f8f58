"""A compiler from the kernels' Python subset to native MicroPython modules.

`native_module.compile_family` makes the machine code, and `lowering.lowered` the Python around it.
docs/compiler.md has the steps. Nothing is imported here, so that a cached build never loads LLVM.
"""
