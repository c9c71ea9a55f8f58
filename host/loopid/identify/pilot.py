"""A first look at a plant: its time scale and its dead time, however long either is.

It tries a lag, and a lag with an integrator, at every time constant and every delay. One
cross-correlation scores all the delays, and noise on y does not bias the result.
"""

from dataclasses import dataclass

import numpy as np

from loopid.identify.decimation import busiest, decimate
from loopid.identify.numerics import through
from loopid.identify.record import Record, standardised
from loopid.logs.log import Floats

ROWS = 3000
TIME_CONSTANT_RATIO = 1.7
# A time constant of fewer samples than this calls for a closer look.
RESOLVED = 4
ZOOM = 6
LEAN = 0.02


@dataclass(frozen=True)
class Pilot:
    """In rows."""

    time_constant: float
    delays: tuple[int, ...]


def pilot(record: Record) -> Pilot:
    """The quickest of the outputs' time constants, and each input's shortest delay."""
    record = record.only([max(record.stretches, key=lambda rows: _promise(record, rows))])
    step = -(-len(record) // ROWS)
    while True:
        view = decimate(busiest(record, ROWS * step), step)
        scans = np.array(
            [
                [_scan(u - u[0], y, at_rest=view.assumed > 0) for y in standardised(view.y).T]
                for u in standardised(view.u).T
            ]
        )
        left, time_constants, delays = np.moveaxis(scans, 2, 0)
        time_constant = time_constants[left.argmin(axis=0), np.arange(left.shape[1])].min()
        if step == 1 or time_constant >= RESOLVED:
            strongest = delays[np.arange(len(left)), left.argmin(axis=1)]
            return Pilot(time_constant * step, tuple(int(d * step) for d in strongest))
        step = -(-step // ZOOM)


def _promise(record: Record, rows: slice) -> float:
    return (rows.stop - rows.start) * float(np.ptp(record.u[rows], axis=0).all() + 1e-3)


def _scan(u: Floats, y: Floats, at_rest: bool) -> tuple[float, float, int]:
    """The least squared error, with the time constant and the delay that give it."""
    rows = len(y)
    t = np.arange(rows)
    moved = int(np.argmax(u != 0))
    delays = np.arange(max((rows - moved) // 2, 1))
    size = 1 << (rows + len(delays)).bit_length()
    best = (np.inf, 1.0, 1)
    for time_constant in 0.3 * TIME_CONSTANT_RATIO ** np.arange(np.log(4 * rows) / 0.53):
        pole = np.exp(-1 / time_constant)
        lagged = through(np.array([-pole]), u)
        decay = np.exp(np.maximum(-t / time_constant, -100))
        for response, start in ((lagged, [decay]), (np.cumsum(lagged), [decay, t])):
            # What the plant would do with no input is projected out of both sides.
            basis = np.linalg.qr(np.column_stack([np.ones(rows), *([] if at_rest else start)]))[0]
            rest = y - basis @ (basis.T @ y)
            spectra = np.fft.rfft(np.vstack([rest, basis.T]), size)
            shifted = np.fft.irfft(spectra * np.fft.rfft(response, size).conj())[:, delays]
            energy = np.cumsum(response**2)[::-1][delays]
            own = np.maximum(energy - (shifted[1:] ** 2).sum(axis=0), 1e-9 * energy + 1e-30)
            # A periodic input fits as well a period later, so lean towards the shorter delay.
            left = (rest @ rest - shifted[0] ** 2 / own + 1e-6 * rows) * (
                1 + delays / rows + LEAN * np.log1p(delays)
            )
            best = min(best, (left.min(), time_constant, int(left.argmin())))
    return best
