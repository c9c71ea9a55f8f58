"""What happens to a model in use. Each gives a ProcessModel's audit on one seeded linear plant."""

from loopid_dev.model_benchmark.audit import Audit
from loopid_dev.plants.linear import LinearPlant, record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from loopid_dev.model_benchmark.audit import Rows


def audit_of(plant: LinearPlant) -> Audit:
    return Audit(plant.step_response(plant.horizon))


def regulated(
    plant: LinearPlant, ticks: float, load: float = 0, wander: float = 0, integral: bool = True
) -> "Iterator[tuple[float, float]]":
    """A PI at one set-point. Its load jumps by `load` of u's range, or wanders over `wander`."""
    kp, ki = plant.pi_gains()
    total = jump = drift = 0.0
    share = 1 / (5 * plant.plant_time)
    for tick in range(int(ticks)):
        if tick % int(15 * plant.plant_time) == int(5 * plant.plant_time):
            jump = 0.0 if jump else load
        if wander:
            drift += wander * (2 * share) ** 0.5 * plant.chance.gauss() - share * drift
        y = plant.read()
        total += ki * (plant.y_centre - y) if integral else 0.0
        u = plant.u_centre + kp * (plant.y_centre - y) + total
        yield u, y
        plant.step(u + (jump + drift) * plant.u_range)


def _open_loop(plant: LinearPlant, level: float, periods: float) -> "Rows":
    for _ in range(int(periods * plant.plant_time)):
        u = plant.u_centre + level * plant.u_range
        yield u, plant.read()
        plant.step(u)


def single_step(seed: int, periods: float = 12) -> Audit:
    plant = LinearPlant(seed)
    audit = audit_of(plant).feed(_open_loop(plant, 0, plant.chance.uniform(0.3, 2)))
    return audit.feed(_open_loop(plant, 0.5, periods))


def warm_up(seed: int) -> Audit:
    return single_step(seed, 0.7)


def doubled_gain(seed: int) -> Audit:
    """Its `error` is that after 20 plant times of the new gain."""
    plant = LinearPlant(seed)
    excitation = ("prbs", "steps", "loop")[seed % 3]
    audit = audit_of(plant).feed(record(plant, excitation))
    plant.gain *= 2
    audit.truth, audit.error = plant.step_response(plant.horizon), 0.5
    audit.feed(record(plant, excitation, 20))
    audit.worst = 0.0
    return audit


def quiet(seed: int, ticks: float = 20_000, load: float = 0, wander: float = 0) -> Audit:
    """Its `truth` is the model as it stood when the set-point last moved."""
    plant = LinearPlant(seed)
    audit = audit_of(plant).feed(record(plant, "loop"))
    audit.feed(regulated(plant, 10 * plant.plant_time))
    if audit.model.ready:
        audit.truth, audit.error, audit.worst = audit.model.step_response(plant.horizon), 0.0, 0.0
    return audit.feed(regulated(plant, ticks, load, wander))


def unexcited(seed: int) -> Audit:
    """The set-point never moves, under a P or a PI, with each kind of load or none."""
    plant = LinearPlant(seed)
    load, wander = ((0, 0), (0.2, 0), (0, 0.05))[seed % 3]
    rows = regulated(plant, 60 * plant.plant_time, load, wander, seed % 2 == 0)
    return audit_of(plant).feed(rows)


def load_steps(seed: int) -> Audit:
    """Set-point steps, and a load of a tenth of u's range that comes and goes."""
    plant = LinearPlant(seed)

    def rows() -> "Rows":
        for tick, row in enumerate(record(plant, "loop")):
            plant.load = 0.1 * plant.u_range * (int(tick / plant.plant_time / 13) % 2)
            yield row

    return audit_of(plant).feed(rows())


def bad_readings(seed: int) -> Audit:
    """5% of them missing, an outage of five plant times, and a spike in every 200."""
    plant = LinearPlant(seed)

    def rows() -> "Rows":
        for tick, (u, y) in enumerate(record(plant, ("steps", "loop")[seed % 2])):
            luck = plant.chance.uniform()
            if luck < 0.05 or 20 < tick / plant.plant_time < 25:
                yield u, None if luck < 0.02 else float("nan")
            else:
                yield u, y + 5 * plant.y_range if tick % 200 == 77 else y

    return audit_of(plant).feed(rows())


def slow_sensor(seed: int) -> Audit:
    """A reading on every eighth tick, or as often as the plant needs."""
    plant = LinearPlant(seed)
    every = int(min(8, plant.plant_time / 6)) + 1
    rows = enumerate(record(plant, "steps"))
    return audit_of(plant).feed((u, None if tick % every else y) for tick, (u, y) in rows)
