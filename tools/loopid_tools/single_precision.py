"""The device package under CPython in true float32, as most boards compute."""

from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from uloopid import _backend


@contextmanager
def single_precision() -> Iterator[None]:
    """Give objects built inside float32 state.

    Kernels compute only on what they load from their state, and numpy rounds a Python float to
    float32 where the two meet, so no double slips in.
    """
    with (
        patch.object(_backend, "floats", lambda size: np.zeros(size, np.float32)),
        np.errstate(all="ignore"),
    ):
        yield
