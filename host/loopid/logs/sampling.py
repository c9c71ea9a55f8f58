"""Rows at any times to stretches of even samples: gaps split them, and jitter is resampled away.

u is held from row to row, and y is what was measured at each. Both are (rows, signals).
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from loopid.errors import UndeterminedError
from loopid.logs.log import Floats, Integers, counted

# A step is a pause when it exceeds this many usual steps, and is unusual even for this log.
PAUSE_STEPS = 3.5
# A pause is bridged if, in so long a time, the signals move by less than these shares of their
# ranges (rms): an on-off input then switches in 1 such pause in 20, and y is nearly a line.
U_MOVES, Y_MOVES = 0.22, 0.05
# Steps within this share of the mean are even: resampling them would only blur the signals.
EVEN = 0.1
SHORTEST_STRETCH = 4
# Resampling makes at most this many samples of a row.
MOST_GROWTH = 20
# A coarse clock, or a serial monitor that takes lines in bursts, stamps many rows alike.
SHARED_STAMPS = 0.05
# A pause shorter than this, in seconds, may be the host's and not the board's.
HOST_PAUSE = 0.25


@dataclass(frozen=True)
class Sampled:
    stretches: list[tuple[Floats, Floats]]
    """u and y."""
    dt: float
    notes: list[str]
    """One for each thing that was done to the rows."""


def evenly_sampled(
    time: Floats, u: Floats, y: Floats, unit: str = "s", host_stamped: bool = False
) -> Sampled:
    """`host_stamped` times tell when a row arrived, so only their long-run rate means anything."""
    notes = []
    if lacking := len(time) - len(_complete(time, u, y)):
        notes.append(f"left out {counted(lacking, 'row')} with a missing value")
    # A row that lacks only y still tells when the input changed.
    row = _complete(time, u)
    time, u, y = time[row], u[row], y[row]
    if not np.diff(time).any():
        raise UndeterminedError("every row has the same time")
    if np.mean(np.diff(time) < 0) > np.mean(np.diff(time) > 0):
        time, u, y, row = time[::-1] - time.min(), u[::-1], y[::-1], -row[::-1]
        notes.append("the newest row came first; the rows were reversed")
    repeated = np.diff(time) == 0
    if host_stamped or repeated.sum() > max(1, SHARED_STAMPS * len(time)):
        time = _spread(time, row, HOST_PAUSE if host_stamped else 0.0)
        notes.append("the time stamps are too coarse to place each row; rows were spaced evenly")
    elif repeated.any():
        time, u, y = _without_repeats(time, u, y)
        notes.append(f"time repeats in {counted(repeated.sum(), 'place')}; the later row holds")

    row = _complete(time, u, y)
    parts = _stretches(time[row], _longest_bridge(time[row], u[row], y[row]), y[row])
    kept = [row[part] for part in parts if part.stop - part.start >= SHORTEST_STRETCH]
    kept = [rows for rows in kept if time[rows[-1]] > time[rows[0]]]
    if not kept:
        raise UndeterminedError(f"no {SHORTEST_STRETCH} rows follow each other without a gap")
    if len(parts) > 1:
        lost = len(row) - sum(map(len, kept))
        notes.append(
            f"time jumps in {counted(len(parts) - 1, 'place')}, first at "
            f"{time[row[parts[0].stop - 1]]:g} {unit}; nothing is fitted across a gap"
            + (f", and {counted(lost, 'row')} between gaps went unused" if lost else "")
        )
    steps = np.concatenate([np.diff(time[rows]) for rows in kept])
    dt = _step(steps)
    if np.all(np.abs(steps - dt) <= EVEN * dt) and not lacking:
        return Sampled([(u[rows], y[rows]) for rows in kept], dt, notes)
    if np.ptp(steps) > EVEN * dt:
        notes.append(
            f"time steps are uneven ({steps.min():.3g} to {steps.max():.3g} {unit}); "
            f"resampled every {dt:.4g} {unit}"
        )
    spans = [slice(rows[0], rows[-1] + 1) for rows in kept]
    return Sampled([_resample(time[at], u[at], y[at], dt) for at in spans], dt, notes)


def from_changes(time: Floats, u: Floats, y: Floats) -> Sampled:
    """For a log whose values all hold until the next row, and are NaN while they are unknown."""
    row = _complete(time, u, y)
    changes = time[row[1:]][np.diff(y[row], axis=0).any(axis=1)]
    if len(changes) < SHORTEST_STRETCH:
        raise UndeterminedError(f"the output changes only {counted(len(changes), 'time')}")
    # The output is reported this often while it moves briskly.
    brisk = np.quantile(np.diff(changes), 0.25, method="lower")
    dt = float(f"{max(brisk, np.ptp(time[row]) / (MOST_GROWTH * len(row))):.3g}")
    grid = np.arange(time[row[0]], time[row[-1]] + dt / 2, dt)
    known = np.isin(np.searchsorted(time, grid, "right") - 1, row)
    latest = row[np.searchsorted(time[row], grid, "right") - 1]
    mean_u = _means(time[row], u[row], np.append(grid, grid[-1] + dt))
    sampled = evenly_sampled(grid[known], mean_u[known], y[latest[known]])
    note = f"it lists only changes; each value was held, and sampled every {dt:.4g} s"
    return Sampled(sampled.stretches, sampled.dt, [note, *sampled.notes])


def _complete(*signals: Floats) -> Integers:
    rows = np.flatnonzero(np.isfinite(np.column_stack(signals)).all(axis=1))
    if len(rows) < SHORTEST_STRETCH:
        raise UndeterminedError(f"too few rows: {len(rows)} have all the chosen columns")
    return rows


def _without_repeats(time: Floats, u: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Two rows at one time are how loggers write a step. At the start, keep both its sides."""
    keep = np.append(np.diff(time) != 0, True)
    if not keep[0] and np.any(u[0] != u[keep.argmax()]):
        time, keep[0] = np.append(time[0] - _usual(np.diff(time))[0], time[1:]), True
    return time[keep], u[keep], y[keep]


