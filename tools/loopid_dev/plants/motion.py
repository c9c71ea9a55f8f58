"""Motion and power plants.

"Assumed" marks a value that has no published source, and "recalled" one that was not checked
against its source.
"""

from math import cos, exp, floor, log, pi, sin

from loopid_dev.plants.plant import Plant, clip, sign

RPM = 30 / pi


class Drive(Plant):
    """A plant that goes through `setpoints`, for `hold` seconds each."""

    integrating = False
    hits = 0  # of an end stop
    hold: float
    setpoints: "tuple[float, ...]"


class Motor(Drive):
    """volts = kS sgn(w) + kV w + kA dw/dt + kG cos(angle). y in rpm, from counts in a tick."""

    limits = (-1, 1)
    volts: float
    kS: float
    kV: float
    tau: float  # kA / kV
    cpr: float  # counts a turn
    kG = 0.0
    breakaway = 1.5  # stiction over Coulomb friction (assumed)
    dead_band = 0.0
    signed = True
    brakes = True  # False for a single low-side switch, which can only coast
    stops: "tuple[float, float] | None" = None
    origin = 0.0
    hold = 3.0
    load_volts = 0.1  # as a share of the supply

    def start(self) -> None:
        self.kS *= self.spread
        self.kA = self.kV * self.tau * (0.85 + 0.3 * self.chance.uniform())
        self.w, self.angle = 0.0, self.origin
        self._phase = self.chance.uniform()
        self._count = self.count()

    def count(self) -> int:
        return floor(self.angle * self.cpr / (2 * pi) + self._phase)

    def read(self) -> float:
        seen, self._count = self._count, self.count()
        rpm = (self._count - seen) * 60 / (self.cpr * self.dt)
        return rpm if self.signed else abs(rpm)

    def step(self, u: float) -> None:
        duty = sign(u) * max(min(abs(u), 1) - self.dead_band, 0) / (1 - self.dead_band)
        h, w = self.dt / 4, self.w
        for _ in range(4):
            push = duty * self.volts - self.kV * w
            if not self.brakes:
                push = max(push, 0)
            push -= self.kG * cos(self.angle) + self.side_load()
            drag = self.friction()
            if w or abs(push) > drag + (self.breakaway - 1) * self.kS:
                rate = (1 - exp(-h * self.kV / self.kA)) / self.kV
                new = w + rate * (push - drag * sign(w or push))
                new = 0.0 if new * w < 0 else new
                self.angle += h * (w + new) / 2
                w = new
            if self.stops and not self.stops[0] <= self.angle <= self.stops[1]:
                self.hits += abs(w) > 0.3
                self.angle, w = clip(self.angle, *self.stops), 0.0
        self.w = w
        self.y = w * RPM

    def side_load(self) -> float:
        return 0.0

    def friction(self) -> float:
        return self.kS + self.load * self.load_volts * self.volts


class N20(Motor):
    """Pololu 5215 (75.81:1, 12 V): 450 rpm and 80 mA free, 0.75 A stalled. Rising edges of one
    channel of its 12 CPR encoder: 3 to 11 counts a tick. tau and the dead band are assumed."""

    dt, volts, kS, kV, tau, cpr, dead_band = 0.01, 12, 1.28, 0.2275, 0.08, 227.4, 0.05
    setpoints = (200, 300, 100, -150, 200)


class N20Fine(N20):
    cpr = 909.7  # full quadrature


class TT(Motor):
    """Yellow TT motor, 1:48, 6 V: 250 rpm and 0.16 A free, 1.5 A stalled (vendors' figures).
    A 20-slot disc, both edges, no sign: 2 to 6 counts a tick. tau and dead band are assumed."""

    dt, volts, kS, kV, tau, cpr, dead_band = 0.05, 6, 0.64, 0.2046, 0.25, 40, 0.15
    signed, limits, hold = False, (0, 1), 6
    setpoints = (120, 180, 70, 150, 120)


