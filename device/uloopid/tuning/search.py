"""The PID with the most integral action that keeps its margins.

After a load step, the integral of the error is 1 / ki, so the largest ki is the best controller
among those that are well damped. Damping and robustness are one constraint: the Nyquist curve
stays outside a circle around -1. For a given shape (Ti, Td), each frequency rules out one interval
of kp in closed form, so only the shape is searched.
"""

from uloopid.control.pid import filter_time
from uloopid.tuning.response import STRETCH, controller, margin, open_loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

    from uloopid.control.pid import Gains
    from uloopid.tuning.response import Response

# The circle's right edge. A gain margin of 2.9, and a peak sensitivity of about 1.5.
_NEAR_EDGE = 0.345
# What the finished design must show, by a separate count of the Nyquist curve's turns.
LEAST_MARGIN = 0.55

_DERIVATIVE_RATIOS = (0.25, 0.0, 0.06, 1.0, 4.0, 16.0)  # Td / Ti, likeliest first
_DERIVATIVE_COST = 1.15  # a derivative must raise ki by this much to be worth its noise


class Search:
    """`noise_gain` is the most rms u for each unit of white noise on y.

    With `weighted`, the set-point weight is chosen too, which leaves feedback free to be brisker.
    """

    def __init__(self, response: "Response", noise_gain: float, weighted: bool) -> None:
        self._response = response
        low = response[0][1]
        self._sign = 1 if low.real > low.imag else -1
        self._noise_gain = noise_gain
        # No loop has a gain of 1 where the plant lags by 225 degrees.
        d, plant = response[-1]
        for point in response:
            value = self._sign * complex(point[1])
            if value.imag > -value.real > 0:
                d, plant = point
                break
        self._shortest = 0.2 / abs(d)
        self._most_kp = 1 / (abs(plant) + 1e-30)
        # The peak of |T| sets the circle's left edge. The other peak is from set-point to y.
        peak, self._setpoint_peak = (1.3, 1.01) if weighted else (1.1, 1.1)
        far_edge = peak / (peak - 1)
        self._centre = (far_edge + _NEAR_EDGE) / 2
        self._edges = far_edge * _NEAR_EDGE
        self._least_weight = 0.0 if weighted else 1.0
        self._score = 0.0
        self._shape = (0.0, 0.0)
        self.gains: Gains = (0.0, 0.0, 0.0)  # per tick
        self.weight = 1.0
        self.margin = 0.0

    def run(self) -> "Generator[None, None, None]":
        """Set `gains`, `weight` and `margin`, or raise ValueError."""
        for ratio in _DERIVATIVE_RATIOS:
            ti = self._shortest
            while ti < 1e7 and (yield from self._try(ti, ratio)):
                ti *= 2
        if not self._score:
            raise ValueError("no PID controls this model with safe margins")
        for step in (1.41, 1.19, 1.09):
            ti, ratio = self._shape
            for scale in (step, 1 / step, 1):
                for spread in (1, step * step, 1 / step / step) if ratio else (1,):
                    if scale != 1 or spread != 1:
                        yield from self._try(ti * scale, ratio * spread)
        self.margin = yield from margin(self._response, self.gains)
        self._response = []
        if self.margin < LEAST_MARGIN:
            raise ValueError("the best PID for this model has too little stability margin")

    def _try(self, ti: float, ratio: float) -> "Generator[None, None, bool]":
        """Keep this shape if it is the best yet. False where a longer Ti cannot be."""
        shape = (self._sign, self._sign / ti, self._sign * ti * ratio)
        cost = ti * (_DERIVATIVE_COST if ratio else 1)
        needed = self._score * cost
        kp = min(self._most_kp, self._noise_gain / _rms_gain(1, 1 / ti, ti * ratio))
        if kp <= needed:
            return False
        for _ in range(4):
            kp = yield from self._largest_gain(shape, kp, needed)
            if kp <= needed:
                break
            gains = (kp * shape[0], kp * shape[1], kp * shape[2])
            weight = yield from self._largest_weight(gains)
            if weight >= self._least_weight:
                self._score = kp / cost
                self._shape = (ti, ratio)
                self.gains = gains
                self.weight = weight
                break
            kp *= 0.85
        return True

    def _largest_gain(
        self, shape: "Gains", kp: float, needed: float
    ) -> "Generator[None, None, float]":
        """The largest gain up to `kp` that keeps the curve clear of the circle, on its right."""
        pid = controller(shape)
        response = self._response
        d, plant = response[0]
        last = plant * pid(d)
        if last.imag > 0:
            return 0.0  # the curve starts beyond -180 degrees, and would pass on the wrong side
        last = 0j
        for i in range(len(response) - 1, -1, -1):
            if i % STRETCH == 0:
                yield
            d, plant = response[i]
            loop = open_loop(plant, pid(d))
            size = abs(loop)
            # Along the ray through this point, the circle lies between middle -+ half.
            middle = -self._centre * loop.real / size if size else 0.0
            if middle > 0 and middle * middle > self._edges:
                half = (middle * middle - self._edges) ** 0.5
                crossed = loop.imag * last.imag <= 0
                if kp * size > middle - half and (crossed or kp * size < middle + half):
                    kp = (middle - half) / size
                    if kp <= needed:
                        break
            last = loop
        return kp

    def _largest_weight(self, gains: "Gains") -> "Generator[None, None, float]":
        """The largest weight with |weight kp + ki / d| <= peak |1 / plant + pid|, or -1."""
        pid = controller(gains)
        kp, ki = abs(gains[0]), abs(gains[1])
        weight = 1.0
        for i, (d, plant) in enumerate(self._response):
            if i % STRETCH == 0:
                yield
            if plant and not isinstance(plant, float):
                distance = abs(plant * pid(d) + 1)
                if distance < LEAST_MARGIN:
                    return -1.0  # lowering kp for one frequency has put another in the circle
                bound = self._setpoint_peak * distance / abs(plant)
                integral = ki / d
                quadrature = abs(integral.imag) / bound
                if quadrature > 1:
                    return -1.0
                room = bound * (1 - quadrature * quadrature) ** 0.5
                weight = min(weight, (room - integral.real) / kp)
        return weight


def _rms_gain(kp: float, ki: float, kd: float) -> float:
    """From white noise on y to u, without the slow wander that feedback removes."""
    smoothing = 1 / (1 + filter_time(kp, ki, kd))
    direct = kp + ki
    derivative = 2 * kd * kd * (smoothing / (2 - smoothing)) ** 3
    return (direct * direct + 2 * direct * kd * smoothing * smoothing + derivative) ** 0.5
