"""Whether the kernels are compiled. From source they are not; a build writes its own answer."""

NATIVE = False
NATIVE_REASON: "str | None" = "no compiled kernels were flashed"
