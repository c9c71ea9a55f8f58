"""A loop that tunes itself, on the circuit of rc_identify.py. The set-point steps every 3 s."""

from machine import ADC, PWM, Pin

from uloopid import SelfTuningPID, run_loop

pid = SelfTuningPID(dt=0.01, limits=(0, 65535))

sensor, drive = ADC(Pin(26)), PWM(Pin(15))
drive.duty_u16(0)  # on some boards a PWM starts at 50%
drive.freq(20_000)

run_loop(
    pid,
    read=sensor.read_u16,
    write=lambda u: drive.duty_u16(int(u)),
    setpoint=lambda t: 25_000 if t % 6 < 3 else 35_000,
)
