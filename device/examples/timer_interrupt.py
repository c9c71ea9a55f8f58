"""Learns inside a hard timer interrupt, and reads a consistent model outside it.

This needs the compiled kernels, whose `update` allocates nothing, and hard timers, which a Pico has
from MicroPython 1.26. Elsewhere use timer_queue.py. The circuit is that of rc_identify.py.
"""

import time

import micropython
from machine import ADC, PWM, Pin, Timer, disable_irq, enable_irq

from uloopid import NATIVE, NATIVE_REASON, PRBS, ProcessModel

RATE = 200

if not NATIVE:
    raise RuntimeError("this needs the compiled kernels: " + str(NATIVE_REASON))
micropython.alloc_emergency_exception_buf(100)  # so that an error in the interrupt is shown

prbs = PRBS(hold=20, amplitude=10_000, centre=30_000)
model = ProcessModel()

sensor, drive = ADC(Pin(26)), PWM(Pin(15))
drive.duty_u16(0)  # on some boards a PWM starts at 50%
drive.freq(20_000)


def tick(_: Timer) -> None:
    y = sensor.read_u16()
    u = prbs.step()
    drive.duty_u16(u)
    model.update(u, y)


timer = Timer(-1)

try:
    timer.init(mode=Timer.PERIODIC, freq=RATE, callback=tick, hard=True)
    while True:
        time.sleep(1)
        # With interrupts off, all three come from the same tick.
        state = disable_irq()
        ready, gain, ticks = model.ready, model.gain, model.time_constant
        enable_irq(state)
        if ready:
            print("gain", gain, "time_constant", ticks / RATE)
finally:
    timer.deinit()
    drive.duty_u16(0)
