"""Thermal and process plants. u is in percent.

Each starts cold, has a distant `setpoint` to hold within `band`, and a load that the benchmark
applies from `t_load` to `t_end`, in seconds. "Estimated" marks parameters that are from sizes and
materials, and not from a publication.
"""

from math import exp, log, sqrt

from loopid_dev.plants.plant import Plant, clip

_STEFAN_BOLTZMANN = 5.67e-8


def radiation(hot: float, cold: float) -> float:
    """Watts for each square metre of a black body."""
    return _STEFAN_BOLTZMANN * ((hot + 273.15) ** 4 - (cold + 273.15) ** 4)


class Thermal(Plant):
    """`Hotend(seed, initial=200)` starts hot all through. Subclasses give `advance` and `read`."""

    limits = (0, 100)
    ambient = 22.0
    initial: "float | None" = None
    h = 1.0  # the longest step of integration
    window = 0.0  # of slow PWM, in seconds
    delay = 0.0  # transport, in seconds
    lag: float  # the slowest, roughly, in seconds
    setpoint: float
    band: float
    t_load: float
    t_end: float
    profile: "tuple[tuple[float, float], ...]"  # (seconds, set-point)

    def start(self) -> None:
        self.y = self.ambient if self.initial is None else self.initial
        self.sensor = self.element = self.mass = self.y
        self.duty = self.loaded_for = self._on_left = self._window_left = 0.0
        self._pipe: list[float] = []

    def advance(self, u: float, h: float) -> None:
        """`h` seconds at the share `u` of full drive."""
        raise NotImplementedError

    def step(self, u: float) -> None:
        n = int(self.dt / self.h + 0.999)
        h = self.dt / n
        for _ in range(n):
            drive = self._slow_pwm(u / 100, h) if self.window else u / 100
            if self.delay:
                self._pipe.append(drive)
                drive = self._pipe.pop(0) if len(self._pipe) * h > self.delay else 0.0
            self.advance(drive, h)
            self.loaded_for = self.loaded_for + h if self.load else 0.0

    def thermistor(self) -> float:
        """100 k, beta 3950, 4.7 k pull-up, on a 12-bit ADC with 0.7 counts of noise."""
        r = 1e5 * exp(3950 * (1 / (self.sensor + 273.15) - 1 / 298.15))
        counts = clip(self.adc(4095 * r / (r + 4700), 0.7, 1), 1, 4094)
        return 1 / (1 / 298.15 + log(0.047 * counts / (4095 - counts)) / 3950) - 273.15

    def _slow_pwm(self, duty: float, h: float) -> float:
        """A zero-crossing SSR: the duty is latched once a window, in 10 ms half cycles."""
        if self._window_left < 1e-6:
            self._window_left, self._on_left = self.window, round(duty * self.window, 2)
        on = min(self._on_left, h)
        self._on_left -= on
        self._window_left -= h
        return on / h


class Hotend(Thermal):
    """Marlin's Configuration.h MPC defaults: 40 W, 16.7 J/K, 0.068 W/K (fan 0.097), sensor 0.22/s.
    The cartridge's 2 s lag is estimated. Load: the fan, and 2 mm/s of PLA at 5.6e-3 J/K/mm."""

    dt, h, lag, setpoint, band, y_limits = 0.1, 0.1, 245, 200, 1.0, (5, 275)
    t_load, t_end = 1500, 2100

    def loss(self) -> float:
        return 0.097 + 0.0112 if self.load else 0.068

    def advance(self, u: float, h: float) -> None:
        self.duty += (u - self.duty) * h / 2
        self.y += (40 * self.duty - self.loss() * (self.y - self.ambient)) * h / 16.7
        self.sensor += 0.22 * (self.y - self.sensor) * h

    def read(self) -> float:
        return self.thermistor()


class Bed(Thermal):
    """Estimated: Ender 3 size, 220 W, 3 mm aluminium (400 J/K) under 4 mm glass (460 J/K).
    Load: the part fan."""

    dt, h, lag, setpoint, band, y_limits = 0.5, 0.5, 600, 60, 0.5, (5, 120)
    t_load, t_end = 3600, 5400

    def advance(self, u: float, h: float) -> None:
        flow = 12 * (self.y - self.mass)
        self.y += (220 * u - flow - 0.6 * (self.y - self.ambient)) * h / 400
        self.mass += (flow - (1.5 if self.load else 0.8) * (self.mass - self.ambient)) * h / 460
        self.sensor += (self.y - self.sensor) * h / 8

    def read(self) -> float:
        return self.thermistor()


