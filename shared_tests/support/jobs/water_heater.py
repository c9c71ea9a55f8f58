"""A flow-through water heater: a logged step test, and then the loop that `loopid fit` prints."""

import math
import random

from chance import between, noise

DT = 0.5
LEG = 240  # seconds
SETPOINTS = (35, 45, 30)


class Heater:
    """An element, its tube of water, a pipe and a probe. The inlet and the flow wander."""

    def __init__(self, seed):
        random.seed(seed)
        self.rise, self.lags = between(40, 60), (between(4, 10), between(12, 40), between(1, 4))
        self.pipe = [14.0] * int(between(2, 10) / DT)
        self.element, self.water, self.probe, self.time = 0.0, 14.0, 14.0, 0.0

    def read(self):
        return round(self.probe + noise(0.05), 1)

    def heat(self, pwm):
        inlet, flow = 14 + 0.5 * math.sin(self.time / 300), 1 + 0.01 * math.sin(self.time / 47)
        self.element += (self.rise * pwm / 255 - self.element) * DT / self.lags[0]
        self.water += (self.element - flow * (self.water - inlet)) * DT / self.lags[1]
        self.pipe.append(self.water)
        self.probe += (self.pipe.pop(0) - self.probe) * DT / self.lags[2]
        self.time += DT


def step_test(seed):
    """The true gain, and the log as a sketch would print it."""
    heater, lines = Heater(seed), ["booting"]
    for pwm, seconds in ((0, 20), (120, 200), (60, 150)):
        for _ in range(int(seconds / DT)):
            millis = int(1000 * heater.time) + 1312 + random.randint(0, 3)
            lines.append(f"ms:{millis} temp:{heater.read():.1f} pwm:{pwm}")
            heater.heat(pwm)
    return heater.rise / 255, "\r\n".join(lines)


def job(seed, printed):
    """A row a tick: the time, set-point, temperature and u; and the model's gain at the end."""
    pasted, heater, rows = {}, Heater(seed), []
    exec(printed, pasted)
    pid, model = pasted["pid"], pasted["model"]
    pid.limits = (0, 255)
    for setpoint in SETPOINTS:
        for _ in range(int(LEG / DT)):
            y = heater.read()
            u = int(pid.step(setpoint, y))
            heater.heat(u)
            model.update(u, y)
            rows.append((heater.time, setpoint, heater.probe, u))
    return rows, model.gain
