"""A ProcessModel that is checked against the truth whenever it may have changed."""

from math import sqrt

from uloopid import ProcessModel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    Rows = Iterable[tuple[float, float | None]]


def relative_error(response: "Sequence[float]", truth: "Sequence[float]") -> float:
    """The rms error of a step response, over the rms of the true one."""
    wrong = sum((response[i] - truth[i]) ** 2 for i in range(len(truth)))
    return sqrt(wrong / sum(value * value for value in truth))


class Audit:
    def __init__(self, truth: "Sequence[float]") -> None:
        self.model = ProcessModel()
        self.truth = truth
        self.tick = 0
        self.first_ready: int | None = None
        self.error = 1.0  # of the latest model that was ready
        self.worst = 0.0
        self.wrong_sign = False
        self._fits = 0
        self._seen = (0.0, 0.0, 0.0)

    def feed(self, rows: "Rows") -> "Audit":
        model = self.model
        for u, y in rows:
            model.update(u, y)
            self.tick += 1
            if model.fits != self._fits:
                self._fits = model.fits
                if model.ready:
                    self._check()
        return self

    def _check(self) -> None:
        model = self.model
        seen = (model.gain, model.time_constant, model.dead_time)
        if seen == self._seen:
            return
        self._seen = seen
        if self.first_ready is None:
            self.first_ready = self.tick
        response = model.step_response(len(self.truth))
        self.error = relative_error(response, self.truth)
        self.worst = max(self.worst, self.error)
        self.wrong_sign = self.wrong_sign or response[-1] * self.truth[-1] < 0

    def within(self, limit: float) -> bool:
        return self.model.ready and self.error < limit
