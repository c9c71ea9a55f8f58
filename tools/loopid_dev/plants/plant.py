"""What every physical plant has.

plant = Hotend(seed)
for tick in range(1000):
    plant.step(controller.step(200, plant.read()))
"""

from loopid_dev.plants.linear import Chance
from loopid_tools.demo.relay import clip as clip

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def sign(x: float) -> int:
    return 1 if x > 0 else -1 if x < 0 else 0


class Plant:
    """`y` is the truth, and `read()` what the sensor says. Keywords replace the class's values."""

    dt: float
    limits: "tuple[float, float]"
    y_limits: "tuple[float | None, float | None] | None" = None
    sign = 1  # of the gain
    load: float = 0  # set it to 1 for the plant's usual load
    y = 0.0

    def __init__(self, seed: int = 1, **changes: "Any") -> None:
        self.chance = Chance(seed)
        for name in changes:
            setattr(self, name, changes[name])
        self.spread = self.chance.uniform(0.85, 1.15)  # from unit to unit
        self.start()

    def start(self) -> None:
        """Set the state."""

    def read(self) -> float:
        """Call it once a tick: a pulse counter starts afresh."""
        raise NotImplementedError

    def step(self, u: float) -> None:
        """Hold u for one tick."""
        raise NotImplementedError

    def gauss(self, rms: float) -> float:
        return rms * self.chance.gauss()

    def adc(self, x: float, rms: float, step: float) -> float:
        return round((x + self.gauss(rms)) / step) * step
