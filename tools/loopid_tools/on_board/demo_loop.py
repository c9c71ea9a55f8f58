"""The demo on the board: a self-tuning loop starts a simulated oven from cold.

It reports in lines that demo/record.py reads. The loop knows nothing of the oven.
"""

from math import exp

from uloopid import SelfTuningPID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

QUANTITIES = ("gain", "time_constant", "dead_time")
TICKS = 1800
FIRST_STEP_TICKS = 1200
TICKS_FOR_A_REPORT = 3  # a UART is slow


class Oven:
    """Two lags and a dead time, in ticks, read with noise. u is in percent, and y in degrees."""

    dt = 0.5
    limits = (0, 100)
    sign = 1
    band = 1.0
    gain, time_constant, sensor_lag, dead_time = 2.4, 240, 16, 6
    ambient, noise = 22.0, 0.15

    def __init__(self) -> None:
        self.y = self._wall = self.ambient
        self._pipe = [0.0] * self.dead_time
        self._seed = 1

    def setpoint(self, tick: int) -> float:
        return 150 if tick < FIRST_STEP_TICKS else 120

    def read(self) -> float:
        self._seed = self._seed * 75 % 65537  # the same noise on every board
        return self.y + self.noise * (self._seed / 32768 - 1)

    def step(self, u: float) -> None:
        self._pipe.append(u)
        aim = self.ambient + self.gain * self._pipe.pop(0)
        before = self._wall
        self._wall += (1 - exp(-1 / self.time_constant)) * (aim - before)
        self.y += (1 - exp(-1 / self.sensor_lag)) * ((before + self._wall) / 2 - self.y)


def demo(report: "Callable" = print) -> None:
    oven = Oven()
    loop = SelfTuningPID(oven.dt, oven.limits)
    state = None
    for tick in range(TICKS):
        u = loop.step(oven.setpoint(tick), oven.read())
        if state != (loop.state, loop.reason):
            state = loop.state, loop.reason
            report("state %d %s %s" % (tick, loop.state, loop.reason))
        if tick % TICKS_FOR_A_REPORT == 0:
            report("tick %d %.2f %.1f" % (tick, oven.y, u))
        oven.step(u)
    model = loop.model
    if model and model.ready:
        for name in QUANTITIES:
            report("model %s %g %g %g" % ((name, getattr(model, name)) + model.interval(name)))
        report("gains %g %g %g" % loop.gains)
