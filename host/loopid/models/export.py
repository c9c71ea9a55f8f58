"""Hand a linear model to python-control."""

from importlib import import_module
from typing import Any

import numpy as np

from loopid.arguments import Array


def control_system(a: Array, numerator: Array, dt: float) -> Any:
    """The system y[t] + a[0] y[t-1] + ... = numerator[0] u[t] + numerator[1] u[t-1] + ..."""
    try:
        control = import_module("control")
    except ImportError as error:
        raise ImportError("to_control needs python-control: pip install control") from error

    # Both sides get one length, so that powers of 1/z become powers of z with the delay intact.
    _, m, r = numerator.shape
    order = max(len(a), len(numerator) - 1)
    A, B = np.zeros((order, m, m)), np.zeros((order + 1, m, r))
    A[: len(a)], B[: len(numerator)] = a, numerator
    if m == r == 1:
        return control.tf(B.ravel(), np.append(1.0, A), dt)

    # The observer form: y is the first block of the state, plus the direct term.
    C = np.eye(m, order * m)
    transition = np.eye(order * m, k=m) - A.reshape(-1, m) @ C
    return control.ss(transition, (B[1:] - A @ B[0]).reshape(-1, r), C, B[0], dt)
