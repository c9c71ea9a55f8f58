"""A geared arm with a potentiometer, between end stops at 0 and 180 degrees."""

import math

import fake_machine
from chance import between, noise

DT = 0.005
LEG = 3  # seconds
MOVES = (90, 120, 40, 45, 160, 20, 100, 98, 60)


class Arm:
    """A motor that sticks, with play in its gears and a weight on its arm."""

    def __init__(self):
        self.top, self.lag = between(250, 700), between(0.02, 0.1)
        self.friction, self.weight = between(0.04, 0.15), between(0.01, 0.06)
        self.play, self.wiring = between(0.1, 0.5), 1 if noise(1) > 0 else -1
        self.u, self.speed = 0, 0.0
        self.motor = self.output = between(25, 150)

    def advance(self, seconds):
        steps = math.ceil(seconds / 0.0025)
        for _ in range(steps):
            self._move(seconds / steps)

    def _move(self, dt):
        drive = self.wiring * self.u - self.weight * math.cos(math.radians(self.output))
        if self.speed or abs(drive) > 1.3 * self.friction:
            drive -= math.copysign(self.friction, self.speed or drive) + self.speed / self.top
            new = self.speed + drive * self.top * dt / self.lag
            self.speed = 0.0 if new * self.speed < 0 else new
        self.motor += self.speed * dt
        if not 0 < self.motor < 180:
            self.motor, self.speed = min(max(self.motor, 0), 180), 0.0
        self.output = min(max(self.output, self.motor - self.play / 2), self.motor + self.play / 2)

    def read(self):
        return round(self.output * 4096 / 270 + noise(1.5)) * 270 / 4096


def job(seed):
    """A row a tick: the time, set-point, true angle, u and state."""
    fake_machine.install(Arm, 1e6, None, seed)
    from uloopid import SelfTuningPID, run_loop

    arm, rows = fake_machine.plant, []
    pid = SelfTuningPID(DT, limits=(-1, 1), y_limits=(5, 175))

    def wanted(t):
        return MOVES[int(t / LEG) % len(MOVES)]

    def write(u):
        arm.u, t = u, len(rows) * DT
        rows.append((t, wanted(t), arm.output, u, pid.state, pid.reason))

    run_loop(pid, arm.read, write, wanted, duration=LEG * len(MOVES))
    return rows[:-1]
