"""The usual ways to tune a motion or power plant.

Each drives the plant through `tick`, which takes u and gives the next reading. It returns a
controller, or None for a plant that the method does not suit.
"""

from math import exp, pi

from loopid_dev.plants.motion import Drive, Led, Motor, Pump, TwoMass
from loopid_dev.plants.plant import clip, sign

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Tick = Callable[[float], float]

_STEP_LEVELS = {Pump: (0.6, 0.75), Led: (0.49, 0.52)}


def mean(values: "Sequence[float]") -> float:
    return sum(values) / len(values)


class Pid:
    """With conditional integration, and the feed-forward kS sign(r) + kV r of `feed`."""

    state = "tuned"

    def __init__(
        self,
        plant: Drive,
        kp: float,
        ki: float,
        kd: float = 0.0,
        feed: "tuple[float, float]" = (0.0, 0.0),
    ) -> None:
        self.plant, self.gains, self.feed = plant, (kp, ki, kd), feed
        self.integral = self.slope = 0.0
        self.last: float | None = None

    def step(self, setpoint: float, y: float) -> float:
        (kp, ki, kd), (kS, kV), dt = self.gains, self.feed, self.plant.dt
        if kd and self.last is not None:
            self.slope += ((y - self.last) / dt - self.slope) * dt / (dt + kd / kp / 10)
        self.last, error = y, setpoint - y
        wanted = kp * error + self.integral - kd * self.slope + kS * sign(setpoint) + kV * setpoint
        u = clip(wanted, *self.plant.limits)
        if u == wanted or (wanted - u) * error < 0:
            self.integral += ki * dt * error
        return u


def simc(p: Drive, tick: "Tick") -> "Pid | None":
    """Skogestad's PI from one step, at levels that a person would choose. Not for integrators."""
    if p.integrating:
        return None
    n = int(0.4 * p.hold / p.dt)
    low, high = _STEP_LEVELS.get(type(p), (0.4, 0.6))
    if isinstance(p, TwoMass):
        low, high, n = 0.2, 0.4, 3 * n * 2
    before = [tick(low) for _ in range(n)]
    after = [tick(high) for _ in range(n)]
    y0, y1 = mean(before[-n // 4 :]), mean(after[-n // 4 :])
    rest = [(y1 - y) / (y1 - y0) for y in after[: n // 2 + n // 4]]
    total = max(sum(rest), 1) * p.dt  # the area method: lag plus dead time
    early = sum(1 - r for r in rest[: int(total / p.dt + 0.5)]) * p.dt
    lag = clip(exp(1) * early, p.dt / 2, max(total - p.dt, p.dt / 2))
    dead = max(total - lag, p.dt)
    closed = max(dead, lag / 2)  # his smooth tuning, for a coarse sensor
    kp = lag * (high - low) / ((y1 - y0) * (closed + dead))
    return Pid(p, kp, kp / min(lag, 4 * (closed + dead)))


def relay(p: Drive, tick: "Tick") -> "Pid | None":
    """A relay about the first set-point, then Ziegler and Nichols: PI, or PID for an integrator."""
    setpoint, high = p.setpoints[0], p.limits[1]
    centre, size = (0, 0.3 * high) if p.integrating else (0.5 * high, 0.3 * high)
    if isinstance(p, Led):
        size = 0.04
    if isinstance(p, Pump):
        centre = 0.65
    band = (0.02 if p.integrating else 0.05) * abs(p.setpoints[1])
    up, ups, ys = True, [], []
    for n in range(20000):
        y = tick(centre + (size if up else -size))
        ys.append(y)
        if up and y > setpoint + band:
            up = False
        elif not up and y < setpoint - band:
            up = True
            ups.append(n)
            if len(ups) == 7:
                cycles = [ys[ups[i] : ups[i + 1]] for i in range(2, 6)]
                swing = mean([max(cycle) - min(cycle) for cycle in cycles]) / 2
                ku, period = 4 * size / (pi * swing), (n - ups[2]) * p.dt / 4
                if p.integrating:
                    return Pid(p, 0.6 * ku, 1.2 * ku / period, 0.075 * ku * period)
                return Pid(p, 0.45 * ku, 0.54 * ku / period)
    return None


def sysid(p: Drive, tick: "Tick") -> "Pid | None":
    """As WPILib's SysId: a slow ramp gives kS and kV, a step kA. Then feed-forward and PI."""
    if not isinstance(p, Motor) or p.integrating:
        return None
    n = int(max(3, 12 * p.tau) / p.dt)
    ramp = [(0.7 * i / n, tick(0.7 * i / n)) for i in range(n)]
    ramp = [row for row in ramp if row[1] > 0.15 * ramp[-1][1]]
    mu, my = mean([r[0] for r in ramp]), mean([r[1] for r in ramp])
    kV = sum((u - mu) ** 2 for u, _ in ramp) / sum((u - mu) * (y - my) for u, y in ramp)
    while tick(0) > 0:
        pass
    step = [tick(0.6) for _ in range(n // 2)]
    final = mean(step[-n // 8 :])
    tau = max(sum(1 - y / final for y in step), 1) * p.dt
    kS, kp = 0.6 - kV * final, kV * tau / (max(p.dt, tau / 2) + p.dt)
    return Pid(p, kp, 0.25 * kp / tau, feed=(kS, kV))


RIVALS = (simc, relay, sysid)
