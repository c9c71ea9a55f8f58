"""The words of the kernel language, as they run from source. docs/compiler.md has its rules."""

from array import array
from struct import unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableSequence, Sequence
    from typing import Any, TypeVar

    Function = TypeVar("Function")

    Vector = MutableSequence[float]
    Matrix = Sequence[Vector]
    Triangle = Sequence[Vector]  # U[i][j], for j > i
    Integers = MutableSequence[int]

    # A user's objects. Compiled code never unboxes one, so a kernel may only copy them.
    Sample = float
    Samples = Sequence[float]
    Signal = Any  # a Sample or Samples: the kernel knows which
    Buffer = MutableSequence[float]


def kernel(function: "Function") -> "Function":
    """Marks a function that Python code calls, and that `loopid flash` compiles."""
    return function


def vector(n: int) -> "Vector":
    return [0.0] * n


def integers(n: int) -> "Integers":
    return array("i", [0] * n)


def matrix(rows: int, columns: int) -> "Matrix":
    return [vector(columns) for _ in range(rows)]


def triangle(rows: int, columns: int) -> "Triangle":
    """Only the elements right of the diagonal exist."""
    upper: Any = matrix(rows, columns)
    for i, row in enumerate(upper):
        for j in range(min(i + 1, columns)):
            row[j] = None
    return upper


def reading(sample: "Any") -> float:
    """As `float(sample)`, with NaN for None."""
    return float("nan" if sample is None else sample)


def float_bits(x: float) -> int:
    """The bits of x as a float32."""
    bits: int = unpack("<i", array("f", (x,)))[0]
    return bits


def shortcut(owner: "Any", method: "Any", entry: "Any", *bound: "Any") -> None:
    """Where compiled, let `owner.update` skip its Python `method`, which costs more than a kernel.

    The method must be `entry(*records, *arguments) or owner._refuse(*arguments)`. `bound` holds
    the records, and then perhaps a default for the last argument.
    """


def plug_heap() -> bool:
    """True. On lists it makes one float, to fill the gap that the kernels' frames have left.

    Otherwise MicroPython puts the next call's frames in that gap too, and searches the heap from
    there for every call's first float, which can treble the time.
    """
    return not float(0)
