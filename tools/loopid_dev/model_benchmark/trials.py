"""One seeded trial of each kind, with what it found as plain numbers."""

from loopid_dev.model_benchmark import mishaps, physical
from loopid_dev.model_benchmark.audit import Audit
from loopid_dev.model_benchmark.shapes import Shaped
from loopid_dev.plants import motion, thermal
from loopid_dev.plants.linear import LinearPlant, record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from loopid_dev.model_benchmark.audit import Rows

    Result = dict[str, Any]

# u has moved once it is this share of its range from where it rested.
_MOVED = 0.04
_responses: "dict[str, list[float]]" = {}


def _result(audit: Audit, plant: "LinearPlant | None" = None) -> "Result":
    model = audit.model
    result: Result = {"ready": model.ready, "wrong_sign": audit.wrong_sign}
    result.update({"error": min(audit.error, 1e9), "worst": min(audit.worst, 1e9)})
    if plant:
        truth = (plant.gain, plant.lags[0], plant.dead_time, 0)
        for i, name in enumerate(("gain", "time_constant", "dead_time", "friction")):
            low, high = model.interval(name)
            result[name] = low <= truth[i] <= high
    return result


def linear(excitation: str, seed: int) -> "Result":
    plant = LinearPlant(seed)
    audit = mishaps.audit_of(plant)
    moved: list[int] = []

    def rows() -> "Rows":
        for u, y in record(plant, excitation):
            if not moved and abs(u - plant.u_centre) > _MOVED * plant.u_range:
                moved.append(audit.tick)
            yield u, y

    result = _result(audit.feed(rows()), plant)
    wait = (audit.first_ready or 1e9) - (moved[0] if moved else 0)
    result["wait"] = wait / plant.plant_time
    return result


def shape(name: str, seed: int) -> "Result":
    plant = Shaped(name, seed)
    return _result(Audit(plant.step_response()).feed(plant.record()))


def mishap(name: str, seed: int, *settings: float) -> "Result":
    return _result(getattr(mishaps, name)(seed, *settings), LinearPlant(seed))


def heating(name: str, seed: int) -> "Result":
    kind = getattr(thermal, name)
    if name not in _responses:
        _responses[name] = physical.local_response(kind)
    return _result(physical.heating(kind, seed, _responses[name]))


def motor(name: str, seed: int) -> "list[float] | None":
    kind = getattr(motion, name)
    return physical.speed(kind, seed) if kind in physical.SPEEDS else physical.position(kind, seed)
