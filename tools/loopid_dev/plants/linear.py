"""Seeded linear plants, and the records that ordinary use leaves of them. Times are in ticks.

    plant = LinearPlant(seed)
    for u, y in record(plant, "loop"):
        model.update(u, y)
    print(step_error(model.step_response(plant.horizon), plant))

It runs on MicroPython too.
"""

from math import cos, exp, log, pi, sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

EXCITATIONS = ("prbs", "steps", "loop", "load")


class Chance:
    """The same numbers on every interpreter."""

    def __init__(self, seed: int) -> None:
        self._state = (7919 * seed * seed + 104729 * seed + 12345) % 2147483646 + 1
        for _ in range(5):
            self.uniform()

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        self._state = self._state * 48271 % 2147483647
        return low + (high - low) * self._state / 2147483647

    def spread(self, low: float, high: float) -> float:
        """Uniform in the logarithm."""
        return exp(self.uniform(log(low), log(high)))

    def sign(self) -> int:
        return 1 if self.uniform() < 0.5 else -1

    def gauss(self) -> float:
        return sqrt(-2 * log(self.uniform())) * cos(2 * pi * self.uniform())


class LinearPlant:
    """One to three lags of 5 to 200 ticks, and a dead time of up to half the slowest.

    u runs over `u_range` about `u_centre`, and y over `y_range`. The sensor has noise of 0.1 to 1%
    of that range, and steps of up to 0.4%. The plant starts at rest at the centre.
    """

    def __init__(self, seed: int) -> None:
        self.chance = chance = Chance(seed)
        slowest = chance.spread(5, 200)
        others = int(chance.uniform(0, 3))
        self.lags = [slowest] + [chance.spread(5, slowest) for _ in range(others)]
        self.lags.sort(reverse=True)
        self.dead_time = int(chance.uniform(0, 0.5) * slowest + 0.5)
        self.plant_time = sum(self.lags) + self.dead_time
        self.horizon = int(4 * self.plant_time)
        self.gain = chance.sign() * chance.spread(0.01, 100)
        self.u_range = chance.spread(1, 60000)
        self.y_range = abs(self.gain) * self.u_range
        self.u_centre = chance.uniform(0, 1) * self.u_range
        self.y_centre = chance.uniform(-3, 3) * self.y_range
        self.noise = chance.spread(0.001, 0.01) * self.y_range
        self.resolution = self.y_range / 2 ** int(chance.uniform(8, 13))
        self._shares = [1 - exp(-1 / lag) for lag in self.lags]
        self._states = [0.0] * len(self.lags)
        self._pipe = [0.0] * (self.dead_time + 1)
        self._tick = 0
        self.load = 0.0  # added to u

    def read(self) -> float:
        y = self.y_centre + self._states[-1] + self.noise * self.chance.gauss()
        return round(y / self.resolution) * self.resolution

    def step(self, u: float) -> None:
        pipe = self._pipe
        pipe[self._tick % len(pipe)] = u - self.u_centre + self.load
        self._tick += 1
        _advance(self._states, self._shares, self.gain * pipe[self._tick % len(pipe)])

    def step_response(self, ticks: int) -> "list[float]":
        states = [0.0] * len(self.lags)
        response = []
        for tick in range(ticks):
            response.append(states[-1])
            _advance(states, self._shares, self.gain if tick >= self.dead_time else 0.0)
        return response

    def pi_gains(self) -> "tuple[float, float]":
        """(kp, ki a tick) by Skogestad's half rule, detuned as people leave their loops."""
        second = self.lags[1] / 2 if len(self.lags) > 1 else 0.0
        lag = self.lags[0] + second
        delay = self.plant_time - lag + 1
        closed = max(delay, lag / 4) * self.chance.uniform(1, 2)
        kp = lag / (self.gain * (closed + delay))
        return kp, kp / min(lag, 4 * (closed + delay))


def _advance(states: "list[float]", shares: "list[float]", drive: float) -> None:
    for i in range(len(states)):
        states[i] += shares[i] * (drive - states[i])
        drive = states[i]


def record(
    plant: LinearPlant, excitation: str, plant_times: float = 60
) -> "Iterator[tuple[float, float]]":
    """(u, y) for each tick, after a rest of up to two plant times.

    "prbs" switches at random; "steps" holds each level for 3 to 8 plant times; "loop" steps the
    set-point of a PI so; "load" adds to that a load that wanders over 2% of u's range; "quiet"
    is the PI at one set-point.
    """
    chance, period = plant.chance, plant.plant_time
    kp, ki = plant.pi_gains()
    size = chance.uniform(0.1, 0.3)
    hold = max(1, int(period * chance.uniform(0.2, 1)))
    change = int(period * chance.uniform(0, 2)) + 1
    level = integral = load = 0.0
    wander = 1 / (5 * period)
    for tick in range(int(plant_times * period)):
        if tick >= change and excitation == "prbs":
            level = size * chance.sign()
            change += hold
        elif tick >= change and excitation != "quiet":
            level = size * chance.uniform(0.4, 1) * (-1 if level > 0 else 1)
            change += int(period * chance.uniform(3, 8))
        y = plant.read()
        if excitation in ("prbs", "steps"):
            u = level * plant.u_range
        else:
            error = plant.y_centre + level * plant.y_range - y
            wanted = kp * error + integral + ki * error
            u = min(max(wanted, -plant.u_range / 2), plant.u_range / 2)
            if u == wanted:
                integral += ki * error
        if excitation == "load":
            load += 0.02 * plant.u_range * sqrt(2 * wander) * chance.gauss() - wander * load
        yield plant.u_centre + u, y
        plant.step(plant.u_centre + u + load)


def step_error(response: "Sequence[float]", plant: LinearPlant) -> float:
    """The rms error of a step response, over the rms of the plant's own."""
    truth = plant.step_response(len(response))
    wrong = sum((response[i] - truth[i]) ** 2 for i in range(len(truth)))
    return sqrt(wrong / sum(value * value for value in truth))
