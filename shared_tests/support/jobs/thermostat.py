"""A room thermostat under asyncio, through power cuts, open doors and a schedule."""

import math

import fake_machine
from chance import between, noise

HOUR, DAY = 3600, 86400
DT = 10
CUTS = ((0.6, 0.01), (1.4, 2), (2.9, 0.3), (4.3, 6), (5.7, 0.05))  # the day, and for how many hours
DOOR_HOURS = (8, 13.5, 18)


def now():
    return fake_machine.now_us / 1e6


def schedule():
    hour, weekend = now() % DAY / HOUR, now() >= 5 * DAY
    return (22 if weekend else 20.5) if (8 if weekend else 6) <= hour < 22 else 17


class Room:
    """An oil-filled radiator, the air, the walls, and a DS18B20 in a case. In watts and joules."""

    def __init__(self):
        self.power, self.leak = between(1800, 2500), between(30, 45)
        self.radiator_lag, self.sensor_lag = between(300, 700), between(60, 200)
        self.air_capacity, self.wall_capacity = between(1.5e5, 4e5), between(2e6, 5e6)
        self.heat, self.output, self.wall, self.sensor = 0.0, 13.0, 13.0, 13.0

    def advance(self, seconds):
        outside = 5 - 4 * math.cos(2 * math.pi * (now() / DAY - 0.15))
        door = any(0 <= now() % DAY - hour * HOUR < 300 for hour in DOOR_HOURS)
        steps = int(seconds / 10) + 1
        dt = seconds / steps
        for _ in range(steps):
            drawn = self.power * fake_machine.duty.get(15, 0) / 65535
            self.heat += (drawn - self.heat) * dt / self.radiator_lag
            to_wall = 200 * (self.output - self.wall)
            lost = (self.leak + 200 * door) * (self.output - outside)
            self.output += (self.heat - to_wall - lost) * dt / self.air_capacity
            self.wall += (to_wall - 15 * (self.wall - outside)) * dt / self.wall_capacity
            self.sensor += (self.output - self.sensor) * dt / self.sensor_lag

    def read(self):
        return round(16 * (self.sensor + noise(0.02))) / 16


def job(seed, days=7):
    """A row for each minute with power: the time, set-point, temperature, relay and state."""
    fake_machine.install(Room, 2 * days * DAY, None, seed)
    fake_machine.simulate_asyncio()
    import asyncio

    from machine import Pin

    from uloopid import SelfTuningPID, SlowPWM, run_loop_async

    room, rows, files = fake_machine.plant, [], []

    async def keep_saving(pid):
        while True:
            await asyncio.sleep(HOUR)
            if pid.state == "tuned":
                files[:] = [pid.save()]

    async def boot(seconds):
        pid = SelfTuningPID(DT, limits=(0, 100), y_limits=(-10, 40))
        if files:
            pid.restore(files[0])
        relay = SlowPWM(Pin(15).value, DT, period=300, full=100, min_on=60, min_off=60)

        async def read():
            if now() % 60 < DT:
                on = fake_machine.duty[15] > 0
                rows.append((now(), schedule(), room.output, on, pid.state, pid.reason))
            await asyncio.sleep(0.75)
            return room.read()

        saving = asyncio.create_task(keep_saving(pid))
        await run_loop_async(
            pid, read, relay, lambda t: schedule(), duration=seconds, telemetry=False
        )
        saving.cancel()

    for day, hours in [cut for cut in CUTS if cut[0] < days] + [(days, 0)]:
        asyncio.new_event_loop()
        fake_machine.simulate_asyncio()
        asyncio.run(boot(day * DAY - now()))
        fake_machine.Time().sleep(hours * HOUR)
    return rows
