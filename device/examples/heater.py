"""Holds a heater at 45 C, and tunes itself.

GP15 drives a logic-level MOSFET that switches the heater, and a TMP36 on GP26 measures it. Give the
gate a pull-down resistor, so that the heater is off while the board restarts, and the heater a
thermal fuse. It is for a Raspberry Pi Pico; README.md beside it covers other boards.
"""

from machine import ADC, PWM, Pin

from uloopid import SelfTuningPID, run_loop

READINGS = 16  # averaged, since one count of a 12-bit ADC is 0.08 C and its noise is several

# A sensor that has come loose from its pin, or shorted, reads outside y_limits.
pid = SelfTuningPID(dt=1.0, limits=(0, 100), y_limits=(-10, 80), safe_output=0)

sensor, heater = ADC(Pin(26)), PWM(Pin(15))
heater.duty_u16(0)  # on some boards a PWM starts at 50%
heater.freq(100)


def celsius() -> float:
    volts = sum(sensor.read_u16() for _ in range(READINGS)) / READINGS * 3.3 / 65535
    return (volts - 0.5) * 100


def heat(percent: float) -> None:
    heater.duty_u16(int(percent * 655.35))


run_loop(pid, read=celsius, write=heat, setpoint=45)
