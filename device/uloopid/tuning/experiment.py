"""Exciting the plant: pulses that start small and grow until the response stands out."""

from uloopid.kernels.pid_layout import HIGH, INTEGRAL, KI, KP, LOW, OUTPUT, SETPOINT
from uloopid.kernels.tuner_layout import (
    BLOCK,
    BLOCKS,
    CLOSED,
    DITHER,
    DRIVE,
    DROPPED,
    LEVEL,
    LEVEL_SMOOTHING,
    PUSH,
    QUANTUM,
    ROUGHNESS,
    SWINGS,
    TICKS,
    U_ORIGIN,
    U_SUM,
    USABLE,
    Y_HIGH,
    Y_LOW,
    Y_ORIGIN,
    Y_SUM,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

    from uloopid.kernels.types import Floats, Ints
    from uloopid.tuning.model import PlantModel

_LISTEN = 24  # ticks before the first pulse
_FIRST_HOLD = 12
_FIRST_SIZE = 0.05  # from one level to the other, as a share of the output's span
_SMALL = 0.3  # pulses up to this size are kept from y_limits only, not from passing the set-point
_CLEAR = 15  # a swing of this many times the noise is a clear response
_BLOCKS_IN_HOLD = 8  # at least, and under twice that


class TuningError(Exception):
    """Tuning cannot go on. With `stop`, neither can control."""

    def __init__(self, reason: str, stop: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.stop = stop


def noise(f: "Floats") -> float:
    """The sensor's rms noise, with its steps and float32's counted in."""
    # White noise of rms 1 has a second difference whose mean size is 1.95.
    white = float(f[ROUGHNESS]) / 1.95
    return max(white, 0.3 * float(f[QUANTUM]), 1e-7 * abs(float(f[LEVEL])), 1e-12)


class Experiment:
    """`run` yields once a tick. In closed loop the pulses go to the set-point as well.

    The fit steers it through `model`, `longest` and `strengthen`.
    """

    def __init__(
        self, f: "Floats", k: "Ints", kernels: "Any", patience: int, former: "PlantModel | None"
    ) -> None:
        self._f = f
        self._k = k
        self._kernels = kernels
        self._patience = patience
        self._closed = k[DRIVE] == CLOSED
        self._span = float(f[HIGH]) - float(f[LOW])
        self._rest = 0.0
        self._pace = 0.0  # y's change in the last quarter of a pulse
        self._dither = 0.0
        self._stronger = self._longer = False
        self._latitude = 1.6  # how far y may always go, in clear swings
        self._held_back = 0
        self._adrift = False  # y moves far more by itself than the pulses move it
        self.size = _FIRST_SIZE
        self.hold = max(_FIRST_HOLD, int(former.rise_time) if former else 0)
        self.model: PlantModel | None = None  # once its gain is beyond doubt
        self.longest = 1e9  # a longer hold would show nothing more
        self.cycles = 0
        self.restarts = 0
        self.overdue = False  # at full drive, with pulses as long as the patience
        self.moved = False  # something has happened that is worth fitting
        self.grown = False  # the response is clear, or as clear as it will get

    def strengthen(self, larger: bool, longer: bool) -> None:
        self._stronger = larger
        self._latitude += 0.4 * larger
        self._longer = longer

    def run(self) -> "Generator[None, None, None]":
        f = self._f
        self._restart(1)
        self._match_blocks()
        f[LEVEL_SMOOTHING] = 0.3
        for _ in range(_LISTEN):
            yield
        self._rest = float(f[LEVEL])
        while True:
            # A second, shorter pair of pulses tells a long delay from a change of sign.
            started_inside = not self._outside()
            marks, cut = yield from self._cycle(self.hold)
            if self.grown:
                yield from self._cycle(self.hold // 2)
            self.cycles += 1
            self._judge(marks, cut, started_inside)
            self._match_blocks()

    def _cycle(self, hold: int) -> "Generator[None, None, Any]":
        """Two pulses. Returns y at each eighth of the way, and whether a pulse was cut short."""
        f, k = self._f, self._k
        f[LEVEL_SMOOTHING] = 1 / (1 + hold / 8)
        levels = self._levels()
        marks = [float(f[LEVEL])]
        cut = False
        for half in (0, 1):
            self._set(levels[half])
            k[SWINGS] = 0
            low, high = self._bounds()
            start = marks[-1]
            watching = True
            for quarter in range(4):
                # Where y will have got to by the time a change of output is felt.
                lead = self._pace * min(4 * self.model.rise_time / hold if self.model else 1, 4)
                top, bottom = high - max(lead, 0), low - min(lead, 0)
                for _ in range((hold + quarter) // 4):
                    yield
                    if watching and not bottom <= f[LEVEL] <= top:
                        retreat = self._retreat(levels[half], levels[1 - half], start, top)
                        if retreat is not None:
                            self._set(retreat)
                            cut = True
                            watching = False
                marks.append(float(f[LEVEL]))
                self._pace = marks[-1] - marks[-2]
        return marks, cut

    def _levels(self) -> "tuple[float, float]":
        """The two pushes. From a limit, the first leaves it and the second returns."""
        f = self._f
        size = self.size * self._span
        if self._closed:
            room = min(f[Y_HIGH] - f[SETPOINT], f[SETPOINT] - f[Y_LOW])
            self._dither = max(0.0, min(0.6 * self._target(), 0.3 * float(room)))
            up = size / 2 if (f[KI] or f[KP]) > 0 else -size / 2
            return up, -up
        above = float(f[HIGH] - f[INTEGRAL])
        below = float(f[INTEGRAL] - f[LOW])
        if above >= below:
            back = min(size / 2, below)
            return size - back, -back
        back = min(size / 2, above)
        return back - size, back

    def _set(self, push: float) -> None:
        f = self._f
        f[PUSH] = push
        if self._closed:
            f[DITHER] = self._dither if push * (f[KI] or f[KP]) > 0 else -self._dither

    def _target(self) -> float:
        f = self._f
        return min(_CLEAR * noise(f), 0.3 * float(f[Y_HIGH] - f[Y_LOW]))

    def _bounds(self) -> "tuple[float, float]":
        """Where y should stay: well inside y_limits, and no further out than the set-point."""
        f, rest = self._f, self._rest
        ahead = float(f[SETPOINT]) - rest
        if self._closed:
            low, high = rest + min(ahead, 0), rest + max(ahead, 0)
            return (low + float(f[Y_LOW])) / 2, (high + float(f[Y_HIGH])) / 2
        reach = self._latitude * self._target()
        if self.size <= _SMALL or (self._adrift and not self.model):
            reach = 1e30
        return (
            rest - min(max(reach, -ahead), 0.5 * (rest - float(f[Y_LOW]))),
            rest + min(max(reach, ahead), 0.5 * (float(f[Y_HIGH]) - rest)),
        )

    def _outside(self) -> bool:
        low, high = self._bounds()
        return not low <= self._f[LEVEL] <= high

    def _retreat(self, push: float, other: float, start: float, high: float) -> "float | None":
        """What to do in place of a push that takes y further out of bounds."""
        level = float(self._f[LEVEL])
        outward = 1 if level > high else -1
        sign = self.model.push if self.model else self._closed and (self._f[KI] or self._f[KP])
        if sign:
            return other if (push - other) * sign * outward > 0 else None
        return 0.0 if push and (level - start) * outward > 2 * noise(self._f) else None

    def _judge(self, marks: "list[float]", cut: bool, started_inside: bool) -> None:
        f = self._f
        movement = max(marks) - min(marks)
        trend = (marks[8] - marks[0]) / 8
        level = [marks[i] - i * trend for i in range(9)]
        swing = max(level) - min(level)
        sigma = noise(f)
        target = self._target()
        full = self.size >= 1
        self.overdue = full and self.hold >= self._patience
        if self.overdue and movement < 1.2 * sigma and not cut:
            raise TuningError("full drive moved nothing: check the sensor and the actuator", True)

        returning = abs(marks[8] - self._rest) < abs(marks[0] - self._rest) - 2 * sigma
        self._held_back = 0 if started_inside or returning else self._held_back + 1
        if self._held_back >= 2:
            # The plant has gone there by itself, and will not come back for waiting.
            self._rest = float(f[LEVEL])
        self._adrift = movement > 3 * swing and movement > target
        if self.model and not self._closed and movement > 2 * swing > 0:
            self._stop_drift(self.model)
        cramped = swing > 4 * sigma and self._cramped(marks, swing)
        clear = swing > target or cramped or (cut and started_inside and not self._adrift)
        self.moved = self.moved or swing > 3 * sigma or self.overdue
        self.grown = clear or self.overdue or (full and self.hold >= self.longest)
        distance = 0.0 if self._closed else abs(float(f[SETPOINT]) - self._rest)
        # A response that is small beside the job ahead may be friction's, or the weather's.
        timid = self.size < _SMALL and swing < 0.2 * distance
        roomy = not (cramped or cut)
        if not clear or (roomy and (timid or self._stronger)):
            self.size = min(2 * self.size, 1.0)
        elif cut and not self._adrift and swing > 2 * target and self.size > _FIRST_SIZE / 8:
            self.size *= 0.7
        if full and swing < target / 3 and self.hold < 4 * self._patience:
            self.hold *= 2
        elif self._longer or not (clear or self.hold >= self.longest):
            self.hold += self.hold // 2
        elif self.hold > 3 * self.longest:
            self.hold = max(int(self.longest), _FIRST_HOLD)
        self._stronger = self._longer = False

    def _cramped(self, marks: "list[float]", swing: float) -> bool:
        """Whether growing, which can triple the swing, might carry y to one of its limits."""
        spare = 3 * noise(self._f)
        top, bottom = max(marks), min(marks)
        above = float(self._f[Y_HIGH]) - top
        below = bottom - float(self._f[Y_LOW])
        rise, fall = min(swing, top - self._rest), min(swing, self._rest - bottom)
        return above - spare < 3 * rise > 0 or below - spare < 3 * fall > 0

    def _stop_drift(self, model: "PlantModel") -> None:
        """Centre the pulses where they hold y, if it is running away, as an integrator's does."""
        f = self._f
        level = float(f[LEVEL])
        u = model.holding_output(level)
        if (u - f[INTEGRAL]) * model.push * (float(f[SETPOINT]) - level) > 0:
            f[INTEGRAL] = min(max(u, f[LOW]), f[HIGH])

    def _match_blocks(self) -> None:
        k = self._k
        block = 1
        while 2 * block * _BLOCKS_IN_HOLD <= self.hold:
            block *= 2
        if block < k[BLOCK]:
            self._restart(block)
        while k[BLOCK] < block:
            self._kernels.coarsen(self._f, k)
        self.hold -= self.hold % (2 * block)

    def _restart(self, block: int) -> None:
        start_blocks(self._f, self._k, block)
        self.restarts += 1


def start_blocks(f: "Floats", k: "Ints", block: int) -> None:
    k[BLOCK] = block
    k[BLOCKS] = k[DROPPED] = k[TICKS] = k[USABLE] = 0
    f[U_SUM] = f[Y_SUM] = 0.0
    f[U_ORIGIN] = f[OUTPUT]
    f[Y_ORIGIN] = f[LEVEL]
