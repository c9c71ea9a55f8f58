"""Samples in a timer interrupt, and learns in the main loop. This needs no hard timer.

The interrupt handles only ints, which need no heap, so the main loop's pauses cannot disturb the
sampling. The circuit is that of rc_identify.py.
"""

import sys
import time
from array import array

from machine import ADC, PWM, Pin, Timer

from uloopid import PRBS, ProcessModel, Telemetry

RATE = 50
SIZE = 64  # samples that the main loop may fall behind
WRAP = SIZE << 20  # keeps the counters small ints

prbs = PRBS(hold=10, amplitude=10_000, centre=30_000)
model = ProcessModel()
telemetry = Telemetry(1 / RATE, model)
inputs, outputs = array("H", range(SIZE)), array("H", range(SIZE))
written = taken = 0

sensor, drive = ADC(Pin(26)), PWM(Pin(15))
drive.duty_u16(0)  # on some boards a PWM starts at 50%
drive.freq(20_000)


def sample(_: Timer) -> None:
    global written
    outputs[written % SIZE] = sensor.read_u16()
    inputs[written % SIZE] = u = prbs.step()
    drive.duty_u16(u)
    written = (written + 1) % WRAP


timer = Timer(0 if sys.platform == "esp32" else -1)

try:
    timer.init(mode=Timer.PERIODIC, freq=RATE, callback=sample)
    while True:
        while taken != written:
            u, y = inputs[taken % SIZE], outputs[taken % SIZE]
            if (written - taken) % WRAP <= SIZE:
                model.update(u, y)
                telemetry.send(0, u, y)
            else:  # overwritten: the model keeps its place in time
                model.update(None, None)
                telemetry.send(0, None, None)
            taken = (taken + 1) % WRAP
        time.sleep(0.001)
finally:
    timer.deinit()
    drive.duty_u16(0)
