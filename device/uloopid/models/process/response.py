"""The published plant tick by tick: its step response, and the same plant in ARX form."""

from uloopid.models.process.process import Process, respond
from uloopid.models.process.transfer import LOAD, Y, Z

# A smaller fraction of a tick is rounding.
FRACTION = 1e-4


def _restart(process: Process) -> None:
    for i in range(LOAD + 1):
        process.x[i] = 0.0


def step_response(process: Process, ticks: int) -> "list[float]":
    plant = process.search.published.plant
    x = process.x
    _restart(process)
    response = []
    for tick in range(ticks):
        since = tick - plant.dead_time
        if since > FRACTION:
            respond(process, min(since, 1.0))
        response.append(plant.b0 * x[Y] + plant.b1 * x[Z])
    return response


def arx_form(process: Process) -> "tuple[list[float], list[float], int, float]":
    """a, b, the delay and the offset."""
    plant = process.search.published.plant
    _restart(process)
    respond(process, 1.0)
    # One tick of 1 / A's step response holds the trace and determinant of the tick's transition.
    g, slope = process.x[Y], process.x[Z]
    keeps = 1 - plant.a0 * g
    a = [-keeps]
    if plant.a2:
        other = keeps - plant.a1 * slope
        a = [-keeps - other, keeps * other + plant.a0 * slope * slope]
    whole = int(plant.dead_time + FRACTION)
    terms = len(a) + (plant.dead_time - whole > FRACTION)
    step = step_response(process, whole + 1 + terms)[whole:]
    pulse = [step[i + 1] - step[i] for i in range(terms)]
    b = [sum(c * pulse[i - j] for j, c in enumerate([1.0] + a) if j <= i) for i in range(terms)]
    return a, b, whole + 1, sum(b) * plant.load / plant.b0 if plant.b0 else 0.0
