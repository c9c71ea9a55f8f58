"""A compiler from the kernels' Python subset to native MicroPython modules.

source -> program (statements, expressions, entries) -> machine_code -> linker -> mpy.
`native_module.compile_family` is the way in. Nothing is imported here, so that a cached build
never loads LLVM.
"""
