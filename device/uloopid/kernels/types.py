"""The types of the kernel subset. Only type checkers and the kernel compiler read this file."""

from collections.abc import MutableSequence, Sequence
from typing import Any

# State: a list, or an array('f') and an array('i') where compiled.
Floats = MutableSequence[float]
Ints = MutableSequence[int]

# A user's objects. Compiled code never unboxes one, so a kernel may only copy them:
# `f[i] = float(sample)`, `f[i] = float(samples[j])`, `buffer[j] = f[i]`, and `len`.
Sample = float
Samples = Sequence[float]
Signal = Any  # a Sample or Samples: the kernel knows which
Buffer = MutableSequence[float]
