"""The known-answer check that a board runs at import: each path of the glue, each operation."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Buffer, Floats, Ints, Sample, Samples

__all__ = ["probe"]


def probe(
    f: "Floats", k: "Ints", pair: "Samples", single: "Samples", third: "Sample", out: "Buffer"
) -> int:
    f[0] = float(pair[0])
    f[1] = float(single[0])
    f[2] = float(third)
    # 1 / 3 * 3 - 1 is zero only when each operation rounds to nearest, by itself.
    f[0] = f[0] / f[2] * f[2] - f[0] + abs(f[1]) if f[1] < f[0] else 0.0
    out[0] = f[0]
    return k[0] + len(pair)
