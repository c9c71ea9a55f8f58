"""Run a linear difference equation at compiled speed, as a banded triangular solve.

scipy.signal would take several times longer to import, and has no form for coupled outputs.
"""

import numpy as np
from numpy.typing import NDArray

from loopid.arguments import Array

_BAND_VALUES = 1 << 16


def run_recurrence(
    coefficients: Array,
    drive: Array,
    initial: Array | None = None,
    skipped: NDArray[np.bool_] | None = None,
) -> Array:
    """x with x[t] + A1 x[t-1] + ... + Ap x[t-p] = drive[t].

    `coefficients` is (p, m, m). `drive` is (..., rows, m), any leading axes being separate runs.
    `initial` has the p rows before the first, zeros by default. x is 0 in the `skipped` rows.
    """
    from scipy.linalg.lapack import dtbtrs  # slow to import, and `arx` alone never needs it

    (order, m, _), rows = coefficients.shape, drive.shape[-2]
    x = np.zeros((*drive.shape[:-2], order + rows, m))
    x[..., order:, :] = drive
    if initial is not None:
        x[..., :order, :] = initial
    if skipped is not None:
        x[..., order:, :][..., skipped, :] = 0.0
    if order == 0:
        return x

    # Unknown (t, j) enters equation (t + lag, i), which lies lag m + i - j below the diagonal.
    depth = (order + 1) * m
    pattern = np.zeros((m, depth))
    for j in range(m):
        pattern[j, m - j : depth - j] = coefficients[:, :, j].ravel()
    batch = min(max(_BAND_VALUES // pattern.size, order), rows)
    band = np.tile(pattern, (order + batch, 1, 1))
    _release(band, np.arange(order))  # each batch opens with the known rows before it

    for start in range(0, rows, batch):
        part = x[..., start : start + order + batch, :]
        equations = band[: part.shape[-2]]
        if skipped is not None and skipped[start : start + batch].any():
            equations = equations.copy()
            _release(equations, order + np.flatnonzero(skipped[start : start + batch]))
        runs = part.reshape(-1, part.shape[-2] * m)
        solved, _ = dtbtrs(equations.reshape(-1, depth).T, runs.T, uplo="L", diag="U")
        part[...] = solved.T.reshape(part.shape)
    return x[..., order:, :]


def _release(band: Array, times: NDArray[np.intp]) -> None:
    """Cut the equations at `times` loose from the past, so that x is the drive there."""
    _, m, depth = band.shape
    for lag in range(1, depth // m):
        sources = times[times >= lag] - lag
        for j in range(m):
            band[sources, j, lag * m - j : (lag + 1) * m - j] = 0.0


def roots(coefficients: Array) -> NDArray[np.complex128]:
    """The roots of det(z^p I + A1 z^(p-1) + ... + Ap), the largest first."""
    order, m, _ = coefficients.shape
    companion = np.eye(order * m, k=-m)
    if order:
        companion[:m] = -np.concatenate(list(coefficients), axis=1)
    values = np.linalg.eigvals(companion).astype(complex)
    return values[np.argsort(-np.abs(values), kind="stable")]
