"""Plants that were written after the tuner's design was settled, and are reported apart.

Every value is estimated from sizes and materials, or assumed.
"""

from math import exp, sqrt

from loopid_dev.plants.motion import Drive, Motor, Servo
from loopid_dev.plants.plant import clip
from loopid_dev.plants.thermal import Thermal, radiation


class SolderingIron(Thermal):
    """A 60 W cartridge in a 2.5 J/K tip, with its thermocouple by the heater. Load: a joint."""

    dt, h, lag, setpoint, band, y_limits = 0.05, 0.05, 60, 330, 3.0, (0, 450)
    t_load, t_end = 200, 260

    def advance(self, u: float, h: float) -> None:
        heat = 1.5 * (self.element - self.y)
        joint = 0.08 if self.load and self.loaded_for < 4 else 0
        loss = (0.025 + joint) * (self.y - self.ambient) + 2e-4 * radiation(self.y, self.ambient)
        self.element += (60 * u - heat) * h / 0.8
        self.y += (heat - loss) * h / 2.5
        self.sensor += (0.8 * self.y + 0.2 * self.element - self.sensor) * h / 0.3

    def read(self) -> float:
        return self.adc(self.sensor, 0.4, 0.5)


class MashTun(Thermal):
    """25 l, 2.4 kW in a recirculating pipe 20 s long, a PT100, a 5 s window. Load: cold grain."""

    dt, lag, setpoint, band, y_limits = 1.0, 12000, 66, 0.3, (0, 95)
    t_load, t_end, window, delay = 14400, 18000, 5, 20

    def advance(self, u: float, h: float) -> None:
        grain = 1500 * exp(-self.loaded_for / 120) if self.load else 0
        self.duty += (u - self.duty) * h / 15
        self.y += (2400 * self.duty - grain - 9 * (self.y - self.ambient)) * h / 110000
        self.sensor += (self.y - self.sensor) * h / 12

    def read(self) -> float:
        return self.adc(self.sensor, 0.02, 0.03125)


class Extruder(Thermal):
    """A steel barrel under a 300 W band heater, sensed 15 mm deep. Load: pellets, 60 W's worth."""

    dt, lag, setpoint, band, y_limits = 1.0, 1900, 190, 1.5, (0, 280)
    t_load, t_end, window = 7200, 9600, 1

    def advance(self, u: float, h: float) -> None:
        inward, deeper = 4 * (self.element - self.mass), 12 * (self.mass - self.y)
        self.element += (300 * u - inward - 0.3 * (self.element - self.ambient)) * h / 150
        self.mass += (inward - deeper) * h / 500
        self.y += (deeper - 0.3 * (self.y - self.ambient) - (60 if self.load else 0)) * h / 500
        self.sensor += (self.y - self.sensor) * h / 6

    def read(self) -> float:
        return self.adc(self.sensor, 0.15, 0.25)


class Humidifier(Thermal):
    """An ultrasonic mister in a grow tent, in percent humidity; wetter air takes less of it.
    Load: the exhaust fan."""

    dt, h, lag, setpoint, band, y_limits = 2.0, 2.0, 400, 80, 1.0, (10, 99)
    t_load, t_end, ambient, delay = 5400, 7200, 45.0, 10

    def advance(self, u: float, h: float) -> None:
        self.duty += (u - self.duty) * h / 20
        leak = (self.y - self.ambient) / (400 if self.load else 600)
        self.y += (0.3 * self.duty * sqrt(max(1 - self.y / 100, 0)) - leak) * h
        self.sensor += (self.y - self.sensor) * h / 8

    def read(self) -> float:
        return self.adc(self.sensor, 0.1, 0.1)


class Fermenter(Thermal):
    """20 l of wort, cooled through a jacket by a glycol valve. Load: the yeast's 15 W."""

    dt, h, lag, setpoint, band, y_limits = 10.0, 10.0, 20000, 12, 0.2, (0, 35)
    t_load, t_end, sign = 86400, 108000, -1

    def advance(self, u: float, h: float) -> None:
        heat = 12 * (self.y - self.element)
        self.element += (heat - 25 * u * (self.element + 2)) * h / 4000
        self.y += (2 * (self.ambient - self.y) - heat + (15 if self.load else 0)) * h / 84000
        self.sensor += (self.y - self.sensor) * h / 90

    def read(self) -> float:
        return self.adc(self.sensor, 0.015, 0.0625)


class Conveyor(Motor):
    """A 24 V worm-geared belt with much friction, and 500 counts a turn."""

    dt, volts, kS, kV, tau, cpr, limits, hold = 0.02, 24, 4.0, 0.9, 0.6, 500, (0, 1), 6
    setpoints = (100, 150, 60, 80, 100)


class Turntable(Servo):
    """A heavy camera platform, in degrees, with little friction and no backlash."""

    kS, kV, tau, dead_band, backlash, hold = 0.3, 2.0, 0.5, 0.02, 0.0, 4
    setpoints = (45, 90, -20, 0, 45)


class Blower(Drive):
    """Duct pressure in Pa, as the square of a speed that lags 1.2 s, with turbulence."""

    dt, limits, hold = 0.05, (0, 1), 10
    setpoints = (200, 320, 120, 160, 200)

    def start(self) -> None:
        self.speed = 0.0

    def read(self) -> float:
        return self.y + self.gauss(1 + 0.01 * self.y)

    def step(self, u: float) -> None:
        self.speed += (u - self.speed) * self.dt / (1.2 * self.spread)
        self.y += ((500 - 70 * self.load) * self.speed**2 - self.y) * self.dt / 0.2


class Solenoid(Drive):
    """A proportional valve's coil current in mA: 12 V, 8 ohm and 40 mH. Load: the coil warms."""

    dt, limits, y_limits, hold = 0.001, (0, 1), (None, 1300), 0.4
    setpoints = (600, 900, 300, 450, 600)

    def read(self) -> float:
        return self.adc(self.y, 4, 1.6)

    def step(self, u: float) -> None:
        ohms = 8 * self.spread + 1.2 * self.load
        steady = 1000 * (12 * u - 0.6 * (1 - u)) / ohms
        self.y = clip(steady + (self.y - steady) * exp(-self.dt * ohms / 0.04), 0, 2000)


THERMAL = (SolderingIron, MashTun, Extruder, Humidifier, Fermenter)
MOTION = (Conveyor, Turntable, Blower, Solenoid)