class TCLab(Thermal):
    """apmonitor.com/pdc, TCLabRadiative: 4 g, 500 J/kg/K, 12 cm2, U 10, emissivity 0.9, 1 W.
    Sensor lag 20 s; a TMP36 on a 10-bit ADC has steps of 0.32 C. Load: a draught."""

    dt, lag, setpoint, band, y_limits = 1.0, 130, 50, 0.7, (0, 90)
    t_load, t_end = 3000, 4200

    def advance(self, u: float, h: float) -> None:
        loss = (15 if self.load else 10) * (self.element - self.ambient)
        self.element += (u - 0.0012 * (loss + 0.9 * radiation(self.element, self.ambient))) * h / 2
        self.y = self.sensor = self.sensor + (self.element - self.sensor) * h / 20

    def read(self) -> float:
        return self.adc(self.sensor, 0.05, 0.3223)


class SousVide(Thermal):
    """Estimated: 10 l, 1 kW, 5 W/K, 8 s of mixing, a 2 s SSR window. DS18B20 data sheet: steps of
    0.0625 C, and the reading is one conversion old. Load: 1.5 kg of food at 4 C."""

    dt, lag, setpoint, band, y_limits = 1.0, 8400, 57, 0.25, (0, 80)
    t_load, t_end, window, delay = 21600, 28800, 2, 8

    def start(self) -> None:
        Thermal.start(self)
        self.mass = 4.0
        self.converted = self.adc(self.sensor, 0.015, 0.0625)

    def advance(self, u: float, h: float) -> None:
        heat = 20 * (self.element - self.y)
        food = 8 * (self.y - self.mass) if self.load else 0
        self.element += (1000 * u - heat) * h / 300
        self.mass += food * h / 5200
        self.y += (heat - food - 5 * (self.y - self.ambient)) * h / 41860
        self.sensor += (self.y - self.sensor) * h / 10

    def read(self) -> float:
        old, self.converted = self.converted, self.adc(self.sensor, 0.015, 0.0625)
        return old


class Espresso(Thermal):
    """Estimated: a Rancilio Silvia, 1100 W, 300 ml in 1.3 kg of brass, 0.1 C steps, a 1 s window.
    Load: a shot of 2 ml/s for 30 s."""

    dt, h, lag, setpoint, band, y_limits = 0.5, 0.5, 2200, 95, 0.5, (5, 140)
    t_load, t_end, window = 3600, 4500, 1

    def advance(self, u: float, h: float) -> None:
        heat = 12 * (self.element - self.y)
        shot = 8.4 if self.load and self.loaded_for < 30 else 0
        self.element += (1100 * u - heat) * h / 150
        self.y += (heat - (0.8 + shot) * (self.y - self.ambient)) * h / 1750
        self.sensor += (self.y - self.sensor) * h / 12

    def read(self) -> float:
        return self.adc(self.sensor, 0.03, 0.1)


class Reflow(Thermal):
    """Estimated: a 1500 W toaster oven that climbs 1.5 C/s at most. MAX6675: steps of 0.25 C.
    Load: the door, open for 20 s."""

    dt, h, lag, setpoint, band, y_limits = 0.5, 0.5, 230, 150, 2.0, (5, 280)
    t_load, t_end, window = 1800, 2400, 1
    profile = ((0, 25), (120, 150), (210, 180), (280, 235), (305, 235), (306, 0), (600, 0))

    def advance(self, u: float, h: float) -> None:
        heat = 5 * (self.element - self.y)
        door = 12 if self.load and self.loaded_for < 20 else 0
        loss = (2.2 + door) * (self.y - self.ambient) + 0.04 * radiation(self.y, self.ambient)
        self.element += (1500 * u - heat) * h / 100
        self.y += (heat - loss) * h / 620
        self.sensor += (self.y - self.sensor) * h / 4

    def read(self) -> float:
        return self.adc(self.sensor, 0.2, 0.25)


class Kiln(Thermal):
    """jbruce12000/kiln-controller's simulator: 5450 W, element 500 J/K and 0.1 K/W, 0.5 K/W lost.
    Estimated: radiation, 20 kJ/K with ware (it has 5), a 30 s sheath. Load: the lid, for 30 s."""

    dt, h, lag, setpoint, band, y_limits = 2.0, 2.0, 6000, 1000, 3.0, (0, 1300)
    t_load, t_end, window = 28800, 32400, 2
    profile = ((0, 22), (3600, 93), (10800, 93), (32400, 1000), (34200, 1000))  # candle, bisque

    def advance(self, u: float, h: float) -> None:
        heat = 10 * (self.element - self.y) + 0.1 * radiation(self.element, self.y)
        area = 0.08 if self.load and self.loaded_for < 30 else 0.01
        loss = 2 * (self.y - self.ambient) + area * radiation(self.y, self.ambient)
        self.element += (5450 * u - heat) * h / 500
        self.y += (heat - loss) * h / 20000
        self.sensor += (self.y - self.sensor) * h / 30

    def read(self) -> float:
        return self.adc(self.sensor, 0.25, 0.25)


