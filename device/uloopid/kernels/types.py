"""The types of the kernel subset. Only type checkers and the kernel compiler read this file."""

from collections.abc import MutableSequence, Sequence

# State: a list, or an array('f') and an array('i') where compiled.
Floats = MutableSequence[float]
Ints = MutableSequence[int]

# A user's objects. Compiled code never unboxes one, so a kernel may only copy them:
# `f[i] = sample`, `f[i] = samples[j]`, `buffer[j] = f[i]`, and `len` of the last two.
Sample = float
Samples = Sequence[float]
Buffer = MutableSequence[float]
