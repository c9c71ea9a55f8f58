"""Holds a heater at 45 C through a relay, under asyncio, and carries on after a power cut.

GP15 drives a solid-state relay, and a TMP36 on GP26 measures the heater, which needs a thermal
fuse. It is for a Raspberry Pi Pico with MicroPython 1.21 or later, which has `asyncio`.
"""

import asyncio
import os

from machine import ADC, Pin

from uloopid import SelfTuningPID, SlowPWM, run_loop_async

FILE = "thermostat.state"
SAVE_SECONDS = 3600  # each save erases a sector, which lasts about 100,000 erasures

pid = SelfTuningPID(dt=1.0, limits=(0, 100), y_limits=(-10, 80))
try:
    with open(FILE, "rb") as file:
        pid.restore(file.read())
except (OSError, ValueError) as error:
    print("starting afresh:", error)

sensor = ADC(Pin(26))
relay = SlowPWM(Pin(15, Pin.OUT).value, pid.dt, period=5, full=100)


def celsius() -> float:
    volts = sum(sensor.read_u16() for _ in range(16)) / 16 * 3.3 / 65535
    return (volts - 0.5) * 100


async def keep_saving() -> None:
    while True:
        await asyncio.sleep(60)
        if pid.state == "tuned":
            with open(FILE + ".new", "wb") as file:
                file.write(pid.save())
            os.rename(FILE + ".new", FILE)  # so that a cut while writing leaves the old one
            await asyncio.sleep(SAVE_SECONDS)


async def main() -> None:
    await asyncio.gather(run_loop_async(pid, celsius, relay, setpoint=45), keep_saving())


asyncio.run(main())
