"""Rows at any times to an even record: gaps split it, and jitter is resampled away."""

from itertools import pairwise

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify.record import Record, join
from loopid.logs.log import Floats, Integers

# A step is a gap when it exceeds this many usual steps, and is unusual even for this log.
GAP_STEPS = 3.5
# Steps within this share of the mean are even: resampling them would only blur the signals.
EVEN = 0.1
SHORTEST_STRETCH = 4
# A coarse clock, or a serial monitor that takes lines in bursts, stamps many rows alike.
SHARED_STAMPS = 0.05
# A pause shorter than this, in seconds, may be the host's and not the board's.
HOST_PAUSE = 0.25


def evenly_sampled(
    time: Floats, u: Floats, y: Floats, unit: str = "s", host_stamped: bool = False
) -> tuple[Record, list[str]]:
    """The record, and a note for each thing done to it. u and y are (rows, signals).

    `host_stamped` times tell when a row arrived, so only their long-run rate means anything.
    """
    notes = []
    known = np.isfinite(time) & np.isfinite(u).all(axis=1) & np.isfinite(y).all(axis=1)
    if known.sum() < SHORTEST_STRETCH:
        raise UndeterminedError(f"too few rows: {known.sum()} have all the chosen columns")
    if not known.all():
        notes.append(f"left out {_count((~known).sum(), 'row')} with a missing value")
    if np.mean(np.diff(time[known]) < 0) > 0.5:
        time, u, y, known = time[::-1] - np.nanmin(time), u[::-1], y[::-1], known[::-1]
        notes.append("the newest row came first; the rows were reversed")
    row, time, u, y = np.flatnonzero(known), time[known], u[known], y[known]
    if not np.diff(time).any():
        raise UndeterminedError("every row has the same time")
    if host_stamped or np.mean(np.diff(time) == 0) > SHARED_STAMPS:
        time = _spread(time, row, HOST_PAUSE if host_stamped else 0.0)
        notes.append("the time stamps are too coarse to place each row; rows were spaced evenly")

    parts = _stretches(time, 0.0)
    kept = [part for part in parts if part.stop - part.start >= SHORTEST_STRETCH]
    kept = [part for part in kept if time[part.stop - 1] > time[part.start]]
    if not kept:
        raise UndeterminedError(f"no {SHORTEST_STRETCH} rows follow each other without a gap")
    if len(parts) > 1:
        lost = len(time) - sum(part.stop - part.start for part in kept)
        notes.append(
            f"time jumps in {_count(len(parts) - 1, 'place')}, first at "
            f"{time[parts[0].stop - 1]:g} {unit}; nothing is fitted across a gap"
            + (f", and {_count(lost, 'row')} between gaps went unused" if lost else "")
        )
    steps = np.concatenate([np.diff(time[part]) for part in kept])
    usual = np.median(steps[steps > 0])
    # Rounded stamps make steps of 16 and 17 out of an even 16.67, so take the mean of those near.
    near = steps[np.abs(steps - usual) < usual / 2]
    dt = float(f"{near.mean() if 2 * len(near) > len(steps) else steps.mean():.9g}")
    if np.all(np.abs(steps - dt) <= EVEN * dt):
        return join([(u[part], y[part]) for part in kept], dt), notes
    notes.append(
        f"time steps are uneven ({steps.min():.3g} to {steps.max():.3g} {unit}); "
        f"resampled every {dt:.4g} {unit}"
    )
    return join([_resample(time[part], u[part], y[part], dt) for part in kept], dt), notes


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _stretches(time: Floats, shortest_gap: float) -> list[slice]:
    steps = np.diff(time)
    forward = steps[steps > 0] if (steps > 0).any() else np.zeros(1)
    usual, long = np.quantile(forward, [0.5, 0.9], method="lower")
    gaps = (steps < 0) | (steps > max(GAP_STEPS * usual, 2 * long, shortest_gap))
    edges = [0, *(np.flatnonzero(gaps) + 1).tolist(), len(time)]
    return [slice(*pair) for pair in pairwise(edges)]


def _spread(time: Floats, row: Integers, shortest_gap: float) -> Floats:
    """Times at the one steady rate that best explains the stamps."""
    parts = _stretches(time, shortest_gap)
    centred = [(row[part] - row[part].mean(), time[part]) for part in parts]
    rate = sum(k @ (t - t[0]) for k, t in centred) / max(sum(k @ k for k, _ in centred), 1e-300)
    return np.concatenate([t.mean() + rate * k for k, t in centred])


def _resample(time: Floats, u: Floats, y: Floats, dt: float) -> tuple[Floats, Floats]:
    """y is interpolated. u is held from row to row, and averaged over each new step."""
    ticks = (time - time[0]) / dt
    grid = np.arange(int(ticks[-1] + EVEN) + 2)
    ends = np.append(ticks, ticks[-1] + 2)
    held = np.vstack([np.zeros(u.shape[1]), np.cumsum((u - u[0]) * np.diff(ends)[:, None], axis=0)])
    return (
        u[0] + np.column_stack([np.diff(np.interp(grid, ends, area)) for area in held.T]),
        np.column_stack([np.interp(grid[:-1], ticks, signal) for signal in y.T]),
    )
