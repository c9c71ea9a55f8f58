"""Least mean squares: theta += g e, with g = step x, or step x / x'x when normalised."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dtrsv

from loopid.arguments import Array, positive_number, regression
from loopid.estimators.trajectory import Trajectory

_SILENT_ROW = 1e-30  # keeps a row of zeros from dividing by zero
_BLOCK = 64  # a longer block saves calls, but costs more for each row
_BATCH = 32 * _BLOCK


def lms(X: ArrayLike, y: ArrayLike, step: float, normalized: bool = True) -> Trajectory:
    """The LMS estimate after every row, starting from zero.

    X is (rows, n) and y is (rows,) or (rows, m). The normalised form is stable for any `step`
    below 2; the plain form needs a step below about 2 / x'x.

    >>> lms([1, 1, 1], [8, 8, 8], step=0.5).theta.ravel()
    array([4., 6., 7.])
    """
    regressors, outputs, _ = regression(X, y, None)
    step = positive_number("step", step, maximum=2.0 if normalized else np.inf)
    (rows, n), m = regressors.shape, outputs.shape[1]
    theta, error = np.empty((rows, n, m)), np.empty((rows, m))
    current = np.zeros((m, n))
    with np.errstate(over="ignore", invalid="ignore"):
        for start in range(0, rows, _BATCH):
            batch = slice(start, start + _BATCH)
            x = regressors[batch]
            rate = (
                step / (np.einsum("ti,ti->t", x, x)[:, None] + _SILENT_ROW) if normalized else step
            )
            gains = rate * x
            error[batch] = _errors(x, gains, outputs[batch], current.copy())
            steps = gains[:, :, None] * error[batch, None, :]
            steps[0] += current.T
            current = np.cumsum(steps, axis=0, out=theta[batch])[-1].T
            if not np.isfinite(current).all():
                row = start + np.argmin(np.isfinite(theta[batch]).all(axis=(1, 2)))
                raise ValueError(
                    f"step {step:g} is too large: the estimate overflowed in row {row}"
                )
    return Trajectory(theta, error, np.ones(rows, dtype=bool)).shaped_like(y)


def _errors(x: Array, gains: Array, y: Array, starts: Array) -> Array:
    """The a priori errors, exactly, a block at a time. `starts` has each output's theta.

    From a block's first theta, e[t] + sum over k < t of (x[t]'g[k]) e[k] = y[t] - x[t]'theta,
    which is one triangular system.
    """
    x_blocks, gain_blocks, errors = _blocks(x), _blocks(gains), _blocks(y)
    couplings = gain_blocks @ x_blocks.transpose(0, 2, 1)
    for output, theta in enumerate(starts):
        for x_block, gain, coupling, e in zip(
            x_blocks, gain_blocks, couplings, errors[..., output], strict=True
        ):
            e[:] = dtrsv(coupling.T, e - x_block.dot(theta), lower=1, diag=1)
            theta += e.dot(gain)
    return errors.reshape(-1, y.shape[1])[: len(y)]


def _blocks(values: Array) -> Array:
    """A copy as (blocks, _BLOCK, columns), ending in zeros."""
    padded = np.zeros((-(-len(values) // _BLOCK) * _BLOCK, values.shape[1]))
    padded[: len(values)] = values
    return padded.reshape(-1, _BLOCK, values.shape[1])