class Peltier(Thermal):
    """A TEC1-12706 (about 0.05 V/K, 2 ohm, 0.5 W/K) at up to 3 A, so it heats harder than it
    cools. Estimated: a 90 J/K block and a 0.4 K/W sink. Load: 5 W into the block."""

    dt, h, lag, setpoint, band, y_limits = 0.5, 0.5, 150, 5, 0.2, (-15, 70)
    t_load, t_end, limits = 1800, 2400, (-100, 100)

    def advance(self, u: float, h: float) -> None:
        amps = 3 * u
        both, leak = amps * amps, 0.5 * (self.mass - self.y)
        other = 0.05 * (self.ambient - self.y) + (5 if self.load else 0)
        self.y += (0.05 * amps * (self.y + 273) + both + leak + other) * h / 90
        sink = (self.ambient - self.mass) / 0.4
        self.mass += (both - 0.05 * amps * (self.mass + 273) - leak + sink) * h / 200
        self.sensor += (self.y - self.sensor) * h / 4

    def read(self) -> float:
        return self.sensor + self.gauss(0.01)


class Incubator(Thermal):
    """Estimated: 40 W in a foam box, air 400 J/K, eggs 2500 J/K. A DHT22: 0.1 C, every 2 s.
    Load: the lid, open for 60 s."""

    dt, h, lag, setpoint, band, y_limits = 2.0, 2.0, 3500, 37.5, 0.2, (5, 41)
    t_load, t_end = 21600, 25200

    def advance(self, u: float, h: float) -> None:
        lid = 5 if self.load and self.loaded_for < 60 else 0
        eggs = 3 * (self.y - self.mass)
        self.duty += (u - self.duty) * h / 25
        self.y += (40 * self.duty - eggs - (0.9 + lid) * (self.y - self.ambient)) * h / 400
        self.mass += eggs * h / 2500
        self.sensor += (self.y - self.sensor) * h / 20

    def read(self) -> float:
        return self.adc(self.sensor, 0.03, 0.1)


class Fridge(Thermal):
    """Estimated: 70 W of variable cooling, 1.3 W/K, air and liner 2 kJ/K, food 15 kJ/K. A DS18B20.
    Load: the door, open for 60 s."""

    dt, h, lag, setpoint, band, y_limits = 5.0, 5.0, 14000, 4, 0.3, (-2, 40)
    t_load, t_end, sign = 72000, 82800, -1

    def advance(self, u: float, h: float) -> None:
        door = 15 if self.load and self.loaded_for < 60 else 0
        food = 8 * (self.mass - self.y)
        self.duty += (u - self.duty) * h / 120
        self.y += (food - 70 * self.duty + (1.3 + door) * (self.ambient - self.y)) * h / 2000
        self.mass -= food * h / 15000
        self.sensor += (self.y - self.sensor) * h / 60

    def read(self) -> float:
        return self.adc(self.sensor, 0.015, 0.0625)


class Tank(Thermal):
    """One tank of Johansson (2000), in cm: area 28, hole 0.071, 20 high. Estimated: the pump gives
    20 cm3/s, nothing under 15% and lags 2 s; 1 s of hose. Load: the hole opens by 30%."""

    dt, h, lag, setpoint, band, y_limits = 0.5, 0.25, 60, 12, 0.25, (-1, 19)
    t_load, t_end, ambient, delay = 1500, 2100, 0.0, 1

    def advance(self, u: float, h: float) -> None:
        self.duty += (max(u - 0.15, 0) / 0.85 - self.duty) * h / 2
        out = (0.092 if self.load else 0.071) * sqrt(2 * 981 * self.y)
        self.y = self.sensor = clip(self.y + (20 * self.duty - out) * h / 28, 0.0, 20.0)

    def read(self) -> float:
        return self.sensor + self.gauss(0.03)


PLANTS = (Hotend, Bed, TCLab, SousVide, Espresso, Reflow, Kiln, Peltier, Incubator, Fridge, Tank)
