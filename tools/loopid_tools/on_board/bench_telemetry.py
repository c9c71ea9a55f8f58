"""Telemetry in the shape of an estimator, so that the benchmark can time it."""

from uloopid import ARX, Telemetry


class Reporter:
    """A loop at 100 Hz. It makes each line but writes none, as the link would set the pace."""

    def __init__(self) -> None:
        self.write = len
        self.telemetry = Telemetry(0.01, ARX(2, 2), baud=0)
        self.telemetry._out = self

    def update(self, u: float, y: float) -> None:
        self.telemetry.send(0, u, y)

    @property
    def rejected(self) -> int:
        return self.telemetry.dropped
