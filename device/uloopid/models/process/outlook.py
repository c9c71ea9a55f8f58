"""Where the published plant is now, and where the u already sent will take it."""

from uloopid.models.process.selection import Search
from uloopid.models.process.survey import CLOCK
from uloopid.models.process.transfer import (
    LOAD,
    OF_RATE,
    OF_Y,
    Span,
    Transfer,
    Y,
    Z,
    advance,
    discretise,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from uloopid.kernel import Vector


def less_friction(plant: Transfer, x: "Vector", u: float) -> float:
    """What friction leaves of u in the state x."""
    speed = x[Y] if plant.direction == OF_Y else x[Z] if plant.direction == OF_RATE else 0.0
    speed *= plant.b0
    if speed != 0.0:
        return u - plant.friction if speed > 0.0 else u + plant.friction
    return u - min(max(u, -plant.friction), plant.friction)


def look_ahead(search: Search, span: Span, x: "Vector", unsent: float) -> None:
    """Set x to the state once all u but its last `unsent` ticks has arrived.

    With the dead time for `unsent`, x[Y] is the next reading. It runs on from where the fit's
    history ended, so it serves only while the model is not holding.
    """
    fit = search.published
    history = search.recorder.history
    for i in range(LOAD + 1):
        x[i] = fit.state[i]
    left = float(search.now - fit.time & CLOCK) + fit.plant.dead_time + 0.5
    first = history.count
    age = 0
    while first > 0 and float(age) < left:
        first -= 1
        age += history.ticks[first]
    for k in range(first, history.count):
        length = float(history.ticks[k])
        start = max(float(age) - left, 0.0)
        end = min(float(age) - unsent, length)
        age -= history.ticks[k]
        if end > start:
            rise = history.u.rise[k] / length
            u = history.u.mean[k] + rise * (start + end - length)
            discretise(fit.plant, span, end - start)
            span.mean = less_friction(fit.plant, x, u)
            span.rise = rise * (end - start)
            advance(span, x, fit.plant.b1, fit.plant.b0)
