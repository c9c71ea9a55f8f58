"""The same textbook RLS on ulab, in place wherever ulab allows, which is its fastest form."""

from ulab import numpy as np

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

dot = np.dot


class UlabRLS:
    """Takes x as an ndarray, so that it is not charged for the conversion."""

    row = np.array

    def __init__(self, n: int, forgetting: float) -> None:
        self.theta = np.zeros(n)
        self.P = np.eye(n) * 100.0
        self.column = (n, 1)
        self.forgetting = forgetting

    def update(self, x: "Any", y: float) -> None:
        P = self.P
        Px = dot(P, x)
        g = Px * (1 / (self.forgetting + dot(x, Px)))
        self.theta += g * (y - dot(x, self.theta))
        P -= g.reshape(self.column) * Px
        P *= 1 / self.forgetting
