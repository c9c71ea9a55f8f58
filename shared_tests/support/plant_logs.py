"""Logs of the physical plants as people take them, and the truth to judge a fit of one by."""

import copy

import numpy as np

from loopid_dev.plants import motion, thermal
from uloopid import PID

ROWS = 1500
# (kp, ki, kd) that hold the plants that cannot be run in open loop.
HELD = {
    motion.Servo: (0.03, 0.05, 0.001),
    motion.Arm: (0.01, 0.02, 0.001),
    motion.BallBeam: motion.BallBeam.gains,
    motion.Balancer: motion.Balancer.gains,
}
# TTBridge is TT with a drive that its tachometer cannot follow.
KINDS = [*thermal.PLANTS, *motion.PLANTS, motion.BallBeam, motion.Balancer]
KINDS.remove(motion.TTBridge)


def control(plant, gains, weight, setpoints):
    """u, the readings and the true y, under a PID."""
    pid, rows = PID(*map(float, gains), plant.dt, plant.limits, setpoint_weight=weight), []
    for setpoint in setpoints:
        y, truth = plant.read(), plant.y
        plant.step(u := pid.step(float(setpoint), y))
        rows.append((u, y, truth))
    return np.array(rows).T


class Case:
    """One plant, logged in open loop for an even round of the kinds and under a PI for an odd."""

    def __init__(self, number):
        self.kind, round_ = KINDS[number % len(KINDS)], number // len(KINDS)
        self.seed, self.closed = number + 1, bool(round_ % 2) or self.kind in HELD
        self.rng = rng = np.random.default_rng(number)
        self.hot = issubclass(self.kind, thermal.Thermal)
        self.changes = {}
        if self.hot:
            span = self.kind.lag * rng.uniform(3, 8)
            self.changes = {"dt": self.kind.dt * max(round(span / ROWS / self.kind.dt), 1)}
        plant = self.plant()
        self.dt = plant.dt
        self.hold = int(span / 4 / self.dt) if self.hot else int(plant.hold / self.dt)
        self.setpoints = self._setpoints(plant)
        self.u, self.y = self._closed_loop(plant) if self.closed else self._open_loop(plant)

    def __str__(self):
        return f"{self.kind.__name__} {self.seed}, {'closed' if self.closed else 'open'} loop"

    def plant(self):
        return self.kind(self.seed, **self.changes)

    def _setpoints(self, plant):
        if not self.hot:
            return plant.setpoints
        return [plant.y + share * (plant.setpoint - plant.y) for share in (1, 0.8, 1.05, 0.9)]

    def _levels(self):
        """The drives that hold about the lowest and the highest set-point."""
        if self.kind in (motion.TwoMass, motion.TwoMassLoad):
            return 0.2, 0.4
        if self.kind is thermal.Peltier:
            return -30.0, -50.0
        drives = np.linspace(0.05, 1, 20) ** 2 * self.kind.limits[1]
        if self.kind is motion.Led:
            drives = np.linspace(0.4, 0.6, 21)
        plant, reached = self.plant(), []
        for u in drives:
            self._run(plant, [u] * self.hold)
            reached.append(plant.sign * plant.y)
        ends = [plant.sign * setpoint for setpoint in self.setpoints if setpoint > 0]
        ends = np.interp([min(ends), max(ends)], np.maximum.accumulate(reached), drives)
        # An SSR resolves whole percents, and a person steps the drive by at least a quarter.
        return np.round([min(ends[0], 0.75 * ends[1]), ends[1]]) if self.hot else ends

    def _open_loop(self, plant):
        low, high = self._levels()
        levels = [high, low, (low + high) / 2, high][: self.rng.integers(1, 5)]
        u = np.repeat(levels, 4 * self.hold // len(levels))
        u = np.append(np.zeros(self.rng.integers(1, 30)), u)
        return u, self._run(plant, u)[0]

    def _closed_loop(self, plant):
        if self.kind in HELD:
            gains = HELD[self.kind]
        else:
            # A cautious PI, from the slope and the time of a step to the highest set-point.
            high = self._levels()[1]
            _, truth = self._run(self.plant(), [high] * 4 * self.hold)
            rise = truth[-1] - truth[0]
            lag = max(np.argmax(np.abs(truth - truth[0]) > 0.63 * abs(rise)), 1)
            kp = high / rise * self.rng.uniform(1, 2) * min(lag / 10, 1 + self.hot)
            kp /= 5 if self.kind in (motion.Led, motion.Pump) else 1
            gains = kp, kp / lag / self.dt, 0.0
        return control(plant, gains, 1.0, np.repeat(self.setpoints, self.hold))[:2]

    @staticmethod
    def _run(plant, drive):
        """The readings and the true y."""
        rows = []
        for u in drive:
            rows.append((plant.read(), plant.y))
            plant.step(float(u))
        return np.array(rows).T

    def step_error(self, model, decimate):
        """Of a step within the drives that the log dwelt at, in rms over the plant's own answer."""
        plant = self.plant()
        if self.kind in HELD:
            low, high = 0.0, 0.4 * plant.limits[1]
            settle, ticks = 0, int(0.3 / self.dt)
            plant.y = 0.0 if self.kind is motion.Balancer else plant.y
        else:
            low, high = np.quantile(self.u, [0.25, 0.75])
            low, high = (low, high) if high - low > 0.2 * abs(high) else (0.0, np.median(self.u))
            settle, ticks = 6 * self.hold * bool(low), 2 * self.hold
        self._run(plant, [low] * settle)
        still = self._run(copy.deepcopy(plant), [low] * ticks)[1]
        truth = (self._run(plant, [high] * ticks)[1] - still)[::decimate]
        start = settle // decimate + model.max_lag
        runs = [
            model.simulate(np.repeat([low, u], [start, len(truth)]), np.full(start + len(truth), y))
            for u, y in ((high, still[0]), (low, still[0]))
        ]
        return np.linalg.norm((runs[0] - runs[1])[start:] - truth) / np.linalg.norm(truth)

    def swing(self, gains, weight):
        """How far the true y still swings under these gains, as a share of the way that it came."""
        plant, setpoint = self.plant(), self.setpoints[1]
        way = abs(setpoint - plant.y)
        truth = control(plant, gains, weight, [setpoint] * 8 * self.hold)[2]
        return np.ptp(truth[-2 * self.hold :]) / way if not getattr(plant, "hits", 0) else np.inf
