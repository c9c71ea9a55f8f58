"""Stands in for `machine` and `time` on the unix port, with a plant wired to the pins.

Time passes only in sleeps, which move the plant and run the interrupts. The clock starts just short
of its wrap. support/simulated_machine.py puts this on a board.
"""

import math
import random
import sys
import time as real_time

import micropython

TICKS_PERIOD = 1 << 30

duty = {}  # of each PWM pin, from 0 to 65535
timers = []
pin_handlers = {}
pin_levels = {}
history = []  # the plant's true output at the end of each of the last 100 sleeps
now_us = 0
stalls = {}  # a sleep that passes one of these times lasts that many microseconds longer


class Lag:
    def __init__(self, seconds):
        self.seconds, self.value = seconds, 0.0

    def follow(self, target, dt):
        self.value += (target - self.value) * (1 - math.exp(-dt / self.seconds))
        return self.value


class RC:
    """10 kohm and 22 uF from GP15 to the ADC."""

    def __init__(self):
        self.lag, self.output = Lag(0.22), 0.0

    def advance(self, dt):
        self.output = self.lag.follow(duty.get(15, 0), dt)

    def counts(self):
        return self.output


class Heater:
    """Up to 60 C over a room at 21 C, seen through a TMP36."""

    def __init__(self):
        self.block, self.sensor, self.output = Lag(120), Lag(15), 21.0

    def advance(self, dt):
        rise = self.block.follow(60 * duty.get(15, 0) / 65535, dt)
        self.output = 21 + self.sensor.follow(rise, dt)

    def counts(self):
        return (0.5 + self.output / 100) / 3.3 * 65535


class Motor:
    """30 turns a second at full drive, with an encoder of 200 pulses a turn on GP2 and GP3."""

    def __init__(self):
        self.lag, self.output, self.pulses = Lag(0.25), 0.0, 0.0

    def advance(self, dt):
        before = self.output
        self.output = self.lag.follow(30 * (duty.get(14, 0) - duty.get(15, 0)) / 65535, dt)
        passed = math.floor(self.pulses)
        self.pulses += 200 * dt * (before + self.output) / 2
        passed = math.floor(self.pulses) - passed
        pin_levels[3] = int(passed < 0)
        for _ in range(abs(passed) if 2 in pin_handlers else 0):
            interrupt(*pin_handlers[2])


class Servo:
    """400 degrees a second at full drive, with a potentiometer of 270 degrees."""

    def __init__(self):
        self.lag, self.output = Lag(0.05), 30.0

    def advance(self, dt):
        self.output += dt * self.lag.follow(400 * (duty.get(14, 0) - duty.get(15, 0)) / 65535, dt)
        assert 0 < self.output < 270

    def counts(self):
        return self.output / 270 * 65535


def interrupt(handler, source):
    """Every interrupt is taken for a hard one, in which nothing may be allocated."""
    micropython.heap_lock()
    try:
        handler(source)
    finally:
        micropython.heap_unlock()


class Pin:
    IN, OUT, PULL_UP, IRQ_RISING = range(4)

    def __init__(self, number, mode=None, pull=None):
        self.number = number

    def value(self, level=None):
        if level is not None:
            duty[self.number] = 65535 * level
        return pin_levels.get(self.number, 0)

    def irq(self, handler, trigger=None, hard=False):
        pin_handlers[self.number] = handler, self
        if handler is None:
            del pin_handlers[self.number]


class PWM:
    def __init__(self, pin, freq=5000, duty_u16=32768):  # as on an ESP32
        self.number = pin.number
        duty[pin.number] = duty_u16

    def freq(self, hertz):
        assert hertz >= 8

    def duty_u16(self, value):
        assert isinstance(value, int) and 0 <= value <= 65535
        duty[self.number] = value


class ADC:
    """12 bits, with up to 2 counts of noise."""

    level = 0

    def __init__(self, pin):
        assert pin.number == 26

    def read_u16(self):
        return min(max(ADC.level + random.randint(-2, 2), 0), 4095) << 4


class Timer:
    PERIODIC = 1

    def __init__(self, number):
        self.due = None

    def init(self, mode, freq, callback, hard=False):
        self.period, self.callback = 1_000_000 // freq, callback
        self.due = now_us + self.period
        timers.append(self)

    def deinit(self):
        timers.remove(self)


def disable_irq():
    return 0


def enable_irq(state):
    pass


class Time:
    def ticks_us(self):
        return (now_us - 1_000_000) % TICKS_PERIOD

    def ticks_ms(self):
        return real_time.ticks_ms()  # only asyncio asks, whose queue of tasks keeps real time

    def ticks_add(self, ticks, delta):
        return (ticks + delta) % TICKS_PERIOD

    def ticks_diff(self, later, earlier):
        return (later - earlier + TICKS_PERIOD // 2) % TICKS_PERIOD - TICKS_PERIOD // 2

    def sleep(self, seconds):
        self.sleep_us(round(1e6 * seconds))

    def sleep_ms(self, ms):
        self.sleep_us(1000 * ms)

    def sleep_us(self, us):
        end = now_us + us
        end += sum(extra for at, extra in stalls.items() if now_us < at <= end)
        if speed:
            real_time.sleep_us(int(us / speed))
        while timers and timers[0].due <= end:
            advance_to(timers[0].due)
            timers[0].due += timers[0].period
            interrupt(timers[0].callback, timers[0])
        advance_to(end)
        history.append(plant.output)
        del history[:-100]
        if now_us >= stop_us:
            raise KeyboardInterrupt


class BoardsMicroPython:
    """The unix port's exception buffer has a fixed size, so it lacks the call that boards have."""

    def alloc_emergency_exception_buf(self, size):
        assert size > 0

    def __getattr__(self, name):
        return getattr(micropython, name)


def advance_to(us):
    global now_us
    plant.advance((us - now_us) / 1e6)
    if hasattr(plant, "counts"):
        ADC.level = round(plant.counts() / 16)
    now_us = us


def simulate_asyncio():
    """Makes asyncio's sleeps pass in simulated time, the one that ends first going first."""
    import asyncio

    ends = []

    async def sleep(seconds):
        end = now_us + round(1e6 * seconds)
        ends.append(end)
        await asyncio.sleep_ms(0)
        while min(ends) < end:
            await asyncio.sleep_ms(0)
        ends.remove(end)
        Time().sleep_us(max(end - now_us, 0))

    asyncio.sleep = sleep


def install(kind, seconds, times_real_speed, seed=1):
    """`kind` is a plant's class, or the name of one here."""
    global plant, stop_us, speed
    random.seed(seed)
    plant, stop_us, speed = globals().get(kind, kind)(), seconds * 1e6, times_real_speed
    advance_to(0)
    sys.modules["machine"] = sys.modules[__name__]
    sys.modules["time"] = Time()
    sys.modules["micropython"] = BoardsMicroPython()