class TTBridge(TT):
    limits = (-1, 1)  # the same tachometer, with the limits of the dc_motor.py example


class Flywheel(Motor):
    """SysId constants of an FRC shooter (FarhanJ2/SwerveTemplate-AKIT): kS 0.131 V, kV 0.00198,
    kA 0.000718, taken as per rpm. A NEO's 42 counts a turn."""

    dt, volts, kS, kV, tau, cpr = 0.02, 12, 0.131, 0.00198 * RPM, 0.362, 42
    hold = 4
    setpoints = (3000, 4000, 2000, 3500, 3000)


class Coaster(Flywheel):
    limits, brakes, kS, hold = (0, 1), False, 0.6, 10  # driven by one MOSFET (kS assumed)


class Servo(N20Fine):
    """Position in degrees, read at the output through 2 degrees of backlash. Stops at 135."""

    integrating, hold = True, 2
    stops = (-135 * pi / 180, 135 * pi / 180)
    y_limits = (-120, 120)
    backlash, resolution = 2.0, 360 / 4096  # an AS5600
    setpoints = (30, 60, -30, -20, 30)

    def start(self) -> None:
        Motor.start(self)
        self.y = self.origin * 180 / pi

    def read(self) -> float:
        return self.adc(self.y, 0.3 * self.resolution, self.resolution)

    def step(self, u: float) -> None:
        y = self.y
        Motor.step(self, u)
        inner = self.angle * 180 / pi
        self.y = clip(y, inner - self.backlash / 2, inner + self.backlash / 2)

    def friction(self) -> float:
        return self.kS

    def side_load(self) -> float:
        return self.load * self.load_volts * self.volts


class Arm(Servo):
    """kS 1, kG 1, kV 0.5, kA 0.1 (V, rad): WPILib's ArmBot example (recalled), with kS lowered.
    0 is horizontal, and it starts on its lower stop."""

    kS, kG, kV, tau, dead_band, backlash, hold = 0.4, 1.0, 0.5, 0.2, 0.0, 0.5, 3
    origin = -30 * pi / 180
    stops, y_limits, load_volts = (origin, 120 * pi / 180), (-35, 110), 0.04
    setpoints = (20, 60, 0, 10, 20)


class TwoMass(Drive):
    """A motor and a load of twice its inertia on a belt: 14 Hz, damping 0.03 (all assumed).
    Torque control; y is the motor's speed in rad/s, or the load's."""

    dt, limits, hold, at_load = 0.005, (-1, 1), 2, False
    setpoints = (100, 130, 60, 70, 100)

    def start(self) -> None:
        self.k = 0.5 * self.spread
        self.w1 = self.w2 = self.twist = self.angle = 0.0
        self._count = 0

    def read(self) -> float:
        seen, self._count = self._count, floor(self.angle * 4096 / (2 * pi))
        return (self._count - seen) * 2 * pi / (4096 * self.dt)

    def step(self, u: float) -> None:
        h = self.dt / 8
        for _ in range(8):
            shaft = self.k * self.twist + 3.5e-4 * (self.w1 - self.w2)
            drag = 1e-4 * self.w1 + clip(self.w1 / 100, -3e-3, 3e-3)
            self.w1 += h * (0.1 * u - shaft - drag) / 1e-4
            self.w2 += h * (shaft - 2e-4 * self.w2 - 0.01 * self.load) / 2e-4
            self.twist += h * (self.w1 - self.w2)
            self.y = self.w2 if self.at_load else self.w1
            self.angle += h * self.y


class TwoMassLoad(TwoMass):
    at_load = True