def _usual(steps: Floats) -> tuple[float, float]:
    """The usual step, and the longest that is no pause."""
    forward = steps[steps > 0] if (steps > 0).any() else np.zeros(1)
    usual, long = np.quantile(forward, [0.5, 0.9], method="lower")
    return usual, max(PAUSE_STEPS * usual, 2 * long)


def _longest_bridge(time: Floats, u: Floats, y: Floats) -> float:
    """The longest pause that hides little, going by how fast the signals move elsewhere."""
    usual, pause = _usual(steps := np.diff(time))
    if steps.max() <= pause:
        return 0.0

    def calm(signal: Floats, share: float, rows: int) -> bool:
        moves = (signal[rows:] - signal[:-rows]) / np.maximum(np.ptp(signal, axis=0), 1e-300)
        return bool(np.all(np.mean(moves**2, axis=0) <= share**2))

    bridged, rows = 0, int(PAUSE_STEPS) + 1
    while rows < len(time) / 4 and calm(u, U_MOVES, rows) and calm(y, Y_MOVES, rows):
        bridged, rows = rows, rows + rows // 4
    return (bridged + 0.5) * usual


def _stretches(time: Floats, bridged: float, y: Floats | None = None) -> list[slice]:
    """Split where time runs back, and at each pause that is too long or across which y leaps."""
    steps = np.diff(time)
    hidden = steps > bridged
    if y is not None:
        hidden |= np.any(np.abs(np.diff(y, axis=0)) > U_MOVES * np.ptp(y, axis=0), axis=1)
    pauses = np.flatnonzero((steps > _usual(steps)[1]) & hidden)
    # Long steps in a run are a logger that has slowed down, as testers do during a rest.
    around = np.pad(steps, 2)[pauses[:, None] + np.arange(5)]
    gaps = steps < 0
    gaps[pauses] = steps[pauses] > PAUSE_STEPS * np.median(around, axis=1)
    edges = [0, *(np.flatnonzero(gaps) + 1).tolist(), len(time)]
    return [slice(*pair) for pair in pairwise(edges)]


def _spread(time: Floats, row: Integers, host_pause: float) -> Floats:
    """Times at the one steady rate that best explains the stamps, where one rate does."""
    parts = _stretches(time, host_pause)
    centred = [(row[part] - row[part].mean(), time[part]) for part in parts]
    rate = sum(k @ (t - t[0]) for k, t in centred) / max(sum(k @ k for k, _ in centred), 1e-300)
    spread = []
    for k, t in centred:
        even = t.mean() + rate * k
        lateness = max(np.diff(t, prepend=t[0]).max(), host_pause)
        if np.abs(even - t).max() > 2 * lateness:
            # The rate changes, so follow the stamps; but not so closely as to follow bursts.
            knots = np.unique(t // (4 * host_pause) if host_pause else t, return_index=True)[1]
            knots = np.append(knots, len(t) - 1)
            even += np.interp(k, k[knots], (t - even)[knots])
        spread.append(even)
    return np.concatenate(spread)


def _step(steps: Floats) -> float:
    usual = np.median(steps[steps > 0])
    # Rounded stamps make steps of 16 and 17 out of an even 16.67, so take the mean of those near.
    near = steps[np.abs(steps - usual) < usual / 2]
    dt = near.mean() if 2 * len(near) > len(steps) else steps.mean()
    return float(f"{max(dt, steps.mean() / MOST_GROWTH):.9g}")


def _resample(time: Floats, u: Floats, y: Floats, dt: float) -> tuple[Floats, Floats]:
    """u is averaged over each new step, and y is interpolated."""
    ticks = (time - time[0]) / dt
    grid = np.arange(int(ticks[-1] + EVEN) + 2.0)
    known = np.isfinite(y).all(axis=1)
    y = np.column_stack([np.interp(grid[:-1], ticks[known], signal) for signal in y[known].T])
    return _means(ticks, u, grid), y


def _means(time: Floats, u: Floats, edges: Floats) -> Floats:
    """The mean of a held signal between each edge and the next; exact where it does not change."""
    ends = np.append(time, max(time[-1], edges[-1]))
    areas = np.cumsum((u - u[0]) * np.diff(ends)[:, None], axis=0)
    sums = np.column_stack([np.interp(edges, ends, np.append(0, area)) for area in areas.T])
    means = u[0] + np.diff(sums, axis=0) / np.diff(edges)[:, None]
    # Rounding must not make an input that stands at 0 look as if it moved.
    middle = u[np.searchsorted(time, (edges[:-1] + edges[1:]) / 2, "right") - 1]
    return np.where(np.abs(means - middle) < 1e-6 * np.ptp(u, axis=0), middle, means)
