"""A two-wheeled robot with a speed loop for each wheel, under asyncio."""

import math

import fake_machine
from chance import between

DT = 0.02
LEG = 6  # seconds
ROUTE = ((0.4, 0.4), (0.25, 0.5), (0, 0), (-0.3, -0.3), (0.3, -0.3), (0.15, 0.15), (0.5, 0.5))


def sign(x):
    return (x > 0) - (x < 0)


class Robot:
    """Two geared motors that stick, coupled by the body and a sagging battery. In metres."""

    def __init__(self):
        self.top = [between(0.9, 1.1) for _ in "lr"]
        self.friction = [between(0.08, 0.2) for _ in "lr"]
        self.straight_lag = between(0.1, 0.3)
        self.turning_lag = self.straight_lag * between(0.5, 0.9)
        self.counts_per_metre = between(700, 2500)
        self.u, self.speed, self.distance = [0, 0], [0.0, 0.0], [0.0, 0.0]
        self.output = self.speed

    def advance(self, seconds):
        steps = math.ceil(seconds / 0.005)
        for _ in range(steps):
            self._move(seconds / steps)

    def _move(self, dt):
        u, speed = self.u, self.speed
        battery = 1 - 0.04 * (abs(u[0]) + abs(u[1]))
        push = []
        for i in (0, 1):
            drive = battery * u[i] - speed[i] / self.top[i]
            stuck = not speed[i] and abs(drive) < 1.3 * self.friction[i]
            push.append(0 if stuck else drive - self.friction[i] * sign(speed[i] or drive))
        ahead = (push[0] + push[1]) / 2 / self.straight_lag
        turn = (push[0] - push[1]) / 2 / self.turning_lag
        for i, change in enumerate((ahead + turn, ahead - turn)):
            new = speed[i] + change * dt if push[i] else speed[i]
            speed[i] = 0.0 if new * speed[i] < 0 else new
            self.distance[i] += speed[i] * dt


def job(seed, laps=2, speed=None):
    """For each wheel, a row a tick: the time, set-point, true speed, u and state."""
    fake_machine.install(Robot, 1e6, speed, seed)
    fake_machine.simulate_asyncio()
    import asyncio

    from uloopid import SelfTuningPID, run_loop_async

    robot, rows = fake_machine.plant, ([], [])

    def wheel(i, name):
        pid, last = SelfTuningPID(DT, limits=(-1, 1)), 0

        def wanted(t):
            return ROUTE[int(t / LEG) % len(ROUTE)][i]

        def read():
            nonlocal last
            before, last = last, math.floor(robot.distance[i] * robot.counts_per_metre)
            return (last - before) / robot.counts_per_metre / DT

        def write(u):
            robot.u[i], t = u, len(rows[i]) * DT
            rows[i].append((t, wanted(t), robot.speed[i], u, pid.state, pid.reason))

        return run_loop_async(pid, read, write, wanted, duration=laps * LEG * len(ROUTE), name=name)

    async def main():
        await asyncio.gather(wheel(0, "left"), wheel(1, "right"))

    asyncio.run(main())
    return [log[:-1] for log in rows]