class Fan(Drive):
    """A 4-wire 2,000 rpm fan, two pulses a turn. It stalls under 20% and starts above 30%, after
    0.5 s. Drag goes as speed squared (assumed). y is from the pulses in a tick, or their period."""

    dt, limits, hold, by_period = 0.5, (0, 1), 25, False
    setpoints = (1200, 1600, 800, 1000, 1200)

    def start(self) -> None:
        self.pulses, self._count, self._waited = self.chance.uniform(), 0, 0.0

    def read(self) -> float:
        if self.by_period:
            return self.y * (1 + self.gauss(0.005)) if self.y > 150 else 0.0
        seen, self._count = self._count, floor(self.pulses)
        return (self._count - seen) * 30 / self.dt

    def step(self, u: float) -> None:
        h = self.dt / 5
        for _ in range(5):
            self._waited = self._waited + h if u > (0.2 if self.y > 200 else 0.3) else 0.0
            on = self._waited > (0 if self.y > 200 else 0.5)
            x = self.y / 2000
            drive = 0.7 * u * u + 0.3 * u if on else -0.01
            x += h * (drive - (0.7 + 0.2 * self.load) * x * x - 0.3 * x) / (2.5 * self.spread)
            self.y = max(2000 * x, 0.0)
            self.pulses += h * self.y / 30


class FanPeriod(Fan):
    dt, by_period = 0.1, True


class Pump(Drive):
    """Centrifugal, by the affinity laws, against a static head and a check valve: no flow under
    about 45% (assumed). A YF-S201 meter, 7.5 Hz per L/min, timed by period. y in L/min."""

    dt, limits, hold = 0.1, (0, 1), 15
    setpoints = (10, 15, 5, 7, 10)

    def start(self) -> None:
        self.n = 0.0

    def read(self) -> float:
        return self.y * (1 + self.gauss(0.02)) if self.y > 1 else 0.0

    def step(self, u: float) -> None:
        h = self.dt / 4
        for _ in range(4):
            self.n += h * (u - self.n) / 0.5
            head = self.n**2 - 0.2 * self.spread - (0.8 + 0.3 * self.load) * (self.y / 20) ** 2
            self.y = max(self.y + h * 15 * head, 0.0)


class Buck(Drive):
    """12 V in, synchronous, 470 uH, 1000 uF, 0.15 ohm, 10 ohm load (assumed): 232 Hz, Q about 3.5.
    A large step down rings below 0 V, where the ADC clips."""

    dt, limits, y_limits, hold = 0.001, (0, 0.95), (None, 10), 0.5
    setpoints = (5, 7, 3.3, 4, 5)

    def start(self) -> None:
        self.i = 0.0

    def read(self) -> float:
        return max(self.adc(self.y, 0.012, 0.004), 0.0)

    def step(self, u: float) -> None:
        h = self.dt / 16
        for _ in range(16):
            self.i += h * (12 * u - self.y - 0.15 * self.i) / 470e-6
            self.y += h * (self.i - self.y / (5 if self.load else 10)) / (1e-3 * self.spread)


class Led(Drive):
    """A buck from 12 V into two white LEDs (5.4 V knee, 1.5 ohm with the shunt; assumed), rated
    1 A. y is in mA, and the ADC sees it through a 5 ms filter."""

    dt, limits, y_limits, hold = 0.002, (0, 1), (None, 1000), 1
    setpoints = (350, 600, 100, 200, 350)

    def start(self) -> None:
        self.filtered = 0.0

    def read(self) -> float:
        return max(self.adc(self.filtered, 3, 0.8), 0.0)

    def step(self, u: float) -> None:
        over = 12 * u - 5.4 * (0.8 + 0.2 * self.spread) + 0.15 * self.load
        self.y = 1000 * 0.08 * log(1 + exp(over / 0.08)) / 1.5
        self.filtered += (self.y - self.filtered) * (1 - exp(-self.dt / 0.005))


