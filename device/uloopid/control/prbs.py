"""A maximal-length pseudo-random binary sequence, to excite a plant."""

from uloopid.estimators.settings import whole

# For each order from 2, the feedback mask of a Galois register with a primitive polynomial.
_TAPS = (
    0x3, 0x6, 0xC, 0x14, 0x30, 0x60, 0xB8, 0x110, 0x240, 0x500, 0xE08, 0x1C80, 0x3802, 0x6000,
    0xD008, 0x12000, 0x20400, 0x72000, 0x90000,
)  # fmt: skip


class PRBS:
    """Switches between centre - amplitude and centre + amplitude.

        prbs = PRBS(order=9, hold=5, amplitude=0.1, centre=0.5)
        u = prbs.step()  # on every tick

    Each bit lasts `hold` ticks, the longest run is `order` bits, and the sequence repeats after
    `period` ticks. `seed` chooses where in it to start. `step` allocates nothing.
    """

    def __init__(
        self,
        order: int = 9,
        hold: int = 1,
        amplitude: float = 1.0,
        centre: float = 0,
        seed: int = 1,
    ) -> None:
        self._order = whole("order", order, 2, len(_TAPS) + 1)
        self._taps = _TAPS[self._order - 2]
        self._seed = whole("seed", seed, 1, (1 << self._order) - 1)
        self._left = 0
        self._set(hold, amplitude, centre)
        self.reset()

    order = property(lambda self: self._order)
    seed = property(lambda self: self._seed)
    period = property(lambda self: ((1 << self._order) - 1) * self._hold)
    hold = property(
        lambda self: self._hold, lambda self, x: self._set(x, self._amplitude, self._centre)
    )
    amplitude = property(
        lambda self: self._amplitude, lambda self, x: self._set(self._hold, x, self._centre)
    )
    centre = property(
        lambda self: self._centre, lambda self, x: self._set(self._hold, self._amplitude, x)
    )

    def _set(self, hold: int, amplitude: float, centre: float) -> None:
        if not abs(amplitude) + abs(centre) < 1e38:
            raise ValueError("amplitude and centre must be finite")
        self._hold = whole("hold", hold, 1, 1_000_000_000)
        self._left = min(self._left, self._hold)
        self._amplitude, self._centre = amplitude, centre
        self._levels = (centre - amplitude, centre + amplitude)

    def reset(self) -> None:
        """Start the sequence again."""
        self._register = self._seed
        self._left = self._hold

    def step(self) -> float:
        """The level for this tick."""
        bit = self._register & 1
        self._left -= 1
        if not self._left:
            self._left = self._hold
            self._register = self._register >> 1 ^ self._taps * bit
        return self._levels[bit]

    __next__ = step

    def __iter__(self) -> "PRBS":
        return self
