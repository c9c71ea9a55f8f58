"""Find out whether a plant drifted during its record, as a motor does while it warms up."""

import numpy as np

from loopid.arguments import Array
from loopid.estimators.triangle import binary_scale, qr_triangle, triangle

_BLOCKS = 20
_FIRST_TESTED = 6  # earlier blocks have too little before them to tell memories apart
_MEMORIES = (10, 5, 2.5)  # in blocks
_ROWS_PER_PARAMETER = 4  # in the shortest memory that is tried
_EVIDENCE = 3.0  # Student's t; on a steady plant, forgetting does worse on average
_ROUNDING = 1e-20  # a squared error this small, relative to y's, is an exact fit


def choose_forgetting(X: Array, y: Array, weights: Array | None) -> float:
    """1, unless fading old rows clearly improves the prediction of later ones.

    Each block of the record is predicted from the blocks before it, with each memory in turn.
    """
    rows, n = X.shape
    length = rows / _BLOCKS
    memories = [memory for memory in _MEMORIES if memory * length >= _ROWS_PER_PARAMETER * n]
    if not memories or length < 2:
        return 1.0
    parts = [slice(int(k * length), int((k + 1) * length)) for k in range(_BLOCKS)]
    blocks = np.array(
        [triangle(X[p], y[p], None if weights is None else weights[p]) for p in parts]
    )
    blocks *= binary_scale(blocks.reshape(-1, n + 1))

    errors = _block_errors(blocks, np.exp(-0.5 / np.array([np.inf, *memories])))
    gains = np.log(errors[0] / errors[1:])
    clear = gains.mean(axis=1) > _EVIDENCE * gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    if not clear.any():
        return 1.0
    best = memories[int(np.argmax(np.where(clear, gains.mean(axis=1), -np.inf)))]
    return float(np.exp(-1 / (best * length)))


def _block_errors(blocks: Array, decays: Array) -> Array:
    """(decays, tested blocks): each block's squared error under the fit to those before it."""
    n = blocks.shape[1] - 1
    floor = _ROUNDING * np.sum(blocks[..., n] ** 2) + np.finfo(float).tiny
    # A faint prior keeps the fit finite where the early blocks do not determine it.
    R = np.tile(np.sqrt(_ROUNDING) * np.eye(n + 1), (len(decays), 1, 1))
    errors = []
    for k, block in enumerate(blocks):
        if k >= _FIRST_TESTED:
            theta = np.linalg.solve(R[:, :n, :n], R[:, :n, n:])
            errors.append(np.sum((block[:, n:] - block[:, :n] @ theta) ** 2, axis=(1, 2)) + floor)
        stacked = np.concatenate([R * decays[:, None, None], np.broadcast_to(block, R.shape)], 1)
        R = qr_triangle(stacked)
    return np.array(errors).T
