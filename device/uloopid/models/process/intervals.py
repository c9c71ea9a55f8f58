"""What users read of the published plant, each with its 95% interval."""

from uloopid.models.process.estimate import A0, A1, B0, DEAD_TIME, FRICTION, PARAMETERS
from uloopid.models.process.process import Process, propagate
from uloopid.models.process.transfer import Transfer

INFINITY = float("inf")
# Standard deviations. Two would do for a plant that is exactly of the model's form.
WIDTH = 3.0


def _over(top: float, bottom: float) -> float:
    return top / bottom if bottom else INFINITY if top >= 0 else -INFINITY


def gain(plant: Transfer) -> float:
    return _over(plant.b0, plant.a0) if plant.b0 else 0.0


def slowest_pole(plant: Transfer) -> float:
    """Its rate of decay. An integrator is no lag, so that is left out."""
    if not plant.a2:
        return plant.a0 or INFINITY
    half = plant.a1 / 2
    if not plant.a0:
        return plant.a1 or INFINITY
    spread = half * half - plant.a0
    if spread <= 0:
        return half
    return plant.a0 / (half + spread**0.5) if half >= 0 else half - spread**0.5


def _margin(process: Process, *slopes: "tuple[int, float]") -> float:
    """The half width of the interval of a sum of parameters, each times its slope."""
    gradient = process.search.published.gradient
    for j in range(PARAMETERS):
        gradient[j] = 0.0
    for j, slope in slopes:
        gradient[j] = slope
    propagate(process)
    return WIDTH * process.answer**0.5


def _gain(process: Process) -> "tuple[float, float]":
    """Through 1 / gain, which passes smoothly through an integrator."""
    plant = process.search.published.plant
    size = abs(plant.b0)
    inverse = plant.a0 / size
    margin = _margin(process, (A0, 1 / size), (B0, -inverse / plant.b0))
    if not inverse:
        margin *= 2  # the estimate itself was anywhere within one margin of 0
    sign = plant.b0 / size if inverse >= 0 else -plant.b0 / size
    near = sign * _over(1, abs(inverse) + margin)
    far = sign * _over(1, max(abs(inverse) - margin, 0))
    return min(near, far), max(near, far)


def _time_constant(process: Process) -> "tuple[float, float]":
    plant = process.search.published.plant
    pole = slowest_pole(plant)
    if pole == INFINITY:
        return 0.0, plant.dead_time + _margin(process, (DEAD_TIME, 1))
    if not plant.a2:
        margin = _margin(process, (A0, 1))
    else:
        margin = _margin(process, (A1, 1))
        if plant.a0:
            # A(-pole) = 0. Near a double pole a small change of A moves the pole by its root.
            slope = abs(plant.a1 - 2 * pole)
            shift = _margin(process, (A0, 1), (A1, -pole))
            margin = max((slope * slope / 4 + shift) ** 0.5 - slope / 2, 0 if slope else margin / 2)
    near, far = _over(1, abs(pole) + margin), _over(1, max(abs(pole) - margin, 0))
    return (near, far) if pole > 0 else (-far, -near)


def interval(process: Process, name: str) -> "tuple[float, float]":
    if name not in ("gain", "time_constant", "dead_time", "friction"):
        raise ValueError("name must be gain, time_constant, dead_time or friction")
    fit = process.search.published
    plant = fit.plant
    if not (plant.b0 and fit.variance and (process.search.ready or process.search.provisional)):
        return -INFINITY if name == "gain" else 0.0, INFINITY
    if name == "gain":
        return _gain(process)
    if name == "time_constant":
        return _time_constant(process)
    value, j = (plant.friction, FRICTION) if name == "friction" else (plant.dead_time, DEAD_TIME)
    margin = _margin(process, (j, 1))
    return max(value - margin, 0.0), value + margin
