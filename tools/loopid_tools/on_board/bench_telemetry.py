"""Telemetry in the shape of an estimator, so that the benchmark can time it."""

from uloopid import ARX, Telemetry


class Reporter:
    """A watched loop at 100 Hz. Requests come at once, and lines go nowhere, as a link is slow."""

    def __init__(self) -> None:
        self.telemetry = Telemetry(0.01, ARX(2, 2), baud=0)
        self.waiting = False
        link = self.telemetry._link
        link._poll, link._read, link._write = self.poll, len, len
        link._byte[0] = 7
        link._abandoned = lambda: True

    def poll(self, _: int) -> bytes:
        self.waiting = not self.waiting
        return b"1" if self.waiting else b""

    def update(self, u: float, y: float) -> None:
        self.telemetry.send(0, u, y)

    @property
    def rejected(self) -> int:
        return self.telemetry.dropped
