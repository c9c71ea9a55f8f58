"""Starting points for a search, from linear fits at every time scale and delay."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from loopid.identify.predictor import Start, filtered, lagged, openings, regress
from loopid.identify.record import Record
from loopid.logs.log import Floats

# A linear fit finds a plant whose bandwidth is within about this factor of its filter's.
CORNER_RATIO = 3.0
# After a longer delay, too little of the record would show a response.
LONGEST_DELAY = 0.4


class Seed(NamedTuple):
    """Times are in samples."""

    monic: tuple[float, ...]
    """The denominator in s, without its leading 1."""
    dead_time: float
    zero: bool
    start: Start
    corner: float
    cost: float


def corners(rows: int, ratio: float = CORNER_RATIO) -> Floats:
    """From a predictor that corrects itself in a sample, to one that takes most of the record."""
    return ratio ** -np.arange(math.log(max(rows / 2, 2), ratio))


def seeds(record: Record, longest: float) -> Iterator[Seed]:
    """State-variable filters: with C fixed, the predictor's errors are linear in A and B.

    So they cover lags, resonances, integrators and unstable plants alike. No dead time is
    above `longest`.
    """
    k = record.sharpest
    u, y = (signal[record.stretches[k], 0] for signal in (record.u, record.y))
    before = record.before[k, 0]
    for corner in corners(len(y)):
        for order in 1, 2:
            # Differences of the output stand for its derivatives, the highest first.
            slopes = [lagged(y - y[0], np.poly([1] * (order - k)), k) for k in range(order + 1)]
            drive = lagged(u - before, np.full(order, 1 / order), 1)
            c = np.poly([math.exp(-corner)] * order)
            table = filtered(np.vstack([drive, *slopes, openings(order, len(y))]), c, corner)
            for start, known in (Start.AT_REST, table[2 : 2 + order]), (Start.MOVING, table[2:]):
                dead_time = _best_shift(table[0], known, table[1], longest)
                plain = [lagged(table[0], np.ones(1), dead_time)]
                with_zero = [*plain, np.diff(plain[0], prepend=0.0)]
                for drives in (plain, with_zero)[:order]:
                    columns = np.vstack([known, *drives])
                    weights = regress(columns, table[1])
                    cost = np.sum((table[1] - weights @ columns) ** 2)
                    yield Seed(
                        _continuous(-weights[:order]),
                        dead_time,
                        len(drives) > 1,
                        start,
                        corner,
                        float(cost),
                    )


def _best_shift(drive: Floats, known: Floats, target: Floats, longest: float) -> int:
    """The delay at which `drive` explains most of what `known` leaves of the target."""
    rows = len(drive)
    basis = np.linalg.qr(known.T)[0].T
    left = target - basis @ target @ basis
    size, shifts = next_fast_len(2 * rows, real=True), int(min(longest, LONGEST_DELAY * rows)) + 1
    products = irfft(rfft(np.vstack([left, basis]), size) * rfft(drive, size).conj(), size)
    energy = np.cumsum(drive**2)[::-1][:shifts]
    new = energy - np.sum(products[1:, :shifts] ** 2, axis=0)
    # What is all but in the span of `known` is rounding, and explains nothing.
    return int(np.argmax(products[0, :shifts] ** 2 / np.maximum(new, 1e-9 * energy[0] + 1e-300)))


def _continuous(differences: Floats) -> tuple[float, ...]:
    """From a polynomial in z - 1 to the one in s with the same poles."""
    z = 1 + np.roots([1.0, *differences]).astype(complex)
    # A pole at or left of the origin is quicker than the sampling can show.
    z = np.where((z.imag == 0) & (z.real < 0.1), 0.1, z)
    return tuple(np.poly(np.log(z)).real[1:].tolist())
