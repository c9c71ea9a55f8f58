"""The published plant as a motor's constants."""

from uloopid.models.process.intervals import interval
from uloopid.models.process.process import Process

# A speed that is counted over a tick is half a tick old.
COUNTING_DELAY = 0.5


def feedforward(process: Process, dt: float) -> "tuple[float, float, float]":
    estimate = process.search.published
    plant = estimate.plant
    a2, a1, a0, b1, b0 = plant.a2, plant.a1, plant.a0, plant.b1, plant.b0
    if not 0 < dt < 1e9:
        raise ValueError("dt must be a positive number of seconds")
    if not b0:
        raise ValueError("there is no model yet")
    kS = plant.friction if b0 > 0 else -plant.friction
    if a0 == 0 or (a2 and a0 < 0):
        return kS, a1 / b0 * dt, a2 / b0 * dt * dt
    # A motor that turns one way only cannot tell friction from a load.
    kS -= estimate.side * plant.load / b0
    if b1 / b0 * a1 > 2:
        # A zero slower than the quick lag: the first acceleration is b1's.
        return kS, a0 / b0, dt / b1
    # A coarse counter shows the sum of lag and delay far better than either.
    low, high = interval(process, "dead_time")
    spare = plant.dead_time - COUNTING_DELAY if high - low > 1.25 and low <= COUNTING_DELAY else 0
    return kS, a0 / b0, (a1 + a0 * (spare - b1 / b0)) / b0 * dt
