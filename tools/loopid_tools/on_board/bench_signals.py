"""What the benchmark feeds each kind of object: the two arguments of each call.

The signals repeat, so that they fit a small heap and the timed loop allocates nothing itself.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PERIOD = 64


def noise(seed: int) -> "list[float]":
    """One period, uniform in -1 to 1, and the same on every board."""
    values = []
    for _ in range(PERIOD):
        seed = seed * 16807 % 2147483647
        values.append(seed / 1073741824 - 1)
    return values


def regression(subject: "Any") -> "list[Any]":
    """(x, y) for an estimator whose parameters are 1, 1/2, 1/3 and so on."""
    signal, errors, rows = noise(2027), noise(77777), []
    as_row = getattr(subject, "row", list)
    for t in range(PERIOD):
        x = [signal[(t - i) % PERIOD] for i in range(len(subject.theta))]
        rows.append((as_row(x), sum(v / (i + 1) for i, v in enumerate(x)) + 0.05 * errors[t]))
    return rows


def plant(_: "Any") -> "list[Any]":
    """(u, y) of a second-order plant, once it has settled into the period."""
    u, errors, y = noise(2027), noise(77777), [0.0] * PERIOD
    for _ in range(3):
        for t in range(PERIOD):
            y[t] = 1.5 * y[t - 1] - 0.7 * y[t - 2] + u[t - 1] + 0.5 * u[t - 2] + 0.05 * errors[t]
    return list(zip(u, y))


def steps(_: "Any") -> "list[Any]":
    """(u, y) of a plant with two lags and a dead time, under steps of three sizes."""
    u, errors = [1.0] * 20 + [-0.5] * 28 + [0.2] * 16, noise(77777)
    rows, y, inner = [(0.0, 0.0)] * PERIOD, 0.0, 0.0
    for t in range(3 * PERIOD):
        rows[t % PERIOD] = u[t % PERIOD], y + 0.01 * errors[t % PERIOD]
        y += 0.15 * (inner - y)
        inner += 0.5 * (2 * u[(t - 2) % PERIOD] - inner)
    return rows


class ClosedLoop:
    """(setpoint, y) for a controller, from a plant that answers its output through `apply`."""

    def __init__(self, _: "Any") -> None:
        self._errors = noise(77777)
        self._y = self._inner = 0.0
        self._seed = 1

    def __getitem__(self, _: int) -> "tuple[float, float]":
        self._seed = self._seed * 75 % 65537
        return 1.0, self._y + 0.005 * self._errors[self._seed % PERIOD]

    def apply(self, u: float) -> None:
        self._y += 0.05 * (self._inner - self._y)
        self._inner += 0.25 * (2 * u - self._inner)
