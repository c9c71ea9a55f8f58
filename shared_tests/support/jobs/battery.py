"""A lithium cell's resistances and time constant, tracked through a discharge."""

import math
import random

from chance import between, noise


class Cell:
    """R0, and R1 across a capacitor, behind a voltage that falls with the charge. A tick is 1 s."""

    def __init__(self):
        self.r0, self.r1, self.tau = between(0.02, 0.06), between(0.01, 0.03), between(15, 60)
        self.charge, self.polarised = 0.95, 0.0

    def open_circuit(self):
        left = self.charge
        return 3.45 + 0.35 * left + 0.4 * left**3 - 0.4 * math.exp(-15 * left)

    def read(self, amps):
        """As an INA226 does."""
        volts = self.open_circuit() - self.r0 * amps - self.polarised
        return amps + noise(0.002), round((volts + noise(0.0004)) / 0.00125) * 0.00125

    def draw(self, amps):
        self.polarised += (self.r1 * amps - self.polarised) * (1 - math.exp(-1 / self.tau))
        self.charge -= amps / (3 * 3600)


def discharge(cell):
    while cell.charge > 0.15:
        amps = random.choice((0.1, 0.1, 0.8, 1.5, 3.0))
        for _ in range(int(between(5, 90))):
            yield cell.read(amps)
            cell.draw(amps)


def job(seed):
    """The true (R0, R1, tau), and each model's values once a minute: None while it is not ready."""
    from uloopid import ARX, NARX, ProcessModel

    random.seed(seed)
    cell, drawn = Cell(), 0.0
    narx = NARX(["1", "y[t-1]", "u1[t]", "u1[t-1]", "u2[t]"], memory=200, prefilter=5)
    others = {"ProcessModel": ProcessModel(), "ARX(2, 2)": ARX(2, 2), "ARX(1, 2, 0)": ARX(1, 2, 0)}
    found = {name: [] for name in others}
    found["NARX"] = []
    for tick, (amps, volts) in enumerate(discharge(cell)):
        narx.update((amps, drawn), volts)
        drawn += amps
        for model in others.values():
            model.update(amps, volts)
        if tick % 60 == 0:
            found["NARX"].append(circuit(*narx.theta) if narx.ready else None)
            for name, model in others.items():
                found[name].append((-model.gain, model.time_constant) if model.ready else None)
    return (cell.r0, cell.r1, cell.tau), found


def circuit(_, pole, now, before, per_charge):
    r1 = (pole * (per_charge / (1 - pole) - now) - before) / (1 - pole)
    return -now, r1, -1 / math.log(pole)
