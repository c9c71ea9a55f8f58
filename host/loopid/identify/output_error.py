"""A difference equation of any order, for one output, with the least error of its predictor."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loopid.errors import UndeterminedError
from loopid.identify import predictor
from loopid.identify.optimiser import DIFFERENCE, jacobian, minimised
from loopid.identify.predictor import Drive, Start, gram
from loopid.identify.record import Record
from loopid.identify.uncertainty import Uncertainty
from loopid.logs.log import Floats
from loopid.models.linear import LinearModel

# Steiglitz and McBride's iteration ends after so many passes, or at so small a change in the cost.
PASSES, SETTLED = 8, 1e-3
# Its first passes have these quicker corners, so that no spare pole settles on the unit circle.
DAMPINGS = (0.3, 0.1, 0.03)


class Orders(NamedTuple):
    na: int
    nb: int
    delays: tuple[int, ...]


class Known(NamedTuple):
    """What the process model has shown of the record, and of the plant's kind."""

    corner: float
    start: Start
    time_constant: float
    integrators: int
    """So many of A's roots are held at 1."""
    unstable: bool
    """Otherwise the other roots are kept within the unit circle."""


class OutputError:
    """`f` is A without the roots that are held."""

    def __init__(self, record: Record, orders: Orders, known: Known) -> None:
        self.record, self.orders, self.known = record, orders, known
        self._held = np.atleast_1d(np.poly([1.0] * min(known.integrators, orders.na)))
        self._units = np.eye(orders.na + 2 - len(self._held))
        self._drives = [
            Drive(record.u[:, j], record.before[:, j], np.ones(1), delay + k)
            for j, delay in enumerate(orders.delays)
            for k in range(orders.nb)
        ]

    def _allowed(self, f: Floats) -> Floats:
        return f if self.known.unstable else predictor.shrunk(f, 0.0)

    def _regression(
        self, f: Floats, more: Sequence[Drive] = (), damping: float = 0.0
    ) -> predictor.Regression:
        a, (corner, start, *_) = np.convolve(self._held, self._allowed(f)), self.known
        return predictor.prediction(self.record, a, [*self._drives, *more], corner + damping, start)

    def _approach(self) -> tuple[Floats, Floats]:
        """f, from linear fits that are each filtered by the last one's; and ways to move it.

        Each of those moves changes the errors about as much as the others do.
        """
        y, f, shifts = self.record.y[:, 0], self._units[0], self._units[1:]
        first = y[list(self.record.starts)]
        past = [Drive(y, first, np.convolve(self._held, shift), 0) for shift in shifts]
        inputs, tried = len(self._drives), []
        for damping in DAMPINGS:
            f = self._allowed(f - self._regression(f, past, damping).solve()[0][inputs:] @ shifts)
        for _ in range(PASSES):
            target, columns = regression = self._regression(f, past)
            errors = predictor.Regression(target, columns[:inputs]).solve()[1]
            tried.append((errors @ errors, f, columns[inputs:]))
            if len(tried) > 1 and abs(tried[-1][0] / tried[-2][0] - 1) < SETTLED:
                break
            f = self._allowed(f - regression.solve()[0][inputs:] @ shifts)
        _, f, slopes = min(tried, key=lambda trial: trial[0])  # the iteration is no descent
        moves = np.linalg.inv(np.linalg.cholesky(gram(slopes)))
        return f, moves @ shifts * y.std() * np.sqrt(len(y))

    def _model(self, f: Floats, b: Floats) -> LinearModel:
        a, (_, nb, delays) = np.convolve(self._held, self._allowed(f)), self.orders
        drives = [d._replace(taps=w) for d, w in zip(self._drives, b[:, None], strict=True)]
        offset = predictor.offset(self.record, a, drives, self.known.corner)
        return LinearModel(a[1:], b.reshape(-1, nb).T[:, None], (), offset, delays)

    def _descend(self, near: Floats, moves: Floats) -> Floats:
        x, far = np.zeros(len(moves)), np.full(len(moves), np.inf)
        x = minimised(lambda x: self._regression(near + x @ moves).solve()[1], x, -far, far)
        f = self._allowed(near + x @ moves)
        return near if self._drifts(f) else f

    def _drifts(self, f: Floats) -> bool:
        """Spare poles like to sit at 1, where they fit a drift and spoil the gain."""
        slowest = 1 / max(len(self.record) / 4, 3 * self.known.time_constant)
        return not self.known.unstable and bool(np.any(np.abs(1 - np.roots(f)) < slowest))

    def trial(self, thorough: bool) -> LinearModel:
        """A model to choose orders by. Raises UndeterminedError where it has a pole to spare."""
        f, moves = self._approach()
        if self._drifts(f := self._descend(f, moves) if thorough else f):
            raise UndeterminedError("these orders fit a drift")
        return self._model(f, self._regression(f).solve()[0])

    def best(self) -> Uncertainty[LinearModel]:
        near, moves = self._approach()
        f = self._descend(near, moves)
        regression = self._regression(f)
        b, _ = regression.solve()
        slopes = jacobian(lambda x: self._regression(f + x @ moves).errors(b), np.zeros(len(moves)))
        others = [self._model(f + DIFFERENCE * move, b) for move in moves]
        others += [self._model(f, b + step) for step in DIFFERENCE * np.diag(regression.units)]
        found = Uncertainty(self._model(f, b), others, slopes, regression, b)
        found.record_fit()
        return found
