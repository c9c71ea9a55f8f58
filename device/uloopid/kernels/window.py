"""Least squares on exactly the last N rows, with no downdating and the same work on every tick.

Time runs in blocks of H = N // 2 rows. The window is the block under way and the one before,
held in the factor `old`, and a tail of earlier rows. Each tail that the next block will need is
built during this one, by adding past rows to `back` from the newest to the oldest. A row never has
to be taken out of a factor, so an outlier leaves no trace once it has left the window.

At REST_AT are two factors that take turns as `old` and `new`, then `back`, H tails, and a ring of
the last N rows, each behind its weight. The merged factor is at FACTOR_AT.
"""

from uloopid.kernels.block import clear, copy
from uloopid.kernels.factor import add_row
from uloopid.kernels.layout import BUSY, CURSOR, FACTOR_AT, REST_AT, ROW, WEIGHT, WIDTH, N
from uloopid.kernels.rows import finish, load_row, note_errors, read
from uloopid.kernels.solve import solve
from uloopid.kernels.window_layout import RING_AT, RING_CURSOR, WINDOW

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernels.types import Floats, Ints, Sample, Samples, Signal



def update(f: "Floats", k: "Ints", x: "Samples", y: "Signal", weight: "Sample") -> bool:
    return load_row(f, k, x, y, weight) and finish(k, absorb(f, k))


def absorb(f: "Floats", k: "Ints") -> bool:
    k[BUSY] = 1
    note_errors(f, k, 0)
    window = k[WINDOW]
    half = window >> 1
    width = k[WIDTH]
    merged = k[FACTOR_AT]
    size = k[REST_AT] - merged
    back = merged + 3 * size

    tick = k[CURSOR] if k[CURSOR] < 2 * half else 0
    k[CURSOR] = tick + 1
    # Tails are used in the reverse of the order they were built in, so the slots change direction.
    if tick < half:
        position = tick
        slot = position
        old = merged + size
        new = old + size
    else:
        position = tick - half
        slot = half - 1 - position
        new = merged + size
        old = new + size
    tail = back + (slot + 1) * size
    if position == 0:
        clear(f, new, size)
        clear(f, back, size)

    newest = k[RING_CURSOR] if k[RING_CURSOR] < window else 0
    k[RING_CURSOR] = newest + 1
    stored = k[RING_AT] + newest * (width + 1)
    f[stored] = f[WEIGHT]
    copy(f, ROW, f, stored + 1, width)
    add_row(f, k, old, 0, f[stored])
    add_stored_row(f, k, new, stored)

    copy(f, old, f, merged, size)
    merge(f, k, tail, merged)
    solve(f, k)

    # Until the ring has filled, its rows have no weight and add nothing.
    age = 2 * position + (window & 1)
    if age > 0:
        past = newest - age if newest >= age else newest - age + window
        add_stored_row(f, k, back, k[RING_AT] + past * (width + 1))
    copy(f, back, f, tail, size)
    return True


def add_stored_row(f: "Floats", k: "Ints", factor: int, stored: int) -> None:
    copy(f, stored + 1, f, ROW, k[WIDTH])
    add_row(f, k, factor, 0, f[stored])


def merge(f: "Floats", k: "Ints", source: int, target: int) -> None:
    """Add one factor to another: its row i is (1, U_i*), with the weight d_i."""
    for i in range(k[N]):
        length = k[WIDTH] - i
        copy(f, source, f, ROW + i, length)
        f[ROW + i] = 1.0
        add_row(f, k, target, i, f[source])
        source += length
        target += length