class Battery(Drive):
    """One-RC Thevenin model of a 2.5 Ah 18650 cell (typical values, assumed). u is the discharge
    current, and read() takes it, since R0 acts at once. An INA226's 1.25 mV steps."""

    dt, R0, R1, C1, capacity, rms = 1.0, 0.03, 0.015, 2000.0, 2.5, 0.001

    def start(self) -> None:
        self.soc, self.v1, self._current, self._left = 0.9, 0.0, 0.0, 0

    def drive_cycle(self) -> float:
        if self._left <= 0:
            self._left = 3 + int(30 * self.chance.uniform())
            self._current = 0.0 if self.chance.uniform() < 0.25 else 5 * self.chance.uniform() - 1.2
        self._left -= 1
        return self._current

    def read(self, u: float = 0.0) -> float:
        ocv = 3.45 + 0.45 * self.soc + 0.3 * self.soc**3 - 0.45 * exp(-25 * self.soc)
        return self.adc(ocv - self.v1 - self.R0 * u, self.rms, 0.00125)

    def step(self, u: float) -> None:
        self.v1 += (self.R1 * u - self.v1) * (1 - exp(-self.dt / (self.R1 * self.C1)))
        self.soc -= u * self.dt / (3600 * self.capacity)


class BallBeam(Drive):
    """x'' = 5/7 g sin(angle), a hobby servo with a lag of 60 ms, a VL53L0X with 1.5 mm of noise
    (assumed). u in degrees, y in mm; the beam ends at 200."""

    dt, limits, y_limits, integrating, hold = 0.03, (-10, 10), (-190, 190), True, 6
    setpoints = (0, 50, -50, 20, 0)
    gains = (0.08, 0.02, 0.04)  # a stabilising PID

    def start(self) -> None:
        self.v = self.tilt = 0.0

    def read(self) -> float:
        return self.adc(self.y, 1.5, 1)

    def step(self, u: float) -> None:
        h = self.dt / 4
        for _ in range(4):
            self.tilt += (u - self.tilt) * (1 - exp(-h / 0.06))
            self.v += h * (
                7007 * sin((self.tilt + 0.3 + 0.5 * self.load) * pi / 180) - 0.1 * self.v
            )
            self.y += h * self.v
            if abs(self.y) > 200:
                self.hits += abs(self.v) > 30
                self.y, self.v = 200 * sign(self.y), 0.0


class Balancer(Drive):
    """A balancing robot on steppers: tilt'' = (g sin(tilt) - a cos(tilt)) / 0.15 m, so an unstable
    pole at 8.09 rad/s (assumed). u is the wheels' acceleration backwards; y in degrees."""

    dt, limits, y_limits, integrating, hold = 0.005, (-8, 8), (-30, 30), True, 1
    setpoints = (0, 2, -2, 1, 0)
    gains = (0.8, 2.0, 0.06)  # a stabilising PID

    def start(self) -> None:
        self.rate, self.y = 0.0, 1.0

    def read(self) -> float:
        return self.y + self.gauss(0.05)

    def step(self, u: float) -> None:
        for _ in range(2):
            tilt = self.y * pi / 180
            acceleration = (9.81 * sin(tilt) + (u + 0.3 * self.load) * cos(tilt)) / 0.15 * 180 / pi
            self.y += self.dt / 2 * (self.rate + self.dt / 4 * acceleration)
            self.rate += self.dt / 2 * acceleration
        if abs(self.y) > 80:
            self.hits += 1
            self.y, self.rate = 80 * sign(self.y), 0.0


class Wheel(N20Fine):
    """One side of a two-wheel robot: the other's acceleration loads it, through the chassis."""

    tau, acceleration = 0.15, 0.0
    other: "Wheel"

    def side_load(self) -> float:
        return 0.25 * self.kA * self.other.acceleration  # coupling assumed

    def step(self, u: float) -> None:
        w = self.w
        Motor.step(self, u)
        self.acceleration = (self.w - w) / self.dt


PLANTS = (N20, N20Fine, TT, TTBridge, Flywheel, Coaster, Servo, Arm, TwoMass, TwoMassLoad, Fan,
          FanPeriod, Pump, Buck, Led)  # fmt: skip
