"""Identifies an RC circuit, with no controller: a PRBS drives it, and an ARX model learns it.

    GP15 ---[ 10 kohm ]---+--- GP26
                          |
                        22 uF (+ side up)
                          |
                         GND

Copy it to the board as main.py, reset, and run `loopid watch`. Expect a gain near 1 and a time
constant near R C = 0.22 s. The pins are a Raspberry Pi Pico's.
"""

from machine import ADC, PWM, Pin

from uloopid import ARX, PRBS, run_loop

sensor, drive = ADC(Pin(26)), PWM(Pin(15))
drive.freq(20_000)

prbs = PRBS(hold=10, amplitude=10_000, centre=30_000)
model = ARX(1, 1)

run_loop(
    lambda setpoint, y: prbs.step(),
    read=sensor.read_u16,
    write=lambda u: drive.duty_u16(int(u)),
    model=model,
    dt=0.02,
)
