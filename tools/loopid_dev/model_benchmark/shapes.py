"""Linear plants of each shape that ProcessModel covers, and the ways that they get driven."""

from loopid_dev.plants.linear import Chance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Gains = tuple[float, float, float]

_SUBSTEPS = 4
NOISE = 0.003


class Shaped:
    """(b1 s + b0) / (s^2 + a1 s + a0) with dead time and a dead band; u and y are of size 1.

    `period` is its time scale. Where it has `gains` (a tick's), it is driven under that PID.
    """

    def __init__(self, shape: str, seed: int) -> None:
        self.chance = chance = Chance(seed)
        self.period = period = chance.spread(15, 150)
        w, quick = 1 / period, chance.uniform(4, 10) / period
        self.delay = int(chance.uniform(0, 0.1) * period)
        self.a1, self.a0, self.b1, self.b0 = w + quick, w * quick, 0.0, w * quick
        self.gains: Gains | None = None
        self.dead_band, self.horizon = 0.0, 4.0
        if shape == "resonance":
            self.a0 = self.b0 = 16 * w * w
            self.a1 = 8 * w * chance.uniform(0.1, 0.5)
        elif shape == "second mass":
            self.b1 = quick * chance.uniform(0.3, 0.7)
        elif shape == "long dead time":
            self.delay = int(chance.uniform(1, 3) * period)
            self.period += self.delay
        elif shape == "dead band":
            self.dead_band = chance.uniform(0.05, 0.15)
        elif shape == "integrator":
            self.a1, self.a0, self.gains = quick, 0.0, (1.0, 0.15 * w, 0.0)
        elif shape in ("double integrator", "unstable"):
            self.a1, self.a0, self.b0 = 0.0, -w * w if shape == "unstable" else 0.0, w * w
            self.gains, self.horizon = (4.0, 0.8 * w, 2.5 * period), 1.0
        else:
            assert shape == "lags"
        self.start()

    def start(self) -> None:
        self.x = self.rate = 0.0
        self._pipe = [0.0] * self.delay

    def step(self, u: float) -> float:
        self._pipe.append(u)
        u, h = self._pipe.pop(0), 1 / _SUBSTEPS
        for _ in range(_SUBSTEPS):
            half = self.rate + h / 2 * (u - self.a1 * self.rate - self.a0 * self.x)
            self.rate += h * (u - self.a1 * half - self.a0 * (self.x + h / 2 * self.rate))
            self.x += h * half
        return self.b0 * self.x + self.b1 * self.rate

    def step_response(self) -> "list[float]":
        response = [0.0] + [self.step(1.0) for _ in range(int(self.horizon * self.period))]
        self.start()
        return response

    def record(self, periods: float = 60) -> "Iterator[tuple[float, float]]":
        """Steps of u, or of the set-point, every 3 to 8 periods."""
        chance = self.chance
        level = y = integral = slope = last = 0.0
        change = int(self.period * chance.uniform(0.2, 2))
        for tick in range(int(periods * self.period)):
            if tick >= change:
                level = chance.uniform(0.15, 0.5) * (-1 if level > 0 else 1)
                change += int(self.period * chance.uniform(3, 8))
            reading = y + NOISE * chance.gauss()
            u = level
            if self.gains:
                kp, ki, kd = self.gains
                slope += (reading - last - slope) / (1 + 0.04 * self.period)
                last = reading
                integral += ki * (level - reading)
                u = kp * (level - reading) + integral - kd * slope
            yield u, reading
            y = self.step(u - min(max(u, -self.dead_band), self.dead_band))


SHAPES = (
    "lags",
    "resonance",
    "second mass",
    "long dead time",
    "dead band",
    "integrator",
    "double integrator",
    "unstable",
)
