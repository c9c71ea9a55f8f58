"""95% intervals for what users read of the published plant.

Chance is only part of the error. A plant has more lags than the model, and one too quick to be
told apart passes for dead time and lengthens its neighbours. Each interval allows for that.
"""

from uloopid.models.process.estimate import A0, A1, B0, DEAD_TIME, FRICTION, PARAMETERS
from uloopid.models.process.process import Process, propagate
from uloopid.models.process.transfer import slowest_pole

INFINITY = float("inf")
# Standard deviations. Two would do for a model that had not been picked from among many.
WIDTH = 3.0
# A third lag leaves a two-lag model's gain up to this far out, however long the record.
FORM_ERROR = 0.015
# When in its tick u changes, and y is read, are known to about this.
TIMING = 0.5
# A second lag of r times the first bends the response by about r squared over this.
BEND = 16.0


def _margin(process: Process, *slopes: "tuple[int, float]") -> float:
    """The half width of the interval of a sum of parameters, each times its slope."""
    gradient = process.search.published.gradient
    for j in range(PARAMETERS):
        gradient[j] = 0.0
    for j, slope in slopes:
        gradient[j] = slope
    propagate(process)
    return WIDTH * process.answer**0.5


def _inverse(size: float, less: float, more: float, sign: float) -> "tuple[float, float]":
    """sign / x, for x from size - less to size + more."""
    near = sign / (size + more)
    far = sign / (size - less) if size > less else sign * INFINITY
    return min(near, far), max(near, far)


def _hidden_lag(process: Process) -> float:
    """The longest that the dead time may hide."""
    estimate = process.search.published
    plant = estimate.plant
    if plant.a2:
        most = 1 / plant.a1 if plant.a1 > 0 else INFINITY
    else:
        most = (BEND * estimate.doubt**0.5) ** 0.5 / max(plant.a0, 0.5 / estimate.pace)
    return min(plant.dead_time, most)


def _gain(process: Process) -> "tuple[float, float]":
    """Through 1 / gain, which passes smoothly through an integrator."""
    plant = process.search.published.plant
    b0 = plant.b0
    inverse = plant.a0 / b0
    margin = _margin(process, (A0, 1 / b0), (B0, -inverse / b0)) + FORM_ERROR * abs(inverse)
    # Where it is taken as 0, the estimate itself was anywhere within the margin.
    margin *= 1 if inverse else 2
    sign = 1 if (inverse or b0) > 0 else -1
    return _inverse(abs(inverse), margin, margin or 1e-30, sign)


def _time_constant(process: Process) -> "tuple[float, float]":
    plant = process.search.published.plant
    pole = slowest_pole(plant)
    hidden = _hidden_lag(process)
    if pole == INFINITY:
        return 0.0, hidden + _margin(process, (DEAD_TIME, 1))
    slower = quicker = _margin(process, (A1 if plant.a2 else A0, 1))
    if plant.a2 and plant.a0:
        # A(-pole) = 0. Near a double pole, a small change in A moves the pole by its root.
        half = abs(plant.a1 / 2 - pole)
        shift = _margin(process, (A0, 1), (A1, -pole)) + abs(plant.a0 * pole) * TIMING
        room = half * half + (0 if half else plant.a0 - pole * pole)
        if half:
            slower = (room + shift) ** 0.5 - half
            quicker = half - (room - shift) ** 0.5 if room > shift else half + quicker / 2
        else:
            quicker /= 2
            slower = quicker + max(shift - room, 0) ** 0.5
    size = abs(pole)
    # Three equal lags pass for one of about twice their length.
    share = min(hidden * size, 1)
    share = share * min(4 * share, 1) + TIMING * size
    slower += size * share / 2
    return _inverse(size, slower, quicker + 1.5 * size * share, 1 if pole > 0 else -1)


def interval(process: Process, name: str) -> "tuple[float, float]":
    if name not in ("gain", "time_constant", "dead_time", "friction"):
        raise ValueError("name must be gain, time_constant, dead_time or friction")
    search = process.search
    plant = search.published.plant
    if not (plant.b0 and search.published.variance and (search.ready or search.provisional)):
        return -INFINITY if name == "gain" else 0.0, INFINITY
    if name == "gain":
        return _gain(process)
    if name == "time_constant":
        return _time_constant(process)
    if name == "friction":
        margin = _margin(process, (FRICTION, 1)) + FORM_ERROR * plant.friction
        return max(plant.friction - margin, 0.0), plant.friction + margin
    margin = _margin(process, (DEAD_TIME, 1)) + TIMING
    return max(plant.dead_time - margin - _hidden_lag(process), 0.0), plant.dead_time + margin
