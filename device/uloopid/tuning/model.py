"""The tuner's model of the plant."""

from math import cos, exp, sin

_INFINITY = float("inf")
# Once the delay has turned the phase this far, the response gives it no further.
WHOLE_TURN = 6.0


class PlantModel:
    """lag y'' + y' + leak y = push u(t - dead_time) + drift, with time in ticks.

    One form covers first order (no lag), second order of any damping, and integrators (no leak).
    `dead_time` includes the half tick by which a held output lags. It reads like an `ARX` at the
    loop's own rate, through `a`, `b`, `delay`, `offset`, `gain` and `time_constant`.
    """

    def __init__(
        self, leak: float, lag: float, dead_time: float, push: float = 0.0, drift: float = 0.0
    ) -> None:
        self.leak = leak
        self.lag = lag
        self.dead_time = dead_time
        self.push = push
        self.drift = drift

    def __repr__(self) -> str:
        return "PlantModel(gain=%.4g, time_constant=%.4g, delay=%d)" % (
            self.gain,
            self.time_constant,
            self.delay,
        )

    @property
    def gain(self) -> float:
        """The static gain; infinite for an integrator."""
        return self.push / self.leak if self.leak else self.push * _INFINITY

    @property
    def time_constant(self) -> float:
        """Of the slowest pole, in ticks."""
        return 1 / self._rates()[0].real if self.leak else _INFINITY

    @property
    def a(self) -> "list[float]":
        poles = [_decay(rate) for rate in self._rates()]
        if len(poles) == 1:
            return [-poles[0].real]
        return [-(poles[0] + poles[1]).real, (poles[0] * poles[1]).real]

    @property
    def b(self) -> "list[float]":
        total = self.push * self._scale()
        if not self.lag:
            return [total]
        late = max(self._mean_delay() - self.delay, 0.0)
        return [total * (1 - late), total * late]

    @property
    def delay(self) -> int:
        return max(int(self._mean_delay() + (0.0 if self.lag else 0.5)), 1)

    @property
    def offset(self) -> float:
        return self.drift * self._scale()

    @property
    def rise_time(self) -> float:
        """Roughly how long the plant takes to get moving."""
        ringing = self.lag * self.leak > 1
        return max(self.dead_time + ((self.lag / self.leak) ** 0.5 if ringing else self.lag), 0.5)

    def holding_output(self, y: float) -> float:
        """The u that keeps the plant at y."""
        return (self.leak * y - self.drift) / self.push

    def response(self, w: float, dead_time: float) -> complex:
        """At w radians a tick. The chord stands in for w, as it does in the sampled plant."""
        chord = 2 * sin(w / 2)
        phase = min(w * dead_time, WHOLE_TURN)
        turn = complex(cos(phase), -sin(phase))
        return turn * self.push / complex(self.leak - self.lag * chord * chord, chord)

    def _rates(self) -> "list[complex]":
        """Minus the continuous poles, slowest first."""
        if not self.lag:
            return [complex(self.leak)]
        square = 1 - 4 * self.lag * self.leak
        half = (1 + (complex(square**0.5) if square >= 0 else complex(0, (-square) ** 0.5))) / 2
        return [self.leak / half, half / self.lag]

    def _scale(self) -> float:
        """The ARX's A(1) over the leak, which stays finite for an integrator."""
        scale = complex(1 / self.lag if self.lag else 1)
        for rate in self._rates():
            small = abs(rate) < 0.03
            scale *= 1 - rate / 2 + rate * rate / 6 if small else (1 - _decay(rate)) / rate
        return scale.real

    def _mean_delay(self) -> float:
        """The delay that gives the sampled model this model's mean time of response."""
        delay = self.dead_time
        for rate in self._rates():
            pole = _decay(rate)
            delay += (0.5 - rate / 12 if abs(rate) < 0.3 else 1 / rate - pole / (1 - pole)).real
        return delay


def _decay(rate: complex) -> complex:
    return complex(cos(rate.imag), -sin(rate.imag)) * exp(-rate.real)
