"""Identifies an RC circuit, with no controller: a PRBS drives it, and a ProcessModel learns it.

    GP15 ---[ 10 kohm ]---+--- GP26
                          |
                        22 uF (+ side up)
                          |
                         GND

Copy it to the board as main.py, reset, and run `loopid watch`. Expect a gain near 1 and a time
constant near R C = 0.22 s. It is for a Raspberry Pi Pico; README.md beside it covers other boards.
"""

from machine import ADC, PWM, Pin

from uloopid import PRBS, ProcessModel, run_loop

prbs = PRBS(hold=10, amplitude=10_000, centre=30_000)
model = ProcessModel()

sensor, drive = ADC(Pin(26)), PWM(Pin(15))
drive.duty_u16(0)  # on some boards a PWM starts at 50%
drive.freq(20_000)

run_loop(
    lambda setpoint, y: prbs.step(),
    read=sensor.read_u16,
    write=lambda u: drive.duty_u16(int(u)),
    model=model,
    dt=0.02,
)
