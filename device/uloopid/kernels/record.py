"""The experiment's record: a fixed number of block means, however slow the plant."""

from uloopid.kernels.block import copy
from uloopid.kernels.tuner_layout import (
    BLOCK,
    BLOCKS,
    CAPACITY,
    DROPPED,
    END,
    RECORD,
    SNAPSHOT,
    TICKS,
    U_SUM,
    USABLE,
    Y_SUM,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints

# A full record loses this many of its oldest blocks at once, to shift less often.
DROP = 12


def append(f: "Floats", k: "Ints", u: float, y: float, weight: float) -> None:
    if k[BLOCKS] == CAPACITY:
        copy(f, RECORD + 3 * DROP, f, RECORD, 3 * (CAPACITY - DROP))
        k[BLOCKS] -= DROP
        k[DROPPED] += DROP
    at = RECORD + 3 * k[BLOCKS]
    f[at] = u
    f[at + 1] = y
    f[at + 2] = weight
    k[BLOCKS] += 1


def coarsen(f: "Floats", k: "Ints") -> None:
    """Merge the blocks in pairs. An odd one out rejoins the block under way."""
    pairs = k[BLOCKS] >> 1
    if (k[BLOCKS] & 1) != 0:
        at = RECORD + 6 * pairs
        ticks = float(k[BLOCK])
        usable = int(f[at + 2] * ticks + 0.5)
        f[U_SUM] += f[at] * ticks
        f[Y_SUM] += f[at + 1] * float(usable)
        k[TICKS] += k[BLOCK]
        k[USABLE] += usable
    for pair in range(pairs):
        at = RECORD + 6 * pair
        to = RECORD + 3 * pair
        weight = f[at + 2] + f[at + 5]
        f[to] = 0.5 * (f[at] + f[at + 3])
        f[to + 1] = (f[at + 1] * f[at + 2] + f[at + 4] * f[at + 5]) / max(weight, 1e-9)
        f[to + 2] = 0.5 * weight
    k[BLOCKS] = pairs
    k[DROPPED] >>= 1
    k[BLOCK] *= 2


def snapshot(f: "Floats", k: "Ints", g: "Floats", j: "Ints") -> None:
    """Copy the record, so that it can be fitted while the experiment goes on."""
    copy(f, RECORD, g, SNAPSHOT, 3 * k[BLOCKS])
    j[END] = k[BLOCKS]
