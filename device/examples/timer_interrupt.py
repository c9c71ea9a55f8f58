"""Learns inside a hard timer interrupt, and reads a consistent model outside it.

This needs the compiled kernels, whose `update` allocates nothing, and a port with hard timers: not
the ESP32. Elsewhere use timer_queue.py. The circuit is that of rc_identify.py.
"""

import time
from array import array

import micropython
from machine import ADC, PWM, Pin, Timer, disable_irq, enable_irq

from uloopid import ARX, NATIVE, NATIVE_REASON, PRBS

RATE = 200

if not NATIVE:
    raise RuntimeError("this needs the compiled kernels: " + str(NATIVE_REASON))
micropython.alloc_emergency_exception_buf(100)  # so that an error in the interrupt is shown

sensor, drive = ADC(Pin(26)), PWM(Pin(15))
drive.freq(20_000)
prbs = PRBS(hold=20, amplitude=10_000, centre=30_000)
model = ARX(1, 1)
parameters = array("f", (0, 0, 0))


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
        # With interrupts off for the copy, all three come from the same tick.
        state = disable_irq()
        model.read_into(parameters)
        ready = model.ready
        enable_irq(state)
        a, b, offset = parameters
        if ready:
            print("a", a, "b", b, "offset", offset, "gain", b / (1 + a))
finally:
    timer.deinit()
    drive.duty_u16(0)
