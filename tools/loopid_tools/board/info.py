"""What a board says about itself."""

from dataclasses import dataclass

# Spelled as for mpy-cross, in the order of their numbers in `sys.implementation._mpy`.
_ARCHITECTURES = (
    None,
    "x86",
    "x64",
    "armv6",
    "armv6m",
    "armv7m",
    "armv7em",
    "armv7emsp",
    "armv7emdp",
    "xtensa",
    "xtensawin",
    "rv32imc",
    "rv64imc",
)
_FRACTION_BITS = {52: "double", 23: "single"}


@dataclass(frozen=True)
class BoardInfo:
    """`arch` is None where the firmware loads no native code, and `mpy_version` (0, 0) where it
    loads no .mpy file at all. `fraction_bits` is 23 in float32, and 21 where floats are unboxed.
    """

    name: str
    version: tuple[int, int, int]
    arch: str | None
    mpy_version: tuple[int, int]
    fraction_bits: int

    @classmethod
    def decode(
        cls, name: str, version: tuple[int, int, int], mpy: int, fraction_bits: int
    ) -> "BoardInfo":
        """From the answer of on_board/describe.py."""
        number = mpy >> 10 & 0xF  # RV32 keeps flags above these four bits
        arch = _ARCHITECTURES[number] if number < len(_ARCHITECTURES) else None
        return cls(name, version, arch, (mpy & 0xFF, mpy >> 8 & 3), fraction_bits)

    @property
    def precision(self) -> str:
        """Either "double" or "single", which includes floats that are a little shorter."""
        return "double" if self.fraction_bits > 32 else "single"

    @property
    def release(self) -> str:
        return ".".join(map(str, self.version))

    def __str__(self) -> str:
        precision = f"{self.precision} precision"
        if self.fraction_bits not in _FRACTION_BITS:
            precision += f" cut to {self.fraction_bits} fraction bits"
        return (
            f"{self.name}: MicroPython {self.release}, {self.arch or 'no native code'}, {precision}"
        )
